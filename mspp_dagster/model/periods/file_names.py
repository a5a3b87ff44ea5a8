"""File names in which `{period}` stands for the period."""

import re
from string import Formatter

from mspp_dagster.model.periods.period import Period

_PARTS = ("year", "quarter", "month", "start", "end")


def file_name(pattern: str, period: Period | None) -> str:
    """Fill in `{period}`, `{period.year}` and the like, or `{period:%y%m%d}` for the first day.

    Raises ValueError with a message for the user.
    """
    if "{" not in pattern:
        return pattern
    name = ""
    for text, placeholder, form, _ in Formatter().parse(pattern):
        name += text
        if placeholder is None:
            continue
        head, _, part = placeholder.strip().partition(".")
        if head != "period" or (part and part not in _PARTS):
            raise ValueError(f"{{{placeholder}}} is unknown. Use {{period}}, or a part like {{period.year}}.")
        if period is None:
            raise ValueError("There are no periods here, so the name cannot contain {period}.")
        value = getattr(period, part) if part else period.start if form else str(period)
        name += format(value, form or "")
    return name


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def argument(text: str, period: Period | None) -> str:
    """Fill in the period in a program's argument, and leave any other braces alone."""
    return re.sub(r"\{period[^{}]*\}", lambda match: file_name(match[0], period), text)
