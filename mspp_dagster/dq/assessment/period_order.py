"""Keeps the periods of a subject in order while two commands assess them.

Within one command the agenda does that. A command waits only for periods that it covers itself: it comes
back to those, so it cannot be left waiting for work that nobody does.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Protocol

from mspp_dagster.model.definitions import Collection
from mspp_dagster.work.due.board import Board


class OrderedAssessment(Protocol):
    """An assessment, as far as the order of periods needs to know it."""

    period: str
    inputs: Sequence[Collection]
    build_keys: Sequence[Collection]

    def is_ready(self, board: Board) -> bool:
        """Whether it is due and could be assessed now."""
        ...


class PeriodOrder:
    """Tells which periods of one subject must wait for an earlier one, within one command."""

    def __init__(self) -> None:
        self._asked: dict[Collection, OrderedAssessment] = {}
        """By its build key, and by the collection that it judges."""
        self._contested: dict[str, OrderedAssessment] = {}
        """By period: those that another command has touched, and those that wait for them."""
        self._periods: list[str] = []
        """The same, as a heap."""
        self._overtaken: set[Collection] = set()

    def awaited(self, item: OrderedAssessment, board: Board) -> OrderedAssessment | None:
        """The earlier period that must be assessed first."""
        self._asked.update(dict.fromkeys(_own(item), item))
        built = board.overtaken - self._overtaken if len(board.overtaken) > len(self._overtaken) else set()
        self._overtaken |= built
        for collection in (*built, *board.locks):
            if collection in self._asked:
                self._contest(self._asked[collection])
        while self._periods and self._periods[0] < item.period:
            earliest = self._contested[self._periods[0]]
            if _is_locked(earliest, board) or earliest.is_ready(board):
                self._contest(item)
                return earliest
            del self._contested[heappop(self._periods)]
        return None

    def _contest(self, item: OrderedAssessment) -> None:
        if item.period not in self._contested:
            self._contested[item.period] = item
            heappush(self._periods, item.period)


def _own(item: OrderedAssessment) -> tuple[Collection, ...]:
    return (*item.build_keys, *item.inputs[:1])


def _is_locked(item: OrderedAssessment, board: Board) -> bool:
    """Work that people do outside may take weeks."""
    return any(run and not run.long_term for run in map(board.locks.get, _own(item)))
