"""Keeps a copy of the star schema in PostgreSQL. Only the instances that changed are sent again."""

import hashlib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from mspp_dagster.engines.engine import explained
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import RunError
from mspp_dagster.formats.databases.connections import Database, is_postgres
from mspp_dagster.formats.databases.publishing import column_type, insert_rows
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.storage.opening import require_home
from mspp_dagster.warehouse.star import ATTRIBUTES, DIMENSIONS, FACTS, KEYS_PER_WORKFLOW, Star, schema_of
from mspp_dagster.warehouse.workflow_store import WorkflowStore
from mspp_dagster.work.journal.maintenance import last_restored

_KEYS = {
    "dim_workflow": ["workflow_key"],
    "dim_task": ["task_key"],
    "dim_resource": ["resource_key"],
    "dim_time": ["time_key"],
    "fact_instance": ["instance_key"],
    **{name: ["instance_key", "position"] for name in FACTS[1:]},
}


def publish(
    model: Model, workflow: Workflow, workflow_store: WorkflowStore, connection_name: str, schema: str
) -> bool:
    """Bring the copy up to date in one transaction, which also records there how far it has come.

    False if it was up to date.
    """
    require_home(model, workflow_store.repository, f"the database {connection_name}")
    with Database.named(connection_name, model).connect() as connection:
        if not is_postgres(connection):
            raise RunError(f"The warehouse is published to PostgreSQL, which {connection_name} is not.")
        connection.execute(
            sa.text("SELECT pg_advisory_xact_lock(hashtext(:s))"), {"s": f"mspp_warehouse {schema}"}
        )
        if not sa.inspect(connection).has_schema(schema):
            connection.execute(sa.schema.CreateSchema(schema))
        ledger = _ledger(schema)
        ledger.create(connection, checkfirst=True)
        if connection.scalar(
            sa.select(ledger.c.workflow).where(ledger.c.repository != workflow_store.repository.identity)
        ):
            raise RunError(
                f"The schema {schema} holds the warehouse of another project. Name another schema."
            )
        this = ledger.c.workflow == workflow.name
        held = connection.execute(sa.select(ledger).where(this)).first()
        form, posting = _form(model, workflow, workflow_store), workflow_store.state.get("postings", 0)
        if held and (held.form, held.batch) == (form, workflow_store.batch):
            return False
        since = held.posting if held and held.form == form and held.batch < workflow_store.batch else 0
        with (
            closing(Star(model, {workflow: workflow_store}, since, writes=True)) as star,
            explained(),
            TemporaryDirectory(dir=workflow_store.store.folder) as folder,
        ):
            _Copier(connection, schema, star, Path(folder)).copy(
                workflow, workflow_store.key, is_whole=not since
            )
        connection.execute(sa.delete(ledger).where(this))
        mark = {
            "repository": workflow_store.repository.identity,
            "form": form,
            "batch": workflow_store.batch,
            "posting": posting,
        }
        connection.execute(
            sa.insert(ledger).values(workflow=workflow.name, loaded=workflow_store.loaded, **mark)
        )
        connection.commit()
    return True


def _ledger(schema: str) -> sa.Table:
    return sa.Table(
        "mspp_warehouse",
        sa.MetaData(),
        sa.Column("workflow", sa.Text, primary_key=True),
        sa.Column("loaded", sa.DateTime(timezone=True)),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("repository", "form")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("batch", "posting")),
        schema=schema,
    )


def _form(model: Model, workflow: Workflow, workflow_store: WorkflowStore) -> str:
    """Changes with whatever can change the rows of an instance that no event has touched."""
    declared = workflow.entry.model_dump(include={"phases", "flow", "ends_with", "entities"})
    stored = [workflow_store.state.get(name) for name in ("definition", "reset")]
    with workflow_store.repository.reading() as connection:
        stored += filter(None, [last_restored(connection)])
    return hashlib.sha256(repr((declared, stored, model.settings.timezone)).encode()).hexdigest()[:32]


class _Copier:
    """Copies the tables of the star schema into a schema in PostgreSQL."""

    def __init__(self, connection: sa.Connection, schema: str, star: Star, scratch: Path) -> None:
        self._connection, self._schema, self._star, self._scratch = connection, schema, star, scratch

    def copy(self, workflow: Workflow, key: int, is_whole: bool) -> None:
        execute = self._connection.execute
        stored = f"{schema_of(workflow)}.stored_instances"
        keys = (
            f"SELECT DISTINCT {key * KEYS_PER_WORKFLOW}::BIGINT + instance_key AS instance_key FROM {stored}"
        )
        touched = self._staged("touched", keys if not is_whole else f"{keys} LIMIT 0")
        entities = self._star.entity_tables
        for name in (*DIMENSIONS, *FACTS, *ATTRIBUTES, *entities):
            rows = Rows(self._star.engine, f'FROM "{name}"')
            table = self._table(name, rows, self._schema)
            stale = table.c.workflow_key == key
            # An entity can change without an event for its instance, and its attributes with it.
            if not is_whole and (name in FACTS or (name in ATTRIBUTES and not workflow.is_mapped)):
                stale = table.c.instance_key.in_(sa.select(touched.c.instance_key))
            execute(sa.delete(table).where(stale))
            insert_rows(self._connection, table, list(table.c), rows, self._scratch)
        hours = self._staged("hours", "FROM dim_time")
        known = self._table("dim_time", Rows(self._star.engine, "FROM dim_time"), self._schema)
        new = sa.select(hours).where(~sa.exists().where(known.c.time_key == hours.c.time_key))
        execute(sa.insert(known).from_select(list(known.c), new))

    def _staged(self, name: str, sql: str) -> sa.Table:
        rows = Rows(self._star.engine, sql)
        table = self._table(f"mspp_{name}", rows, None)
        insert_rows(self._connection, table, list(table.c), rows, self._scratch)
        self._connection.exec_driver_sql(f"ANALYZE mspp_{name}")
        return table

    def _table(self, name: str, rows: Rows, schema: str | None) -> sa.Table:
        """Without a schema it is temporary. One that lacks a column gains it, so that views on it survive."""
        key = _KEYS.get(name, [])
        columns = [
            sa.Column(
                column,
                column_type(column, form),
                primary_key=column in key,
                autoincrement=False,
                index=column == "instance_key" and not key,
            )
            for column, form in rows.columns.items()
        ]
        table = sa.Table(
            name, sa.MetaData(), *columns, schema=schema, prefixes=[] if schema else ["TEMPORARY"]
        )
        inspector, quoting = sa.inspect(self._connection), self._connection.dialect.identifier_preparer
        if schema is None or not inspector.has_table(name, schema):
            table.create(self._connection)
            return table
        present = {
            reflected["name"]: reflected["type"].compile(self._connection.dialect)
            for reflected in inspector.get_columns(name, schema)
        }
        for column in columns:
            form, change = (
                column.type.compile(self._connection.dialect),
                f"ALTER TABLE {quoting.format_table(table)}",
            )
            if column.name not in present:
                self._connection.exec_driver_sql(f"{change} ADD {quoting.quote(column.name)} {form}")
            elif present[column.name] != form:
                self._connection.exec_driver_sql(
                    f"{change} ALTER {quoting.quote(column.name)} TYPE {form} USING NULL"
                )
        return table
