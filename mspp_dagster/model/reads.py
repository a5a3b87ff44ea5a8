"""The `reads` of a process: their grammar, and which of the source's periods each one takes."""

import re
from dataclasses import dataclass, field, replace
from datetime import date
from typing import cast

from mspp_dagster.errors import suggest
from mspp_dagster.model.periods.period import (
    FREQUENCIES,
    Calendar,
    Frequency,
    Period,
    Span,
    is_coarser,
    nests,
    straddles,
)

NAME = r"[A-Za-z_][A-Za-z0-9_]*"

BY_THURSDAY = " by Thursday"
"""In a recipe, marks a read that takes other periods than it would with `overlapping`."""

_WORDS = r"((?:\s+(?i:pinned|overlapping)){0,2})"
_READ = re.compile(rf"({NAME})(?:\s*@\s*(.+?))?{_WORDS}(?:\s+(?i:as)\s+({NAME}))?{_WORDS}")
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
    overlapping: bool = False
    """Whether a week goes with every month or year that it touches, and not only with its Thursday's."""
    calendar: Calendar | None = field(default=None, compare=False)
    """The process's own."""

    def __str__(self) -> str:
        return f"{self.dataset}@{self.offset}" if self.offset else self.dataset

    @property
    def in_full(self) -> str:
        """The text that `parse_read` turns into this read."""
        words = [
            word for word, is_set in (("pinned", self.pinned), ("overlapping", self.overlapping)) if is_set
        ]
        return " ".join([str(self), *words, "as", self.alias])

    def in_recipe(self, period: Period | None, source: Span | None) -> str:
        """Its line in a recipe. Adding or removing `overlapping` changes it only where the periods change."""
        is_narrowed = (
            source is not None
            and self.meets_weeks(period and period.frequency, source.frequency)
            and self.periods(period, source) != replace(self, overlapping=True).periods(period, source)
        )
        return f"{self}{BY_THURSDAY if is_narrowed else ''} as {self.alias}"

    def meets_weeks(self, process: Frequency | None, source: Frequency | None) -> bool:
        """Whether `overlapping` can matter to it."""
        unit = "year" if self.year_to_date else self.unit
        return straddles(process, source) or straddles(unit, source) or straddles(process, unit)

    def periods(self, period: Period | None, source: Span) -> Span:
        """The source periods that the process takes for one of its own. They may not exist."""
        if period is None:
            return source
        window = self._window(period, source)
        taken = self._converted(window, source.frequency)
        if (
            self.year_to_date
            and not self.overlapping
            and (period.frequency, source.frequency) == ("day", "week")
        ):
            year = Period.containing(period.start, "year")
            # The first days of January may lie in last year's last week, which is then all there is.
            taken = taken & Span(year, year).counted_in("week") or taken
        # The days that only the process leaves out still have their data.
        taken = taken.within(source.calendar)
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

    def _converted(self, span: Span, frequency: Frequency) -> Span:
        return span.overlapping(frequency) if self.overlapping else span.counted_in(frequency)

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
        own = self._converted(Span(period, period), self.unit)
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
    """The read that a text such as `births@-1` stands for. Raises ValueError with a message for the user."""
    match = _READ.fullmatch(text.strip())
    if not match:
        raise ValueError(
            "Write a read like births, births@-1, births@-3..0 as recent, weights@year-1, register pinned "
            "or deaths overlapping."
        )
    words = f"{match[3]} {match[5]}".lower().split()
    read = Read(match[1], match[4] or match[1], pinned="pinned" in words, overlapping="overlapping" in words)
    if match[2] is None:
        return read
    offset = match[2].replace(" ", "").lower()
    parts = _OFFSET.fullmatch(offset)
    if not parts or not (parts[1] or parts[2]) or (parts[1] == "ytd" and (parts[2] or parts[3])):
        raise ValueError("Write an offset like @-1, @-3..0, @year-1, @year-1.last or @ytd, up to 999.")
    unit, low, high, pick = parts.groups()
    if unit == "ytd":
        return replace(read, offset=offset, year_to_date=True, pick=pick)
    if unit is not None and unit not in FREQUENCIES:
        raise ValueError(f'"{unit}" is not a unit.{suggest(unit, [*FREQUENCIES, "ytd"])}')
    first = int(low or 0)
    last = first if high is None else int(high)
    if last < first:
        raise ValueError(f"The range runs backwards. Write {last}..{first}.")
    return replace(read, offset=offset, unit=cast(Frequency | None, unit), low=first, high=last, pick=pick)


def parse_recorded_read(line: str) -> Read:
    """The read that takes the periods which a line of a recipe stands for."""
    return replace(parse_read(line.replace(BY_THURSDAY, "")), overlapping=BY_THURSDAY not in line)
