"""The text for a value that a file stores with its type, so that it is typed by the same step as any other.

A stored 1.234 is not ambiguous, and `decimal: ","` must not make it 1234. So its decimal mark is a character
that Unicode keeps for internal use, and that every convention takes for its own.
"""

import math
import re
from datetime import datetime, time, timedelta
from decimal import Decimal

STORED_MARK = "\ufdd0"


def unmarked(text: str) -> str:
    return text.replace(STORED_MARK, ".")


def from_digits(digits: str) -> str:
    """The text of a stored number that is written out as in JSON.

    Its exponent gets the sign that tells it from a code.
    """
    if "e" in digits or "E" in digits:
        digits = re.sub("[eE](?=[0-9])", "e+", digits)
    return digits.replace(".", STORED_MARK)


def from_float(value: float) -> str:
    # Beyond 2**53 the last digits are noise. The exponent keeps such a value from passing for an id.
    if value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    if not math.isfinite(value):
        raise ValueError(value)
    if abs(value) > 1e15:
        return from_digits(f"{Decimal(repr(value)).normalize():e}")
    return from_digits(f"{Decimal(repr(value)):f}" if 1e-30 < abs(value) < 1e-4 else repr(value))


def from_moment(moment: datetime) -> str:
    return moment.date().isoformat() if moment.time() == time() else moment.isoformat(" ")


def from_duration(duration: timedelta) -> str:
    minutes, seconds = divmod(round(abs(duration).total_seconds()), 60)
    sign = "-" if duration < timedelta() else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def stored_forms(marker: str) -> list[str]:
    """The texts of the stored numbers that equal a marker in `missing`: -99 also stands for -99.00."""
    if not (found := re.fullmatch(r"(-?[0-9]+)(?:[.,]([0-9]*?)0*)?", marker)):
        return []
    whole, fraction = found[1], found[2] or ""
    forms = [f"{whole}{STORED_MARK}{fraction}{'0' * zeros}" for zeros in range(20)]
    return forms if fraction else [whole, *forms[1:]]
