"""The past: the journal, runs with their logs, versions and recipes."""

import json
from collections.abc import Collection as Names
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mspp_dagster.errors import PrunedError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.result_rows import CollectionRow, ProcessRow
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import journal, recipes, runs, versions
from mspp_dagster.storage.store import Content
from mspp_dagster.work.journal.builds import load_versions


@dataclass(frozen=True, slots=True)
class Event:
    """One entry of the journal: who did what, and when."""

    id: int
    at: datetime
    actor: str
    event: str
    """Such as started, finished, failed, cancelled, abandoned, version, status, assessed or waived."""
    run: int | None
    process: str | None
    dataset: str | None
    period: str | None
    detail: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Source(CollectionRow):
    """A collection in the version that a run read."""

    dataset: str
    period: str | None
    version: int


@dataclass(frozen=True, slots=True)
class Run(ProcessRow):
    """One run of a process in one period: how it ended, what it read, and its log."""

    id: int
    process: str
    period: str | None
    state: str
    actor: str
    origin: str | None
    started: datetime
    ended: datetime | None
    result: int | None
    error: str | None
    log: str | None
    recipe: str
    sources: list[Source]
    deliveries: dict[str, str]


@dataclass(frozen=True, slots=True)
class Version(CollectionRow):
    """One version, with the run that first made it."""

    dataset: str
    period: str | None
    version: int
    rows: int
    statuses: dict[str, str]
    created: datetime
    actor: str
    process: str
    run: int
    recipe: str
    sources: list[Source]
    deliveries: dict[str, str]
    files: dict[str, str]
    pruned: bool = False

    @property
    def content(self) -> Content:
        """The version's files and row count. Raises DataError if it was pruned."""
        if self.pruned:
            raise PrunedError(f"Version {self.version} of {self.collection}")
        return Content(self.files, self.rows)


@dataclass(frozen=True, slots=True)
class Build:
    """A successful run, as it concerns one of its outputs."""

    position: int
    """Its place in the journal, which orders builds as they were committed."""
    run: int
    process: str
    actor: str
    origin: str | None
    recipe: str
    sources: list[Source]
    collection: Collection
    version: Version


def _parsed(row: Mapping[Any, Any]) -> dict[str, Any]:
    values: dict[str, Any] = dict(row) | {"period": public_period(row["period"])}
    for name in values.keys() & {"detail", "deliveries", "statuses", "files"}:
        values[name] = json.loads(values[name])
    if "files" in values:
        values["pruned"] = not values["files"]
    for name in values.keys() & {"sources", "outputs"}:
        found = load_versions(values[name]).items()
        values[name] = [Source(key.dataset, key.public_period, version) for key, version in found]
    return values


_MADE = (runs.c.actor, runs.c.process, runs.c.recipe, runs.c.sources)
_VERSIONS = sa.select(versions, runs.c.ended.label("created"), runs.c.deliveries, *_MADE).join_from(
    versions, runs, runs.c.id == versions.c.run
)
_FINISHED = (
    sa.select(
        journal.c.id.label("position"), journal.c.run, runs.c.period, runs.c.origin, runs.c.outputs, *_MADE
    )
    .join_from(journal, runs, runs.c.id == journal.c.run)
    .where(journal.c.event == "finished")
)


