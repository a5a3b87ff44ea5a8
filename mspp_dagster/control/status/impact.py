"""What a change to some collections would reach."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.requirements import PROCESS, status_of
from mspp_dagster.model.definitions import Collection, Process
from mspp_dagster.model.linkage import pairs
from mspp_dagster.model.periods.period import each_period
from mspp_dagster.model.quality import subjects
from mspp_dagster.model.result_rows import CollectionRow
from mspp_dagster.model.statuses import ACCEPTED, ARCHIVAL
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Item

COLLECTION = "collection"
_EFFECTS = {
    "none": "out of date",
    ACCEPTED: "out of date, and needs approval again if it changes",
    ARCHIVAL: "held back: archival",
    PROCESS: "run again",
    subjects.KIND: "assessed again",
    pairs.KIND: "rates computed again",
}


@dataclass(frozen=True, slots=True)
class Reached(CollectionRow):
    """A collection, or other work, that a change would reach after `distance` steps."""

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
    kind: str = COLLECTION
    """Or work that writes no dataset: a `process`, `quality` or `linkage`.

    `dataset` is then its first read.
    """

    @property
    def effect(self) -> str:
        """What the change would do to it, in words."""
        if self.kind != COLLECTION:
            return _EFFECTS[self.kind]
        return _EFFECTS[self.acceptance] if self.version else "not built yet"


def whole_impact(
    plan: Plan,
    board: Board,
    changed: Sequence[Collection],
    following: Callable[[Iterable[Collection]], Sequence[Item]],
) -> list[Reached]:
    """All that a change would reach: the collections, then the checks, publications, assessments and rates
    that read what would change.
    """
    reached = trace_impact(plan, board, changed)
    distances = {affected.collection: affected.distance for affected in reached if not affected.held_back}
    distances |= dict.fromkeys(changed, 0)
    others = []
    for item in following(distances):
        if steps := [distances[source] for source in board.live_inputs(item) if source in distances]:
            dataset, kind = item.inputs[0].dataset, item.build_keys[0].dataset.partition(":")[0]
            others.append(
                Reached(dataset, item.public_period, item.name, min(steps) + 1, None, "none", False, kind)
            )
    return reached + sorted(others, key=lambda affected: affected.distance)


def trace_impact(plan: Plan, board: Board, changed: Sequence[Collection]) -> list[Reached]:
    """The collections that a change would reach, nearest first. The trace stops at an archival one."""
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
                    target.dataset, target.public_period, item.name, distance, version, acceptance, stops
                )
                if not stops:
                    pending.append((target, distance + 1))
    return list(found.values())
