"""Refuses a query to another database that compares a timestamp with a period's last day."""

from collections.abc import Set
from datetime import date
from functools import partial

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, NoSuchTableError
from sqlglot import exp

from mspp_dagster.storage.databases.connections import is_postgres
from mspp_dagster.storage.databases.extracting import from_query
from mspp_dagster.storage.queries.last_day import Comparison, by_validity, check_last_day

_DIALECTS = {"sqlite": "sqlite", "mssql": "tsql", "mysql": "mysql", "mariadb": "mysql", "oracle": "oracle"}
"""SQLGlot's names for SQLAlchemy's."""


def check_source_query(connection: sa.Connection, sql: str, last_days: Set[date]) -> None:
    """PostgreSQL tells the type of any value, and other databases that of a column. Raises DataError."""
    if is_postgres(connection):
        check_last_day(sql, "postgres", last_days, by_validity("postgres", partial(_is_valid, connection)))
    else:
        dialect = _DIALECTS.get(connection.dialect.name)
        check_last_day(sql, dialect, last_days, partial(_is_declared_timestamp, connection))


def _is_valid(connection: sa.Connection, sql: str) -> bool:
    try:
        with connection.begin_nested():
            connection.execute(from_query(sql).where(sa.false())).close()
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        return False
    return True


def _is_declared_timestamp(connection: sa.Connection, found: Comparison) -> bool:
    """Whether the value is a column, and a timestamp in each of the query's tables that could hold it."""
    column = found.value.unnest()
    if not isinstance(column, exp.Column):
        return False
    name, types = column.name.lower(), []
    if any(alias.alias.lower() == name for alias in found.query.find_all(exp.Alias)) and not column.table:
        return False
    tables = [table for table in found.query.find_all(exp.Table) if table.name]
    named = [table for table in tables if table.alias_or_name.lower() == column.table.lower()]
    for table in named if column.table else tables:
        try:
            columns = sa.inspect(connection).get_columns(table.name, schema=table.db or None)
        except NoSuchTableError:
            continue  # A common table expression.
        types += [declared["type"] for declared in columns if declared["name"].lower() == name]
    return bool(types) and all(isinstance(form, sa.DateTime) for form in types)
