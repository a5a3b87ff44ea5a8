"""One claimed run, as its worker thread carries it out: attempts, the log and change detection."""

import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from mspp_dagster.errors import DataError, RunError, StorageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.store import Content, Store
from mspp_dagster.work.items import FindingsError, Item, RunOutput
from mspp_dagster.work.journal.builds import Head, OpenRun
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.running.inputs import Inputs
from mspp_dagster.work.running.leases import now
from mspp_dagster.work.running.worker_tools import WorkerTools

LOG_LINES = 10_000
LOG_WIDTH = 4_000
TIMED_OUT = "It timed out"
NO_STORAGE = "It could not reach its storage."
_KEEP_CACHED_SECONDS = 60


@dataclass
class RunEnd:
    """How a run ended."""

    item: Item
    run: OpenRun
    state: Literal["done", "failed", "cancelled"]
    value: int | None = None
    error: str | None = None
    log: str = ""
    seconds: float = 0.0
    new_content: dict[Collection, Content] = field(default_factory=dict)
    """The outputs whose content changed."""
    notes: BuildNotes = NO_NOTES
    findings: object = None
    warnings: Sequence[str] = ()
    """What the command's output is to say of a run that succeeded."""
    versions: dict[Collection, int] = field(default_factory=dict)
    """Every output's version, known once the run is committed."""


def storable(text: str) -> str:
    """The text with escapes for what a database cannot hold.

    PostgreSQL takes no NUL, and no database takes a lone surrogate.
    """
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


class JobObserver(Protocol):
    """A listener that is told how a job is getting on, from its worker thread."""

    def started(self, item: Item) -> None:
        """Called once, before the job's first attempt."""

    def logged(self, item: Item, line: str) -> None:
        """Called with each line that the job logs, its secrets removed."""

    def progressed(self, item: Item, share: float, text: str) -> None:
        """Called when the job says what share of its work is done."""


class JobWork(ABC):
    """The part of a run that happens in a worker thread."""

    __slots__ = ()

    @abstractmethod
    def perform(self, job: "Job") -> RunOutput:
        """Write every output to `job.path(output)`, or raise RunError."""

    def findings_of_failure(self, job: "Job", error: str) -> object:
        """What to record of a run that failed for any cause, a timeout included."""
        return None

    def redact(self, text: str) -> str:
        """The text without anything secret, for a log or a message."""
        return text


