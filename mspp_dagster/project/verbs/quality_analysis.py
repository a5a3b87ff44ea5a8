"""`project.dq`: the overview, the way down from a dimension to a record, and trials of rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from mspp_dagster.dq.reports.reporting import Assessed
from mspp_dagster.dq.reports.selection import find_subject, spelled
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import period_of, public_period
from mspp_dagster.model.quality.entries import SubjectEntry
from mspp_dagster.model.quality.subjects import DEFAULT, Subject
from mspp_dagster.model.selection import Periods
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.quality import AssessmentVerbs
from mspp_dagster.work.journal.builds import read_old_version

if TYPE_CHECKING:
    from mspp_dagster.dq.assessment.rule_trials import TriedRules, ViolationSample
    from mspp_dagster.dq.profiling.asked import Within
    from mspp_dagster.dq.reports.drilling import AssessmentDrill, DimensionReading, Focus
    from mspp_dagster.dq.reports.subject_status import SubjectStatus


@dataclass(frozen=True)
class Point:
    """One point in the trend of a quality dimension: its reading in one period, or at one time."""

    period: str | None
    time: datetime
    reading: "DimensionReading"
    current: bool


@dataclass(frozen=True)
class Failing:
    """One page of the rows that fail a rule, and whether the data can be searched for more."""

    sample: "ViolationSample"
    listed: int
    """How many rows there are to page through."""
    key: Sequence[str]
    """The columns that tell a record of the judged dataset. Empty if the rows cannot be corrected."""
    can_search: bool


@dataclass(frozen=True)
class RuleTrial:
    """What a draft's rules and dimensions give on one collection, and whether that data is current."""

    collection: Collection
    is_current: bool
    tried: "TriedRules"
    readings: list["DimensionReading"]


