"""How a capability offers its work items, so that one update can interleave those of all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Set

from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.selection import Periods
from mspp_dagster.work.runnable import RunnableItem


class ItemSource(ABC):
    """The work items of one capability, such as quality, for one session.

    Every command makes one, so it must cost nothing where it is not used.
    """

    @abstractmethod
    def writer(self, collection: Collection) -> RunnableItem | None:
        """The item that has this build key, and the same object each time. None for another capability's."""

    @abstractmethod
    def items(self, datasets: Sequence[str], periods: Periods) -> Sequence[RunnableItem]:
        """The items that an update of these datasets covers, current or not. No dataset means all."""

    @abstractmethod
    def following(self, changed: Set[Collection]) -> Sequence[RunnableItem]:
        """The items that read any of these collections and write no dataset."""

    def conclude(self) -> None:
        """Finish off: the command has run all its items, and the outbox is about to be tried."""
        return
