"""Why a period took as long as it did: the chain of runs that nothing else could have shortened."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.periods.period import Period, has_period, label, public_period
from mspp_dagster.storage.schema import journal, runs, versions
from mspp_dagster.work.journal.builds import load_versions

CAUSES = ("delivery", "approval", "failure", "idle", "work")


@dataclass(frozen=True)
class Leg:
    """One stretch of a period's critical path: a run, or the wait before it."""

    cause: str
    """`work` is the run itself, and the others are what it waited for. `idle` is for someone to run it."""
    process: str
    period: str | None
    started: datetime
    ended: datetime
    seconds: float
    rows: int | None = None


@dataclass(frozen=True)
class Lateness:
    """When a period was due and when it was ready, with the critical path that explains the time."""

    period: str
    dataset: str | None
    """Where the path ends. None when nothing is built."""
    period_ended: datetime
    due: datetime | None
    ready: datetime | None
    seconds_late: float | None
    seconds: dict[str, float]
    """By cause. They add up to the whole path."""
    path: list[Leg]
    unbuilt: list[str]
    """The datasets that the period still lacks."""


def explain_period(
    model: Model, connection: sa.Connection, period: Period, dataset: str | None, latest: bool
) -> Lateness:
    """The critical path of a period.

    Ends at the last dataset to be built for the first time or, with `latest`, at the last new version.
    """
    ended = datetime.combine(period.next_start, time(), ZoneInfo(model.settings.timezone)).astimezone(UTC)
    built = connection.execute(sa.select(versions).where(versions.c.period == label(period))).all()
    names = [
        name
        for name, defined in model.datasets.items()
        if defined.periods and has_period(defined.periods, period)
    ]
    unbuilt = [
        name for name in names if dataset in (None, name) and name not in {row.dataset for row in built}
    ]
    ends = [
        row
        for row in built
        if dataset in (None, row.dataset) and row.dataset in names and (latest or row.version == 1)
    ]
    if not ends:
        return Lateness(label(period), None, ended, None, None, None, dict.fromkeys(CAUSES, 0.0), [], unbuilt)
    tracer = _Tracer(model, connection)
    end = max(ends, key=lambda row: (tracer.run(row.run).ended, row.run))
    path = tracer.path(tracer.run(end.run), ended)
    seconds = {cause: sum((leg.seconds for leg in path if leg.cause == cause), 0.0) for cause in CAUSES}
    ready, due = path[-1].ended, model.due_time(model.datasets[end.dataset], period)
    late = None if due is None else max(0.0, (ready - due).total_seconds())
    return Lateness(label(period), end.dataset, ended, due, ready, late, seconds, path, unbuilt)


def _sources(run: Any) -> dict[Collection, int]:
    """With their versions. Those of the collections that a run only gives a status are not known, and 0."""
    locked = () if run.rewrites else json.loads(run.locks)
    return {Collection(*lock): 0 for lock in locked} | load_versions(run.sources)


class _Tracer:
    """Follows a run back through the runs that it waited for."""

    def __init__(self, model: Model, connection: sa.Connection) -> None:
        self._model, self._connection = model, connection

    def run(self, number: int) -> Any:
        wanted = (column for column in runs.c if column.name != "log")
        return self._connection.execute(sa.select(*wanted).where(runs.c.id == number)).one()

    def path(self, run: Any, period_ended: datetime) -> list[Leg]:
        legs: list[Leg] = []
        while run is not None:
            before = self._predecessor(run)
            if (
                before is not None
                and before.ended <= period_ended <= run.ended
                and before.period != run.period
            ):
                before = None  # It was there before this period could begin.
            since = min(period_ended, run.started) if before is None else before.ended
            legs[:0] = self._legs(run, since)
            run = before
        return legs

    def _predecessor(self, run: Any) -> Any:
        """The last to end of the runs that made its sources or gave them a status that it requires."""
        found: set[Any] = set()
        for source, version in _sources(run).items():
            this = (versions.c.dataset == source.dataset, versions.c.period == source.period)
            made = sa.select(versions.c.run).where(
                *this, *([versions.c.version == version] if version else [])
            )
            found.update(self._connection.scalars(made))
            about = (journal.c.dataset == source.dataset, journal.c.period == source.period)
            awaited = journal.c.event.in_(self._awaited(run, source))
            found.update(self._connection.scalars(sa.select(journal.c.run).where(*about, awaited)))
        earlier = [
            candidate
            for candidate in map(self.run, found - {None})
            if candidate.id < run.id and candidate.ended and candidate.ended <= run.started
        ]
        return max(earlier, key=lambda candidate: (candidate.ended, candidate.id), default=None)

    def _awaited(self, run: Any, source: Collection) -> list[str]:
        """The kinds of journal entry about a source that can have held the run up."""
        process = self._model.processes.get(run.process)
        required = (
            {
                requirement.status
                for requirement in process.requirements
                if requirement.read.dataset == source.dataset
            }
            if process
            else set()
        )
        return [
            "assessed" if status.startswith("quality") else "status" for status in required - {"timeliness"}
        ]

    def _waived(self, run: Any, since: datetime, until: datetime) -> datetime:
        """When the last waiver of a source came, else `since`. It is an approval that is no run."""
        given = sa.select(journal.c.dataset, journal.c.period, journal.c.at).where(
            journal.c.event == "waived", journal.c.at.between(since, until)
        )
        sources = _sources(run)
        rows = self._connection.execute(
            given.where(journal.c.dataset.in_({source.dataset for source in sources}))
        )
        return max((row.at for row in rows if Collection(row.dataset, row.period) in sources), default=since)

    def _legs(self, run: Any, since: datetime) -> list[Leg]:
        process = self._model.processes.get(run.process)
        kind = process.kind if process else None
        wait = {"load": "delivery", "external": "delivery", "virtual": "approval"}.get(kind or "", "idle")
        same = (runs.c.process == run.process, runs.c.period == run.period, runs.c.id < run.id)
        failed = sa.select(runs.c.started).where(
            *same, runs.c.state.in_(["failed", "abandoned"]), runs.c.started >= since
        )
        first_try = min(self._connection.scalars(failed), default=run.started)
        rows = self._connection.scalar(
            sa.select(sa.func.sum(versions.c.rows)).where(
                versions.c.period == run.period, versions.c.run == run.id
            )
        )

        def leg(cause: str, start: datetime, end: datetime, rows: int | None = None) -> Leg:
            return Leg(
                cause, run.process, public_period(run.period), start, end, (end - start).total_seconds(), rows
            )

        waived = self._waived(run, since, first_try)
        waits = [
            leg("approval", since, waived),
            leg(wait, waived, first_try),
            leg("failure", first_try, run.started),
        ]
        own = leg(
            "delivery" if kind == "external" else "work",
            run.started,
            run.ended,
            None if rows is None else int(rows),
        )
        return [*(wait_leg for wait_leg in waits if wait_leg.seconds > 0), own]