class AnalysisVerbs(AssessmentVerbs):
    """The part of `project.dq` that leads from an overview down to the records, and tries draft rules."""

    def subject(self, name: str) -> Subject:
        """The definition of the quality subject that this name stands for."""
        return find_subject(self._session().model, name)

    def overview(
        self, *subjects: str, period: Periods = None, context: str = DEFAULT, last: int = 1
    ) -> list[list["SubjectStatus"]]:
        """How each of these subjects, or of all, stands in its last periods with data, oldest first."""
        from mspp_dagster.dq.reports.subject_status import latest_statuses

        session = self._session()
        found = [find_subject(session.model, name) for name in subjects] or session.model.subjects.values()
        each = (
            latest_statuses(session.quality, session.board, subject, period, context, last)
            for subject in found
        )
        return [self._protected_statuses(session, periods) for periods in each]

    def standing(self, subject: str, period: str, context: str = DEFAULT) -> "SubjectStatus":
        """How a subject stands in exactly this period. Without data there, its state is "none"."""
        from mspp_dagster.dq.reports.subject_status import SubjectStatus, periods_with_data, status_in_period

        session = self._session()
        found = find_subject(session.model, subject)
        if period not in periods_with_data(session.quality, session.board, found, public_period(period)):
            return SubjectStatus(found, public_period(period), "none", [])
        whole = status_in_period(session.quality, session.board, found, period, context)
        return self._protected_statuses(session, [whole])[0]

    def periods(self, subject: str) -> list[str]:
        """The periods in which a subject has data, oldest first. One without periods has the empty one."""
        from mspp_dagster.dq.reports.subject_status import periods_with_data

        session = self._session()
        found = find_subject(session.model, subject)
        return list(periods_with_data(session.quality, session.board, found, None))[::-1]

    def drill(self, subject: str, period: str, focus: "Focus") -> "AssessmentDrill | None":
        """The latest assessment of one period, or None without one."""
        session = self._session()
        found = self._of_periods(session, find_subject(session.model, subject), [period])
        return self._drill(session, found[0], focus) if found else None

    def trend(self, subject: str, periods: Sequence[str], focus: "Focus", last: int) -> list[Point]:
        """The dimension in focus in these periods or, without periods, in its last assessments."""
        session, points = self._session(), []
        found = find_subject(session.model, subject)
        assessed = self._of_periods(session, found, periods, history=not any(periods))
        for past in assessed[-last:]:
            try:
                reading = self._drill(session, past, focus).reading(focus.dimension)
            except UsageError:  # It lacked one of the scopes then.
                continue
            if reading:
                stored, is_past = past.assessment, not past.period and past is not assessed[-1]
                time = stored.outcome.times.get(reading.dimension, stored.time)
                points.append(Point(past.period, time, reading, is_past or past.caveat is None))
        # A value that was carried forward is one point.
        return list({(point.period, point.time): point for point in points}.values())

    def failing(
        self, subject: str, rule: str, period: str, within: "Within", part: range, *, search: bool = False
    ) -> Failing:
        """Some violating rows within some scopes: of those that were kept or, with `search`, of all."""
        from mspp_dagster.dq.assessment.rule_trials import ViolationSample, try_rules
        from mspp_dagster.dq.reports.drilling import Focus, resolved
        from mspp_dagster.engines.rows import Rows

        session = self._session()
        present = find_subject(session.model, subject)
        for assessed in self._of_periods(session, present, [period]):
            drill = self._drill(session, assessed, Focus(within=within))
            rule = spelled(drill.subject, "rule", rule, drill.subject.entry.rules)
            item = session.quality.item(present, period_of(period))
            can_search = rule in present.own_rules and not session.board.verdict(item.build_keys[0]).cause
            if (
                present.entry.samples != "0"
            ):  # A rule that fails and names no row judges the table as a whole.
                engine, kept = self._reader(session.store), self._details(session, assessed).violations(rule)
                can_search = can_search and kept is not None and len(Rows(engine, kept).head(1)) > 0
            tally = next(counted.tally for counted in drill.rules() if counted.name == rule)
            if search and can_search and tally:
                heads = {source: session.board.heads[source] for source in item.inputs}
                with session.repository.reading() as connection:
                    for source, version in session.board.passed_pins(item).items():
                        heads[source] = read_old_version(connection, source, version)
                asked = present, period_of(period), rule, resolved(present, within), part
                sample, listed = try_rules(session.model, session.store, heads, *asked).sample, tally.failed
            else:
                engine, sql = (
                    self._reader(session.store),
                    self._details(session, assessed).violations(rule, within),
                )
                sample, listed = ViolationSample.of(engine, sql, part), len(Rows(engine, sql)) if sql else 0
            columns = {name.lower(): name for name in sample.columns}
            declared = session.model.datasets[present.judged].shape.key if present.judged else ()
            key = [columns[name.lower()] for name in declared if name.lower() in columns]
            is_keyed = len(key) == len(declared) and drill.subject.judged == present.judged
            return Failing(sample, listed, key if is_keyed else [], can_search)
        raise UsageError(f"{Collection(present.name, period)} has no assessment.")

    def try_subject(
        self,
        name: str,
        entry: SubjectEntry,
        period: Periods = None,
        *,
        rule: str | None = None,
        rows: int = 10,
    ) -> RuleTrial:
        """Apply a draft to the latest data in place: one of its rules, or all with its dimensions.

        Its SQL is a template, so it is trusted as the model is. Nothing is stored.
        """
        from mspp_dagster.dq.assessment.rule_trials import try_rules
        from mspp_dagster.dq.messages.imported import fitted
        from mspp_dagster.dq.reports.drilling import DimensionReading
        from mspp_dagster.dq.reports.subject_status import periods_with_data

        session = self._session()
        if rule is not None:
            entry = entry.model_copy(update={"rules": {rule: entry.rules[rule]}, "dimensions": {}})
        subject, problems = fitted(session.model, name, entry, entry.reads)
        if problems:
            raise UsageError("\n".join(problem.message for problem in problems))
        if not subject.own_rules or subject.judged is None:
            raise UsageError("Only a rule in SQL, or one of uniqueness, can be tried on the data.")
        latest = next(periods_with_data(session.quality, session.board, subject, period), None)
        if latest is None:
            raise UsageError(f"{Collection(subject.judged, str(period or ''))} has no data to try a rule on.")
        asked = subject, period_of(latest), rule, dict[str, str | None](), range(rows)
        tried, readings = try_rules(session.model, session.store, session.board.heads, *asked), []
        for dimension in () if rule else subject.dimensions.values():
            value, bands = (
                dimension.metric.measure(tried.counts) if dimension.metric else None,
                dimension.uses[DEFAULT].bands,
            )
            readings.append(DimensionReading(dimension.name, value, bands.assess(value), bands))
        judged = Collection(subject.judged, latest)
        return RuleTrial(judged, session.board.is_current([judged]), tried, readings)

    def _protected_statuses(
        self, session: Session, subject_statuses: list["SubjectStatus"]
    ) -> list["SubjectStatus"]:
        """The statuses of one subject, in order, without the values that the actor may not see."""
        periods = [
            subject_status.period_label for subject_status in subject_statuses if subject_status.levels
        ]
        if not session.actor.is_viewer or not periods:
            return subject_statuses
        outcomes = {
            assessed.period: assessed.assessment.outcome
            for assessed in self._of_periods(session, subject_statuses[0].subject, periods)
        }
        protected = []
        for subject_status in subject_statuses:
            outcome = outcomes.get(subject_status.period)
            # After a failure, the levels are those of an earlier assessment.
            known = (
                {result.dimension for result in outcome.results} if outcome and not outcome.failure else set()
            )
            shown = known - outcome.withheld if outcome else known
            levels = [
                level if level.dimension in shown else level._replace(value="withheld")
                for level in subject_status.levels
            ]
            protected.append(replace(subject_status, levels=levels))
        return protected

    def _of_periods(
        self, session: Session, subject: Subject, periods: Sequence[str], history: bool = False
    ) -> list[Assessed]:
        """The assessments of these periods that have results. `periods` must be in order."""
        span = f"{periods[0]}..{periods[-1]}" if subject.reads and any(periods) else None
        found = self._select(session, [subject], span, history).found
        return [
            assessed
            for assessed in found
            if assessed.assessment.period in periods and assessed.assessment.outcome.results
        ]

    def _drill(self, session: Session, assessed: Assessed, focus: "Focus") -> "AssessmentDrill":
        from mspp_dagster.dq.reports.drilling import AssessmentDrill

        return AssessmentDrill(self._as_it_was(session, assessed), self._details(session, assessed), focus)
