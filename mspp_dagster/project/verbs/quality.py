"""`project.dq`: assessing, and reading what assessments say."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from mspp_dagster.dq.actions import fired
from mspp_dagster.dq.assessment import waivers
from mspp_dagster.dq.catalogue import as_defined
from mspp_dagster.dq.reports import reporting
from mspp_dagster.dq.reports.reporting import Assessed, AssessmentSelection, Counted, Measured
from mspp_dagster.dq.reports.selection import find_subject, find_subjects, scopes_of, spelled
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import label
from mspp_dagster.model.quality.actions import ALERT
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.schema.access import WITHHELD
from mspp_dagster.model.selection import Periods, periods_of
from mspp_dagster.project.session import Session
from mspp_dagster.storage.store import Store
from mspp_dagster.work.confirming import Facts
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.items import command
from mspp_dagster.work.running.reports import RunReport
from mspp_dagster.work.small_cells import minimum_cell_size

if TYPE_CHECKING:
    from mspp_dagster.dq.assessment.details import Details
    from mspp_dagster.dq.reports.violations import Violations
    from mspp_dagster.engines.engine import Engine

T = TypeVar("T")
Scopes = str | Sequence[str]


class Answer(list[T]):
    """Rows, with the reasons why some are not current or are missing."""

    def __init__(self, rows: Iterable[T], selection: AssessmentSelection) -> None:
        super().__init__(rows)
        self.caveats = [assessed.caveat for assessed in selection.found if assessed.caveat]
        self.caveats += [f"{collection} has not been assessed" for collection in selection.missing]


class AssessmentVerbs:
    """The part of `project.dq` that assesses data, reports the results, and handles alerts and waivers.

    Where a verb takes a subject, a dataset's name stands for its subjects.
    """

    def __init__(self, session: Callable[[], Session], reader: Callable[[Store], "Engine"]) -> None:
        self._session = session
        self._reader = reader

    def assess(self, subject: str | None = None, period: Periods = None, *, force: bool = False) -> RunReport:
        """Judge the data that is in place, where it or the rules have changed. It builds nothing."""
        session = self._session()
        items = reporting.items_of(session.quality, find_subjects(session.model, subject), period)
        for item in items:
            item.takes_stale = True
        rates = dict.fromkeys(rate for item in items for rate in item.predecessors().needed)
        return session.run([*rates, *items], Admission(session.actor, force=force))

    def report(
        self, subject: str | None = None, period: Periods = None, *, by: Scopes = (), history: bool = False
    ) -> Answer[Measured]:
        """The latest value and state of each dimension in each context, overall or `by` scopes."""
        session = self._session()
        subjects = find_subjects(session.model, subject)
        if by and len(subjects) > 1:
            raise UsageError("Scopes belong to a subject. Name one.")
        scopes = scopes_of(subjects[0], by) if subjects else []
        selection = self._select(session, subjects, period, history)
        found = [self._as_it_was(session, assessed) if scopes else assessed for assessed in selection.found]
        rows = (
            row
            for assessed in found
            for row in reporting.measured(assessed, scopes, partial(self._details, session, assessed))
        )
        return Answer(rows, AssessmentSelection([], selection.missing) if history else selection)

    def write_report(
        self, path: str | os.PathLike[str], subject: str | None = None, period: Periods = None
    ) -> None:
        """Write the latest assessments as one HTML file, with rules, worst scopes and some violating rows."""
        from mspp_dagster.dq.reports.report_page import report_page
        from mspp_dagster.formats.exports import refuse_project_file, replacing

        session = self._session()
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"{path} must end in .html.")
        refuse_project_file(session.model, Path(path))
        selection = self._select(session, find_subjects(session.model, subject), period)
        sections = [
            (self._as_it_was(session, assessed), self._details(session, assessed))
            for assessed in selection.found
        ]
        with replacing(Path(path)) as partial_file:
            partial_file.write_text(report_page(f"Data quality of {session.model.name}", sections), "utf-8")

    def rules(self, subject: str, period: Periods = None, *, by: Scopes = ()) -> Answer[Counted]:
        """How many records each rule of a subject checked and how many failed, overall or `by` scopes."""
        session = self._session()
        found = find_subject(session.model, subject)
        scopes, selection = (
            scopes_of(found, by),
            self._select(session, [found], period),
        )
        rows = (
            row
            for assessed in selection.found
            for row in reporting.counted(assessed, scopes, partial(self._details, session, assessed))
        )
        return Answer(rows, selection)

    def violations(self, subject: str, rule: str, period: Periods = None) -> "Violations":
        """The kept rows that fail a rule. Unless a single period is named, they have the column `_period`.

        An export always has it, with `_dataset` and `_version`, so that they can come back as corrections.
        """
        from mspp_dagster.dq.reports.violations import violations_of
        from mspp_dagster.engines.engine import Table

        session = self._session()
        found = find_subject(session.model, subject)
        rule = spelled(found, "rule", rule, found.entry.rules)
        assessed = self._assessed(session, found, period)
        is_one = period is not None and len(assessed) == 1 and ".." not in str(period)
        series = any(part.period for part in assessed) and not is_one
        sections = [(part, self._details(session, part)) for part in assessed]
        engine = self._reader(session.store)

        def judged(part: Assessed) -> str | None:
            collection = Collection(found.judged or "", part.assessment.period)
            versions = session.history.versions(collection.dataset).get(collection, ())
            stored = (version for version in versions if version.version == part.assessment.version)
            return next(
                (engine.select(Table.of(session.store, [("", version.content)])) for version in stored), None
            )

        return violations_of(session.model, engine, rule, sections, series, judged)

    def actions(self) -> list[fired.Fired]:
        """The actions that assessments have fired, oldest first. A viewer gets them without figures."""
        session = self._session()
        with session.repository.reading() as connection:
            found = fired.read_fired(connection)
        return [action.without_figures() for action in found] if session.actor.is_viewer else found

    def alerts(self, everything: bool = False) -> list[fired.Fired]:
        """The alerts that nobody has acknowledged or, with `everything`, all of them."""
        return [
            action
            for action in self.actions()
            if action.type == ALERT and (everything or not action.acknowledged)
        ]

    def acknowledge(
        self, *alerts: int, note: str = "", notes: Mapping[int, str] | None = None
    ) -> list[fired.Fired]:
        """Record that the actor has seen to the alerts with these numbers.

        `note` is for them all, and `notes` for single alerts by number, which may be left open.
        An earlier acknowledgement stays, and gains the note. Returns the alerts that had one.
        """
        with self._session().ledger.transaction() as changes:
            return fired.acknowledge(changes, alerts, dict.fromkeys(alerts, note) | dict(notes or {}))

    def waiver_facts(self, subject: str, period: str = "") -> Facts:
        """What a person sees who gives or withdraws a waiver, for the `shown` of `waive`."""
        session = self._session()
        found = find_subject(session.model, subject)
        if found.judged is None:
            return {}
        return waivers.facts(session.model, session.ledger, [found], Collection(found.judged, period))

    def waive(
        self,
        subject: str,
        period: Periods = None,
        *,
        reason: str,
        withdraw: bool = False,
        seen: int | None = None,
        version: int | None = None,
        shown: Facts | None = None,
    ) -> list[waivers.Waiver]:
        """Let the version in place through in spite of its assessment, in the actor's name.

        With `seen`, the number of an assessment, it is refused if there has been another since.
        With `version`, it is refused unless that is still the version in place.
        With `shown`, from `waiver_facts`, it is refused with the difference if they have changed.
        """
        session = self._session()
        subjects = find_subjects(session.model, subject)
        if subjects[0].judged is None:
            raise UsageError(f"{subjects[0].name} judges no dataset, so it holds nothing up.")
        if not reason.strip():
            raise UsageError("A waiver needs its reason, for the record.")
        periods = periods_of(session.model.datasets[subjects[0].judged], period)
        if len(periods) != 1:
            raise UsageError("A waiver is for one version. Name its period with -p.")
        collection = Collection(subjects[0].judged, label(periods[0]))
        if withdraw:
            waivers.withdraw(session.model, session.ledger, subjects, collection, reason, shown)
            return []
        return waivers.waive(
            session.model, session.ledger, subjects, collection, reason, seen, version, shown
        )

    def waivers(self, subject: str | None = None, period: str = "") -> list[waivers.Waiver]:
        """The waivers on the versions in place: all of them, or that of one subject in one period.

        A viewer is not given the reasons, which may quote records.
        """
        session = self._session()
        model, heads = session.model, session.board.heads
        if subject is None:
            given = waivers.given(model, heads)
        else:
            found = find_subject(model, subject)
            judged = Collection(found.judged or "", period)
            given = waivers.given(model, {judged: heads[judged]} if judged in heads else {})
            given = [waiver for waiver in given if waiver.subject == found.name]
        return [replace(waiver, reason=WITHHELD) for waiver in given] if session.actor.is_viewer else given

    def _assessed(self, session: Session, subject: Subject, period: Periods) -> list[Assessed]:
        found = self._select(session, [subject], period).found
        if not (found := [assessed for assessed in found if assessed.assessment.outcome.results]):
            step = (
                command("dq assess", subject.name, str(period or ""))
                if subject.reads
                else "mspp dq import FILE"
            )
            raise UsageError(
                f"{Collection(subject.name, str(period or ''))} has no assessment.\n  Next: {step}"
            )
        return found

    def _select(
        self, session: Session, subjects: Sequence[Subject], period: Periods, history: bool = False
    ) -> AssessmentSelection:
        """The assessments as the actor may see them. Every verb gets them here."""
        selection = reporting.select(session.quality, session.board, subjects, period, history)
        if not session.actor.is_viewer:
            return selection
        return replace(selection, found=[self._protected(session, assessed) for assessed in selection.found])

    def _protected(self, session: Session, assessed: Assessed) -> Assessed:
        from mspp_dagster.dq.reports.confidentiality import without_small_results

        then, stored = self._as_it_was(session, assessed), assessed.assessment
        rows, hidden = None, set(then.subject.rates)
        if then.subject.judged:
            judged = Collection(then.subject.judged, stored.period)
            head = session.board.heads.get(judged)
            if head and head.version == stored.version:
                rows = head.rows
            else:
                versions = session.history.versions(judged.dataset).get(judged, ())
                # A version that is gone counts as a small one.
                rows = next((old.content.rows for old in versions if old.version == stored.version), 1)
            # An earlier rate is withheld under Linkage too.
            if hidden and assessed.caveat is None:
                from mspp_dagster.project.verbs.linkage import shows_rate

                hidden = {
                    name for name in hidden if not shows_rate(session, judged, then.subject.rates[name])
                }
        protected = without_small_results(then, rows, minimum_cell_size(session.model), hidden)
        return replace(protected, subject=assessed.subject)

    def _details(self, session: Session, assessed: Assessed) -> "Details":
        from mspp_dagster.dq.assessment.details import Details
        from mspp_dagster.dq.reports.confidentiality import ProtectedDetails

        sources = self._reader(session.store), session.store, assessed.assessment.outcome
        if not session.actor.is_viewer:
            return Details(*sources)
        # An earlier assessment may show a cell that the latest withholds.
        scopes = () if assessed.is_superseded else self._as_it_was(session, assessed).subject.entry.scopes
        closed = set()
        if scopes and assessed.subject.judged and session.model.semantics:
            from mspp_dagster.project.verbs.linkage import withheld_strata

            strata = withheld_strata(session, Collection(assessed.subject.judged, assessed.assessment.period))
            closed = {(same_name(column), value) for column, value in strata}
        return ProtectedDetails(
            *sources, scopes=scopes, minimum=minimum_cell_size(session.model), closed=closed
        )

    @staticmethod
    def _as_it_was(session: Session, assessed: Assessed) -> Assessed:
        if assessed.caveat is None:
            return assessed
        with session.repository.reading() as connection:
            return replace(
                assessed,
                subject=as_defined(
                    session.model, connection, assessed.subject.key, assessed.assessment.definition
                ),
            )
