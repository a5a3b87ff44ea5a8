"""Passes the runner's log, progress and report to a Dagster run's log."""

import time

import dagster as dg

from mspp_dagster.project.unattended import UnattendedProject
from mspp_dagster.work.items import Item
from mspp_dagster.work.running.jobs import RunEnd
from mspp_dagster.work.running.observers import Observer
from mspp_dagster.work.running.reports import RunReport

_MOST_LINES = 2_000
"""Each line is a row in Dagster's database. The saved log has the rest."""
_MOST_WAITING = 20


class RunLog(Observer):
    """The observer that writes to a Dagster run's log, up to a limit of lines."""

    def __init__(self, log: dg.DagsterLogManager) -> None:
        self._log = log
        self._lines = 0
        self._last_progress = 0.0

    def logged(self, item: Item, line: str) -> None:
        self._lines += 1
        if self._lines <= _MOST_LINES:
            self._log.info(f"{item}: {line}")
        elif self._lines == _MOST_LINES + 1:
            self._log.info("Further lines are left out here. mspp log shows them.")

    def progressed(self, item: Item, share: float, text: str) -> None:
        if share == 1 or time.monotonic() - self._last_progress > 1:
            self._last_progress = time.monotonic()
            self.logged(item, f"{share:.0%} {text}".rstrip())

    def ended(self, run_end: RunEnd) -> None:
        if run_end.state != "done":
            self._log.error(f"{run_end.item} failed: {run_end.error}")

    def warn_of_model(self, unattended: UnattendedProject) -> None:
        """Log a warning if the model on disk has errors."""
        if unattended.problems:
            self._log.warning(model_trouble(unattended))

    def note_waiting(self, report: RunReport) -> None:
        """Log the first of the things that wait for a reason of their own, each with its next step."""
        for wait in [waiting for waiting in report.waiting if not waiting.knock_on][:_MOST_WAITING]:
            step = f" Next: {wait.next}" if wait.next else ""
            self._log.info(f"{wait.title} waits: {wait.reason}.{step}")


def model_trouble(unattended: UnattendedProject) -> str:
    """The errors of the model on disk as a message, which is empty when it has none."""
    errors = "\n".join(map(str, unattended.problems))
    return f"The model on disk has errors, so the last good one is running.\n{errors}" if errors else ""
