"""Where each process stands in a period, for someone who decides what to do next."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mspp_dagster.control.approvals.releases import read_releases
from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.requirements import reopens
from mspp_dagster.model.definitions import Collection, Process
from mspp_dagster.model.statuses import ACCEPTED, ARCHIVAL
from mspp_dagster.work.due.admission import Admission, obstacles
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.failed_runs import FailedRuns
from mspp_dagster.work.items import Actor, Obstacle, StatusChange
from mspp_dagster.work.journal.builds import OpenRun
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.journal.notes import BuildNotes

State = Literal["done", "ready", "blocked", "failed", "running", "open", "idle"]
"""`open` is an external process that has been started. `idle` could only take an approval back."""

_ANYONE = Actor("")


@dataclass(frozen=True)
class ProcessStep:
    """Where one process stands in one period, and what keeps it from running."""

    process: Process
    period: str
    state: State
    inputs: Sequence[Collection]
    targets: Sequence[Collection]
    """What it writes or, having no output, what it gives a status."""
    is_allowed: bool = False
    """Whether a person could run or start it now, even if there is no need."""
    reasons: Sequence[str] = ()
    error: str | None = None
    """Of its last run. It may quote records."""
    run: OpenRun | None = None
    awaits_files: bool = False
    is_refused: bool = False
    """Whether it failed for a delivery that looks like an accident, which a person may accept."""

    @property
    def title(self) -> str:
        """The process's title, or else its name."""
        return self.process.title or self.process.name


class ProcessSteps:
    """Works out where processes stand on a board, for one actor or for anyone."""

    def __init__(self, plan: Plan, board: Board, history: History, actor: Actor = _ANYONE) -> None:
        """Without an actor, roles hold nothing up."""
        self._plan = plan
        self._board = board
        self._history = history
        self._actor = actor
        self._failed_runs = FailedRuns(history, board)

    def of(self, item: ProcessItem) -> ProcessStep:
        """Where this item's process stands in its period."""
        board, process = self._board, item.process
        targets = item.outputs or list(dict.fromkeys(change.collection for change in item.on_result(0)))
        facts = item.inputs, targets
        run = next(filter(None, map(board.locks.get, item.locks())), None)
        if run is not None and (item.outputs or run.process == item.name):
            if not run.long_term or run.holder is not None:
                return ProcessStep(process, item.period, "running", *facts, run=run)
            awaited = _reasons(item.awaited(board))
            return ProcessStep(
                process, item.period, "open", *facts, True, awaited, run=run, awaits_files=bool(awaited)
            )
        if process.is_manual:
            found = obstacles(item, board, self._actor)
            state = self._state_unless_due(item) or ("blocked" if found else "ready")
            return ProcessStep(process, item.period, state, *facts, not found, _reasons(found))
        if board.is_current(item.build_keys):
            return ProcessStep(process, item.period, "done", *facts)
        if found := Admission(self._actor, named=True).decide(item, board) or []:
            awaits = process.loads and bool(item.awaited(board))
            return ProcessStep(
                process, item.period, "blocked", *facts, reasons=_reasons(found), awaits_files=awaits
            )
        for last in self._failed_runs.on_present_inputs(item)[-1:]:
            if last.state != "cancelled":
                is_refused = BuildNotes(last.deliveries).is_refusal
                return ProcessStep(
                    process, item.period, "failed", *facts, True, error=last.error, is_refused=is_refused
                )
        return ProcessStep(process, item.period, "ready", *facts, True)

    def is_due(self, item: ProcessItem) -> bool:
        """Whether a process that people run has something to do.

        This is quicker than asking what stands in its way.
        """
        return self._state_unless_due(item) is None

    def _state_unless_due(self, item: ProcessItem) -> State | None:
        """`done` or `idle` for a process that people run, or None while there is a need for it."""
        board, process = self._board, item.process
        if process.kind == "external":
            return "done" if board.is_current(item.build_keys) else None
        changes = item.on_result(0)
        if all(_undoes(process, change) for change in changes):
            return "idle"
        for collection, status, value in changes:
            has = board.statuses(collection).get(status)
            is_in_place = has == value or (status, has, value) == ("acceptance", ARCHIVAL, ACCEPTED)
            is_in_place = is_in_place or (has is None and value == self._plan.model.statuses[status][0])
            if (
                not is_in_place
                or not board.is_current([collection])
                or not self._is_released(process, collection)
            ):
                return None
        return "done"

    def _is_released(self, process: Process, collection: Collection) -> bool:
        if process.release is None:
            return True
        pattern = re.escape(process.release).replace(re.escape("{date}"), "[0-9-]{10}")
        names = self._releases.get((collection, self._board.version(collection)), ())
        return any(re.fullmatch(pattern, name) for name in names)

    @cached_property
    def _releases(self) -> dict[tuple[Collection, int | None], list[str]]:
        found: dict[tuple[Collection, int | None], list[str]] = {}
        with self._history.repository.reading() as connection:
            for release in read_releases(connection):
                found.setdefault((release.collection, release.version), []).append(release.release)
        return found


def _undoes(process: Process, change: StatusChange) -> bool:
    if change.status != "acceptance" or process.release:
        return False
    return change.value is None or (change.value != ARCHIVAL and reopens(process, change.collection.dataset))


def _reasons(found: Sequence[Obstacle]) -> list[str]:
    return [
        obstacle.reason for obstacle in sorted(found, key=lambda obstacle: obstacle.waits_for is not None)
    ]
