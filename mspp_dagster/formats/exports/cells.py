"""What a spreadsheet's cell can hold of a value. Each function gives None where only text is exact."""

import re
import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from mspp_dagster.engines.conforming import is_number

_DIGITS = 15
_LARGEST = 9.99999999999999e307
_DAY_ZERO = datetime(1899, 12, 30)
# Excel has no days before 1900, and counts its first two months otherwise than other programs do.
_FIRST_DAY = datetime(1900, 3, 1)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,3})?(\+00)?)?")


class CellKind(NamedTuple):
    """How the values of a column, in the engine's spelling, become the numbers that a sheet stores."""

    number: Callable[[str], float | None]
    number_format: str
    width: int
    beyond: str
    """Which values are written as text."""


def kind_of(form: str) -> CellKind | None:
    """How a sheet stores values of an SQL type. None for a type that is not stored as a number."""
    if form in ("DOUBLE", "FLOAT"):
        return CellKind(_floating, "General", 14, "numbers beyond Excel's range")
    if is_number(form):
        scale = int(form[:-1].partition(",")[2]) if form.startswith("DECIMAL") else 0
        pattern = f"0.{'0' * min(scale, 30)}" if scale else "0"
        return CellKind(_exact, pattern, 17 + scale, f"numbers of more than {_DIGITS} digits")
    if form == "DATE":
        return CellKind(_serial, "yyyy-mm-dd", 12, "dates before March 1900 or after 9999")
    if re.fullmatch(r"TIMESTAMP[A-Z_ ]*", form):
        beyond = "times before March 1900, after 9999 or finer than a millisecond"
        return CellKind(_serial, "yyyy-mm-dd hh:mm:ss", 20, beyond)
    return None


class _Unrounded(float):
    """A float that is written with all its digits.

    XlsxWriter formats a number with 16 digits, and a double may need 17.
    """

    def __format__(self, _: str) -> str:
        return repr(float(self)).upper()


def _floating(text: str) -> float | None:
    value = _Unrounded(text)
    return value if not value or sys.float_info.min <= abs(value) <= _LARGEST else None


def _exact(text: str) -> float | None:
    whole, _, fraction = text.lstrip("-").partition(".")
    if len((whole + fraction.rstrip("0")).lstrip("0")) > _DIGITS:
        return None
    return _Unrounded(text) if fraction else int(text)


def _serial(text: str) -> float | None:
    if not _MOMENT.fullmatch(text):
        return None
    moment = datetime.fromisoformat(text.removesuffix("+00"))
    return _Unrounded((moment - _DAY_ZERO) / timedelta(days=1)) if moment >= _FIRST_DAY else None
