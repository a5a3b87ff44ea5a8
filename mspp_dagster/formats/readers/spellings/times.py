"""The spellings of dates and timestamps."""

import re
from dataclasses import replace
from typing import NamedTuple

from mspp_dagster.engines.quoting import literal
from mspp_dagster.formats.readers.spellings.forms import (
    DAY_FIRST,
    MONTH_FIRST,
    SAME,
    Shortcut,
    ValueSpelling,
    matches,
)

_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_MONTH, _DAY = "(?:0?[1-9]|1[0-2])", "(?:0?[1-9]|[12][0-9]|3[01])"
_MONTH_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
_CLOCK = "(?:[01]?[0-9]|2[0-3]):[0-5][0-9]"
_TIME = f"{_CLOCK}(?::[0-5][0-9](?:[.,][0-9]{{1,9}})?)?"
_OFFSET = "(?:Z|UTC|[-+](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?)"
_BY_HALF_DAY = f"{_MONTH}(?::[0-5][0-9]){{1,2}} ?[AaPp][Mm]"
_MIDNIGHT = "(?:[T ]0?0:00(?::00(?:[.]0+)?)?)?"


class _Clock(NamedTuple):
    """What follows the date, and how the commonest such values end."""

    pattern: str
    ending: str = ""


_LOCAL = _Clock(f"(?:(?:T|,? +)(?:{_TIME}|{_BY_HALF_DAY}))?")
_INSTANT = _Clock(f"(?:T|,? +){_TIME} ?{_OFFSET}", "Z")
_EITHER = _Clock(f"(?:{_INSTANT.pattern}|{_LOCAL.pattern})", "Z?")


def timestamp_spellings(date_format: str | None, declared: bool, keeps_offsets: bool) -> list[ValueSpelling]:
    """Where offsets are kept, a column has them in every row or in none."""

    def with_offsets(spelling: ValueSpelling) -> ValueSpelling:
        return _as_instant(spelling) if keeps_offsets else replace(spelling, respells=True)

    own = _formatted("TIMESTAMP", date_format, declared)
    return [
        *(map(with_offsets, own) if re.search("%[zZ]", date_format or "") else own),
        *_times("TIMESTAMP", date_format, declared),
        *map(
            with_offsets, _times("TIMESTAMP", date_format, declared, _INSTANT if keeps_offsets else _EITHER)
        ),
    ]


def date_spellings(date_format: str | None, declared: bool) -> list[ValueSpelling]:
    return _formatted("DATE", date_format, declared) + _times("DATE", date_format, declared)


def _as_instant(spelling: ValueSpelling) -> ValueSpelling:
    """The engine's own zone is UTC."""
    quick = spelling.shortcut and spelling.shortcut._replace(cast=f"{spelling.shortcut.cast}::TIMESTAMPTZ")
    return replace(spelling, conversion=f"({spelling.conversion})::TIMESTAMPTZ", shortcut=quick)


def _times(
    target: str, date_format: str | None, declared: bool, clock: _Clock = _LOCAL
) -> list[ValueSpelling]:
    same = "|".join(f"0?{n}[-/]0?{n}" for n in range(1, 13))
    dates = [
        (f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}", "%Y %m %d", None),
        (f"(?:{same})[-/]{_YEAR}", "%d %m %Y", None),
        (f"{_DAY}[-/]{_MONTH}[-/]{_YEAR}", "%d %m %Y", DAY_FIRST),
        (f"{_MONTH}[-/]{_DAY}[-/]{_YEAR}", "%m %d %Y", MONTH_FIRST),
        (f"{_DAY}[- ]{_MONTH_NAME}[- ]{_YEAR}", "%d %b %Y|%d %B %Y", None),
        (f"{_MONTH_NAME} {_DAY},? {_YEAR}", "%b %d %Y|%B %d %Y", None),
    ]
    order = date_order(date_format)
    if order == MONTH_FIRST:
        dates.append((f"{_MONTH}[.]{_DAY}[.]{_YEAR}", "%m %d %Y", None))
    else:  # Where dates are written with dots, the day comes first.
        dates.append((f"{_DAY}[.] ?{_MONTH}[.] ?{_YEAR}", "%d %m %Y", None))
    if declared:
        dates.append((f"{_YEAR}[0-9]{{4}}", "%Y%m%d", None))
    return [_time(target, declared, clock, *date) for date in dates if not order or date[2] in (None, order)]


def _time(
    target: str, declared: bool, clock: _Clock, date: str, formats: str, convention: str | None
) -> ValueSpelling:
    words = f"regexp_replace(regexp_extract($v, '^(?:{date})(?:$|[T, ])'), '[-/., ]+', ' ', 'g')"
    value = f"try_strptime(rtrim({words}, 'T '), {formats.split('|')})"
    if target == "DATE":
        pattern, conversion = (date + _MIDNIGHT if declared else date), f"{value}::DATE"
        proof = f"{SAME} AND strlen($v) = 10"
    else:
        rest = f"upper(regexp_replace($v, '^(?:{date})(?:$|T|,? +)', ''))"
        pattern, conversion = date + clock.pattern, f"{value} + {_since_midnight(rest)}"
        usual = f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}[T ]{_CLOCK}:[0-5][0-9](?:[.][0-9]{{1,6}})?"
        proof = matches(usual + clock.ending)
    shortcut = Shortcut(f"TRY_CAST($v AS {target})", proof) if formats == "%Y %m %d" else None
    return ValueSpelling(pattern, conversion, convention, shortcut)


def _since_midnight(time: str) -> str:
    """The interval from midnight UTC to a time, which may be empty or carry AM, PM or an offset."""

    def part(pattern: str) -> str:
        return f"('0' || regexp_extract({time}, '{pattern}', 1))::INT"

    hour = part("^([0-9]+)")
    hours = f"CASE WHEN {time} LIKE '%M' THEN {hour} % 12 + 12 * ({time} LIKE '%PM')::INT ELSE {hour} END"
    offset = f"if({time} LIKE '%-%', -1, 1) * (60 * {part('[-+](..)')} + {part('[-+]..:?(..)')})"
    minutes = f"60 * {hours} + {part('^[0-9]+:(..)')} - {offset}"
    micros = f"rpad(regexp_extract({time}, '[.,]([0-9]+)', 1), 6, '0')::INT"
    return f"to_microseconds(1000000 * (60 * ({minutes}) + {part('^[0-9]+:..:(..)')})::BIGINT + {micros})"


def _formatted(target: str, date_format: str | None, declared: bool) -> list[ValueSpelling]:
    if not date_format or not (
        declared or (target == "TIMESTAMP") == bool(re.search("%-?[HIXT]", date_format))
    ):
        return []
    # The engine would take "24" for the year 24 under %Y.
    parts = {"%Y": _YEAR, **dict.fromkeys(["%d", "%m", "%y", "%H", "%I", "%M", "%S"], "[0-9]{1,2}")}
    pieces = re.findall("%-?.|.", date_format)
    pattern = "".join(
        parts.get(p, ".+") if len(p) > 1 else " +" if p == " " else re.escape(p) for p in pieces
    )
    value = f"try_strptime($v, {literal(date_format)})::TIMESTAMP"
    if target == "DATE":
        value = f"CASE WHEN {value} = {value}::DATE THEN {value}::DATE END"
    return [ValueSpelling(pattern, value)]


def date_order(date_format: str | None) -> str | None:
    found = re.fullmatch(r"%-?([dm])\W*%-?[dm].*", date_format or "")
    if found is None:
        return None
    return DAY_FIRST if found[1] == "d" else MONTH_FIRST
