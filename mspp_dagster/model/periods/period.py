"""Periods of six frequencies: their spelling, their arithmetic and how they overlap."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from typing import Literal, NamedTuple, get_args

Frequency = Literal["year", "half", "quarter", "month", "week", "day"]
FREQUENCIES: tuple[Frequency, ...] = get_args(Frequency)
"""From the coarsest to the finest."""

EXAMPLES: dict[Frequency, str] = dict(
    zip(FREQUENCIES, ["2014", "2014-H1", "2014-Q1", "2014-03", "2014-W05", "2014-03-01"], strict=True)
)
MONTHS: dict[Frequency, int] = {"year": 12, "half": 6, "quarter": 3, "month": 1}

_SPELLINGS: list[tuple[Frequency, str]] = [
    ("year", r"(\d{4})"),
    ("half", r"(\d{4})-?[HS]([12])"),
    ("quarter", r"(\d{4})-?Q([1-4])"),
    ("month", r"(\d{4})(?:-|-?M)(0?[1-9]|1[0-2])"),
    ("week", r"(\d{4})-?W(\d\d?)"),
    ("day", r"(\d{4})-(\d\d)-(\d\d)"),
]


class Period(NamedTuple):
    """One period. `ordinal` counts periods of its frequency, so that neighbours differ by one."""

    frequency: Frequency
    ordinal: int

    @staticmethod
    def containing(day: date, frequency: Frequency) -> "Period":
        if frequency == "day":
            return Period(frequency, day.toordinal())
        if frequency == "week":
            return Period(frequency, (day.toordinal() - 1) // 7)
        return Period(frequency, (day.year * 12 + day.month - 1) // MONTHS[frequency])

    @property
    def start(self) -> date:
        if self.frequency == "day":
            return date.fromordinal(self.ordinal)
        if self.frequency == "week":
            return date.fromordinal(self.ordinal * 7 + 1)
        year, month = divmod(self.ordinal * MONTHS[self.frequency], 12)
        return date(year, month + 1, 1)

    @property
    def next_start(self) -> date:
        return self.shift(1).start

    @property
    def end(self) -> date:
        """The last day."""
        return self.next_start - timedelta(days=1)

    @property
    def anchor(self) -> date:
        """The day that decides which year or month the period belongs to: for a week, ISO's Thursday."""
        return self.start + timedelta(days=3) if self.frequency == "week" else self.start

    @property
    def year(self) -> int:
        return self.anchor.year

    @property
    def quarter(self) -> int:
        return (self.anchor.month + 2) // 3

    @property
    def month(self) -> int:
        return self.anchor.month

    def shift(self, periods: int) -> "Period":
        return Period(self.frequency, self.ordinal + periods)

    def __str__(self) -> str:
        return label(self)


@cache
def label(period: Period | None) -> str:
    """The period as it is written. A collection without a period has the empty label."""
    if period is None:
        return ""
    match period.frequency:
        case "year":
            return f"{period.year}"
        case "half":
            return f"{period.year}-H{period.ordinal % 2 + 1}"
        case "quarter":
            return f"{period.year}-Q{period.quarter}"
        case "month":
            return f"{period.year}-{period.month:02}"
        case "week":
            return f"{period.year}-W{period.start.isocalendar().week:02}"
        case "day":
            return period.start.isoformat()


