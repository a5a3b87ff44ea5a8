"""What the number in a workbook's cell stands for, which only its format tells."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from mspp_dagster.formats.readers.stored_values import from_duration, from_float, from_moment
from mspp_dagster.formats.readers.workbooks.cells import Fault

Rendering = Callable[[str], str | Fault]

_BUILT_IN = {
    **dict.fromkeys([*range(14, 18), 22, *range(27, 32), 36, *range(50, 59), *range(71, 75), 77, 81], "d"),
    **dict.fromkeys([*range(18, 22), *range(32, 36), 45, 47, 75, 76, 78, 80], "h"),
    **dict.fromkeys([46, 79], "[h]"),
}
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]{0,50}\]|general|e[-+]')


def rendering(format_id: int, code: str | None, from_1904: bool) -> Rendering:
    code = _BUILT_IN.get(format_id, "") if code is None else code.lower()[:255]
    if as_code := code_rendering(code):
        return as_code
    letters = _DECORATION.sub("", code).partition(";")[0]
    if "[" in letters:
        return _duration
    if re.search("[dmyhs]", letters):
        return partial(
            _moment, from_1904, not re.search("[dy]", letters) and bool(re.search("[hs]", letters))
        )
    return plain


def code_rendering(code: str) -> Rendering | None:
    """The rendering for a format that pads a number with zeros, such as 0000 or 00-000, else None."""
    mask = code.partition(";")[0].replace("\\", "").replace('"', "")[:20]
    return partial(_code, mask) if re.fullmatch(r"0(?:-?0)+", mask) else None


def plain(digits: str) -> str:
    # A whole number is not put through a float, in which a long id would lose its last digits.
    if digits.isascii() and digits.removeprefix("-").isdigit():
        return str(int(digits))
    return from_float(float(digits))


def _code(mask: str, digits: str) -> str:
    """201 under the format 0000 is the code 0201, as the sheet shows it and as it is saved to CSV."""
    text = plain(digits)
    if not text.isdigit() or len(text) > mask.count("0"):
        return text
    padded = iter(text.zfill(mask.count("0")))
    return "".join(next(padded) if sign == "0" else sign for sign in mask)


def _duration(digits: str) -> str:
    return from_duration(timedelta(days=float(digits)))


def _moment(from_1904: bool, clock_only: bool, digits: str) -> str | Fault:
    days = float(digits)
    if clock_only and 0 <= days < 1:
        return _duration(digits)
    # Excel counts a 29 February 1900 that never was, and other programs disagree about the days before it.
    first, end = (0, 2_957_000) if from_1904 else (61, 2_958_466)
    if not first <= days < end:
        return Fault(f"the number {digits[:30]} is formatted as a date, but is not one after February 1900.")
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
    return from_moment(start + timedelta(milliseconds=round(days * 86_400_000)))
