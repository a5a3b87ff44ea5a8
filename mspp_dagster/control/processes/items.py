"""A process in one period, as a work item."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from mspp_dagster.control.approvals import releases
from mspp_dagster.control.processes import requirements
from mspp_dagster.control.processes.conditions import RunConditions, status_changes
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.control.processes.expected_deliveries import ExpectedDeliveries
from mspp_dagster.control.processes.outside_writes import call_in_doubt, writes_outside, written_connections
from mspp_dagster.control.processes.recipes import ProcessCode
from mspp_dagster.control.processes.running.planned_run import PlannedProcessRun
from mspp_dagster.model.clock import possible_clock_use
from mspp_dagster.model.definitions import Collection, Process
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.storage.home import ADOPT
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.timeliness import Cause, Change
from mspp_dagster.work.items import Actor, Item, LatestBuilds, Obstacle, Recipe, RunOptions, StatusChange
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes, WatchedInput
from mspp_dagster.work.runnable import Predecessors, RunnableItem


class ProcessItem(RunnableItem):
    """A process in one period: whether its build still holds, whether it may run, and what a run would do."""

    __slots__ = (
        "_context",
        "_method",
        "_status_setters",
        "_when",
        "expected",
        "process",
    )

    def __init__(
        self,
        context: ProcessContext,
        process: Process,
        period: Period | None,
        options: RunOptions,
        status_setters: Callable[[Process, Period | None], Sequence[RunnableItem]],
    ) -> None:
        model, text = context.model, label(period)
        inputs = [source for read in process.reads for source in model.collections(read, period)]
        outputs = [Collection(name, text) for name in process.writes]
        super().__init__(
            requirements.PROCESS, process.name, text, tuple(dict.fromkeys(inputs)), tuple(outputs), options
        )
        self.pinned = model.pinned(process.reads, period)
        self.process = process
        self.expected = ExpectedDeliveries(context, self.outputs if process.loads else (), period)
        self._context = context
        self._when = period
        self._status_setters = status_setters
        self._method: ProcessCode | None = None

    @property
    def method(self) -> ProcessCode:
        """The process's code for this period, with its recipe. Raises ModelError if that cannot be read."""
        if self._method is None:
            self._method = self._context.methods.of(self.process, self._when)
        return self._method

    @property
    def conditions(self) -> RunConditions:
        """What the roles, the statuses and the quality of its sources ask of a run."""
        return RunConditions(self._context, self, self.process, self._when)

    @property
    def recipe(self) -> Recipe:
        return self.method.recipe

    def present_notes(self) -> BuildNotes:
        notes = NO_NOTES
        if arrivals := self.expected.arrivals():
            notes = BuildNotes.of_deliveries(
                {target.dataset: arrival.digest for target, arrival in arrivals.items() if arrival.digest}
            )
        if corrections := self._context.corrections:
            notes |= BuildNotes.of_corrections(
                {output.dataset: corrections[output] for output in self.outputs if output in corrections}
            )
        if self.process.queries:
            notes |= self._context.days.notes(self.method.queries.values())
        return notes

    def has_lapsed(self, head: Head) -> bool:
        return (
            self.expected.is_awaited_again(head)
            or self.expected.needs_spelling(head)
            or self._was_not_published(head)
            or self.expected.has_stray_rows()
        )

    def has_expired(self, build_key: Collection, board: LatestBuilds) -> bool:
        """Whether a target's query uses the clock, and last ran on another day.

        One run writes all the targets, so a settled one that uses the clock keeps the others too.
        """
        days, queries = self._context.days, self.method.queries
        if not queries or not possible_clock_use([queries.get(build_key.dataset, "")]):
            return False
        if not days.is_from_another_day(board.heads[build_key], list(queries.values())):
            return False
        dated = (target for target in self.outputs if possible_clock_use([queries.get(target.dataset, "")]))
        return not any(days.is_settled(target, board.sibling_head(target, build_key)) for target in dated)

    def grounds_of_refusal(self) -> str:
        accepted = sum(len(self._context.gate.acceptances.keys(target.dataset)) for target in self.outputs)
        return f"{self.expected.stamp()} {accepted}"

    def _was_not_published(self, head: Head) -> bool:
        return self.process.publish is not None and head.run in self._context.cancelled_builds

    def _only_corrects(self, board: Board) -> bool:
        if self.forced or not self.process.loads or self._context.corrections.keys().isdisjoint(self.outputs):
            return False
        causes = {target: board.cause(target, self) for target in self.outputs}
        if not {Cause.DELIVERY} <= set(causes.values()) <= {Cause.DELIVERY, None}:
            return False
        outdated = NO_NOTES
        for target in self.outputs:
            outdated |= board.outdated_notes(target, self)
        return outdated.are_all_corrections

    def outside_change(self) -> Change:
        if self.name in self._context.in_doubt:
            return Change.COMING
        arrivals = self.expected.arrivals()
        return max(arrival.upstream for arrival in arrivals.values()) if arrivals else Change.NONE

    def state_of(self, watched: WatchedInput) -> str | None:
        return self._context.watched.state(watched)

    def awaited(self, board: Board) -> list[Obstacle]:
        """What must arrive before the targets can be loaded."""
        return self.expected.readiness(board, self.forced).awaited

    def locks(self) -> Sequence[Collection]:
        if self.process.kind != "virtual":
            return self.build_keys
        changes = status_changes(self._context.model, self.process.settings, self._when)
        return list(dict.fromkeys(change.collection for change in changes))

    def predecessors(self) -> Predecessors:
        return Predecessors(self._status_setters(self.process, self._when))

    def needs_person(self, board: Board) -> bool:
        return self.options.manual and not self._only_corrects(board) and not self._is_skipped(board)

    def _is_skipped(self, board: Board) -> bool:
        """Whether people have said of every target that nothing will come, and nothing has."""
        if not self.outputs or any(target not in self._context.skips for target in self.outputs):
            return False
        absent = self.expected.readiness(board, self.forced).absent
        return all(target in absent for target in self.outputs)

    def obstacles(self, board: Board, actor: Actor) -> list[Obstacle]:
        conditions = self.conditions
        if self._only_corrects(board):
            return conditions.lacking_role(actor)
        found = [*conditions.lacking_role(actor), *self._unready(board), *conditions.unmet(board)]
        return list(dict.fromkeys(found)) or conditions.self_approval(board, actor)

    def _unready(self, board: Board) -> Iterator[Obstacle]:
        if not self.process.enabled:
            yield from self.conditions.disabled()
            return
        for connection in written_connections(self._context.model, self.process):
            if reason := self._context.barred_from(connection):
                yield Obstacle(f"it writes to {connection}, and {reason}", ADOPT)
        if self.process.barred:
            yield Obstacle(self.process.barred)
        if self.process.loads:
            awaited = self.awaited(board)
            yield from awaited if self.process.kind == "load" or not self.needs_person(board) else ()
        if self.process.procedure and self.method.fault:
            yield Obstacle(self.method.fault.rstrip("."))
        history = self._context.history
        if history and self.process.release:
            yield from releases.taken_name_obstacles(
                history.repository, board, self._release_name(board), self.locks()
            )
        if (
            history
            and not (self.process.idempotent or self.forced)
            and writes_outside(self._context.model, self.process)
            and self.build_keys[0] not in board.locks
        ):
            yield from call_in_doubt(self, board, history)
        for name in self.method.used if self.process.uses else ():
            if self.method.used[name] is None:
                yield Obstacle(f"it uses {name}, which is not there")

    def on_result(self, value: int) -> Sequence[StatusChange]:
        """The statuses that the model says it sets on ending with this result value."""
        return status_changes(self._context.model, self.process.on_result.get(value, ()), self._when)

    def plan_run(self, board: Board) -> PlannedProcessRun:
        usual = PlannedProcessRun(self._context, self.process, self._when, self.method, self.expected)
        if self._only_corrects(board):
            return replace(usual, only_corrects=True)
        if not (self.process.loads or self.process.release):
            return usual
        absent = self.expected.readiness(board, self.forced).absent
        return replace(usual, absent=absent, release=self._release_name(board))

    def plan_finish(self, board: Board, value: int) -> PlannedProcessRun:
        """The end of an external process, which loads what people made and takes their result value."""
        absent = self.expected.readiness(board, self.forced).absent
        return PlannedProcessRun(
            self._context,
            self.process,
            self._when,
            self.method,
            self.expected,
            absent=absent,
            reported_value=value,
        )

    def _release_name(self, board: Board) -> str:
        pattern = self.process.release
        return releases.release_name(self._context.model, board, pattern) if pattern else ""


def is_load(item: Item) -> bool:
    """Whether an item is the plain load of a dataset, which an external process is not."""
    return isinstance(item, ProcessItem) and item.process.kind == "load"
