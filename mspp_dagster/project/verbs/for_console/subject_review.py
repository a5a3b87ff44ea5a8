"""What the wizard tells of a drafted subject: its mistakes, and what it would do to production."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from mspp_dagster.dq.assessment.assessing import is_measured_here
from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.assessment.rule_trials import try_rules
from mspp_dagster.dq.messages.imported import fitted
from mspp_dagster.dq.reports.subject_status import periods_with_data
from mspp_dagster.errors import ModelError, RunError, UsageError
from mspp_dagster.model.definitions import Collection, Process, Requirement
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.quality import actions
from mspp_dagster.model.quality.entries import RuleEntry, SubjectEntry, same_name
from mspp_dagster.model.quality.subjects import DEFAULT, Subject
from mspp_dagster.model.statuses import NORMAL, UNDEFINED, is_quality
from mspp_dagster.project.project import Project
from mspp_dagster.project.session import Session
from mspp_dagster.work.due.quality_status import Grade, in_context

_PERIODS_TRIED = 12
"""Someone is waiting for the review."""

_Readers = Sequence[tuple[Process, Requirement]]


def check_draft(project: Project, name: str, entry: SubjectEntry, *, is_new: bool) -> None:
    """Raise UsageError for the mistakes in a draft, which need not have its rules or dimensions yet."""
    try:
        model = project.model()
    except ModelError:  # Someone else's mistake must not hold up the draft.
        return
    if is_new and (taken := model.subjects.get(same_name(name))):
        raise UsageError(f"There is a subject {taken.name} already. Give another name.")
    if not entry.rules and not entry.dimensions:
        entry = entry.model_copy(update={"rules": {"any": RuleEntry(english="Still to come.")}})
    if not entry.reads:  # Its periods then rest on the model's defaults, which only the review knows.
        entry = entry.model_copy(update={"periods": None})
    if problems := fitted(model, name, entry, entry.reads)[1]:
        raise UsageError("\n".join(problem.message for problem in problems))


def consequences(session: Session, subject: Subject) -> list[str]:
    """Sentences on the processes that a subject would stop, and on mail that could not be sent.

    The session is on the model as it would be with the subject.
    """
    readers = [
        (process, requirement)
        for process in session.model.processes.values()
        for requirement in process.requirements
        if requirement.read.dataset == subject.judged and is_quality(requirement.status)
    ]
    return [*_stops(session, subject, readers), *_unsent_mail(session, subject)]


def _stops(session: Session, subject: Subject, readers: _Readers) -> Iterator[str]:
    awaited = [
        name for name, dimension in subject.dimensions.items() if not is_measured_here(subject, dimension)
    ]
    if awaited and (stopped := _stopped(readers, [Grade(subject, awaited[0], DEFAULT, UNDEFINED)])):
        yield (
            f"This subject stops production until it is audited: each version of {subject.judged} needs an "
            f"audit or a message for {', '.join(awaited)} before {', '.join(stopped)} can run."
        )
    found = {
        Collection(subject.judged or "", period): stopped
        for period, counts in (_latest_counts(session, subject) if readers else ())
        if (stopped := _stopped(readers, _grades(subject, counts)))
    }
    for stopped in dict.fromkeys(found.values()):
        collections = ", ".join(str(judged) for judged in sorted(found) if found[judged] == stopped)
        yield (
            f"This subject stops production: {', '.join(stopped)} cannot run on {collections}, whose "
            "quality is too low. The data must be corrected first, or the finding waived."
        )
    risks = [
        (band.state, process)
        for name, dimension in subject.dimensions.items()
        for context, use in dimension.uses.items()
        for band in use.bands.bands
        for process in _stopped(readers, [Grade(subject, name, context, band.state)])
    ]
    if risks and not found:
        states, processes = (dict.fromkeys(names) for names in zip(*risks, strict=True))
        yield (
            f"Whenever this subject finds {subject.judged} {' or '.join(states)}, "
            f"{', '.join(processes)} will have to wait."
        )


def _latest_counts(session: Session, subject: Subject) -> Iterator[tuple[str, Mapping[str, Count]]]:
    """The counts of the subject's own rules in each of the latest periods in which they can run."""
    periods = periods_with_data(session.quality, session.board, subject, None) if subject.own_rules else ()
    for period in islice(periods, _PERIODS_TRIED):
        with suppress(UsageError, RunError):  # The review's own trial tells of those.
            asked = subject, period_of(period), None, dict[str, str | None](), range(0)
            yield period, try_rules(session.model, session.store, session.board.heads, *asked).counts


def _grades(subject: Subject, counts: Mapping[str, Count]) -> list[Grade]:
    return [
        Grade(subject, name, context, use.bands.assess(dimension.metric.measure(counts)))
        for name, dimension in subject.dimensions.items()
        if dimension.metric and is_measured_here(subject, dimension)
        for context, use in dimension.uses.items()
    ]


def _stopped(readers: _Readers, grades: Sequence[Grade]) -> tuple[str, ...]:
    """The names of the processes whose requirements these grades do not meet."""
    names = {
        process.name
        for process, requirement in readers
        for grade in in_context(grades, requirement.status)
        if grade.state not in (NORMAL, *requirement.allowed)
    }
    return tuple(sorted(names))


def _unsent_mail(session: Session, subject: Subject) -> Iterator[str]:
    mailing = [
        name
        for name, dimension in subject.dimensions.items()
        if any(
            actions.kind(action) == actions.EMAIL for use in dimension.uses.values() for action in use.actions
        )
    ]
    if mailing and session.model.settings.mail is None:
        yield (
            f"There is a mail action for {', '.join(mailing)}, but no mail server. "
            "Its mail will wait until settings.mail names one."
        )
