"""The star schema, as views over the stored files. Edits to phases and flows show at once."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.quoting import file_literal, identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import RunError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.tables import sql_type
from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.warehouse.free_sql import require_only_reading
from mspp_dagster.warehouse.mappings.logical import environment
from mspp_dagster.warehouse.mappings.program import MappingProgram
from mspp_dagster.warehouse.workflow_store import WorkflowStore

KEYS_PER_WORKFLOW = 10**10
"""A surrogate key is its workflow's key times this, plus its number within the workflow."""

DIMENSIONS = ("dim_workflow", "dim_task", "dim_resource")
FACTS = ("fact_instance", "fact_execution", "fact_event", "fact_phase", "fact_stray")
ATTRIBUTES = ("instance_attribute", "event_attribute")

_COLUMNS = {
    "instances": "started TIMESTAMP, last_event TIMESTAMP, events INT, closed BOOL, variant BLOB",
    "events": "position INT, task_key UINT32, resource_key UINT32, lifecycle_key UINT32, time TIMESTAMP, "
    "started TIMESTAMP, id TEXT",
    "executions": "position INT, task_key UINT32, resource_key UINT32, started TIMESTAMP, ended TIMESTAMP, "
    "aborted BOOL, event INT",
}
_TIME = """
CREATE VIEW dim_time AS
WITH used AS (
    SELECT DISTINCT time_key(hour) AS time_key
    FROM (SELECT DISTINCT time_bucket(INTERVAL 15 MINUTE, unnest([time, started])) AS hour FROM fact_event)
    WHERE hour IS NOT NULL
), dated AS (
    SELECT time_key, make_date(time_key // 1000000, time_key // 10000 % 100, time_key // 100 % 100) AS day
    FROM used
)
SELECT time_key, time_key % 100 AS hour, day, isodow(day) AS weekday, strftime(day, '%G-W%V') AS week,
       strftime(day, '%Y-%m') AS month, strftime(day, '%Y-Q') || quarter(day) AS quarter,
       strftime(day, '%Y') AS year
FROM dated
"""


