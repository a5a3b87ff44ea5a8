"""Functions on dates and times. Both engines run in UTC."""

import re
from collections.abc import Sequence
from contextlib import closing
from functools import cache

import duckdb

from mspp_dagster.engines.spark.values import UntranslatableError, Value, in_doubt, once, text

_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_FORMATS = {"%Y": "yyyy", "%m": "MM", "%d": "dd", "%H": "HH", "%M": "mm", "%S": "ss", "%j": "DDD"}
_FIRST, _LAST = -2_208_988_800, 4_102_444_800
"""The years 1900 and 2100, in seconds since 1970."""


def instant(value: object) -> str:
    return f"CAST({value} AS TIMESTAMP_LTZ)"


def microseconds(value: object) -> str:
    return f"unix_micros({instant(value)})"


def within_calendar(column: str, name: str, kind: str) -> str:
    """SQL for a column of days or times that stops the run outside the years 1 to 9999.

    Spark knows no infinity, and writes the years before 1 and after 9999 in another way.
    """
    number, per_day = (f"unix_date({column})", 1) if kind == "D" else (microseconds(column), 86_400 * 10**6)
    doubt = in_doubt(f"column {name}", column, "Keep it within the years 1 to 9999.")
    return f"IF({number} < {-719_162 * per_day} OR {number} >= {2_932_897 * per_day}, {doubt}, {column})"


def moved(sign: int, value: Value, interval: Value) -> str:
    sql = instant(value)
    for unit, amount in zip(("MONTH", "DAY", "MICROSECOND"), interval.fixed.split()[::2], strict=True):
        sql = f"timestampadd({unit}, {sign * int(amount)}, {sql})" if int(amount) else sql
    return sql


def _unit(unit: Value, known: Sequence[str]) -> str:
    if (name := unit.fixed.lower().removesuffix("s")) not in known:
        raise UntranslatableError(f"Choose from: {', '.join(known)}.")
    return name


def truncated(unit: Value, value: Value) -> str:
    return f"date_trunc('{_unit(unit, _UNITS)}', {instant(value)})"


def boundaries(unit: Value, start: Value, end: Value) -> str:
    """SQL for date_diff.

    DuckDB's date_diff counts the boundaries between two times, and Spark's the whole units.
    """
    name = _unit(unit, [known_unit for known_unit in _UNITS if known_unit != "week"])

    def number(value: Value) -> str:
        if name in _SECONDS:
            return f"unix_seconds(date_trunc('{name}', {instant(value)})) div {_SECONDS[name]}"
        per_year = {"year": 0, "quarter": 4, "month": 12}[name]
        return once(value, lambda x: f"year({x}) * {per_year} + {name}({x})" if per_year else f"year({x})")

    return f"({number(end)}) - ({number(start)})"


def formatted(value: Value, form: Value) -> str:
    pieces = re.findall(r"%.?|[^%]+", form.fixed, re.DOTALL)
    if any(piece.startswith("%") and piece not in _FORMATS for piece in pieces) or not pieces:
        raise UntranslatableError(f"Keep to {', '.join(_FORMATS)}.")

    def body(x: str) -> str:
        parts = (
            f"date_format({x}, '{_FORMATS[piece]}')" if piece in _FORMATS else text(piece) for piece in pieces
        )
        return f"IF({x} IS NULL, NULL, concat({', '.join(parts)}))"

    return once(instant(value), body)


def in_zone(zone: Value, value: Value) -> str:
    """SQL that converts a time to or from a zone, by DuckDB's own offsets.

    Java has another edition of them, and takes the other of a repeated hour.
    """
    steps = _steps(zone.fixed, value.kind == "Z")

    def offset(at: str, among: Sequence[tuple[int, int]]) -> str:
        if len(among) == 1:
            return f"{among[0][1]}L"
        half = len(among) // 2
        return f"IF({at} < {among[half][0] * 10**6}L, {offset(at, among[:half])}, {offset(at, among[half:])})"

    doubt = in_doubt(f"the time zone {zone.fixed}", "timestamp_micros(m)", "Keep to the years 1900 to 2099.")
    shifted = f"IF(m < {_FIRST * 10**6} OR m >= {_LAST * 10**6}, {doubt}, m + {offset('m', steps)} * 1000000)"
    return f"timestamp_micros(transform(array({microseconds(value)}), m -> {shifted})[0])"


@cache
def _steps(zone: str, to_local: bool) -> list[tuple[int, int]]:
    """Each second from which another offset holds, with that offset. The days are searched, then halved."""
    moment = "to_timestamp(s)" if to_local else "make_timestamp(s * 1000000)"
    query = f"SELECT epoch(timezone(?, {moment}))::BIGINT - s FROM unnest(?::BIGINT[]) AS t(s)"
    with closing(duckdb.connect(config={"threads": 1})) as connection:
        connection.execute("SET TimeZone = 'UTC'")

        def offsets(seconds: Sequence[int]) -> list[int]:
            listed = f"[{', '.join(map(str, seconds))}]"
            return [found for (found,) in connection.execute(query, [zone, listed]).fetchall()]

        days = range(_FIRST, _LAST + 1, 86_400)
        try:
            daily = offsets(days)
        except duckdb.Error:
            raise UntranslatableError(f'"{zone}" is not a time zone.') from None
        changes = [day for day in range(len(days) - 1) if daily[day] != daily[day + 1]]
        lasts = [days[day] for day in changes]
        for power in reversed(range(17)):
            tried = [min(last + 2**power, days[day + 1]) for last, day in zip(lasts, changes, strict=True)]
            found = zip(lasts, tried, offsets(tried), changes, strict=True)
            lasts = [new if offset == daily[day] else last for last, new, offset, day in found]
    return [
        (_FIRST, daily[0]),
        *((last + 1, daily[day + 1]) for last, day in zip(lasts, changes, strict=True)),
    ]
