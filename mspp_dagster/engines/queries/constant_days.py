"""Works out the day that a constant SQL expression stands for, such as `DATE '2024-02-01' - 1`."""

import calendar
import re
from collections.abc import Mapping
from datetime import date, timedelta

from sqlglot import exp

MIDNIGHT = re.compile(r"[ T]00:00(:00(\.0+)?)?(Z|[+-][\d:]+)?$")
CONVERSIONS = (
    *(exp.Paren, exp.Cast, exp.Date, exp.TsOrDsToDate, exp.Timestamp, exp.Datetime),
    *(exp.StrToTime, exp.StrToDate, exp.AtTimeZone, exp.Alias),
)
"""They keep a midnight a midnight."""

_SPAN = re.compile(r"(-?\d+) *([a-z]+?)s?")
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def constant_day(node: exp.Expr, named: Mapping[str, date]) -> date | None:
    """The day whose midnight the expression is, or None. `named` has the columns that are constant."""
    try:
        return _day(node, named)
    except (ValueError, OverflowError):
        return None


def _day(node: exp.Expr, named: Mapping[str, date]) -> date | None:
    if isinstance(node, exp.Literal):
        return date.fromisoformat(MIDNIGHT.sub("", node.name)) if node.is_string else None
    if isinstance(node, exp.Column):
        return named.get(node.name.lower())
    if isinstance(node, exp.DateFromParts):
        return date(*(int(getattr(node.args.get(part), "name", "")) for part in ("year", "month", "day")))
    if not isinstance(node.this, exp.Expr) or (day := _day(node.this, named)) is None:
        return None
    if isinstance(node, exp.LastDay) and not node.args.get("unit"):
        return _in_month(day.year, day.month, 31)
    if isinstance(node, exp.Add | exp.DateAdd | exp.Sub | exp.DateSub):
        return _moved(day, node)
    return day if isinstance(node, CONVERSIONS) else None


def _moved(day: date, step: exp.Expr) -> date | None:
    """The day after adding or subtracting a number of days or an interval."""
    amount, unit = step.expression.unnest(), step.text("unit")
    if isinstance(amount, exp.Interval):
        amount, unit = amount.this.unnest(), amount.text("unit")
    text = amount.sql().strip("'")
    if not (span := _SPAN.fullmatch(f"{text} {unit or 'day'}".lower()) or _SPAN.fullmatch(text.lower())):
        return None
    count = -int(span[1]) if isinstance(step, exp.Sub | exp.DateSub) else int(span[1])
    if span[2] in _MONTHS:
        year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS[span[2]], 12)
        return _in_month(year, month + 1, day.day)
    return day + timedelta(count * _DAYS[span[2]]) if span[2] in _DAYS else None


def _in_month(year: int, month: int, day: int) -> date:
    """That day of the month, or its last if it is shorter."""
    return date(year, month, min(day, calendar.monthrange(year, month)[1]))
