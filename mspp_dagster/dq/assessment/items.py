"""A subject in one period, as a work item."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, cast

from mspp_dagster.dq.assessment import stored
from mspp_dagster.dq.assessment.assessing import (
    AssessmentOutcome,
    assess_period,
    assess_series,
    failed,
    without_rows,
)
from mspp_dagster.dq.assessment.context import AssessmentContext
from mspp_dagster.dq.assessment.methods import AssessmentMethod
from mspp_dagster.dq.assessment.parts import StoredEvaluation
from mspp_dagster.dq.catalogue import version_of
from mspp_dagster.dq.messages.cells import MessageCells
from mspp_dagster.dq.messages.instances import LatestMessages
from mspp_dagster.dq.messages.submissions import about, read_submissions
from mspp_dagster.errors import RunError
from mspp_dagster.model.clock import clock_use, possible_clock_use
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.model.quality.arithmetic import as_float
from mspp_dagster.model.quality.subjects import KIND, Subject
from mspp_dagster.model.schema.engines import QUALITY
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.days import notes_of_columns
from mspp_dagster.work.gauges import Gauge
from mspp_dagster.work.items import (
    Actor,
    LatestBuilds,
    Obstacle,
    Recipe,
    RunOptions,
    RunOutput,
    command,
)
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.journal.notes import BuildNotes, NotedGrade
from mspp_dagster.work.runnable import PlannedRun, Predecessors, RunnableItem
from mspp_dagster.work.running.engine_choice import spark_for
from mspp_dagster.work.running.jobs import TIMED_OUT, Job, RunEnd

if TYPE_CHECKING:
    from mspp_dagster.dq.actions.notices import Worst
    from mspp_dagster.engines.engine import Table

_TERMS = RunOptions()
_IMPORTED_TERMS = RunOptions(timeout=900, if_slow="Simplify its rules, or move the subject into the model.")


class _Finding(NamedTuple):
    """An outcome to record, with what the notices of its actions are to say."""

    outcome: AssessmentOutcome
    worst: "Worst"
    remarks: Sequence[str] = ()


def run_name(subject: Subject) -> str:
    """The name under which the runs that assess a subject are recorded."""
    return f"assess {subject.name}"


class AssessmentItem(RunnableItem, PlannedRun):
    """The work of assessing one subject in one period, and of firing its actions."""

    def __init__(self, context: AssessmentContext, subject: Subject, period: Period | None) -> None:
        linked = (context.model.linkage_read(rate.right) for rate in subject.rates.values() if subject.judged)
        inputs = dict.fromkeys(
            source for read in (*subject.reads, *linked) for source in context.model.collections(read, period)
        )
        options = _IMPORTED_TERMS if subject.imported else _TERMS
        super().__init__(KIND, run_name(subject), label(period), tuple(inputs), (), options)
        self.build_keys = (Collection(subject.build_name, self.period),)
        self.pinned = context.model.pinned(subject.reads, period)
        self.subject = subject
        self.takes_stale = False
        """A person asked for it, so it judges what is in place."""
        self._context = context
        self._when = period
        self._was_tried = False

    @cached_property
    def _method(self) -> AssessmentMethod:
        return self._context.methods.of(self.subject, self._when)

    @cached_property
    def _gauges(self) -> dict[str, Gauge]:
        judged, rates = self.subject.judged, self.subject.rates
        return {name: self._context.gauge(judged, rates[name], self._when) for name in rates if judged}

    @cached_property
    def recipe(self) -> Recipe:
        rates = {f"the rate of {name}": gauge.definition for name, gauge in self._gauges.items()}
        return Recipe(self._method.recipe.parts | rates) if rates else self._method.recipe

    def predecessors(self) -> Predecessors:
        """The rates that it judges, and earlier periods if it has actions, which look at their state."""
        series = self.subject.build_name if self.subject.has_actions else None
        return Predecessors([gauge.item for gauge in self._gauges.values()], series=series)

    def step(self) -> str:
        return command("dq assess", self.subject.name, self.period)

    def present_notes(self) -> BuildNotes:
        found = self._context.days.notes(self._method.sql)
        if self.subject.takes_messages:
            found |= BuildNotes.of_latest_message(self._context.latest_message(self.subject, self.period))
        return found

    def has_expired(self, build_key: Collection, board: LatestBuilds) -> bool:
        days = self._context.days
        if not self.inputs or not days.is_from_another_day(board.heads[build_key], self._method.sql):
            return False
        return not days.is_settled(self.inputs[0], board.heads.get(self.inputs[0]))

    def has_lapsed(self, head: Head) -> bool:
        """Whether the last assessment failed, or was miscounted.

        After a failure it is due, even if the rules are put back as they were.
        """
        has_failed = self._context.failures.get((self.subject.key, self.period), 0) > head.run
        return has_failed or self._was_miscounted(head)

    def _was_miscounted(self, head: Head) -> bool:
        """Whether it is an earlier release's, whose rules count otherwise today. A dry run notes nothing."""
        if head.notes.has_sound_arithmetic or head.notes.grades() is None:
            return False
        if clock_use(self._method.sql):  # Counting again on another day proves nothing.
            return False
        has_rules = bool(self.subject.reads and self.subject.own_rules)
        return has_rules and not self._context.recounts.is_still_valid(self.subject, self._when, head)

    def obstacles(self, board: Board, actor: Actor) -> list[Obstacle]:
        found = self._stale_sources(board)
        if self.subject.has_actions and (earlier := self._context.turns[self.subject].awaited(self, board)):
            return found or [Obstacle(f"{earlier} comes first, and another command is at work", self.step())]
        return found

    def is_ready(self, board: Board) -> bool:
        """Whether it is due and can run, and has not failed in this command."""
        has_data = all(source in board.heads for source in self.inputs)
        is_due = has_data and not self._was_tried and board.verdict(self.build_keys[0]).cause is not None
        return is_due and not self._stale_sources(board)

    def _stale_sources(self, board: Board) -> list[Obstacle]:
        """What is about to be replaced is not judged a second time, which could raise a false alarm."""
        if awaited := [item for item in self.predecessors().needed if not board.is_current(item.build_keys)]:
            return [Obstacle(f"{item} is not current", item.step(), item.build_keys[0]) for item in awaited]
        head = board.heads.get(self.build_keys[0])
        if self.takes_stale or head is None or not self.inputs:
            return []
        if head.sources.get(self.inputs[0]) != board.version(self.inputs[0]):
            return []
        stale = (source for source in board.live_inputs(self) if not board.is_current([source]))
        return [Obstacle(f"{source} is not current", command("update", *source), source) for source in stale]

    def plan_run(self, board: Board) -> PlannedRun:
        return self

    def perform(self, job: Job) -> RunOutput:
        from mspp_dagster.dq.actions.notices import worst_scopes

        self._was_tried = True
        subject, outcomes = self.subject, self._outcomes(job)
        for result in outcomes[-1].results:
            job.log(
                f"{result.dimension} {result.context}".rstrip()
                + f" is {result.state}: {as_float(result.value)}."
            )
        noted = [
            NotedGrade(latest.dimension, latest.context, latest.state, as_float(latest.value))
            for latest in outcomes[-1].results
        ]
        findings = [_Finding(outcome, worst_scopes(subject, outcome, job)) for outcome in outcomes]
        notes = BuildNotes.of_grades(noted) | BuildNotes.of_sound_arithmetic()
        if possible_clock_use(self._method.sql):
            notes |= notes_of_columns(job.tools.engine, self._method.sql, self._tables(job).values())
        return RunOutput(notes=notes, findings=findings)

    def _tables(self, job: Job) -> dict[str, "Table"]:
        return {read.alias: job.read(self._context.model, read, self._when) for read in self.subject.reads}

    def findings_of_failure(self, job: Job, error: str) -> list[_Finding]:
        """An outcome in which every dimension is undefined, so that actions fire.

        An error may quote the data, so none of its words go into a mail.
        """
        subject = self.subject
        state = {**self.present_notes().stored, "recipe": self.recipe.digest, "sources": str(job.run.sources)}
        rule = max(
            (name for name in subject.own_rules if error.startswith(f"rule {name} ")), key=len, default=""
        )
        cause = "timed out" if error.startswith(TIMED_OUT) else "failed"
        what = f"The rule {rule} cannot run." if rule else f"The assessment {cause}."
        remark = f"{what} For the cause: {command('log', subject.name, self.period)}"
        return [_Finding(failed(subject, Recipe(state).digest), {}, [remark])]

    def _outcomes(self, job: Job) -> list[AssessmentOutcome]:
        subject, latest = self.subject, self.present_notes().latest_message
        if subject.reads and job.is_absent(self.inputs[0]):
            return [AssessmentOutcome()]
        if subject.fault:
            raise RunError(f"The imported {subject.fault} Import a definition that fits the model.")
        if not latest:
            sent = []
        else:
            with self._context.repository.reading() as connection:
                sent = [
                    submission
                    for submission in read_submissions(connection, subject.key, self.period)
                    if submission.id <= latest
                ]
        cells = MessageCells(job.store)

        def merge(word: LatestMessages, rule: str) -> StoredEvaluation:
            from mspp_dagster.dq.assessment.combining import merged

            return merged(word, rule, cells, job.tools.engine, job.tools.scratch)

        judged = job.head(self.inputs[0]) if subject.reads else None
        sent = about(sent, subject.judged, judged.version if judged else None)
        if judged:
            outcome = assess_period(
                subject,
                self._counts(job) if subject.own_rules else None,
                sent,
                cells,
                merge,
                self._rates() if self._gauges else None,
            )
            return [outcome if judged.rows else without_rows(outcome)]
        if self.period:
            return [assess_period(subject, None, sent, cells, merge)]
        handled = job.notes_in_place(self.build_keys[0]).latest_message
        return list(assess_series(subject, sent, handled, cells, merge))

    def _rates(self) -> dict[str, Fraction | None]:
        with self._context.repository.reading() as connection:
            return {name: gauge.read(connection) for name, gauge in self._gauges.items()}

    def _counts(self, job: Job) -> StoredEvaluation:
        from mspp_dagster.dq.profiling import Check, Profiling, profile

        model, subject, method = self._context.model, self.subject, self._method
        days, sources = self._context.days, [(*source, job.version(source)) for source in self.inputs]
        digest = Recipe({**method.counting, **days.notes(method.sql).stored, "sources": str(sources)}).digest
        if job.notes_in_place(self.build_keys[0]).has_sound_arithmetic and not self.forced:
            with self._context.repository.reading() as connection:
                last = stored.latest_of_period(connection, subject.key, self.period)
            for part in last.outcome.parts if last else ():
                if part.digest == digest and part.is_intact(job.store):
                    job.log("The rules and the data are unchanged, so their counts stand.")
                    return part
        tables = self._tables(job)
        samples = None if subject.entry.samples == "all" else int(subject.entry.samples)
        key = model.datasets[subject.reads[0].dataset].shape.key
        asked = Profiling(
            tables,
            method.query,
            [Check(*check) for check in method.checks],
            subject.entry.scopes,
            samples,
            key,
        )
        if last_days := self._context.methods.last_days(subject, self._when):
            from mspp_dagster.dq.assessment.last_day import check_subject

            check_subject(asked, last_days, job.tools.engine)
        spark = spark_for(job, model.settings, subject.name, QUALITY)
        with (
            TemporaryDirectory(dir=job.tools.scratch) as folder,
            days.clock_of(spark or job.tools.engine, method.sql),
        ):
            if spark:
                from mspp_dagster.dq.assessment.spark import profile_on_spark

                return StoredEvaluation.keep(profile_on_spark(asked, spark, Path(folder)), job.store, digest)
            return StoredEvaluation.keep(profile(asked, job.tools.engine, Path(folder)), job.store, digest)

    def record(self, changes: Changes, run_end: RunEnd) -> None:
        from mspp_dagster.dq.actions.firing import ActionOccasion, act

        subject, connection = self.subject, changes.connection
        version = run_end.run.sources[self.inputs[0]] if self.inputs else None
        row = {"subject": subject.key, "period": self.period, "version": version, "run": run_end.run.id}
        row["definition"] = version_of(changes, subject)
        for outcome, worst, remarks in cast(list[_Finding], run_end.findings):
            last = (
                stored.latest_of_period(connection, subject.key, self.period)
                if subject.has_actions or outcome.failure
                else None
            )
            if outcome.failure:
                self._context.failures[subject.key, self.period] = run_end.run.id
                if last and last.outcome.failure == outcome.failure:
                    return
            number = stored.add_assessment(connection, outcome, **row, time=outcome.time or changes.now)
            if subject.has_actions and not outcome.only_history:
                occasion = ActionOccasion(
                    self._context.model, subject, self.period, version, number, outcome, worst, remarks
                )
                act(changes, self._context.drafts, occasion, last)
        states = {result.dimension: result.state for result in outcome.results if not result.context}
        about = self.inputs[0] if self.inputs else None
        changes.note(run_end.run, "assessed", about, subject=subject.name, version=version, states=states)
