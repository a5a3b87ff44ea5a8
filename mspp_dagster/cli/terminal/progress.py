"""Progress bars on standard error: one for the whole command, and one for each run that takes a while."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mspp_dagster.cli.terminal.output import plain
from mspp_dagster.work.items import Item
from mspp_dagster.work.running.jobs import RunEnd
from mspp_dagster.work.running.observers import Observer

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.4
_REFRESH_SECONDS = 0.1


@contextmanager
def progress_bars() -> Iterator[Observer]:
    if not sys.stderr.isatty():
        yield Observer()
        return
    bars = _Bars()
    painter = threading.Thread(target=bars.paint, daemon=True)
    painter.start()
    try:
        yield bars
    finally:
        bars.done.set()
        painter.join()


class _Bars(Observer):
    """Events only note what happened. A thread of its own draws, so that thousands of runs cost nothing."""

    def __init__(self) -> None:
        self.done = threading.Event()
        self._total = 0
        self._settled: set[Item] = set()
        self._running: dict[Item, tuple[float, float | None, str]] = {}

    def planned(self, items: int) -> None:
        self._total += items

    def passed(self, item: Item) -> None:
        self._settled.add(item)

    def started(self, item: Item) -> None:
        self._running[item] = time.monotonic(), None, ""

    def progressed(self, item: Item, share: float, text: str) -> None:
        self._running[item] = self._running[item][0], share, text

    def logged(self, item: Item, line: str) -> None:
        if item in self._running:
            self._running[item] = *self._running[item][:2], line

    def ended(self, run_end: RunEnd) -> None:
        self._running.pop(run_end.item, None)
        self._settled.add(run_end.item)

    def paint(self) -> None:
        while not self._total or self.done.wait(_QUIET_SECONDS):
            if self.done.wait(_REFRESH_SECONDS):
                return
        from rich import progress as rich
        from rich.console import Console

        columns = (
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.TimeElapsedColumn(),
            rich.TextColumn("{task.fields[note]}", markup=False),
        )
        with rich.Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as bars:
            overall, tasks = bars.add_task("All work", note=""), dict[Item, "TaskID"]()
            while not self.done.wait(_REFRESH_SECONDS):
                settled = len(self._settled)
                bars.update(
                    overall, total=self._total, completed=settled, note=f"{settled:,} of {self._total:,}"
                )
                self._paint_runs(bars, tasks)

    def _paint_runs(self, bars: "Progress", tasks: dict[Item, "TaskID"]) -> None:
        running = dict(self._running)
        for item in tasks.keys() - running.keys():
            bars.remove_task(tasks.pop(item))
        for item, (since, share, text) in running.items():
            if time.monotonic() - since > _QUIET_SECONDS:
                if item not in tasks:
                    tasks[item] = bars.add_task(str(item), total=None, note="")
                bars.update(
                    tasks[item], total=None if share is None else 1, completed=share, note=plain(text)[:50]
                )
