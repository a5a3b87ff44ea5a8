"""Work that goes on after the request that asked for it."""

import contextlib
import logging
import secrets
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from mspp_dagster.errors import MsppError, RefusedError
from mspp_dagster.project.cache import ProjectCache
from mspp_dagster.project.project import Project
from mspp_dagster.work.items import Actor, Item
from mspp_dagster.work.running.jobs import RunEnd
from mspp_dagster.work.running.leases import now
from mspp_dagster.work.running.observers import Observer

_AT_ONCE, _MOST_OPEN, _MOST_KEPT, _LINES_KEPT = 6, 100, 300, 500


class _StoppedError(BaseException):
    """Ends the work as Ctrl-C would, with its locks released."""


@dataclass(frozen=True)
class Wording:
    """The words in which a page tells how a task ended."""

    act: str
    """What the user asked for, as the start of a sentence: "The approval of balance for 2015-Q3"."""
    done: str = ""
    """The sentence for when it has all been done."""
    is_one_run: bool = False
    """Whether the user named one run, so that whatever holds that up is a refusal."""


@dataclass(eq=False)
class BackgroundTask(Observer):
    """The progress, log and result of work that a request started.

    It is gone after a restart, but what it did is in the journal.
    """

    title: str
    actor: Actor
    wording: Wording | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    created: datetime = field(default_factory=now)
    state: Literal["queued", "running", "done", "failed", "stopped"] = "queued"
    """`done` means that the verb returned. Its report may still list failures."""
    total: int = 0
    settled: int = 0
    running: dict[str, tuple[float | None, str]] = field(default_factory=dict)
    """What is under way, each with its share done and its last words."""
    lines: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=_LINES_KEPT))
    """The end of the log, numbered from 1. Lines may quote records."""
    result: Any = None
    error: Exception | None = None
    over: threading.Event = field(default_factory=threading.Event)
    must_stop: bool = False
    _writing: threading.Lock = field(default_factory=threading.Lock)

    def log_after(self, number: int) -> list[tuple[int, str]]:
        with self._writing:
            return [line for line in self.lines if line[0] > number]

    def planned(self, items: int) -> None:
        self.total += items

    def passed(self, item: Item) -> None:
        self.settled = min(self.settled + 1, self.total)

    def started(self, item: Item) -> None:
        self.running[str(item)] = None, ""

    def logged(self, item: Item, line: str) -> None:
        with self._writing:
            self.lines.append((self.lines[-1][0] + 1 if self.lines else 1, f"{item}: {line}"))

    def progressed(self, item: Item, share: float, text: str) -> None:
        self.running[str(item)] = share, text

    def ended(self, run_end: RunEnd) -> None:
        self.running.pop(str(run_end.item), None)
        self.passed(run_end.item)
        self.logged(run_end.item, run_end.error or run_end.state)

    def waited(self) -> None:
        if self.must_stop:
            raise _StoppedError


class BackgroundTasks:
    """Runs the server's background tasks, and keeps them for their users to follow."""

    def __init__(self, project_cache: ProjectCache) -> None:
        self._project_cache = project_cache
        self._pool = ThreadPoolExecutor(_AT_ONCE, "task")
        self._tasks: dict[str, BackgroundTask] = {}
        self._lock = threading.Lock()

    def all(self) -> list[BackgroundTask]:
        """The tasks that are kept, newest first."""
        return list(self._tasks.values())[::-1]

    def find(self, task: str) -> BackgroundTask | None:
        return self._tasks.get(task)

    def start(
        self, title: str, actor: Actor, work: Callable[[Project], Any], wording: Wording | None = None
    ) -> BackgroundTask:
        task = BackgroundTask(title, actor, wording)
        with self._lock:
            ended = [known for known in self._tasks.values() if known.over.is_set()]
            if len(self._tasks) - len(ended) >= _MOST_OPEN:
                raise RefusedError(f"{_MOST_OPEN} tasks are under way or waiting. Try again later.")
            for old_task in ended[:-_MOST_KEPT]:
                del self._tasks[old_task.id]
            self._tasks[task.id] = task
        self._pool.submit(self._perform, task, work)
        return task

    def close(self) -> None:
        for task in self.all():
            task.must_stop = True
        self._pool.shutdown()

    def _perform(self, task: BackgroundTask, work: Callable[[Project], Any]) -> None:
        task.state = "running"
        with contextlib.ExitStack() as after:
            after.callback(task.over.set)
            after.callback(task.running.clear)
            try:
                task.waited()
                with self._project_cache.project(task.actor, task) as project:
                    task.result = work(project)
                task.state = "done"
            except _StoppedError:
                task.state = "stopped"
            except (MsppError, OSError) as error:
                task.state, task.error = "failed", error
            except Exception:
                logging.exception("The task %s failed", task.title)
                task.state, task.error = (
                    "failed",
                    MsppError("It failed unexpectedly. The server's log has why."),
                )
