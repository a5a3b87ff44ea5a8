"""Why a period took as long as it did: the chain of runs that nothing else could have shortened."""

import json
from collections.abc import Set
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.periods.period import Period, has_period, label, public_period
from mspp_dagster.storage.schema import journal, runs, versions
from mspp_dagster.work.journal.builds import load_versions
from mspp_dagster.work.journal.notes import BuildNotes

CAUSES = ("delivery", "approval", "failure", "idle", "work")

_Stretch = tuple[str, datetime, datetime]
"""A cause, with the start and the end of its time."""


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


class _Arrival(NamedTuple):
    """When the last file of a run's delivery arrived, and when the run read it."""

    arrived: datetime
    read: datetime


def _arrival(run: Any) -> _Arrival | None:
    """None for a run that read no file, or that did not note its arrival."""
    notes = BuildNotes.from_json(run.deliveries)
    noted = [notes.file_facts(output.dataset) for output in load_versions(run.outputs)]
    times = [(facts.arrived, facts.moment) for facts in noted if facts and facts.arrived is not None]
    return _Arrival(*(datetime.fromtimestamp(stamp, UTC) for stamp in max(times))) if times else None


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

    def _last_entry(self, event: str, about: Set[Collection], since: datetime, until: datetime) -> datetime:
        """When the journal last noted this event about one of the collections, else `since`."""
        given = sa.select(journal.c.dataset, journal.c.period, journal.c.at).where(
            journal.c.event == event,
            journal.c.at.between(since, until),
            journal.c.dataset.in_({collection.dataset for collection in about}),
        )
        rows = self._connection.execute(given)
        return max((row.at for row in rows if Collection(row.dataset, row.period) in about), default=since)

    def _first_try(self, run: Any, since: datetime, until: datetime) -> datetime:
        """When the first failed attempt at the same work began, else `until`."""
        same = (runs.c.process == run.process, runs.c.period == run.period, runs.c.id < run.id)
        failed = sa.select(runs.c.started).where(
            *same, runs.c.state.in_(["failed", "abandoned"]), runs.c.started.between(since, until)
        )
        first: datetime = min(self._connection.scalars(failed), default=until)
        return first

    def _waits(self, run: Any, cause: str, since: datetime, until: datetime) -> list[_Stretch]:
        """The time between two moments before a run: `cause`, apart from decisions and failed attempts."""
        first_try = self._first_try(run, since, until)
        # A waiver and a correction are a person's decisions, like an approval, but they are no runs.
        decided = self._last_entry("waived", _sources(run).keys(), since, first_try)
        if cause == "idle":
            decided = self._last_entry("corrected", load_versions(run.outputs).keys(), decided, first_try)
        return [("approval", since, decided), (cause, decided, first_try), ("failure", first_try, until)]

    def _stretches(self, run: Any, since: datetime) -> list[_Stretch]:
        """The time from `since` to the end of a run, by cause. The last stretch is the run's own."""
        process = self._model.processes.get(run.process)
        kind = process.kind if process else None
        if kind not in ("load", "external"):
            cause = "approval" if kind == "virtual" else "idle"
            return [*self._waits(run, cause, since, run.started), ("work", run.started, run.ended)]
        if (arrival := _arrival(run)) is None:
            own = "delivery" if kind == "external" else "work"
            return [*self._waits(run, "delivery", since, run.started), (own, run.started, run.ended)]
        # An external process is open while its file is prepared, and works only once someone finishes it.
        began = min(max(run.started, arrival.read), run.ended) if kind == "external" else run.started
        arrived = min(max(since, arrival.arrived), began)
        return [
            *self._waits(run, "delivery", since, arrived),
            *self._waits(run, "idle", arrived, began),
            ("work", began, run.ended),
        ]

    def _legs(self, run: Any, since: datetime) -> list[Leg]:
        rows = self._connection.scalar(
            sa.select(sa.func.sum(versions.c.rows)).where(
                versions.c.period == run.period, versions.c.run == run.id
            )
        )
        *waits, own = (
            Leg(cause, run.process, public_period(run.period), start, end, (end - start).total_seconds())
            for cause, start, end in self._stretches(run, since)
        )
        return [
            *(wait for wait in waits if wait.seconds > 0),
            replace(own, rows=None if rows is None else int(rows)),
        ]
