"""Polls a table or a query: all of it, or the rows from a little before its cursor."""

from contextlib import closing
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from mspp_dagster.errors import DataError
from mspp_dagster.model import values
from mspp_dagster.model.workflows.entries import SourceEntry
from mspp_dagster.storage.databases.connections import Database
from mspp_dagster.storage.databases.extracting import extract, from_query, from_table
from mspp_dagster.storage.engine import Engine, explained
from mspp_dagster.warehouse.extraction.files import numbered, query_frames
from mspp_dagster.warehouse.extraction.records import Records

Cursor = list[str]
"""The kind of the greatest value that was seen, and its text."""

_ROWS_BEHIND, _TIME_BEHIND = 1_000, timedelta(minutes=5)


def poll_table(
    database: Database, source: SourceEntry, cursor: Cursor | None, scratch: Path
) -> tuple[list[Records], Cursor | None]:
    """A transaction can commit after one with a later cursor, so each poll overlaps the one before."""
    select = from_table(source.table) if source.table else from_query(source.query or "")
    with database.connect() as connection, closing(Engine(scratch)) as engine, explained():
        if source.cursor:
            column: sa.ColumnClause[Any] = sa.column(source.cursor)
            greatest = connection.scalar(select.with_only_columns(sa.func.max(column)))
            reached = None if greatest is None else _cursor(greatest, source.cursor)
            # A cursor that has gone back belongs to a table that was emptied or restored.
            if cursor and reached and cursor[0] == reached[0] and _value(cursor) <= _value(reached):
                select = select.where(sa.or_(column >= _floor(cursor, source.lookback), column.is_(None)))
            select, cursor = select.order_by(column), reached
        sql = extract(connection, select, engine, scratch)
        return list(numbered(query_frames(engine, sql))), cursor


def _cursor(value: object, column: str) -> Cursor:
    if isinstance(value, int | float | Decimal):
        return ["number", str(value)]
    try:
        datetime.fromisoformat(str(value))
    except ValueError:
        raise DataError(f"The cursor {column} must hold numbers or times.") from None
    return ["time" if isinstance(value, date) else "time as text", str(value)]


def _value(cursor: Cursor) -> Any:
    return Decimal(cursor[1]) if cursor[0] == "number" else datetime.fromisoformat(cursor[1])


def _floor(cursor: Cursor, lookback: str | None) -> object:
    if lookback and lookback.isdecimal() != (cursor[0] == "number"):
        raise DataError(
            "lookback is a number for a cursor of numbers, and a length of time for one of times."
        )
    if cursor[0] == "number":
        return int(_value(cursor)) - int(lookback or _ROWS_BEHIND)
    floor = _value(cursor) - (
        TypeAdapter(values.Duration).validate_python(lookback) if lookback else _TIME_BEHIND
    )
    if cursor[0] == "time":
        return floor
    return floor.isoformat(cursor[1][10:11] or " ", "seconds")[: min(19, len(cursor[1]))]