@cache
def parse_period(text: str) -> Period:
    """Read any accepted spelling. Raises ValueError with a message for the user."""
    for frequency, spelling in _SPELLINGS:
        if match := re.fullmatch(spelling, text.strip(), re.IGNORECASE | re.ASCII):
            year, *rest = map(int, match.groups())
            if not 1000 <= year <= 8999:
                break
            try:
                if frequency == "day":
                    return Period.containing(date(year, *rest), frequency)
                if frequency == "week":
                    return Period.containing(date.fromisocalendar(year, rest[0], 1), frequency)
            except ValueError:
                raise ValueError(f'"{text}" is not in the calendar.') from None
            return Period(frequency, year * 12 // MONTHS[frequency] + (rest[0] - 1 if rest else 0))
    raise ValueError(f'"{text}" is not a period. Write one like {", ".join(EXAMPLES.values())}.')


def public_period(text: str) -> str | None:
    """A label as results and verbs have it: None, not an empty text, where there is no period."""
    return text or None


def period_of(text: str) -> Period | None:
    """The inverse of `label`."""
    return parse_period(text) if text else None


def is_coarser(first: Frequency, second: Frequency) -> bool:
    return FREQUENCIES.index(first) < FREQUENCIES.index(second)


def nests(inner: Frequency, outer: Frequency) -> bool:
    """Whether every `inner` period lies within a single `outer` one. Weeks straddle months and years."""
    return inner == outer or (is_coarser(outer, inner) and inner != "week")


def straddles(first: Frequency | None, second: Frequency | None) -> bool:
    """Whether one is the week and the other a month or longer, so that a week can touch two of the other."""
    return "week" in (first, second) and (first in MONTHS or second in MONTHS)


@dataclass(frozen=True, slots=True)
class Calendar:
    """The days on which work is done. A period is left out if it has none of them."""

    weekdays: frozenset[int] = frozenset(range(7))
    """Monday is 0."""
    holidays: frozenset[date] = frozenset()

    def is_open(self, day: date) -> bool:
        return day.weekday() in self.weekdays and day not in self.holidays

    def __contains__(self, period: Period) -> bool:
        days = range(period.start.toordinal(), period.next_start.toordinal())
        return any(self.is_open(date.fromordinal(day)) for day in days)

    def shift(self, period: Period, periods: int) -> Period:
        """The period so many later or earlier, counting only those that the calendar has."""
        for _ in range(abs(periods)):
            while (period := period.shift(1 if periods > 0 else -1)) not in self:
                pass
        return period

    def __and__(self, other: "Calendar") -> "Calendar":
        return Calendar(self.weekdays & other.weekdays, self.holidays | other.holidays)


@dataclass(frozen=True, slots=True)
class Span:
    """The periods from `first` to `last` that its calendar has. It is empty when `last` is before `first`."""

    first: Period
    last: Period
    grows: bool = False
    """Whether `last` moves on as time passes."""
    calendar: Calendar | None = None

    def within(self, calendar: Calendar | None) -> "Span":
        """The span of its periods that the calendar has too. Its ends are then among them."""
        if calendar is None:
            return self
        both = calendar & self.calendar if self.calendar else calendar
        first, last = self.first, self.last
        while first <= last and last not in both:
            last = last.shift(-1)
        while first not in both and both.weekdays:
            first = first.shift(1)
        return Span(first, last, self.grows, both)

    def shift(self, period: Period, periods: int) -> Period:
        return self.calendar.shift(period, periods) if self.calendar else period.shift(periods)

    @staticmethod
    def covering(start: date, end: date, frequency: Frequency) -> "Span":
        return Span(Period.containing(start, frequency), Period.containing(end, frequency))

    @property
    def frequency(self) -> Frequency:
        return self.first.frequency

    def overlapping(self, frequency: Frequency) -> "Span":
        """The periods of another frequency that share a day with these."""
        if frequency == self.frequency:
            return self
        return Span.covering(self.first.start, self.last.end, frequency)

    def counted_in(self, frequency: Frequency) -> "Span":
        """The same as `overlapping`, but a week goes only with the month, quarter or year of its Thursday."""
        if not straddles(self.frequency, frequency):
            return self.overlapping(frequency)
        if self.frequency == "week":
            return Span.covering(self.first.anchor, self.last.anchor, frequency)
        # A week's Thursday is three days from both of its ends.
        return Span.covering(self.first.start + timedelta(days=3), self.last.end - timedelta(days=3), "week")

    def __and__(self, other: "Span") -> "Span":
        last = min(self.last, other.last)
        grows = all(span.grows or span.last > last for span in (self, other))
        return Span(max(self.first, other.first), last, grows).within(self.calendar).within(other.calendar)

    def __iter__(self) -> Iterator[Period]:
        frequency = self.frequency
        every = (Period(frequency, ordinal) for ordinal in range(self.first.ordinal, self.last.ordinal + 1))
        return filter(self.calendar.__contains__, every) if self.calendar else every

    def __len__(self) -> int:
        if self.calendar:
            return sum(1 for _ in self)
        return max(0, self.last.ordinal - self.first.ordinal + 1)

    def __contains__(self, period: Period) -> bool:
        return self.first <= period <= self.last and (self.calendar is None or period in self.calendar)

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}..{self.last}"


def parse_span(text: str) -> Span:
    """Read a period or a range such as `2014-Q1..2014-Q4`."""
    start, dots, end = text.partition("..")
    first = parse_period(start)
    last = parse_period(end) if dots else first
    if first.frequency != last.frequency:
        raise ValueError(f'"{text}" mixes two frequencies. Write both ends like {first}.')
    if last < first:
        raise ValueError(f'"{text}" runs backwards. Write {last}..{first}.')
    return Span(first, last)


def each_period(periods: Span | None) -> list[Period | None]:
    """Every period of a dataset or process. One without periods has the single period None."""
    return [None] if periods is None else list(periods)


def has_period(periods: Span | None, period: Period | None) -> bool:
    return period is None if periods is None else period is not None and period in periods
