"""What a change to some collections would reach."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from mspp_dagster.control.plan import Plan
from mspp_dagster.control.process_items import ProcessItem
from mspp_dagster.control.requirements import status_of
from mspp_dagster.model.definitions import Collection, Process
from mspp_dagster.model.periods import each_period
from mspp_dagster.model.statuses import ARCHIVAL
from mspp_dagster.work.board import Board


@dataclass(frozen=True, slots=True)
class Reached:
    dataset: str
    period: str | None
    process: str
    """The process that would have to run again."""
    distance: int
    version: int | None
    acceptance: str
    """An acceptance is lost if the content changes."""
    held_back: bool
    """It is archival: the change would stop here."""


def trace_impact(plan: Plan, board: Board, changed: Sequence[Collection]) -> list[Reached]:
    """Nearest first."""
    reading: dict[str, dict[Process, None]] = {}
    for process in plan.model.processes.values():
        for read in process.reads:
            reading.setdefault(read.dataset, {})[process] = None
    readers: dict[Collection, list[ProcessItem]] = {}
    expanded: set[Process] = set()
    found: dict[Collection, Reached] = {}
    pending = deque((collection, 1) for collection in changed)
    while pending:
        collection, distance = pending.popleft()
        for process in reading.pop(collection.dataset, ()):
            if process.writes and process not in expanded:
                expanded.add(process)
                for item in (plan.item(process, period) for period in each_period(process.periods)):
                    for source in board.live_inputs(item):
                        readers.setdefault(source, []).append(item)
        for item in readers.get(collection, ()):
            for target in (output for output in item.outputs if output not in found):
                acceptance = status_of(plan.model, board, target, "acceptance")
                stops = acceptance == ARCHIVAL
                version = board.version(target)
                found[target] = Reached(
                    target.dataset, target.period or None, item.name, distance, version, acceptance, stops
                )
                if not stops:
                    pending.append((target, distance + 1))
    return list(found.values())