class Star:
    """A DuckDB engine with the star schema of some workflows.

    Each workflow has a schema of its own, and the default schema unites them.

    With `since`, the facts are those of the instances that later postings have touched. With `instance`, they
    are those of that one.
    """

    def __init__(
        self,
        model: Model,
        workflow_stores: Mapping[Workflow, WorkflowStore],
        since: int = 0,
        instance: str | None = None,
        writes: bool = False,
    ) -> None:
        self.model, self.workflow_stores = model, workflow_stores
        store = next(iter(workflow_stores.values())).store
        # A user's query must not reach the state folder, which has the repository and the model's passwords.
        within = store.folder if writes else store.data
        self.engine = Engine(store.folder / "tmp", within, share_of(model.settings))
        self.entity_tables: list[str] = []
        zone = model.settings.timezone
        local = "moment" if zone == "UTC" else f"timezone({literal(zone)}, timezone('UTC', moment))"
        self._execute(
            f"""CREATE MACRO local_time(moment) AS {local};
            CREATE MACRO hour_key(t) AS year(t) * 1000000 + month(t) * 10000 + day(t) * 100 + hour(t);
            CREATE MACRO time_key(moment) AS hour_key(local_time(moment));
            CREATE MACRO seconds(earlier, later) AS (epoch_us(later) - epoch_us(earlier)) / 1e6"""
        )
        for workflow, workflow_store in workflow_stores.items():
            self._add(workflow, workflow_store, since, instance)
        for name in (*DIMENSIONS, *FACTS, *ATTRIBUTES):
            parts = (f"FROM {schema_of(workflow)}.{name}" for workflow in workflow_stores)
            self._execute(f"CREATE VIEW {name} AS {' UNION ALL '.join(parts)}")
        self._execute(_TIME)

    def close(self) -> None:
        """Close the engine, after which its rows can no longer be read."""
        self.engine.close()

    def _execute(self, sql: str) -> None:
        with explained():
            self.engine.connection.execute(sql)

    def _add(
        self, workflow: Workflow, workflow_store: WorkflowStore, since: int, instance: str | None
    ) -> None:
        schema = schema_of(workflow)
        self._execute(f"CREATE SCHEMA {schema}; SET search_path = {literal(schema + ',main')}")
        attributes = {key: f"attribute_{key}" for key in range(1, workflow_store.rows("names.attribute") + 1)}
        for dimension in ("instance", "task", "resource", "lifecycle", "attribute"):
            self._view(
                f"{dimension}_names", workflow_store, f"names.{dimension}", ["key UINT32", "name TEXT"]
            )
        wanted = f"posting > {since:d}"
        if instance is not None:
            key = self.engine.value(f"SELECT key FROM instance_names WHERE name = {literal(instance)}")
            wanted += f" AND instance_key = {key or 0}"
        for relation, listed in _COLUMNS.items():
            columns = ["instance_key UINT32", "posting BIGINT", *listed.split(", ")]
            columns += [f"{column} TEXT" for column in attributes.values()]
            self._view(f"stored_{relation}", workflow_store, relation, columns, wanted)
        program = MappingProgram(self.model, workflow) if workflow.is_mapped else None
        entities = {name: workflow.entry.entities[name] for name in program.entities} if program else {}
        for name, entity in entities.items():
            columns = ["_key TEXT", "_deletes BOOL", "_time TIMESTAMP", "_arrival BIGINT", "_rank INT"]
            for attribute, form in entity.attributes.items():
                columns += [f'"{attribute}" {sql_type(form)}', f"_sets_{attribute} BOOL"]
            self._view(f"{name}_changes", workflow_store, f"changes.{name}", columns)
            self._execute(f'CREATE VIEW "{name}_history" AS {program and program.views[f"{name}_history"]}')
        values = {"workflow": workflow, "attributes": attributes, "entities": entities}
        template = environment(self.model.files, workflow).get_template("mspp/star.sql")
        self._execute(
            template.render(
                values, key=workflow_store.key, base=f"{workflow_store.key * KEYS_PER_WORKFLOW}::BIGINT"
            )
        )
        self._execute("RESET search_path")
        for name in entities:
            table, versions = f"{workflow.name}_{name}".lower(), f'{schema}."{name}_versions"'
            self.entity_tables += [table, f"{table}_history"]
            self._execute(
                f'CREATE VIEW "{table}_history" AS FROM {versions}; CREATE VIEW "{table}" AS '
                f"SELECT * EXCLUDE (operation, valid_to) FROM {versions} WHERE valid_to IS NULL "
                "AND operation <> 'delete'"
            )

    def _view(
        self,
        name: str,
        workflow_store: WorkflowStore,
        relation: str,
        columns: Sequence[str],
        wanted: str = "TRUE",
    ) -> None:
        """It has these columns even if no file does."""
        empty = ", ".join(
            f"NULL::{form} AS {column}" for column, form in (column.split(" ") for column in columns)
        )
        sql = f"SELECT {empty} WHERE FALSE"
        if files := workflow_store.of(relation):
            scan = _scan([workflow_store.path(file) for file in files])
            sql += f" UNION ALL BY NAME FROM {scan} WHERE {wanted}"
        self._execute(f"CREATE VIEW {identifier(name)} AS {sql}")

    def query(self, sql: str) -> Rows:
        """A user's query. It can read the warehouse, and change nothing."""
        try:
            with explained():
                statements = self.engine.connection.extract_statements(sql)
                if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                    raise UsageError("Give one query, like SELECT * FROM fact_instance.")
                rows = Rows(self.engine, f"{statements[0].query.rstrip().rstrip(';')}\n")
                require_only_reading(self.engine, rows.sql)
                _ = rows.columns
        except RunError as error:
            raise UsageError(str(error)) from None
        return rows

    def records(self, sql: str) -> list[dict[str, Any]]:
        """The rows of one of the product's own queries, as dicts."""
        with explained():
            result = self.engine.connection.execute(sql)
            names = [column[0] for column in result.description]
            return [dict(zip(names, map(_aware, row), strict=True)) for row in result.fetchall()]


def schema_of(workflow: Workflow) -> str:
    """The name of a workflow's own schema."""
    return f"workflow_{workflow.name}"


def _scan(paths: Sequence[Path]) -> str:
    return (
        f"read_parquet([{', '.join(map(file_literal, paths))}], union_by_name = true, "
        "hive_partitioning = false)"
    )


def _aware(value: object) -> object:
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value
