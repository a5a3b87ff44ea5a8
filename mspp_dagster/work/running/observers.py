"""How an interface follows work while it happens."""

from typing import TYPE_CHECKING

from mspp_dagster.work.items import Item

if TYPE_CHECKING:
    from mspp_dagster.work.running.jobs import RunEnd


class Observer:
    """Override what you need. `logged` and `progressed` are called from worker threads."""

    def planned(self, items: int) -> None:
        """So many items will have a turn."""

    def passed(self, item: Item) -> None:
        """Its turn came, and it need not or cannot run."""

    def started(self, item: Item) -> None:
        pass

    def logged(self, item: Item, line: str) -> None:
        pass

    def progressed(self, item: Item, share: float, text: str) -> None:
        pass

    def ended(self, run_end: "RunEnd") -> None:
        """Its end is committed."""

    def waited(self) -> None:
        """Called several times a second while runs are under way.

        What it raises stops them as Ctrl-C does.
        """
