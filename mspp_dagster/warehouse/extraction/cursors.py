"""How far a polled table has been read, and how a row that appears behind that point is found.

Each poll reads the rows from a little before the greatest cursor value, since transactions commit out of
order. The rows before those are divided into ranges, each with a count and a hash that the database works
out. A poll reads from the first range in which either has changed.
"""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter

from mspp_dagster.errors import DataError
from mspp_dagster.formats.databases.extracting import Select, row_hash
from mspp_dagster.model.schema import values

Cursor = list[Any]
"""The kind of the greatest value that was seen, its text, and then the ranges behind it."""

_ROWS_BEHIND, _TIME_BEHIND = 1_000, timedelta(minutes=5)


class _Range(NamedTuple):
    """A stretch of a table's rows by cursor value, with their count and the sum of their hashes."""

    end: str
    """It has the rows before this value that are in no earlier range."""
    rows: int
    hashes: int


def unread_rows(
    connection: sa.Connection, select: Select, name: str, lookback: str | None, cursor: Cursor | None
) -> tuple[Select, Cursor | None]:
    """The query to load, and the cursor that holds once it is loaded."""
    column: sa.ColumnClause[Any] = sa.column(name)
    greatest = connection.scalar(select.with_only_columns(sa.func.max(column)))
    if greatest is None:
        return select, None
    kind, reached = _kind(greatest, name), str(greatest)
    # A cursor that has gone back belongs to a table that was emptied or restored.
    is_continued = cursor and cursor[0] == kind and _value(kind, cursor[1]) <= _value(kind, reached)
    known = [_Range(*stored) for stored in cursor[2:]] if cursor and is_continued else []
    ends, floor = [stored.end for stored in known], _floor(kind, reached, lookback)
    if not ends or _bound(kind, floor) > _bound(kind, ends[-1]):
        ends.append(floor)
    # Counted before the rows are read, so that one which comes in between shows at the next poll.
    found = _ranges(connection, select, column, kind, ends)
    same = next((n for n, stored in enumerate(known) if stored != found[n]), len(known))
    if same:
        start = _bound(kind, known[same - 1].end)
        select = select.where(sa.or_(column >= start, column.is_(None)))
    return select.order_by(column), [kind, reached, *map(list, _merged(found))]


def _ranges(
    connection: sa.Connection, select: Select, column: sa.ColumnClause[Any], kind: str, ends: list[str]
) -> list[_Range]:
    position = sa.case(*((column < _bound(kind, end), n) for n, end in enumerate(ends)))
    behind = (
        select.with_only_columns(position.label("part"), row_hash(connection, select).label("row_hash"))
        .where(column < _bound(kind, ends[-1]))
        .subquery()
    )
    totals = sa.select(behind.c.part, sa.func.count(), sa.func.sum(behind.c.row_hash)).group_by(behind.c.part)
    found = {part: (rows, int(hashes)) for part, rows, hashes in connection.execute(totals)}
    return [_Range(end, *found.get(n, (0, 0))) for n, end in enumerate(ends)]


def _merged(ranges: list[_Range]) -> list[_Range]:
    """Each has over twice the rows of the next, so they are few, and a recent change costs a short read."""
    merged: list[_Range] = []
    for later in ranges:
        merged.append(later)
        while len(merged) > 1 and merged[-2].rows <= 2 * merged[-1].rows:
            first, second = merged[-2:]
            merged[-2:] = [_Range(second.end, first.rows + second.rows, first.hashes + second.hashes)]
    return merged


def _kind(value: object, column: str) -> str:
    if isinstance(value, int | float | Decimal):
        return "number"
    try:
        datetime.fromisoformat(str(value))
    except ValueError:
        raise DataError(f"The cursor {column} must hold numbers or times.") from None
    return "time" if isinstance(value, date) else "time as text"


def _value(kind: str, text: str) -> Any:
    return Decimal(text) if kind == "number" else datetime.fromisoformat(text)


def _bound(kind: str, text: str) -> Any:
    """A range's end, as the database compares it with the column."""
    if kind == "number":
        return int(text)
    return datetime.fromisoformat(text) if kind == "time" else text


def _floor(kind: str, reached: str, lookback: str | None) -> str:
    if lookback and lookback.isdecimal() != (kind == "number"):
        raise DataError(
            "lookback is a number for a cursor of numbers, and a length of time for one of times."
        )
    if kind == "number":
        return str(int(Decimal(reached)) - int(lookback or _ROWS_BEHIND))
    behind = TypeAdapter(values.Duration).validate_python(lookback) if lookback else _TIME_BEHIND
    floor = datetime.fromisoformat(reached) - behind
    if kind == "time":
        return str(floor)
    return floor.isoformat(reached[10:11] or " ", "seconds")[: min(19, len(reached))]
