"""What the model and the statuses ask of a process before it runs: roles, requirements and quality."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from mspp_dagster.control.approvals import releases
from mspp_dagster.control.approvals.four_eyes import self_approval_obstacles
from mspp_dagster.control.approvals.way_out import WayOut
from mspp_dagster.control.processes import requirements
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.control.processes.outside_writes import written_connections
from mspp_dagster.model.definitions import Collection, Model, Process, Setting
from mspp_dagster.model.periods.period import Period
from mspp_dagster.work.due.admission import not_current
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Actor, Item, Obstacle, StatusChange

_WAIVING = "Mend that source, or waive it with mspp dq waive"


def status_changes(model: Model, settings: Iterable[Setting], period: Period | None) -> list[StatusChange]:
    """What a process's settings of statuses come to in one period."""
    return [
        StatusChange(collection, setting.status, None if setting.is_no_acceptance else setting.value)
        for setting in settings
        for collection in model.collections(setting.read, period)
    ]


@dataclass(frozen=True)
class RunConditions:
    """The conditions of one process in one period. Asking about them changes nothing."""

    context: ProcessContext
    item: Item
    process: Process
    period: Period | None

    def lacking_role(self, actor: Actor) -> list[Obstacle]:
        """An obstacle, if the process names roles and the actor has none of them."""
        roles = self.process.roles
        if roles and not actor.has_any(roles):
            return [Obstacle(f"it needs the role {' or '.join(roles)}, which {actor.name} does not have")]
        return []

    def disabled(self) -> Iterator[Obstacle]:
        """An obstacle, if the model says `enabled: false`."""
        if not self.process.enabled:
            yield Obstacle(f"it is not ready to run: {self.process.place} says enabled: false")

    def unmet(self, board: Board) -> Iterator[Obstacle]:
        """What the statuses and the quality of its sources have against a run."""
        return self._unmet(board, self.process)

    def _unmet(self, board: Board, process: Process) -> Iterator[Obstacle]:
        model = self.context.model
        yield from requirements.protected_archives(model, board, process, self.period)
        if process.kind == "virtual":
            stale = [target for target in self.item.locks() if not board.is_current([target])]
            yield from (not_current(board, target) for target in stale)
        yield from requirements.unmet_requirements(
            model,
            board,
            self.item,
            process,
            self.period,
            partial(releases.is_name_taken, model, self.context.history, board),
        )
        yield from requirements.outdated_verdicts(
            model, board, self.context.any_writer, self.item, process, self.period
        )
        if model.judges and (leaving := self.leaving(board)):
            way_out = WayOut(model, board)
            for collection in leaving:
                for objection in way_out.condemnations(collection)[:1]:
                    yield Obstacle(objection.reason, objection.next_step, advice=_WAIVING)

    def unmet_after_run(self, board: Board) -> list[Obstacle]:
        """What the model and the statuses now have against a run that has been made."""
        return [*self.disabled(), *self._unmet(board, requirements.after_its_run(self.process))]

    def self_approval(self, board: Board, actor: Actor) -> list[Obstacle]:
        """An obstacle, if the process has `four_eyes` and the actor had a hand in what it would approve."""
        history = self.context.history if self.process.four_eyes else None
        return (
            list(self_approval_obstacles(history.repository, board, actor, self.item.locks()))
            if history
            else []
        )

    def leaving(self, board: Board) -> list[Collection]:
        """The stored data that a run approves, releases or hands to another database."""
        process = self.process
        if written_connections(self.context.model, process):
            return list(board.live_inputs(self.item))
        approving = [
            setting
            for setting in process.settings
            if process.release or (setting.status == "acceptance" and setting.value != "none")
        ]
        approved = dict.fromkeys(
            change.collection for change in status_changes(self.context.model, approving, self.period)
        )
        if approved.keys().isdisjoint(self.item.outputs):
            return list(approved)
        # It approves what it is about to build.
        return [
            *board.live_inputs(self.item),
            *(stored for stored in approved if stored not in self.item.outputs),
        ]
