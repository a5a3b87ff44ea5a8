"""The past: the journal, runs with their logs, versions and recipes."""

import json
from collections.abc import Collection as Names
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import journal, recipes, runs, versions
from mspp_dagster.storage.store import Content
from mspp_dagster.work.records import load_versions


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    at: datetime
    actor: str
    event: str
    """started, finished, failed, cancelled, abandoned, version or status."""
    run: int | None
    process: str | None
    dataset: str | None
    period: str | None
    detail: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Source:
    dataset: str
    period: str | None
    version: int


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    process: str
    period: str | None
    state: str
    actor: str
    started: datetime
    ended: datetime | None
    result: int | None
    error: str | None
    log: str | None
    recipe: str
    sources: list[Source]
    deliveries: dict[str, str]


@dataclass(frozen=True, slots=True)
class Version:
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

    @property
    def content(self) -> Content:
        return Content(self.files, self.rows)


def _parsed(row: Mapping[Any, Any]) -> dict[str, Any]:
    values: dict[str, Any] = dict(row) | {"period": row["period"] or None}
    for name in values.keys() & {"detail", "deliveries", "statuses", "files"}:
        values[name] = json.loads(values[name])
    if "sources" in values:
        sources = load_versions(values["sources"]).items()
        values["sources"] = [Source(key.dataset, key.period or None, version) for key, version in sources]
    return values


class History:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def events(
        self,
        dataset: str | None = None,
        processes: Names[str] = (),
        periods: Names[str] | None = None,
        last: int | None = None,
    ) -> list[Event]:
        """Oldest first. With names, the entries about the dataset and those of the processes."""
        query = sa.select(journal).order_by(journal.c.id.desc()).limit(last)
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
        query = sa.select(*(runs.c[name] for name in Run.__annotations__)).where(runs.c.process == process)
        if period is not None:
            query = query.where(runs.c.period == period)
        return [Run(**row) for row in reversed(self._rows(query.order_by(runs.c.id.desc()).limit(last)))]

    def versions(self, dataset: str) -> dict[Collection, list[Version]]:
        made = (runs.c.actor, runs.c.process, runs.c.recipe, runs.c.sources, runs.c.deliveries)
        query = (
            sa.select(versions, runs.c.ended.label("created"), *made)
            .join_from(versions, runs, runs.c.id == versions.c.run)
            .where(versions.c.dataset == dataset)
            .order_by(versions.c.version)
        )
        found: dict[Collection, list[Version]] = {}
        for row in self._rows(query):
            found.setdefault(Collection(dataset, row["period"] or ""), []).append(Version(**row))
        return found

    def recipe(self, digest: str) -> dict[str, str]:
        with self._repository.reading() as connection:
            parts = connection.scalar(sa.select(recipes.c.parts).where(recipes.c.digest == digest))
        return dict(json.loads(parts or "{}"))

    def _rows(self, query: sa.Select[Any]) -> list[dict[str, Any]]:
        with self._repository.reading() as connection:
            return [_parsed(row) for row in connection.execute(query).mappings()]
