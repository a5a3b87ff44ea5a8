"""When a row holds, as a range of days. Days are counted from 1970, and both ends are included."""

import re
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mspp_dagster.errors import DataError
from mspp_dagster.linkage.kernel.arrays import Flags, Integers, Values, filled, raw
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.model.linkage.definitions import Timing
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.periods.spellings import period_named

EVER = 2**29
"""Further from 1970 than any day."""

_EPOCH = date(1970, 1, 1).toordinal()
_CALENDAR = 3_000_000
"""Further from 1970 than the year 9999. Beyond it lie only the infinities of databases."""
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_TIME_OF_DAY = r"([ T]\d\d:\d\d[\d:.]*)?"
_OPEN_ENDS = {
    date.min: re.compile(rf"(0001-01-01|00010101){_TIME_OF_DAY}"),
    date.max: re.compile(rf"9999(-?\d\d){{0,2}}{_TIME_OF_DAY}"),
}
"""What registers write for "since ever" and "for ever"."""


class Ranges(NamedTuple):
    """The first and the last day on which each row holds.

    A range that ends before it starts holds at no time.
    """

    starts: Integers
    ends: Integers

    def at(self, rows: Values) -> "Ranges":
        """The ranges of these rows."""
        return Ranges(self.starts[rows], self.ends[rows])

    @property
    def holding(self) -> Flags:
        """A flag for each row that holds at some time."""
        return self.starts <= self.ends

    def meeting(self, period: Period) -> Flags:
        """A flag for each row that holds on some day of the period."""
        return self.holding & (self.starts <= _day(period.end)) & (self.ends >= _day(period.start))


def ranges_of(timing: Timing, source: LinkSource) -> Ranges | None:
    """When each row of a source holds, or None if its dataset has no column of time.

    An empty bound of a validity range is open. An empty time is unknown, and meets no other.
    """
    if timing.time:
        return _bounds(timing.time, source, Ranges(np.array(EVER), np.array(-EVER)))
    if not timing.columns:
        return None
    always = Ranges(np.full(source.rows, -EVER), np.full(source.rows, EVER))
    since, until = (
        _bounds(column, source, always) if column else always
        for column in (timing.valid_from, timing.valid_to)
    )
    return Ranges(since.starts, until.ends)


def days_named(value: object, where: str) -> tuple[date, date]:
    """The first and the last day of what a text or a number spells."""
    for day, spelling in _OPEN_ENDS.items():
        if spelling.fullmatch(str(value)):
            return day, day
    if (period := period_named(value)) is None:
        raise DataError(
            f"{where} holds {str(value)[:60]!r}, which is neither a date nor a period like 2014-03. "
            "Declare the column as a date, with date_format under read if need be."
        )
    return period.start, period.end


def _bounds(column: str, source: LinkSource, if_empty: Ranges) -> Ranges:
    form = source.field(column).type
    if pa.types.is_date32(form) or pa.types.is_timestamp(form):
        values = source.column(column)
        days = raw(values, "i4") if pa.types.is_date32(form) else raw(values, "i8") // _TICKS_A_DAY[form.unit]
        if source.has_instants(column) and source.zone != "UTC":
            days = np.where(
                np.abs(days) < _CALENDAR, _local_days(raw(values, "i8"), form.unit, source.zone), days
            )
        starts = ends = np.clip(days.astype(np.int64), -EVER, EVER)
        known = filled(values)
    else:
        codes, named = source.coded(column)
        spans = [days_named(value, f"column {column} of {source}") for value in named[:-1]]
        table = np.array([*([_day(first), _day(last)] for first, last in spans), [0, 0]], np.int64)
        starts, ends, known = table[codes, 0], table[codes, 1], codes < len(spans)
    if known is None:
        return Ranges(starts, ends)
    return Ranges(np.where(known, starts, if_empty.starts), np.where(known, ends, if_empty.ends))


def _local_days(ticks: Values, unit: str, zone: str) -> Values:
    import polars as pl

    seconds = np.clip(ticks // (_TICKS_A_DAY[unit] // 86_400), -_CALENDAR * 86_400, _CALENDAR * 86_400)
    instants = pl.Series(seconds * 1000).cast(pl.Datetime("ms", "UTC"))
    return instants.dt.convert_time_zone(zone).dt.date().to_physical().to_numpy()


def _day(day: date) -> int:
    return day.toordinal() - _EPOCH
