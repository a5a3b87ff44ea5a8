"""A process in one period, as a work item."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from mspp_dagster.control.approvals import releases
from mspp_dagster.control.corrections.stored import Conflict, note_conflicts
from mspp_dagster.control.processes import requirements
from mspp_dagster.control.processes.conditions import RunConditions, status_changes
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.control.processes.expected_deliveries import ExpectedDeliveries
from mspp_dagster.control.processes.notices import completion_notices
from mspp_dagster.control.processes.outside_writes import call_in_doubt, writes_outside, written_connections
from mspp_dagster.control.processes.publications import publication_notices
from mspp_dagster.control.processes.recipes import ProcessCode
from mspp_dagster.errors import DataError
from mspp_dagster.model.clock import possible_clock_use
from mspp_dagster.model.definitions import Collection, Process
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.model.secrets import redacted
from mspp_dagster.storage.home import ADOPT
from mspp_dagster.storage.store import Content
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.timeliness import Cause, Change
from mspp_dagster.work.items import Actor, Item, Notice, Obstacle, Recipe, RunOptions, RunOutput, StatusChange
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.journal.notes import (
    NO_NOTES,
    BuildNotes,
    WatchedInput,
)
from mspp_dagster.work.running.jobs import Job, RunEnd


class _Intent(NamedTuple):
    """What was found when the item was last asked whether it may run, which is also when it is claimed."""

    only_corrects: bool = False
    """Nothing but its corrections has changed, so the data that was loaded is used again."""
    absent: Mapping[Collection, Content | None] = {}
    """The targets for which nothing comes, each with a delivery whose columns it gets."""
    release: str = ""


_USUAL = _Intent()


class ProcessItem(Item):
    __slots__ = (
        "_context",
        "_intent",
        "_method",
        "_status_setters",
        "_when",
        "expected",
        "process",
        "reported_value",
    )

    def __init__(
        self,
        context: ProcessContext,
        process: Process,
        period: Period | None,
        options: RunOptions,
        status_setters: Callable[[Process, Period | None], Sequence[Item]],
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
        self.reported_value = 0
        """The result value that a person gives on finishing an external process."""
        self._context = context
        self._when = period
        self._status_setters = status_setters
        self._method: ProcessCode | None = None
        self._intent = _USUAL

    @property
    def method(self) -> ProcessCode:
        if self._method is None:
            self._method = self._context.methods.of(self.process, self._when)
        return self._method

    @property
    def conditions(self) -> RunConditions:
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

    def has_expired(self, mark: Collection, board: Board) -> bool:
        """One run writes all the targets, so a settled one that uses the clock keeps the others too."""
        days, queries = self._context.days, self.method.queries
        if not queries or not possible_clock_use([queries.get(mark.dataset, "")]):
            return False
        if not days.is_from_another_day(board.heads[mark], list(queries.values())):
            return False
        dated = (target for target in self.outputs if possible_clock_use([queries.get(target.dataset, "")]))
        return not any(days.is_settled(target, board.sibling_head(target, mark)) for target in dated)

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

    def needs_person(self, board: Board) -> bool:
        is_excused = bool(self.outputs) and all(
            target in self._intent.absent and target in self._context.skips for target in self.outputs
        )
        return self.options.manual and not self._intent.only_corrects and not is_excused

    def outside_change(self) -> Change:
        if self.name in self._context.in_doubt:
            return Change.COMING
        arrivals = self.expected.arrivals()
        return max(arrival.upstream for arrival in arrivals.values()) if arrivals else Change.NONE

    def redact(self, text: str) -> str:
        return redacted(text, self._context.model.passwords)

    def state_of(self, watched: WatchedInput) -> str | None:
        return self._context.watched.state(watched)

    def awaited(self, board: Board) -> list[Obstacle]:
        """What must arrive before the targets can be loaded."""
        awaited, absent = self.expected.readiness(board, self.forced)
        self._intent = _Intent(absent=absent) if absent else _USUAL
        return awaited

    def locks(self) -> Sequence[Collection]:
        if self.process.kind != "virtual":
            return self.build_keys
        return list(
            dict.fromkeys(
                change.collection
                for change in status_changes(self._context.model, self.process.settings, self._when)
            )
        )

    def obstacles(self, board: Board, actor: Actor) -> list[Obstacle]:
        if self._only_corrects(board):
            self._intent = _Intent(only_corrects=True)
            return self.conditions.lacking_role(actor)
        return list(
            dict.fromkeys(
                [*self.conditions.lacking_role(actor), *self._unready(board), *self.conditions.unmet(board)]
            )
        ) or self.conditions.own_work(board, actor)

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
            self._intent = _Intent(release=releases.release_name(self._context.model, self.process.release))
            yield from releases.taken_name_obstacles(
                history.repository, board, self._intent.release, self.locks()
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

    def prerequisites(self) -> Sequence[Item]:
        return self._status_setters(self.process, self._when)

    def on_start(self) -> Sequence[StatusChange]:
        return (
            ()
            if self._intent.only_corrects
            else status_changes(self._context.model, self.process.on_start, self._when)
        )

    def on_result(self, value: int) -> Sequence[StatusChange]:
        changes = status_changes(self._context.model, self.process.on_result.get(value, ()), self._when)
        if (
            self._intent.only_corrects
        ):  # What people reported still holds, but nobody has approved this version.
            return [
                change
                for change in changes
                if change.status != "acceptance" and change.collection in self.outputs
            ]
        return changes

    def may_reopen(self, collection: Collection) -> bool:
        return requirements.reopens(self.process, collection.dataset)

    def notices(self, run_end: RunEnd) -> Sequence[Notice]:
        return [
            *publication_notices(self._context.model, self.process, run_end),
            *completion_notices(self._context.model, self.process, run_end),
        ]

    def record(self, changes: Changes, run_end: RunEnd) -> None:
        if self._intent.release:
            releases.add_release(changes, run_end.run, self._intent.release)
        gate = self._context.gate
        for target in self.outputs if run_end.state == "done" else ():
            gate.acceptances.record(changes, target, gate.overruled.get(target, ()))
        conflicts = cast(dict[Collection, dict[int, Conflict]], run_end.findings or {})
        for target in conflicts or (output for output in self.outputs if output in self._context.corrections):
            note_conflicts(changes, target, conflicts.get(target, {}))

    def perform(self, job: Job) -> RunOutput:
        from mspp_dagster.control.processes.producing import Production

        if self.process.kind in ("virtual", "publish"):
            return RunOutput()
        production = Production(self._context, self, self._when, job)
        if self._intent.only_corrects:
            return production.corrected(production.as_loaded())
        try:
            return production.corrected(
                production.load(self._intent.absent) if self.process.loads else production.compute()
            )
        finally:
            # Also after a failure, which half a file would explain.
            for name in (*self.expected.files(), *self.method.used):
                if not self._context.is_unchanged(name):
                    raise DataError(f"{name} changed while it was being read. Try again once it is complete.")


def is_load(item: Item) -> bool:
    return isinstance(item, ProcessItem) and item.process.kind == "load"
