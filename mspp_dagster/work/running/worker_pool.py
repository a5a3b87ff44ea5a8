"""The worker threads that carry out jobs."""

import queue
import threading
import time

from mspp_dagster.storage.store import Store
from mspp_dagster.work.running.jobs import Job, RunEnd
from mspp_dagster.work.running.worker_tools import WorkerTools

_QUICK_SECONDS = 0.05
_QUICK_BACKLOG = 32
_BATCH_WAIT_SECONDS = 0.03
_LONG_ENOUGH_TO_FILL_MEMORY = 0.25
"""A job that takes fewer seconds has had no time to fill much memory."""


class WorkerPool:
    """Up to `workers` threads, started as jobs come, each with tools of its own."""

    def __init__(self, workers: int, share: int | None, store: Store, token: str) -> None:
        self.jobs: dict[int, Job] = {}
        """Handed out and not yet collected, by run."""
        self._workers = workers
        self._share = share
        self._store = store
        self._token = token
        self._threads: list[threading.Thread] = []
        self._todo: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[RunEnd] = queue.SimpleQueue()
        self._quick = False

    @property
    def room(self) -> int:
        """How many more jobs to claim.

        A transaction costs as much as a small query, so quick jobs are claimed and committed in
        batches. Slow ones are not claimed before a worker is free: a claim is a lock.
        """
        return self._workers * (_QUICK_BACKLOG if self._quick else 1) - len(self.jobs)

    def submit(self, job: Job) -> None:
        """Queue a job, and start another thread if one is needed and allowed."""
        self.jobs[job.run.id] = job
        self._todo.put(job)
        if len(self._threads) < min(self._workers, len(self.jobs)):
            tools = WorkerTools(
                self._store, self._store.scratch(self._token) / str(len(self._threads)), self._share
            )
            self._threads.append(threading.Thread(target=self._work, args=(tools,), daemon=True))
            self._threads[-1].start()

    def collect(self, timeout: float) -> list[RunEnd]:
        """The jobs that have ended, waiting at most `timeout` seconds for the first."""
        run_ends: list[RunEnd] = []
        until = time.monotonic() + timeout
        while self.jobs:
            try:
                run_ends.append(self._done.get(timeout=max(0, until - time.monotonic())))
            except queue.Empty:
                break
            del self.jobs[run_ends[-1].run.id]
            if len(run_ends) == 1:
                until = time.monotonic() + (
                    _BATCH_WAIT_SECONDS if run_ends[0].seconds < _QUICK_SECONDS else 0
                )
        self._quick = bool(run_ends) and all(run_end.seconds < _QUICK_SECONDS for run_end in run_ends)
        for job in self.jobs.values():
            job.supervise()
        return run_ends

    def shut_down(self) -> None:
        """End the threads once their jobs are done, and remove their temporary files."""
        for _ in self._threads:
            self._todo.put(None)
        for thread in self._threads:
            thread.join()
        self._store.remove_scratch(self._token)

    def _work(self, tools: WorkerTools) -> None:
        try:
            while job := self._todo.get():
                try:
                    run_end = job.carry_out(tools)
                    if run_end.seconds > _LONG_ENOUGH_TO_FILL_MEMORY:
                        tools.make_room()
                    self._done.put(run_end)
                except BaseException as error:  # The runner must hear of every job, or it waits forever.
                    self._done.put(
                        RunEnd(job.item, job.run, "failed", error=f"{type(error).__name__}: {error}")
                    )
        finally:
            tools.close()