class History:
    """The queries about a repository's past. Each reads afresh, and none writes."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository

    def events(
        self,
        dataset: str | None = None,
        processes: Names[str] = (),
        periods: Names[str] | None = None,
        last: int | None = None,
        before: int | None = None,
        kinds: Names[str] = (),
    ) -> list[Event]:
        """The journal's entries, oldest first.

        With names, those about the dataset and those of the processes.
        """
        query = sa.select(journal).order_by(journal.c.id.desc()).limit(last)
        if before is not None:
            query = query.where(journal.c.id < min(max(before, 0), 2**62))
        if kinds:
            query = query.where(journal.c.event.in_(kinds))
        if dataset or processes:
            query = query.where(
                sa.or_(journal.c.dataset == (dataset or ""), journal.c.process.in_(processes))
            )
        if periods is not None:
            query = query.where(
                journal.c.period.in_(sa.bindparam("periods", list(periods), literal_execute=True))
            )
        return [Event(**row) for row in reversed(self._rows(query))]

    def runs(self, process: str, period: str | None = None, last: int | None = None) -> list[Run]:
        """The runs of a process with their logs, oldest first. `last` keeps only so many of the latest."""
        query = sa.select(*(runs.c[name] for name in Run.__annotations__)).where(runs.c.process == process)
        if period is not None:
            query = query.where(runs.c.period == period)
        return [Run(**row) for row in reversed(self._rows(query.order_by(runs.c.id.desc()).limit(last)))]

    def failed_runs(self) -> dict[tuple[str, str], list[Run]]:
        """The runs that did not succeed, without their logs, by process and period. Oldest first."""
        columns = (sa.null().label("log") if name == "log" else runs.c[name] for name in Run.__annotations__)
        query = sa.select(*columns).where(runs.c.state.in_(["failed", "abandoned", "cancelled"]))
        found: dict[tuple[str, str], list[Run]] = {}
        for row in self._rows(query.order_by(runs.c.id)):
            run = Run(**row)
            found.setdefault((run.process, run.period_label), []).append(run)
        return found

    def versions(self, dataset: str) -> dict[Collection, list[Version]]:
        """Every version of each collection of a dataset, oldest first, pruned ones included."""
        found: dict[Collection, list[Version]] = {}
        for row in self._rows(_VERSIONS.where(versions.c.dataset == dataset).order_by(versions.c.version)):
            version = Version(**row)
            found.setdefault(version.collection, []).append(version)
        return found

    def builds(self, after: int, limit: int) -> tuple[list[Build], int]:
        """The builds of the next `limit` runs past a position in the journal, and the position reached."""
        rows = self._rows(_FINISHED.where(journal.c.id > after).order_by(journal.c.id).limit(limit))
        found = [self._build(row, output) for row in rows for output in row["outputs"]]
        return found, rows[-1]["position"] if rows else after

    def build(self, collection: Collection, run: int) -> Build:
        """The build of a collection by a run that is known to have written it."""
        (row,) = self._rows(_FINISHED.where(journal.c.run == run))
        return self._build(
            row, next(output for output in row["outputs"] if output.dataset == collection.dataset)
        )

    def _build(self, row: Mapping[str, Any], output: Source) -> Build:
        collection = output.collection
        key = {**collection._asdict(), "version": output.version}
        (version,) = self._rows(_VERSIONS.where(*(versions.c[name] == value for name, value in key.items())))
        run = {name: row[name] for name in row.keys() - {"outputs", "period"}}
        return Build(**run, collection=collection, version=Version(**version))

    def targets_of(self, run: int) -> tuple[str, list[str]]:
        """The name of a build's process, and the datasets that it wrote."""
        (row,) = self._rows(sa.select(runs.c.process, runs.c.period, runs.c.outputs).where(runs.c.id == run))
        return row["process"], [output.dataset for output in row["outputs"]]

    def result_of(self, run: int) -> int:
        """The result value of a run, or 0 if it has none."""
        with self.repository.reading() as connection:
            return connection.scalar(sa.select(runs.c.result).where(runs.c.id == run)) or 0

    def recipe(self, digest: str) -> dict[str, str]:
        """The parts of the stored recipe that has this digest. Empty if there is none."""
        with self.repository.reading() as connection:
            parts = connection.scalar(sa.select(recipes.c.parts).where(recipes.c.digest == digest))
        return dict(json.loads(parts or "{}"))

    def _rows(self, query: sa.Select[Any]) -> list[dict[str, Any]]:
        with self.repository.reading() as connection:
            return [_parsed(row) for row in connection.execute(query).mappings()]
