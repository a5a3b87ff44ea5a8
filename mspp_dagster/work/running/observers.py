"""How an interface follows work while it happens."""

from typing import TYPE_CHECKING

from mspp_dagster.work.items import Item

if TYPE_CHECKING:
    from mspp_dagster.work.running.jobs import RunEnd


class Observer:
    """A listener that is told how work goes, and by default does nothing.

    Override what you need. `logged` and `progressed` are called from worker threads.
    """

    def planned(self, items: int) -> None:
        """Called before any work, with the number of items that will be considered."""

    def passed(self, item: Item) -> None:
        """Called for an item that was considered, and need not or cannot run."""

    def started(self, item: Item) -> None:
        """Called from a worker thread when an item begins to run."""

    def logged(self, item: Item, line: str) -> None:
        """Called with each line that a run logs, its secrets removed."""

    def progressed(self, item: Item, share: float, text: str) -> None:
        """Called when a run says what share of its work is done."""

    def ended(self, run_end: "RunEnd") -> None:
        """Called once a run's end is committed, whether it succeeded or not."""

    def waited(self) -> None:
        """Called several times a second while runs are under way.

        What it raises stops them as Ctrl-C does.
        """
