"""A subject in one period, as a work item."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, cast

from mspp_dagster.dq import records
from mspp_dagster.dq.assessing import Outcome, assess_period, assess_series
from mspp_dagster.dq.catalogue import version_of
from mspp_dagster.dq.methods import Method
from mspp_dagster.dq.parts import Part
from mspp_dagster.dq.submissions import read_submissions
from mspp_dagster.errors import RunError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods import Period, label
from mspp_dagster.model.quality.arithmetic import as_float
from mspp_dagster.model.quality.subjects import KIND, Subject
from mspp_dagster.work import grades
from mspp_dagster.work.board import Board
from mspp_dagster.work.changes import Changes
from mspp_dagster.work.items import Actor, Item, Obstacle, Product, Recipe, Terms, command
from mspp_dagster.work.jobs import Ending, Job

if TYPE_CHECKING:
    from mspp_dagster.dq.notices import Worst
    from mspp_dagster.dq.supply import QualitySupply

_SENT = "the messages"
_TERMS = Terms()
_IMPORTED_TERMS = Terms(timeout=900)


class _Finding(NamedTuple):
    outcome: Outcome
    worst: "Worst"


def run_name(subject: Subject) -> str:
    return f"assess {subject.name}"


class AssessmentItem(Item):
    def __init__(self, supply: "QualitySupply", subject: Subject, period: Period | None) -> None:
        inputs = dict.fromkeys(
            source for read in subject.reads for source in supply.model.collections(read, period)
        )
        terms = _IMPORTED_TERMS if subject.imported else _TERMS
        super().__init__(KIND, run_name(subject), label(period), tuple(inputs), (), terms)
        self.marks = (Collection(subject.mark, self.period),)
        self.pinned = supply.model.pinned(subject.reads, period)
        self.subject = subject
        self.takes_stale = False
        """A person asked for it, so it judges what is in place."""
        self._supply = supply
        self._when = period

    @cached_property
    def _method(self) -> Method:
        return self._supply.methods.of(self.subject, self._when)

    @property
    def recipe(self) -> Recipe:
        return self._method.recipe

    def step(self) -> str:
        return command("dq assess", self.subject.name, self.period)

    def deliveries(self) -> Mapping[str, str]:
        return (
            {_SENT: str(self._supply.latest_message(self.subject, self.period))}
            if self.subject.takes_messages
            else {}
        )

    def obstacles(self, board: Board, actor: Actor) -> list[Obstacle]:
        """What is about to be replaced is not judged a second time, which could raise a false alarm."""
        head = board.heads.get(self.marks[0])
        if self.takes_stale or head is None or not self.inputs:
            return []
        if head.sources.get(self.inputs[0]) != board.version(self.inputs[0]):
            return []
        stale = (source for source in board.live_inputs(self) if not board.is_current([source]))
        return [Obstacle(f"{source} is not current", command("update", *source), source) for source in stale]

    def series(self) -> str | None:
        """An action looks at the state of the latest earlier period."""
        return self.subject.mark if self.subject.has_actions else None

    def perform(self, job: Job) -> Product:
        from mspp_dagster.dq.notices import worst_scopes

        subject, outcomes = self.subject, self._outcomes(job)
        for result in outcomes[-1].results:
            job.log(
                f"{result.dimension} {result.context}".rstrip()
                + f" is {result.state}: {as_float(result.value)}."
            )
        noted = [[one.dimension, one.context, one.state, as_float(one.value)] for one in outcomes[-1].results]
        findings = [_Finding(outcome, worst_scopes(subject, outcome, job)) for outcome in outcomes]
        return Product(notes={grades.NOTE: json.dumps(noted)}, findings=findings)

    def _outcomes(self, job: Job) -> list[Outcome]:
        subject, latest = self.subject, int(self.deliveries().get(_SENT, 0))
        if subject.reads and job.is_absent(self.inputs[0]):
            return [Outcome()]
        if subject.fault:
            raise RunError(f"The imported {subject.fault} Import a definition that fits the model.")
        if not latest:
            sent = []
        else:
            with self._supply.repository.reading() as connection:
                sent = [
                    one for one in read_submissions(connection, subject.key, self.period) if one.id <= latest
                ]
        if subject.reads:
            of_this_version = [one for one in sent if one.version == job.version(self.inputs[0])]
            return [assess_period(subject, self._counts(job) if subject.own_rules else None, of_this_version)]
        if self.period:
            return [assess_period(subject, None, sent)]
        return list(assess_series(subject, sent, int(job.notes_in_place(self.marks[0]).get(_SENT, 0))))

    def _counts(self, job: Job) -> Part:
        from mspp_dagster.dq.profiling import Check, Profiling, profile

        model, subject, method = self._supply.model, self.subject, self._method
        digest = Recipe(
            {**method.counting, "sources": str([(*one, job.version(one)) for one in self.inputs])}
        ).digest
        if job.notes_in_place(self.marks[0]) and not self.forced:
            with self._supply.repository.reading() as connection:
                last = records.latest_of_period(connection, subject.key, self.period)
            for part in last.outcome.parts if last else ():
                if part.digest == digest and part.is_intact(job.store):
                    job.log("The rules and the data are unchanged, so their counts stand.")
                    return part
        tables = {read.alias: job.read(model, read, self._when) for read in subject.reads}
        samples = None if subject.entry.samples == "all" else int(subject.entry.samples)
        key = model.datasets[subject.reads[0].dataset].shape.key
        asked = Profiling(
            tables, method.query, [Check(*one) for one in method.checks], subject.entry.scopes, samples, key
        )
        with TemporaryDirectory(dir=job.bench.scratch) as folder:
            return Part.keep(profile(asked, job.bench.engine, Path(folder)), job.store, digest)

    def record(self, changes: Changes, ending: Ending) -> None:
        from mspp_dagster.dq.acting import Occasion, act

        subject, connection = self.subject, changes.connection
        version = ending.run.sources[self.inputs[0]] if self.inputs else None
        row = {"subject": subject.key, "period": self.period, "version": version, "run": ending.run.id}
        row["definition"] = version_of(changes, subject)
        for outcome, worst in cast(list[_Finding], ending.findings):
            last = (
                records.latest_of_period(connection, subject.key, self.period)
                if subject.has_actions
                else None
            )
            number = records.add_assessment(connection, outcome, **row, time=outcome.time or changes.now)
            if subject.has_actions and not outcome.only_history:
                occasion = Occasion(self._supply.model, subject, self.period, version, number, outcome, worst)
                act(changes, self._supply.drafts, occasion, last)
        states = {one.dimension: one.state for one in outcome.results if not one.context}
        about = self.inputs[0] if self.inputs else None
        changes.note(ending.run, "assessed", about, subject=subject.name, version=version, states=states)
