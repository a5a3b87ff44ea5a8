"""Replaces one period of a table with a stored version, in one transaction."""

import re
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import DataError
from mspp_dagster.formats.databases.connections import is_postgres, split_name
from mspp_dagster.model.periods.period import parse_period

_BATCH = 5_000
_TYPES: dict[str, Any] = {
    "VARCHAR": sa.UnicodeText,
    "BOOLEAN": sa.Boolean,
    "DOUBLE": sa.Double,
    "FLOAT": sa.Double,
    "DATE": sa.Date,
    "TIMESTAMP WITH TIME ZONE": sa.DateTime(timezone=True),
}


@dataclass(frozen=True)
class Publication:
    """Which version is to replace which period of a table in a database."""

    table: str
    period_column: str
    period: str
    """Empty for a dataset without periods, which replaces the whole table."""
    source: str
    """The repository and the dataset, within which versions can be compared."""
    version: int
    latest: int
    """The newest version that the repository has."""


def publish(connection: sa.Connection, what: Publication, rows: Rows, scratch: Path) -> bool:
    """Replace one period of a table with these rows.

    Returns False if the table has a newer version already. The caller commits.
    """
    schema, name = split_name(what.table)
    _check_names(connection, [schema or "", name, *_columns(what, rows)])
    if is_postgres(connection):  # Two first publications must not both create the tables.
        connection.execute(
            sa.text("SELECT pg_advisory_xact_lock(hashtext(:s))"), {"s": f"mspp_published {schema}"}
        )
        connection.execute(sa.text("SET LOCAL TimeZone = 'UTC'"))  # That of every stored timestamp.
    if not _take_turn(connection, what, schema, name):
        return False
    if what.period and what.period_column.lower() in map(str.lower, rows.columns):
        raise DataError(f"the data has a column {what.period_column}. Give publish another period_column.")
    table = _table(connection, what, rows, schema, name)
    columns = {column.name.lower(): column for column in table.columns}
    if lacking := [column_name for column_name in _columns(what, rows) if column_name.lower() not in columns]:
        raise DataError(f"{what.table} has no column {lacking[0]}. Add it to the table.")
    for own, form in rows.columns.items():
        _check_fit(rows, own, form, columns[own.lower()], connection.dialect.name)
    delete = sa.delete(table)
    if what.period:
        column = columns[what.period_column.lower()]
        value = _period_value(what.period, column)
        if isinstance(value, date):
            delete = delete.where(column >= value, column < parse_period(what.period).next_start)
        else:
            delete = delete.where(column == value)
        spelled = (
            f"DATE '{value}'"
            if isinstance(value, date)
            else literal(value)
            if isinstance(value, str)
            else value
        )
        rows = Rows(rows.engine, f"SELECT {spelled} AS {identifier(column.name)}, * FROM ({rows.sql})")
    connection.execute(delete)
    insert_rows(
        connection, table, [columns[column_name.lower()] for column_name in rows.columns], rows, scratch
    )
    return True


def _check_names(connection: sa.Connection, names: list[str]) -> None:
    """PostgreSQL would cut a long name short without a word."""
    longest = connection.dialect.max_identifier_length
    for name in names:
        if len(name.encode() if is_postgres(connection) else name) > longest:
            raise DataError(
                f"the name {name} is too long for this database, which takes {longest} characters."
            )


