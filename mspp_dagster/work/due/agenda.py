"""The order of work: an item is handed out when everything before it has been dealt with."""

from collections import deque
from collections.abc import Iterable

from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Item


def with_upstream(wanted: Iterable[Item], board: Board) -> list[Item]:
    """The wanted items that are not current, and all that they need. Archival ends the search."""
    found: dict[Item, None] = {}
    pending = list(wanted)[::-1]
    while pending:
        item = pending.pop()
        if item not in found and not board.is_current(item.build_keys):
            found[item] = None
            pending += item.prerequisites()
            pending += filter(None, map(board.writer, board.live_inputs(item)))
    return list(found)


class Agenda:
    """A queue of items in the order of their dependencies. `take` one, and `settle` it when it is over."""

    def __init__(self, items: Iterable[Item], board: Board) -> None:
        self._board = board
        self._awaits: dict[Item, int] = dict.fromkeys(items, 0)
        self._next: dict[Item, list[Item]] = {}
        before: dict[Item, list[Item]] = {}
        latest: dict[str | None, list[Item]] = {}
        for item in sorted(
            (waiting for waiting in self._awaits if waiting.series()), key=lambda waiting: waiting.period
        ):
            before[item], latest[item.series()] = latest.get(item.series(), []), [item]
        for item in self._awaits:
            preferred = *item.prerequisites(), *item.after(), *before.get(item, ())
            for earlier in dict.fromkeys([*self._writers(item), *preferred]):
                if earlier in self._awaits and earlier is not item:
                    self._awaits[item] += 1
                    self._next.setdefault(earlier, []).append(item)
        self._ready = deque(item for item, count in self._awaits.items() if count == 0)
        self._taken = 0

    def take(self) -> Item | None:
        """The next item that waits for no other. None if all that are left wait, or none is left."""
        if not self._ready and not self._taken and self._awaits:
            # Only `follows`, `after` and `series` can form a circle. They are preferences, so they give way.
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
