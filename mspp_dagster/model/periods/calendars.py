"""Reads `weekdays` and `except`, and counts deadlines in working days."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

from mspp_dagster.errors import suggest
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.periods.period import Calendar, parse_span

MAX_DAYS = 100_000

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_TIME = r"(?:[ T]0?0:00(?::00)?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})([-/.]?)(\d\d?)\2(\d\d?){_TIME}", re.ASCII)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}){_TIME}", re.ASCII)
_DAY = timedelta(days=1)


def calendar_of(weekdays: Sequence[str], exceptions: Sequence[str], files: ModelFiles) -> Calendar | None:
    """The calendar of these working days and exceptions, or None if it has every day.

    Raises ValueError with a message for the user.
    """
    holidays: set[date] = set()
    for text in exceptions:
        holidays.update(
            _days_of(text) if re.fullmatch(r"\d{4}[-\dHQWMS. ]*", text, re.I) else _holidays_in(text, files)
        )
        if len(holidays) > MAX_DAYS:
            raise ValueError(f"except names more than {MAX_DAYS:,} days.")
    named = frozenset(day for text in weekdays for part in text.split(",") for day in _weekdays_of(part))
    calendar = Calendar(named or Calendar().weekdays, frozenset(holidays))
    return None if calendar == Calendar() else calendar


def _weekdays_of(text: str) -> list[int]:
    if text.strip().lower() == "all":
        return list(range(7))
    ends = []
    for word in re.split(r"\s*(?:-|\.\.)\s*", text.strip().lower(), maxsplit=1):
        if len(word) < 3 or not any(name.startswith(word) for name in _WEEKDAYS):
            raise ValueError(f'"{word}" is not a weekday.{suggest(word, [name[:3] for name in _WEEKDAYS])}')
        ends.append([name[:3] for name in _WEEKDAYS].index(word[:3]))
    return [(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)]


def _days_of(text: str) -> Iterator[date]:
    span = parse_span(text)
    days = range(span.first.start.toordinal(), span.last.next_start.toordinal())
    return map(date.fromordinal, days[: MAX_DAYS + 1])


def _holidays_in(name: str, files: ModelFiles) -> list[date]:
    """One date to a line, in any column. The lines above the first are a title or a header."""
    try:
        content = files.read(name)
    except OSError as error:
        raise ValueError(f"except names {name}, which cannot be read: {error.strerror}.") from None
    if content.startswith((b"PK", b"\xd0\xcf")):
        raise ValueError(f"except names {name}, which is a workbook. Save it as CSV.")
    found: list[tuple[int, re.Match[str]]] = []
    # Only the dates matter, and they are ASCII.
    for number, line in enumerate(content.decode(json.detect_encoding(content), "replace").splitlines(), 1):
        cells = [cell.strip(' "') for cell in re.split(r"[,;\t|]", line.partition("#")[0])]
        dates = [match for cell in cells if (match := _date_in(cell))]
        is_data = any(cells) and (
            found or any(re.search(r"^\d+[-/. ]\w+[-/. ]+\d+$", cell) for cell in cells)
        )
        if len(dates) > 1 or (is_data and not dates):
            raise ValueError(f"{name}, line {number}: each line needs exactly one date, like 2024-05-01.")
        found += [(number, match) for match in dates]
    if not found and content.strip().count(b"\n"):
        raise ValueError(f"{name} holds no date like 2024-05-01.")
    day_first = _is_day_first(name, [match for _, match in found])
    return [_date(name, number, match, day_first) for number, match in found]


def _date_in(cell: str) -> re.Match[str] | None:
    match = _YEAR_FIRST.fullmatch(cell)
    return match if match and (match[2] or len(cell) == 8) else _YEAR_LAST.fullmatch(cell)


def _is_day_first(name: str, dates: Sequence[re.Match[str]]) -> bool:
    unsure = [
        (int(match[1]), int(match[3]), match[0])
        for match in dates
        if match.re is _YEAR_LAST and match[2] != "."
    ]
    if any(first > 12 or second > 12 for first, second, _ in unsure):
        return any(first > 12 for first, _, _ in unsure)
    for first, second, text in unsure:
        if first != second:
            raise ValueError(
                f"{name}: {text} may have the day or the month first. Write dates like 2024-05-01."
            )
    return True


def _date(name: str, line: int, match: re.Match[str], day_first: bool) -> date:
    parts = [int(match[group]) for group in (1, 3, 4)]
    if match.re is _YEAR_LAST:
        parts = parts[::-1] if day_first or match[2] == "." else [parts[2], *parts[:2]]
    try:
        return date(*parts)
    except ValueError:
        raise ValueError(f'{name}, line {line}: "{match[0]}" is not in the calendar.') from None


def after_working_time(calendar: Calendar | None, midnight: datetime, length: timedelta) -> datetime:
    """The clock stands still on the days that the calendar leaves out. A negative length counts back."""
    if calendar is None:
        return midnight + length
    step, left = (_DAY if length > timedelta(0) else -_DAY), abs(length)
    while left:
        if calendar.is_open(min(midnight, midnight + step).date()):
            if left <= _DAY:
                return midnight + step * (left / _DAY)
            left -= _DAY
        midnight += step
    return midnight
