"""The `reads` of a process: their grammar, and which of the source's periods each one takes."""

import re
from dataclasses import dataclass, field
from datetime import date
from typing import cast

from mspp_dagster.errors import suggest
from mspp_dagster.model.periods import FREQUENCIES, Calendar, Frequency, Period, Span, is_coarser, nests

NAME = r"[A-Za-z_][A-Za-z0-9_]*"

_PINNED = r"(\s+(?i:pinned))?"
_READ = re.compile(rf"({NAME})(?:\s*@\s*(.+?))?{_PINNED}(?:\s+(?i:as)\s+({NAME}))?{_PINNED}")
_OFFSET = re.compile(r"([a-z]+)?([+-]?\d{1,3})?(?:\.\.([+-]?\d{1,3}))?(?:\.(first|last))?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Read:
    """A source of a process. `low` and `high` count in `unit`, or in the process's own periods."""

    dataset: str
    alias: str
    offset: str = ""
    unit: Frequency | None = None
    low: int = 0
    high: int = 0
    year_to_date: bool = False
    pick: str | None = None
    pinned: bool = False
    calendar: Calendar | None = field(default=None, compare=False)
    """The process's own."""

    def __str__(self) -> str:
        return f"{self.dataset}@{self.offset}" if self.offset else self.dataset

    def periods(self, period: Period | None, source: Span) -> Span:
        """The source periods that the process takes for one of its own. They may not exist."""
        if period is None:
            return source
        window = self._window(period, source)
        # The days that only the process leaves out still have their data.
        taken = window.overlapping(source.frequency).within(source.calendar)
        if self.pick and taken.first <= taken.last:
            only, inwards = (taken.first, 1) if self.pick == "first" else (taken.last, -1)
            # The week that holds 31 December may be the first of the next year.
            if (
                source.frequency == "week"
                and len(taken) > 1
                and not window.first.start <= only.anchor <= window.last.end
            ):
                only = only.shift(inwards)
            return Span(only, only)
        return taken

    def _window(self, period: Period, source: Span) -> Span:
        if self.year_to_date:
            new_year = date(period.year, 1, 4 if period.frequency == "week" else 1)
            return Span(Period.containing(new_year, period.frequency), period)
        unit = self.unit or period.frequency
        calendars = [
            self.calendar if unit == period.frequency else None,
            source.calendar if unit == source.frequency else None,
        ]
        shift = next((calendar.shift for calendar in calendars if calendar), Period.shift)
        if self.unit is None or not is_coarser(period.frequency, self.unit):
            base = period if self.unit is None else Period.containing(period.anchor, self.unit)
            return Span(shift(base, self.low), shift(base, self.high))
        # A finer unit counts outwards from the period's edges: month-1 of a year is last December.
        own = Span(period, period).overlapping(self.unit)
        return Span(
            shift(own.last if self.low > 0 else own.first, self.low),
            shift(own.first if self.high < 0 else own.last, self.high),
        )

    def can_span(self, process: Frequency | None, source: Frequency | None) -> bool:
        """Whether the read can take several periods, and so has the `_period` column in all of them."""
        if source is None or self.pick:
            return False
        if process is None or self.year_to_date or self.low != self.high:
            return True
        unit = self.unit or process
        return not nests(unit, source) or (is_coarser(process, unit) and self.low == 0)


def parse_read(text: str) -> Read:
    """Raises ValueError with a message for the user."""
    match = _READ.fullmatch(text.strip())
    if not match:
        raise ValueError(
            "Write a read like births, births@-1, births@-3..0 as recent, weights@year-1 or register pinned."
        )
    dataset, alias, pinned = match[1], match[4] or match[1], bool(match[3] or match[5])
    if match[2] is None:
        return Read(dataset, alias, pinned=pinned)
    offset = match[2].replace(" ", "").lower()
    parts = _OFFSET.fullmatch(offset)
    if not parts or not (parts[1] or parts[2]) or (parts[1] == "ytd" and (parts[2] or parts[3])):
        raise ValueError("Write an offset like @-1, @-3..0, @year-1, @year-1.last or @ytd, up to 999.")
    unit, low, high, pick = parts.groups()
    if unit == "ytd":
        return Read(dataset, alias, offset, year_to_date=True, pick=pick, pinned=pinned)
    if unit is not None and unit not in FREQUENCIES:
        raise ValueError(f'"{unit}" is not a unit.{suggest(unit, [*FREQUENCIES, "ytd"])}')
    first = int(low or 0)
    last = first if high is None else int(high)
    if last < first:
        raise ValueError(f"The range runs backwards. Write {last}..{first}.")
    return Read(dataset, alias, offset, cast(Frequency | None, unit), first, last, pick=pick, pinned=pinned)
