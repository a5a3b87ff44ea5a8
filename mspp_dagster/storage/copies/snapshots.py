"""Every row of a repository at one moment, as an SQLite file. It takes whatever tables the format has."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mspp_dagster.errors import StorageError
from mspp_dagster.storage import schema
from mspp_dagster.storage.format_versions import create_tables, migrate, require_known, stored_format

_BATCH = 2000
_KINDS = {int: "integer", bool: "integer", float: "real", bytes: "blob"}


@contextmanager
def open_snapshot(path: Path) -> Iterator[sa.Connection]:
    """A connection to a snapshot, in one transaction. It is a scratch file, which nobody else uses."""

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path)
        # The precautions that SQLite asks for with a file from elsewhere.
        connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
        connection.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
        return connection

    try:
        with sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool).begin() as connection:
            yield connection
    except DBAPIError as error:
        if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise StorageError(
                f"A copy of the repository cannot be written to {path.parent}: {error.orig}."
            ) from error
        raise


def take_snapshot(source: sa.Connection, path: Path) -> None:
    """Copy every row of a repository into a new snapshot, in the format that the source has.

    The source's transaction decides the moment.
    """
    with open_snapshot(path) as target:
        copy_rows(source, target, _empty_tables(target, str(stored_format(source))))


def adopt_snapshot(foreign: Path, path: Path, what: str) -> None:
    """Copy the rows of a file that is not trusted into tables of our own making, in the present format."""
    try:
        with open_snapshot(foreign) as source, open_snapshot(path) as target:
            statements = source.exec_driver_sql("SELECT type, sql FROM sqlite_master").all()
            if not all(_is_plain(kind, sql or "") for kind, sql in statements):
                raise ValueError("it holds more than plain tables")
            if source.exec_driver_sql("PRAGMA quick_check").scalar() != "ok":
                raise ValueError("its pages do not fit together")
            require_known(stored := str(stored_format(source)), what)
            tables = _empty_tables(target, stored)
            for table in tables:
                _check_types(source, table)
            copy_rows(source, target, tables)
            if stored != schema.FORMAT:
                migrate(target)
    except (DBAPIError, sqlite3.Error, ValueError, OverflowError) as error:
        cause = getattr(error, "orig", error)
        raise StorageError(f"{what} is damaged: {cause}. Nothing was changed.") from error


def _is_plain(kind: str, sql: str) -> bool:
    """Whether a statement of the schema makes an ordinary table or index.

    Views, triggers, virtual tables and generated columns would compute something as they are read.
    """
    return kind in ("table", "index") and not re.search(r"\b(VIRTUAL|AS)\b", sql, re.IGNORECASE)


def _check_types(source: sa.Connection, table: sa.Table) -> None:
    """Raise ValueError if a column holds a value of another type, which SQLite allows."""
    for column in table.columns:
        kind = (
            "text" if isinstance(column.type, schema.Instant) else _KINDS.get(column.type.python_type, "text")
        )
        wrong = sa.select(sa.true()).where(sa.func.typeof(column).not_in([kind, "null"]))
        if source.scalar(wrong.limit(1)):
            raise ValueError(f"{column} holds a value of the wrong type")


def _empty_tables(target: sa.Connection, stored: str) -> Sequence[sa.Table]:
    if stored == schema.FORMAT:
        create_tables(target)
        return schema.metadata.sorted_tables
    migrate(target, stored)
    metadata = sa.MetaData()
    sa.event.listen(metadata, "column_reflect", _in_utc)
    metadata.reflect(target, only=lambda name, _: name != schema.FORMAT_TABLE)
    for table in metadata.sorted_tables:
        target.execute(sa.delete(table))
    return metadata.sorted_tables


def _in_utc(_inspector: object, _table: object, column: dict[str, Any]) -> None:
    if isinstance(column["type"], sa.DateTime):
        column["type"] = schema.Instant()


def copy_rows(source: sa.Connection, target: sa.Connection, tables: Sequence[sa.Table]) -> None:
    """Insert all rows of these tables into the target, in batches so that memory stays small."""
    for table in tables:
        with source.execute(sa.select(table).execution_options(yield_per=_BATCH)) as found:
            for rows in found.mappings().partitions():
                target.execute(sa.insert(table), [dict(row) for row in rows])


def replace_rows(source: sa.Connection, target: sa.Connection) -> None:
    """Make the target hold what the source does. The caller is in the target's writing transaction."""
    # The row of mspp_state is the writers' lock, so it must be changed and never deleted.
    tables = [table for table in schema.metadata.sorted_tables if table is not schema.state]
    new, old = (side.execute(sa.select(schema.state)).one() for side in (source, target))
    for table in reversed(tables):
        target.execute(sa.delete(table))
    try:
        copy_rows(source, target, tables)
    except ValueError as error:
        raise StorageError(
            f"The database cannot hold one of the values: {error} Nothing was changed."
        ) from None
    counters = {name: max(getattr(new, name), getattr(old, name)) for name in ("revision", "last_run")}
    target.execute(sa.update(schema.state).values({**new._asdict(), **counters}))
    for table in tables if target.dialect.name == "postgresql" else ():
        if (serial := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
            highest = sa.select(sa.func.max(serial)).scalar_subquery()
            target.execute(
                sa.select(sa.func.setval(sequence, sa.func.greatest(highest, sa.func.nextval(sequence))))
            )
