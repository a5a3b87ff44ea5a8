"""The repository's rows as values: latest builds and open runs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from mspp_dagster.errors import PrunedError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import ARCHIVAL
from mspp_dagster.storage.schema import heads, journal, runs, state, versions
from mspp_dagster.storage.store import Content
from mspp_dagster.work.journal.notes import BuildNotes
from mspp_dagster.work.running.leases import LockHolder

Versions = Mapping[Collection, int]


def dump_versions(found: Versions) -> str:
    """Versions as the JSON that a run stores: a list of [dataset, period, version]."""
    return json.dumps([[*collection, version] for collection, version in found.items()])


def load_versions(text: str) -> dict[Collection, int]:
    """The versions that `dump_versions` wrote."""
    return {Collection(dataset, period): version for dataset, period, version in json.loads(text)}


@lru_cache(maxsize=1024)
def _mapping(text: str | None) -> Mapping[str, str]:
    return json.loads(text) if text else {}


class Head(NamedTuple):
    """A collection's latest build, with the version that it left in place."""

    run: int
    recipe: str
    sources_json: str
    notes_json: str
    version: int | None = None
    rows: int | None = None
    files_json: str | None = None
    statuses_json: str | None = None
    repinned: bool | None = None

    @property
    def sources(self) -> Versions:
        """The version of each source that the build read."""
        return load_versions(self.sources_json)

    @property
    def notes(self) -> BuildNotes:
        """What the build recorded besides its recipe and sources, such as the files that it loaded."""
        return BuildNotes.from_json(self.notes_json)

    @property
    def statuses(self) -> Mapping[str, str]:
        """The stored statuses of the version in place, without those at their default."""
        return _mapping(self.statuses_json)

    @property
    def is_archival(self) -> bool:
        """Whether the version in place is in the archive, so that nothing rebuilds it."""
        return self.statuses.get("acceptance") == ARCHIVAL

    def absence(self, dataset: str) -> str | None:
        """Why the collection is empty, if that is because nothing came."""
        return self.notes.absence(dataset) if BuildNotes.may_hold_absence(self.notes_json) else None

    @property
    def is_pruned(self) -> bool:
        """Whether the version's files were removed by a prune."""
        return self.files_json == "{}"

    @property
    def content(self) -> Content:
        """The files and row count of the version. Raises PrunedError if it was pruned."""
        if self.is_pruned:
            raise PrunedError(f"Version {self.version}, which run {self.run} built,")
        return Content(json.loads(self.files_json or "{}"), self.rows or 0)


class VersionStatus(NamedTuple):
    """A status value for one version. The version is None before the first build."""

    collection: Collection
    version: int | None
    status: str
    value: str | None


@dataclass(frozen=True)
class OpenRun:
    """A run that holds its locks.

    Its `on_start` statuses are kept here and laid over the stored ones. So whatever ends the run
    short of success, a crash included, undoes them.
    """

    id: int
    process: str
    period: str
    actor: str
    started: datetime
    long_term: bool
    holder: LockHolder | None
    lease_until: datetime | None
    locks: Sequence[Collection]
    rewrites: bool
    on_start: Sequence[VersionStatus]
    sources: Versions

    def __str__(self) -> str:
        return f"{self.process} {self.period}".rstrip()

    @property
    def is_orphan(self) -> bool:
        """Whether its holder has died or let its lease end.

        A long-term run that nobody holds is no orphan.
        """
        return (
            self.holder is not None and self.lease_until is not None and self.holder.is_gone(self.lease_until)
        )

    def as_row(self) -> dict[str, Any]:
        """The run as values for the columns of the table of runs."""
        return {
            **vars(self),
            "holder": self.holder and self.holder.as_json(),
            "locks": json.dumps(self.locks),
            "on_start": json.dumps([[*status.collection, *status[1:]] for status in self.on_start]),
            "sources": dump_versions(self.sources),
        }

    @staticmethod
    def from_row(row: Mapping[Any, Any]) -> "OpenRun":
        """The run that `as_row` stored."""
        on_start = [
            VersionStatus(Collection(*status[:2]), *status[2:]) for status in json.loads(row["on_start"])
        ]
        parsed = {
            "holder": row["holder"] and LockHolder.from_json(row["holder"]),
            "locks": [Collection(*lock) for lock in json.loads(row["locks"])],
            "on_start": on_start,
            "sources": load_versions(row["sources"]),
        }
        return OpenRun(**{**row, **parsed})


_COUNTERS = sa.select(state.c.revision, state.c.last_run)
_OPEN_RUNS = sa.select(*(runs.c[name] for name in OpenRun.__annotations__)).where(runs.c.state == "running")
_HEADS = (
    sa.select(
        *(heads.c.dataset, heads.c.period, heads.c.run, runs.c.recipe, runs.c.sources, runs.c.deliveries),
        *(heads.c.version, versions.c.rows, versions.c.files, versions.c.statuses, heads.c.repinned),
    )
    .join_from(heads, runs, runs.c.id == heads.c.run)
    .outerjoin(
        versions, sa.and_(*(versions.c[name] == heads.c[name] for name in ("dataset", "period", "version")))
    )
    .where(heads.c.revision > sa.bindparam("after"))
)


def read_counters(connection: sa.Connection) -> tuple[int, int]:
    """The repository's revision and the number of its latest run."""
    revision, last_run = connection.execute(_COUNTERS).one()
    return revision, last_run


def read_heads(connection: sa.Connection, after_revision: int) -> Iterator[tuple[Collection, Head]]:
    """The latest build of each collection whose head changed after a revision. With -1, of all."""
    for row in connection.execute(_HEADS, {"after": after_revision}):
        yield Collection._make(row[:2]), Head._make(row[2:])


def read_dataset_heads(connection: sa.Connection, dataset: str) -> Iterator[tuple[Collection, Head]]:
    """The latest build of each collection of one dataset."""
    for row in connection.execute(_HEADS.where(heads.c.dataset == dataset), {"after": -1}):
        yield Collection._make(row[:2]), Head._make(row[2:])


def read_old_version(connection: sa.Connection, collection: Collection, version: int) -> Head:
    """An earlier version of a collection, as the head that it once was."""
    key = {**collection._asdict(), "version": version}
    build = runs.c.id, runs.c.recipe, runs.c.sources, runs.c.deliveries
    query = sa.select(*build, versions.c.version, versions.c.rows, versions.c.files, versions.c.statuses)
    found = query.join_from(versions, runs, runs.c.id == versions.c.run)
    return Head(
        *connection.execute(found.where(*(versions.c[name] == value for name, value in key.items()))).one()
    )


def read_open_runs(connection: sa.Connection) -> list[OpenRun]:
    """Every run that is recorded as running, whether its holder is alive or not."""
    return [OpenRun.from_row(row) for row in connection.execute(_OPEN_RUNS).mappings()]


def read_noted(connection: sa.Connection, event: str) -> set[Collection]:
    """The collections that have a journal entry of a kind that belongs to no run."""
    query = sa.select(journal.c.dataset, journal.c.period).where(
        journal.c.run.is_(None), journal.c.event == event
    )
    return set(map(Collection._make, connection.execute(query)))
