"""What a capability adds to an item so that this layer can run it.

The runner asks `obstacles` as often as it likes. Once nothing stands in the way, it calls `plan_run` in the
transaction that claims the item, and that run is the one that is performed and committed.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mspp_dagster.model.definitions import Collection
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Actor, Item, Obstacle
from mspp_dagster.work.journal.changes import RunEffects
from mspp_dagster.work.running.jobs import JobWork


class PlannedRun(JobWork, RunEffects):
    """What one run is to do. An item whose runs are all alike can be its own."""

    __slots__ = ()


class Predecessors(NamedTuple):
    """The items that should run before an item, besides the writers of its inputs."""

    items: Sequence["RunnableItem"] = ()
    are_needed: bool = True
    """Whether an update brings them along. If not, they go first only when they are to run anyway."""
    series: str | None = None
    """Items that give the same name are its predecessors too, if their periods are earlier."""

    @property
    def needed(self) -> Sequence["RunnableItem"]:
        """The predecessors that an update brings along, even if nobody asked for them."""
        return self.items if self.are_needed else ()


class RunnableItem(Item):
    """An item that can say when it may run, and what a run would do."""

    __slots__ = ()

    def predecessors(self) -> Predecessors:
        """The items that should run before this one although it reads nothing of theirs. By default none."""
        return Predecessors()

    @abstractmethod
    def obstacles(self, board: Board, actor: Actor) -> list[Obstacle]:
        """The capability's own conditions that are not met. Locks and archival are checked for every item."""

    def needs_person(self, board: Board) -> bool:
        """Whether an update must leave it to somebody who names it."""
        return self.options.manual

    @abstractmethod
    def plan_run(self, board: Board) -> PlannedRun:
        """What a run would do on this board, where nothing stands in its way."""


RunnableWriters = Callable[[Collection], RunnableItem | None]
"""The board's `Writers`, for those who go on to run what they find."""
