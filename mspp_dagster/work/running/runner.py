"""Running items: decide, lock, carry out, commit. Every interface's work takes this path."""

import contextlib
import time
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mspp_dagster.errors import StorageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.due.agenda import Agenda
from mspp_dagster.work.items import Obstacle
from mspp_dagster.work.journal.builds import Head, OpenRun, read_old_version
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.journal.ledger import Ledger
from mspp_dagster.work.runnable import PlannedRun, RunnableItem
from mspp_dagster.work.running.jobs import Job, RunEnd
from mspp_dagster.work.running.leases import LEASE
from mspp_dagster.work.running.observers import Observer
from mspp_dagster.work.running.reports import RunReport
from mspp_dagster.work.running.worker_pool import WorkerPool

_POLL_SECONDS = 0.1
_LOST = "It lost its lock, by a cancellation or by being taken for dead, so its result was not kept."


class Claim(NamedTuple):
    """An open run that this command holds, with what it is to do."""

    item: RunnableItem
    planned: PlannedRun
    run: OpenRun


class Runner:
    """The loop that runs one command's items on worker threads.

    Only the calling thread touches the repository and the board.
    """

    def __init__(self, ledger: Ledger, workers: int, observer: Observer, share: int | None = None) -> None:
        self._ledger = ledger
        self._board = ledger.board
        self._observer = observer
        self._pool = WorkerPool(workers, share, ledger.store, ledger.holder.token)
        self._report = RunReport()
        self._planned: dict[int, PlannedRun] = {}
        """For each run that is under way, by its number."""
        self._renewed = time.monotonic()

    def run(self, items: Sequence[RunnableItem], admission: Admission) -> RunReport:
        """Run each item that `admission` lets start, in order, and report.

        Those that wait are considered again for as long as anything moves.
        """
        self._observer.planned(len(items))
        with self._working():
            if self._board.orphans:
                with self._ledger.transaction():
                    pass
            waiting: dict[RunnableItem, list[Obstacle]] = {}
            while items:
                before = len(self._report.ran), self._ledger.foreign_changes
                waiting = self._round(Agenda(items, self._board), admission)
                if waiting:
                    self._ledger.catch_up()
                moved = before != (len(self._report.ran), self._ledger.foreign_changes)
                changed = moved and any(
                    admission.decide(item, self._board) != why for item, why in waiting.items()
                )
                items = list(waiting) if changed else []
        for item, obstacles in waiting.items():
            self._report.add_waiting(item, obstacles)
        return self._report

    def resume(self, claimed: Sequence[Claim]) -> RunReport:
        """Carry out runs that this command already holds."""
        self._observer.planned(len(claimed))
        with self._working():
            self._submit(claimed)
            while self._pool.jobs:
                self._collect()
        return self._report

    def _round(self, agenda: Agenda, admission: Admission) -> dict[RunnableItem, list[Obstacle]]:
        waiting: dict[RunnableItem, list[Obstacle]] = {}

        def admits(item: RunnableItem) -> bool:
            obstacles = admission.decide(item, self._board)
            if obstacles == []:
                return True
            if obstacles:
                waiting[item] = obstacles
            agenda.settle(item)
            self._observer.passed(item)
            return False

        while True:
            ready: list[RunnableItem] = []
            while len(ready) < self._pool.room and (item := agenda.take()):
                if admits(item):
                    ready.append(item)
            if ready:
                self._ledger.prepare(ready)
                with self._ledger.transaction() as changes:
                    # Asked again, now that nobody else can change the answer.
                    claimed = [
                        self._claim(item, changes, admission.comment) for item in ready if admits(item)
                    ]
                self._submit(claimed)
            elif not self._pool.jobs:
                return waiting
            else:
                for run_end in self._collect():
                    agenda.settle(run_end.item)

    def _claim(self, item: RunnableItem, changes: Changes, comment: str) -> Claim:
        planned = item.plan_run(self._board)
        return Claim(item, planned, changes.claim(item, self._ledger.holder, comment, planned.on_start()))

    def _submit(self, claimed: Sequence[Claim]) -> None:
        for item, planned, run in claimed:
            self._planned[run.id] = planned
            heads = self._heads_for(item, run)
            self._pool.submit(Job(item, planned, run, heads, self._ledger.store, self._observer))

    def _heads_for(self, item: RunnableItem, run: OpenRun) -> Mapping[Collection, Head]:
        kept = [
            source
            for source in item.pinned
            if run.sources.get(source, 0) not in (0, self._board.version(source))
        ]
        if not kept:
            return self._board.heads
        with self._ledger.repository.reading() as connection:
            return ChainMap(
                {source: read_old_version(connection, source, run.sources[source]) for source in kept},
                self._board.heads,
            )

    def _collect(self) -> list[RunEnd]:
        self._observer.waited()
        run_ends = self._pool.collect(_POLL_SECONDS)
        must_renew = time.monotonic() - self._renewed > LEASE.total_seconds() / 12
        if run_ends or must_renew:
            self._commit(run_ends, must_renew)
        return run_ends

    def _commit(self, run_ends: list[RunEnd], renew: bool = False) -> None:
        ledger, lost = self._ledger, []
        ledger.store.sync_names(output for run_end in run_ends for output in run_end.new_content)
        with ledger.transaction() as changes:
            for run_end in run_ends:
                if ledger.holds(run_end.run):
                    changes.end(run_end, self._planned[run_end.run.id])
                else:
                    lost.append(run_end)
            for job in self._pool.jobs.values():
                if not ledger.holds(job.run):
                    job.cancel()
                elif renew:
                    changes.hand_over(job.run, ledger.holder, log=job.log_text())
        if renew:
            self._renewed = time.monotonic()
        for run_end in lost:
            ledger.store.discard(run_end.item.outputs, ledger.holder.token, run_end.run.id)
            run_end.state, run_end.error = "failed", _LOST
        for run_end in run_ends:
            del self._planned[run_end.run.id]
            self._report.add_run_end(run_end)
            self._observer.ended(run_end)

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._wind_down()
            raise
        finally:
            self._pool.shut_down()

    def _wind_down(self) -> None:
        """After Ctrl-C or an error: stop the jobs, keep what was finished, and leave no lock behind."""
        for job in self._pool.jobs.values():
            job.cancel()
        run_ends = []
        while self._pool.jobs:
            run_ends += self._pool.collect(_POLL_SECONDS)
        with contextlib.suppress(StorageError):  # Then the locks lapse with their lease.
            self._commit(run_ends)
            with self._ledger.transaction() as changes:
                for run in [run for run in self._board.runs.values() if self._ledger.holds(run)]:
                    if run.long_term:
                        changes.hand_over(run, None)
                    else:
                        changes.close(run, "cancelled", "It was interrupted.")
