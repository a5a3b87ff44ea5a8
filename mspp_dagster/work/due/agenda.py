"""The order of work: an item is handed out when everything before it has been dealt with."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise

from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Item
from mspp_dagster.work.runnable import RunnableItem, RunnableWriters


def with_upstream(
    wanted: Iterable[RunnableItem], board: Board, writer: RunnableWriters
) -> list[RunnableItem]:
    """The wanted items that are not current, and all that they need. Archival ends the search."""
    found: dict[RunnableItem, None] = {}
    pending = list(wanted)[::-1]
    while pending:
        item = pending.pop()
        if item not in found and not board.is_current(item.build_keys):
            found[item] = None
            pending += item.predecessors().needed
            pending += filter(None, map(writer, board.live_inputs(item)))
    return list(found)


class Agenda:
    """A queue of items in the order of their dependencies. `take` one, and `settle` it when it is over."""

    def __init__(self, items: Iterable[RunnableItem], board: Board) -> None:
        self._board = board
        self._awaits: dict[RunnableItem, int] = dict.fromkeys(items, 0)
        self._next: dict[Item, list[RunnableItem]] = {}
        for item, predecessors in _predecessors_of(self._awaits).items():
            for earlier in dict.fromkeys([*self._writers(item), *predecessors]):
                if earlier in self._awaits and earlier is not item:
                    self._awaits[item] += 1
                    self._next.setdefault(earlier, []).append(item)
        self._ready = deque(item for item, count in self._awaits.items() if count == 0)
        self._taken = 0

    def take(self) -> RunnableItem | None:
        """The next item that waits for no other. None if all that are left wait, or none is left."""
        if not self._ready and not self._taken and self._awaits:
            # Only predecessors can form a circle. They are preferences, so they give way.
            free = (item for item in self._awaits if self._awaits.keys().isdisjoint(self._writers(item)))
            self._ready.append(next(free))
        if not self._ready:
            return None
        item = self._ready.popleft()
        del self._awaits[item]
        self._taken += 1
        return item

    def settle(self, item: Item) -> None:
        """Note that a taken item is over, whatever came of it, so that those after it can be taken."""
        self._taken -= 1
        for later in self._next.pop(item, ()):
            if later in self._awaits:
                self._awaits[later] -= 1
                if self._awaits[later] == 0:
                    self._ready.append(later)

    def _writers(self, item: Item) -> list[Item]:
        return [writer for source in item.inputs if (writer := self._board.writer(source))]


def _predecessors_of(items: Iterable[RunnableItem]) -> dict[RunnableItem, Sequence[RunnableItem]]:
    """For each item, those that it names and the one that comes before it in its series."""
    found: dict[RunnableItem, Sequence[RunnableItem]] = {}
    series: dict[str, list[RunnableItem]] = {}
    for item in items:
        predecessors = item.predecessors()
        found[item] = predecessors.items
        if predecessors.series:
            series.setdefault(predecessors.series, []).append(item)
    for members in series.values():
        for earlier, later in pairwise(sorted(members, key=lambda member: member.period)):
            found[later] = [*found[later], earlier]
    return found
