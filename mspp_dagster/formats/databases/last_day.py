"""Refuses a query to another database that compares a timestamp with a period's last day."""

from collections.abc import Iterator, Set
from datetime import date, datetime, time
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, NoSuchTableError

from mspp_dagster.engines.queries.last_day import (
    TIME_AS_TEXT,
    IsTimestamp,
    LastDayComparison,
    by_validity,
    check_last_day,
)
from mspp_dagster.formats.databases.connections import is_postgres
from mspp_dagster.formats.databases.extracting import from_query

_DIALECTS = {"sqlite": "sqlite", "mssql": "tsql", "mysql": "mysql", "mariadb": "mysql", "oracle": "oracle"}
"""SQLGlot's names for SQLAlchemy's."""
_SAMPLE = 1000


def check_source_query(connection: sa.Connection, sql: str, last_days: Set[date]) -> None:
    """Raise DataError if a query of a database compares a timestamp with a period's last day.

    PostgreSQL tells the type of any value, and other databases that of a column.
    """
    dialect = _DIALECTS.get(connection.dialect.name)
    by_type: IsTimestamp = partial(_is_declared_timestamp, connection)
    if is_postgres(connection):
        dialect, by_type = "postgres", by_validity("postgres", partial(_is_valid, connection))

    def is_timestamp(found: LastDayComparison) -> bool:
        if found.is_equality and _holds_only_midnights(connection, found):
            return False
        return by_type(found) or _holds_times_as_text(connection, found)

    check_last_day(sql, dialect, last_days, is_timestamp)


def _is_valid(connection: sa.Connection, sql: str) -> bool:
    try:
        with connection.begin_nested():
            connection.execute(from_query(sql).where(sa.false())).close()
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        return False
    return True


def _is_declared_timestamp(connection: sa.Connection, found: LastDayComparison) -> bool:
    """Whether the value is a column, and a timestamp in each of the query's tables that could hold it."""
    types = [column.type for column in _columns(connection, found)]
    return bool(types) and all(isinstance(form, sa.DateTime) for form in types)


def _holds_only_midnights(connection: sa.Connection, found: LastDayComparison) -> bool:
    """Whether the value is a column of timestamps that have no time of day, by the first of its values."""
    # SQLite compares text, in which a midnight differs from its day.
    if connection.dialect.name == "sqlite" or not _is_declared_timestamp(connection, found):
        return False
    return all(
        isinstance(value, datetime) and value.time() == time.min
        for column in _columns(connection, found)
        for value in connection.scalars(sa.select(column).where(column.is_not(None)).limit(_SAMPLE)).all()
    )


def _holds_times_as_text(connection: sa.Connection, found: LastDayComparison) -> bool:
    """By the first of its values. In SQLite a column of any type can."""
    for column in _columns(connection, found):
        if isinstance(column.type, sa.String) or connection.dialect.name == "sqlite":
            text = sa.cast(column, sa.String)
            first = sa.select(text.label("text")).where(column.is_not(None)).limit(_SAMPLE).subquery()
            if connection.scalar(sa.select(sa.func.count()).where(first.c.text.like(TIME_AS_TEXT))):
                return True
    return False


def _columns(connection: sa.Connection, found: LastDayComparison) -> Iterator[sa.ColumnClause[Any]]:
    """The stored columns that the value could be."""
    name, tables = found.stored_column()
    for table in tables:
        try:
            columns = sa.inspect(connection).get_columns(table.name, schema=table.db or None)
        except NoSuchTableError:
            continue  # A common table expression.
        named = [
            sa.column(column["name"], column["type"]) for column in columns if column["name"].lower() == name
        ]
        yield from sa.table(table.name, *named, schema=table.db or None).columns
