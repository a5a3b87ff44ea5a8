"""A build, described as a materialization."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import dagster as dg

from mspp_dagster.assets.dependencies import Dependencies, dependencies
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import RunError, StorageError
from mspp_dagster.project.session import Session
from mspp_dagster.resources.internals import data_version_of, key_from_text, provenance_tags
from mspp_dagster.resources.periods import partition_of
from mspp_dagster.work.journal.history import Build

RUN_TAG = "mspp/run"
"""Names the build that a materialization shows, which is how the mirror knows that it is there."""

_PREVIEW_ROWS = 5
_PREVIEW_COLUMNS = 30
_PREVIEW_WIDTH = 200


def code_version(plan: Plan, dataset: str) -> str:
    """A digest of the recipes that write a dataset.

    Dagster has one per asset, so the first period of each writer stands for the rest.
    """
    writers = plan.model.writers[dataset]
    items = (
        plan.item(writer, None if writer.periods is None else writer.periods.first) for writer in writers
    )
    return hashlib.sha256(" ".join(item.recipe.digest for item in items).encode()).hexdigest()[:12]


class BuildDescriber:
    """Describes builds to Dagster: their data versions, tags and metadata."""

    def __init__(
        self, session: Session, instance: dg.DagsterInstance, upstream: Mapping[str, Sequence[str]]
    ) -> None:
        self._session = session
        self._instance = instance
        self._upstream = upstream
        self._engine: Engine | None = None
        # A repository that was made anew counts its runs and versions from 1 again.
        self._prefix = session.repository.identity[:8] + "."

    def close(self) -> None:
        """Close the engine, if one was opened to look at the data."""
        if self._engine is not None:
            self._engine.close()

    @cached_property
    def _dependencies(self) -> Dependencies:
        return dependencies(self._session.model)

    @cached_property
    def _offline_plan(self) -> Plan:
        """Like that of the definitions, which must load while a procedure's database is down."""
        return Plan(self._session.model)

    def data_version(self, version: int) -> str:
        """A version's number as Dagster's data version."""
        return f"{self._prefix}{version}"

    def tags(self, build: Build) -> dict[str, str]:
        """The tag by which a materialization names its build's run."""
        return {RUN_TAG: f"{self._prefix}{build.run}"}

    def run_shown_by(self, record: dg.EventLogRecord | None) -> int:
        """The run whose build a materialization shows, or 0."""
        tag = ((record.event_log_entry.tags or {}) if record else {}).get(RUN_TAG, "")
        return int(tag.removeprefix(self._prefix)) if tag.startswith(self._prefix) else 0

    def event(self, build: Build) -> dg.AssetMaterialization:
        """The materialization for a build that no step of its asset made."""
        plan, name = self._session.plan, build.collection.dataset
        writer = plan.writer(build.collection)
        code = (
            code_version(self._offline_plan, name)
            if writer and writer.recipe.digest == build.recipe
            else build.recipe[:12]
        )
        used = {source.dataset: self.data_version(source.version) for source in build.sources}
        sources = [edge.source.name for edge in self._dependencies.shown[name]]
        others = [key_from_text(key) for key in self._upstream.get(name, ())]
        inputs = {key: data_version_of(self._instance, key) for key in others} | {
            dg.AssetKey(source): used.get(source) or data_version_of(self._instance, dg.AssetKey(source))
            for source in sources
        }
        provenance = provenance_tags(self._instance, self.data_version(build.version.version), code, inputs)
        return dg.AssetMaterialization(
            name,
            description=f"{build.process}, run by {build.actor}",
            partition=partition_of(build.collection),
            metadata=self.metadata(build),
            tags=provenance | self.tags(build),
        )

    def metadata(self, build: Build) -> dict[str, Any]:
        """What Dagster shows of a build: its version, rows, process, sources and contents."""
        version = build.version
        sources = (f"{source.collection} v{source.version}" for source in build.sources)
        facts = {
            "period": version.period,
            "version": version.version,
            "dagster/row_count": version.rows,
            "dagster/partition_row_count": version.rows if version.period else None,
            "changed": version.run == build.run,
            "process": build.process,
            "by": build.actor,
            "sources": ", ".join(sources) or None,
        }
        return {name: value for name, value in facts.items() if value is not None} | self._contents(build)

    def _contents(self, build: Build) -> dict[str, Any]:
        store = self._session.store
        engine = self._engine = self._engine or Engine(store.folder)
        notes = self._session.model.datasets[build.collection.dataset].column_notes
        try:
            rows = Rows(engine, engine.select(Table.of(store, [("", build.version.content)])))
            columns = [
                dg.TableColumn(name, form, notes.get(name) or None) for name, form in rows.columns.items()
            ]
            first = [
                json.loads(row, parse_float=str, parse_int=str) for row in rows.head(_PREVIEW_ROWS).as_json()
            ]
        except (RunError, StorageError) as error:
            return {"preview": str(error)}
        # A table, since Markdown would take the data for markup; and text, since a browser rounds long ids.
        shown = columns[:_PREVIEW_COLUMNS]
        records = [
            dg.TableRecord({column.name: _cell(row.get(column.name)) for column in shown}) for row in first
        ]
        schema = dg.TableSchema([dg.TableColumn(column.name) for column in shown])
        return {
            "dagster/column_schema": dg.TableSchema(columns),
            "preview": dg.MetadataValue.table(records, schema),
        }


def _cell(value: object) -> str | None:
    return None if value is None else str(value)[:_PREVIEW_WIDTH]
