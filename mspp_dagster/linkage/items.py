"""The rates of one pair in one period, as a work item."""

import json

from mspp_dagster.errors import DataError
from mspp_dagster.linkage import stored
from mspp_dagster.linkage.context import LinkageContext
from mspp_dagster.model.linkage.pairs import KIND, Pair
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.work.due.admission import not_current
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Actor, Obstacle, Recipe, RunOptions, RunOutput, command
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.runnable import PlannedRun, Predecessors, RunnableItem
from mspp_dagster.work.running.jobs import Job, RunEnd

_TERMS = RunOptions()


class LinkageItem(RunnableItem, PlannedRun):
    """The work of computing and storing one pair's metrics in one period."""

    __slots__ = ("_context", "pair", "when")

    def __init__(self, context: LinkageContext, pair: Pair, period: Period | None) -> None:
        inputs = context.pairs.inputs(pair, period)
        super().__init__(KIND, pair.name.partition(":")[2], label(period), inputs, (), _TERMS)
        self.name = pair.name
        self.pair = pair
        self.when = period
        self._context = context

    @property
    def recipe(self) -> Recipe:
        return self._context.recipe(self.pair)

    def step(self) -> str:
        return command(f"linkage compute {self.pair.left}", self.pair.right, self.period)

    def predecessors(self) -> Predecessors:
        return Predecessors(self._context.writers_during(self.when), are_needed=False)

    def obstacles(self, board: Board, actor: Actor) -> list[Obstacle]:
        return [not_current(board, source) for source in self.inputs if not board.is_current([source])]

    def has_lapsed(self, head: Head) -> bool:
        zone = self._context.pairs.model.settings.timezone
        return head.notes.zone not in (None, zone)

    def plan_run(self, board: Board) -> PlannedRun:
        return self

    def perform(self, job: Job) -> RunOutput:
        calculator, pairs = self._context.calculator(), self._context.pairs
        sources = {
            collection: calculator.source(job.store, collection, job.content(collection))
            for collection in self.inputs
        }
        metrics = calculator.metrics(
            self.pair,
            self.when,
            lambda dataset: [sources[collection] for collection in pairs.during(dataset, self.when)],
            job,
        )
        timed = (
            (source, pairs.semantics.profiles.get(source.collection.dataset)) for source in sources.values()
        )
        by_zone = any(
            source.has_instants(name)
            for source, profile in timed
            if profile
            for name in profile.timing.columns
        )
        notes = BuildNotes.of_zone(pairs.model.settings.timezone) if by_zone else NO_NOTES
        try:
            return RunOutput(
                findings=json.dumps(metrics, separators=(",", ":"), allow_nan=False), notes=notes
            )
        except ValueError:
            raise DataError(f"a sum of {self.pair.left} is too large for a number.") from None

    def record(self, changes: Changes, run_end: RunEnd) -> None:
        stored.save(changes, self.pair, self.period, run_end.run.id, str(run_end.findings))