def _take_turn(connection: sa.Connection, what: Publication, schema: str | None, name: str) -> bool:
    """The table `mspp_published` says which version each period holds. Its row is also the lock."""
    ledger = sa.Table(
        "mspp_published",
        sa.MetaData(),
        sa.Column("table_name", sa.Unicode(200), primary_key=True),
        sa.Column("period", sa.Unicode(20), primary_key=True),
        sa.Column("source", sa.Unicode(200), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        schema=schema,
    )
    ledger.create(connection, checkfirst=True)
    key = {"table_name": name, "period": what.period or "all"}
    this = sa.and_(*(ledger.c[column] == value for column, value in key.items()))
    values = {"source": what.source, "version": what.version}
    not_newer = sa.or_(ledger.c.source != what.source, ledger.c.version <= what.version)
    if connection.execute(sa.update(ledger).where(this, not_newer).values(values)).rowcount:
        return True
    if (held := connection.scalar(sa.select(ledger.c.version).where(this))) is not None:
        if held > what.latest:
            raise DataError(
                f"the table holds version {held}, which this repository does not have: it may be a copy or "
                "restored. To publish over that, delete the period's row from mspp_published."
            )
        return False
    connection.execute(sa.insert(ledger).values(key | values))
    return True


def _columns(what: Publication, rows: Rows) -> dict[str, str]:
    return ({what.period_column: "VARCHAR"} if what.period else {}) | rows.columns


def _table(
    connection: sa.Connection, what: Publication, rows: Rows, schema: str | None, name: str
) -> sa.Table:
    for column, form in rows.columns.items():
        column_type(column, form)
    if not sa.inspect(connection).has_table(name, schema):
        columns = [
            sa.Column(column, column_type(column, form)) for column, form in _columns(what, rows).items()
        ]
        sa.Table(name, sa.MetaData(), *columns, schema=schema).create(connection)
    return sa.Table(name, sa.MetaData(), schema=schema, autoload_with=connection, resolve_fks=False)


def column_type(name: str, form: str) -> Any:
    if form in _TYPES:
        return _TYPES[form]
    if decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", form):
        return sa.Numeric(int(decimal[1]), int(decimal[2]))
    if is_number(form) or re.fullmatch(r"TIMESTAMP\w*", form):
        return sa.BigInteger if is_number(form) else sa.DateTime
    raise DataError(f"column {name} is of the type {form}, which cannot be published. Convert it.")


def _check_fit(rows: Rows, name: str, form: str, target: sa.Column[Any], dialect: str) -> None:
    """A database rounds on inserting, without a word."""
    value, kind = identifier(name), target.type
    if isinstance(kind, sa.Date) and form.startswith("TIMESTAMP"):
        kept = f"CAST({value} AS DATE)"
    elif form.startswith("TIMESTAMP") and (digits := getattr(kind, "precision", None)) is not None:
        kept = f"CASE WHEN epoch_us({value}) % {10 ** (6 - min(6, digits))} = 0 THEN {value} END"
    elif form == "VARCHAR" and isinstance(kind, sa.Integer | sa.Numeric | sa.Float):
        kept = "NULL"
    elif not is_number(form):
        return
    elif isinstance(kind, sa.Float) or (
        dialect == "sqlite" and isinstance(kind, sa.Numeric) and form != "BIGINT"
    ):
        width = "FLOAT" if isinstance(kind, sa.REAL) else "DOUBLE"
        kept = f"TRY_CAST(CAST(TRY_CAST({value} AS {width}) AS VARCHAR) AS {form})"
    elif isinstance(kind, sa.Integer) or getattr(kind, "scale", None) is not None:
        kept = f"round({value}, {getattr(kind, 'scale', 0)})"
    else:
        return
    altered = rows.engine.value(
        f"SELECT {value} FROM ({rows.sql}) WHERE {kept} IS DISTINCT FROM {value} LIMIT 1"
    )
    if altered is not None:
        raise DataError(f"column {target.name} is {kind} in the table, which would alter {altered}.")


def _period_value(label: str, column: sa.Column[Any]) -> Any:
    period = parse_period(label)
    if isinstance(column.type, sa.Date | sa.DateTime):
        return period.start
    if isinstance(column.type, sa.Integer | sa.Numeric):
        if period.frequency != "year":
            raise DataError(f"column {column.name} holds numbers, and {label} is not a year.")
        return period.year
    return label


def insert_rows(
    connection: sa.Connection, table: sa.Table, columns: list[sa.Column[Any]], rows: Rows, scratch: Path
) -> None:
    if not is_postgres(connection):
        values = (dict(zip((column.key for column in columns), row.values(), strict=True)) for row in rows)
        while batch := list(islice(values, _BATCH)):
            connection.execute(sa.insert(table), batch)
        return
    path = scratch / "rows.csv"
    rows.engine.value(f"COPY ({rows.sql}) TO {literal(str(path))} (FORMAT csv, HEADER false, FORCE_QUOTE *)")
    name = ".".join(map(identifier, filter(None, [table.schema, table.name])))
    cursor: Any = connection.connection.cursor()
    with cursor, path.open("rb") as file:
        listed = ", ".join(identifier(column.name) for column in columns)
        cursor.copy_expert(f"COPY {name} ({listed}) FROM STDIN (FORMAT csv)", file, 1 << 20)