class Job(Inputs):
    """What an item gets to do its work with."""

    tools: WorkerTools

    def __init__(
        self,
        item: Item,
        work: JobWork,
        run: OpenRun,
        heads: Mapping[Collection, Head],
        store: Store,
        observer: JobObserver,
    ) -> None:
        """`heads` has the inputs in the versions that it is to read."""
        assert run.holder is not None
        self.item = item
        self._work = work
        self.run = run
        self.notes = NO_NOTES
        """The notes that are stored even if the run fails: what it read, or why it was refused."""
        self._token = run.holder.token
        super().__init__({key: heads[key] for key in (*item.inputs, *item.build_keys) if key in heads}, store)
        self._observer = observer
        self._lines: deque[str] = deque(maxlen=LOG_LINES)
        self._logged = 0
        self._warnings: list[str] = []
        self._lock = threading.Lock()
        self._deadline: float | None = None
        self._at_work = False
        self._kept_cached_at = time.monotonic()
        self._cancelled = threading.Event()

    def path(self, output: Collection) -> Path:
        """The file to which the item must write this output."""
        return self.store.reserve(output, self._token, self.run.id)

    def version(self, collection: Collection) -> int | None:
        """The version that was in place when the run was claimed."""
        return self._heads[collection].version if collection in self._heads else None

    def head(self, collection: Collection) -> Head | None:
        """The build of an input or output that this run sees. None if it was never built."""
        return self._heads.get(collection)

    def rows_in_place(self, output: Collection) -> int | None:
        """How many rows an output had when the run was claimed. None before its first build."""
        return self._heads[output].rows if output in self._heads else None

    def notes_in_place(self, output: Collection) -> BuildNotes:
        """The notes of the output's latest build."""
        return self._heads[output].notes if output in self._heads else NO_NOTES

    def log(self, text: str) -> None:
        """Add text to the run's log and show it to the observer, without secrets and with long lines cut."""
        for line in storable(self._work.redact(text)).splitlines():
            with self._lock:
                self._lines.append(f"{now():%H:%M:%S} {line[:LOG_WIDTH]}")
                self._logged += 1
            self._observer.logged(self.item, line[:LOG_WIDTH])

    def warn(self, text: str) -> None:
        """Log a warning and, if the run succeeds, put it in the command's output."""
        self.log(text)
        self._warnings.append(storable(self._work.redact(text)))

    def progress(self, share: float, text: str = "") -> None:
        """Tell the observer what share of the work is done, from 0 to 1. It is not stored."""
        self._observer.progressed(self.item, share, self._work.redact(text))

    def log_text(self) -> str:
        """The log so far: its last `LOG_LINES` lines, after a note of how many were dropped."""
        with self._lock:
            dropped = self._logged - len(self._lines)
            notice = [f"({dropped:,} earlier lines are not kept)"] if dropped else []
            return "\n".join([*notice, *self._lines])

    def cancel(self) -> None:
        """Interrupt the attempt under way and start no other. It is called from the runner's thread."""
        self._cancelled.set()
        self.supervise()

    def supervise(self) -> None:
        """Interrupt the work if it is cancelled or late, and keep its inputs in the store's cache.

        The runner calls it again and again, since an interrupt between two queries is lost.
        """
        with self._lock:
            if self._at_work and (self._cancelled.is_set() or self._is_late()):
                self.tools.interrupt()
        if time.monotonic() - self._kept_cached_at > _KEEP_CACHED_SECONDS:
            self._kept_cached_at = time.monotonic()
            self.store.keep_cached(head.content for head in self._heads.values())

    def carry_out(self, tools: WorkerTools) -> RunEnd:
        """Perform the item, with its retries, and return how it ended.

        Without success its files are removed.
        """
        self.tools = tools
        self._observer.started(self.item)
        started = time.monotonic()
        run_end = self._attempts()
        if run_end.state != "done":
            self.store.discard(self.item.outputs, self._token, self.run.id)
        run_end.log, run_end.seconds = self.log_text(), time.monotonic() - started
        return run_end

    def _attempts(self) -> RunEnd:
        retries = self.item.options.retries
        while not self._cancelled.is_set():
            try:
                run_output = self._attempt()
                return RunEnd(
                    self.item,
                    self.run,
                    "done",
                    run_output.value,
                    new_content=self._changes(run_output),
                    notes=self.notes | run_output.notes | self._unpinned(),
                    findings=run_output.findings,
                    warnings=self._warnings,
                )
            except Exception as failure:
                if self._cancelled.is_set():
                    break
                error = storable(self._work.redact(self._describe(failure)))
                self.log(error)
                if retries == 0 or isinstance(failure, DataError):
                    return RunEnd(
                        self.item,
                        self.run,
                        "failed",
                        error=error + self._what_stays(),
                        notes=self.notes,
                        findings=failure.findings
                        if isinstance(failure, FindingsError)
                        else self._work.findings_of_failure(self, error),
                    )
            retries -= 1
            self.log(
                f"Attempt {self.item.options.retries - retries + 1} "
                f"of {self.item.options.retries + 1} follows."
            )
            self._cancelled.wait(self.item.options.retry_delay)
        return RunEnd(self.item, self.run, "cancelled", error="It was interrupted.")

    def _unpinned(self) -> BuildNotes:
        """The notes of the pinned sources that are absent. A pin waits for the first real version."""
        return BuildNotes.of_unpinned(
            source for source in self.item.pinned if source in self._heads and self.is_absent(source)
        )

    def _attempt(self) -> RunOutput:
        timeout = self.item.options.timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._at_work = True
        try:
            run_output = self._work.perform(self)
        except Exception:
            if not self._is_late():
                raise
        finally:
            with self._lock:
                self._at_work = False
        if self._is_late():
            self.tools.close()  # An interrupt may have hit a tool's own cleaning up.
            raise RunError(f"{TIMED_OUT} after {timeout:g} s. {self.item.options.if_slow}")
        return run_output

    def _is_late(self) -> bool:
        return self._deadline is not None and time.monotonic() > self._deadline

    def _describe(self, failure: Exception) -> str:
        if isinstance(failure, StorageError):
            return f"{NO_STORAGE} {failure}"
        if isinstance(failure, RunError):
            return str(failure)
        if not isinstance(failure, OSError):
            self.log("".join(traceback.format_exception(failure)))
        return f"{type(failure).__name__}: {failure}"

    def _what_stays(self) -> str:
        kept = [version for output in self.item.outputs if (version := self.version(output))]
        if len(self.item.outputs) > 1:
            return " No target was changed."
        return f" Version {kept[0]} is still in place." if kept else ""

    def _changes(self, run_output: RunOutput) -> dict[Collection, Content]:
        changed = {}
        for output in self.item.outputs:
            path, rows = self.path(output), run_output.rows[output]
            was_absent = output in self._heads and self.is_absent(output)
            is_absent = run_output.notes.absence(output.dataset) is not None
            is_like = output in self._heads and was_absent == is_absent
            if is_like and self._is_same(self._heads[output], path, rows):
                path.unlink()
                self.log(f"{output} is unchanged, so version {self.version(output)} stays.")
            else:
                changed[output] = self.store.seal(path, rows)
                self.log(f"{output} has new content: {rows:,} {'row' if rows == 1 else 'rows'}.")
        return changed

    def _is_same(self, head: Head, path: Path, rows: int) -> bool:
        from mspp_dagster.engines.engine import Table

        if rows != head.rows or head.is_pruned:
            return False
        old = head.content
        # A lost or damaged file counts as different, so that a forced run replaces it.
        if not self.store.is_intact(old, afresh=self.item.forced):
            return False
        if list(old.files.values()) == [checksum(path)]:
            return True
        return self.tools.engine.same_content(self._table([("", old)]), Table([("", path)], rows))
