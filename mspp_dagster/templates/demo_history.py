"""Synthetic times for the demo's runs, as if an office had produced each quarter after it ended.

The demo is built in a few seconds, years after its periods. Its runs are real, and keep their lengths. Only
their places in time are invented, and they are the same on every build.
"""

import json
from datetime import UTC, datetime, time, timedelta
from random import Random
from typing import Any, NamedTuple

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import parse_period
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import assessments, journal, runs, subjects
from mspp_dagster.work.journal.builds import load_versions
from mspp_dagster.work.journal.notes import BuildNotes

_BEGINNING = datetime(2014, 1, 6, 8, tzinfo=UTC)
_OPENS, _CLOSES = 7, 15
"""The office's hours, in UTC."""

# Each is a range of days.
_TO_ARRIVE = {"births": (12, 17), "deaths": (12, 17), "migrations": (20, 26)}
_TO_DELIVER_AGAIN = (18, 20)
_TO_NOTICE_A_FILE = (0.1, 1.5)
_TO_START = {
    "collect_migrations": (1, 3),
    "prepare_balance": (0.2, 2),
    "accept_balance": (2, 7),
    "archive_balance": (150, 170),
    "prepare_birth_rates": (0.1, 1.5),
    "prepare_death_rates": (0.1, 1.5),
    "prepare_migration_rates": (0.1, 1.5),
}
"""The other processes follow their sources at once."""


class _RunTimes(NamedTuple):
    """When a run started and ended, and when its file arrived if it loads one."""

    started: datetime
    ended: datetime
    arrived: datetime | None


def backdate_history(repository: Repository) -> None:
    """Move every run, with its journal entries and assessments, to the weeks after its period.

    It is only for a repository that holds nothing but the demo's own build.
    """
    with repository.writing() as connection:
        built = connection.execute(sa.select(runs).order_by(runs.c.id)).all()
        times = _schedule(built)
        connection.execute(
            sa.update(runs).where(runs.c.id == sa.bindparam("number")),
            [_run_values(run, times[run.id]) for run in built],
        )
        _backdate_journal(connection, times)
        ended = sa.select(runs.c.ended).where(runs.c.id == assessments.c.run).scalar_subquery()
        connection.execute(sa.update(assessments).values(time=ended))
        connection.execute(sa.update(subjects).values(created=_BEGINNING))


def _schedule(built: Any) -> dict[int, _RunTimes]:
    """The times of each run, by its number. It comes after the earlier runs on the same collections."""
    times: dict[int, _RunTimes] = {}
    last_worked_on: dict[Collection, datetime] = {}
    for run in built:
        random = Random(f"{run.process} {run.period}")
        locks = [Collection(*lock) for lock in json.loads(run.locks)]
        earliest = _BEGINNING
        if run.period:
            earliest = max(earliest, datetime.combine(parse_period(run.period).next_start, time(), UTC))
        needed = [*load_versions(run.sources), *locks]
        ready = max(earliest, *(last_worked_on.get(collection, earliest) for collection in needed))
        started = ready + timedelta(seconds=1)
        if run.process in _TO_START:
            started = _later(ready, _TO_START[run.process], random)
        arrived, working = None, started
        for output, version in load_versions(run.outputs).items():
            if output.dataset in _TO_ARRIVE:
                arrived = _later(
                    ready, _TO_DELIVER_AGAIN if version > 1 else _TO_ARRIVE[output.dataset], random
                )
                working = _later(arrived, _TO_NOTICE_A_FILE, random)
        ended = working + (run.ended - run.started)
        times[run.id] = _RunTimes(started if run.long_term else working, ended, arrived)
        last_worked_on |= dict.fromkeys(locks, ended)
    return times


def _later(moment: datetime, days: tuple[float, float], random: Random) -> datetime:
    """A time in office hours, about so many days after `moment`."""
    moment += timedelta(seconds=round(86400 * random.uniform(*days)))
    while moment.isoweekday() > 5 or not _OPENS <= moment.hour < _CLOSES:
        moment += timedelta(hours=1)
    return moment


def _run_values(run: Any, times: _RunTimes) -> dict[str, Any]:
    notes = BuildNotes.from_json(run.deliveries)
    for output in load_versions(run.outputs):
        if facts := notes.file_facts(output.dataset):
            read = times.ended.timestamp() - (run.ended.timestamp() - facts.moment)
            arrived = (times.arrived or times.started).timestamp()
            notes |= BuildNotes.of_file_facts(output.dataset, facts._replace(moment=read, arrived=arrived))
    return {"number": run.id, "started": times.started, "ended": times.ended, "deliveries": notes.as_json()}


def _backdate_journal(connection: sa.Connection, times: dict[int, _RunTimes]) -> None:
    """Give the entries their runs' times, and number them anew in that order."""
    entries = [dict(row) for row in connection.execute(sa.select(journal).order_by(journal.c.id)).mappings()]
    numbers = [entry["id"] for entry in entries]
    for entry in entries:
        if entry["run"] is None:
            entry["at"] = _BEGINNING
        else:
            run = times[entry["run"]]
            entry["at"] = run.started if entry["event"] == "started" else run.ended
    entries.sort(key=lambda entry: entry["at"])
    connection.execute(sa.delete(journal))
    connection.execute(
        sa.insert(journal), [entry | {"id": number} for number, entry in zip(numbers, entries, strict=True)]
    )
