"""The ways in which a value of each type may be written.

The engine's casts are lenient: they round 2.7 to an integer, take 0x10 and drop a time's offset. So text is
cast only after it has matched a pattern here. The patterns mean the same to Python and to the engine.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from mspp_dagster.model.tables import sql_type
from mspp_dagster.storage.quoting import literal
from mspp_dagster.storage.readers.stored_values import STORED_MARK

POINT, COMMA, DAY_FIRST, MONTH_FIRST = ".", ",", "day first", "month first"


class Shortcut(NamedTuple):
    """For the commonest values: a lenient cast of `$v`, and a cheap proof that `$cast` is right."""

    cast: str
    proof: str

    def when(self, text: str, cast: str) -> str:
        return f"WHEN {self.proof} THEN $cast".replace("$cast", cast).replace("$v", text)


@dataclass(frozen=True)
class Spelling:
    pattern: str
    conversion: str
    """SQL over the text `$v`, which matches the pattern. It gives NULL if the type cannot hold the value."""
    convention: str | None = None
    """The decimal mark or the order of day and month that it assumes, if the value depends on one."""
    shortcut: Shortcut | None = None
    plain: bool = False
    """Whether it is a number with a decimal point and no commas."""
    respells: bool = False
    """Whether its values may lose something that tells them from others: an offset, a plus, a gap."""

    def sql(self, column: str) -> str:
        """The typed value, or NULL where the text does not fit."""
        quick = self.shortcut.when("$v", self.shortcut.cast) if self.shortcut else ""
        full = f"WHEN regexp_full_match($v, {literal(self.pattern)}) THEN {self.conversion}"
        return f"CASE {quick} {full} END".replace("$v", column)


TEXT = Spelling("(?s:.*)", "$v")
NOTHING = Spelling("", "NULL::VARCHAR")


@lru_cache(maxsize=256)
def spellings(
    declared: str | None,
    decimal: str | None,
    date_format: str | None,
    stored: bool,
    is_identifier: bool = False,
    keeps_offsets: bool = False,
) -> tuple[Spelling, ...]:
    """The candidates for a column, the preferred first. `stored` admits the numbers of `stored_values`."""
    match declared:
        case None:
            dates = *_dates(date_format, False), *_timestamps(date_format, False, keeps_offsets)
            numbers = _bare(decimal, stored) if is_identifier else _numbers(None, decimal, stored)
            return NOTHING, _DIGITS, *numbers, _boolean("true", "false"), *dates, TEXT
        case "text":
            return (TEXT,)
        case "boolean":
            return (_boolean("true|t|yes|y|1", "false|f|no|n|0"),)
        case "date":
            return tuple(_dates(date_format, True))
        case "timestamp":
            return tuple(_timestamps(date_format, True, keeps_offsets))
        case _:
            return tuple(_numbers(declared, decimal, stored))


def date_order(date_format: str | None) -> str | None:
    found = re.fullmatch(r"%-?([dm])\W*%-?[dm].*", date_format or "")
    return found and (DAY_FIRST if found[1] == "d" else MONTH_FIRST)


_SAME = "$cast::VARCHAR = $v"


def _matches(pattern: str) -> str:
    return f"$cast IS NOT NULL AND regexp_full_match($v, {literal(pattern)})"


def _boolean(true: str, false: str) -> Spelling:
    return Spelling(f"(?i:{true}|{false})", f"regexp_full_match($v, '(?i:{true})')")


_GAPS = " \xa0\u2009\u202f'\u2019"
_MINUS = "\u2212"


_DIGITS = Spelling(
    "(?:0|-?[1-9][0-9]{0,18})", "TRY_CAST($v AS BIGINT)", shortcut=Shortcut("TRY_CAST($v AS BIGINT)", _SAME)
)


def _bare(decimal: str | None, stored: bool) -> list[Spelling]:
    """For identifiers that went through floating point on their way, as in 12.0."""
    marks = [decimal] if decimal else [POINT, COMMA]
    return [_number(None, mark, True, plain=mark == POINT, stored=stored, bare=True) for mark in marks]


def _numbers(declared: str | None, decimal: str | None, stored: bool) -> list[Spelling]:
    marks = [decimal] if decimal else [POINT, COMMA]
    whole = [_number(declared, None, fraction=False)]
    if not declared:
        whole += [_number(None, mark, fraction=False) for mark in marks]
    if stored:
        whole.append(replace(_number(declared, STORED_MARK, fraction=True), convention=None))
    plain = [] if decimal else [_number(declared, POINT, fraction=True, plain=True, stored=stored)]
    return whole + plain + [_number(declared, mark, fraction=True, stored=stored) for mark in marks]


def _number(
    declared: str | None,
    mark: str | None,
    fraction: bool,
    plain: bool = False,
    stored: bool = False,
    bare: bool = False,
) -> Spelling:
    """`bare` is without a plus and without thousands."""
    also = STORED_MARK * stored
    # Without a declaration, what looks like a code is one: a leading zero, more digits than a float holds,
    # a telephone number's plus, or an exponent with neither a sign nor a fraction (1e5).
    digits = "[0-9]+" if declared else "(?:0|[1-9][0-9]{0,14})" if fraction else "(?:0|[1-9][0-9]{0,18})"
    other = "" if plain else {POINT: COMMA, COMMA: POINT}.get(mark or "", "")
    groups = "+" if declared or not fraction else "{1,4}"
    grouped = f"[1-9][0-9]{{0,2}}(?:[{_GAPS}{other}][0-9]{{3}}){groups}"
    size = f"(?:{digits}|{grouped})"
    plus = size if declared else "(?:0|[1-9][0-9]{0,6})"
    usual = "-?(?:0|[1-9][0-9]{0,14})"
    pattern = usual if bare else f"(?:[-{_MINUS}]?{size}|[+]{plus})"
    target = sql_type(declared or ("number" if fraction else "integer"))
    scale = int(found[1]) if (found := re.search(r",\s*(\d+)", target)) else 0
    if fraction:
        part, power = f"[{mark}][0-9]+", "(?:[0-2]?[0-9]{1,2}|30[0-8])"
        lone = "-" if bare else f"[-+{_MINUS}]"
        pointed = f"(?:{pattern}|{lone}?)[{mark}{also}][0-9]+"
        sign = "?" if declared else ""
        pattern = f"{pattern}(?:[eE][-+]{sign}{power})?|{pointed}(?:[eE][-+]?{power})?"
        if target == "DOUBLE" or scale:
            usual += f"(?:{part})?" if target == "DOUBLE" else f"(?:[{mark}][0-9]{{1,{scale}}})?"
    # translate() deletes the characters that have no counterpart.
    text = (
        f"translate($v, {literal(_MINUS + (mark or POINT) + also + '+' + _GAPS + other)}, '-.{'.' * stored}')"
    )
    cast = f"TRY_CAST({text} AS {target})"
    if target != "DOUBLE":
        exact = f"regexp_full_match({text}, '-?[0-9]*([.][0-9]{{0,{scale}}}0*)?')"
    elif declared:
        same = f"TRY_CAST({cast} AS HUGEINT) = TRY_CAST({text} AS HUGEINT)"
        exact = (
            f"CASE WHEN regexp_full_match({text}, '-?[0-9]{{16,38}}') THEN {same} ELSE isfinite({cast}) END"
        )
    else:
        exact = f"isfinite({cast})"
    quick = f"replace($v, '{mark}', '.')" if fraction and mark != POINT else "$v"
    shortcut = Shortcut(f"TRY_CAST({quick} AS {target})", _SAME if target == "BIGINT" else _matches(usual))
    return Spelling(
        pattern, f"CASE WHEN {exact} THEN {cast} END", mark, shortcut, plain, respells=not (declared or bare)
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


def _timestamps(date_format: str | None, declared: bool, keeps_offsets: bool) -> list[Spelling]:
    """Where offsets are kept, a column has them in every row or in none."""

    def with_offsets(spelling: Spelling) -> Spelling:
        return _as_instant(spelling) if keeps_offsets else replace(spelling, respells=True)

    own = _formatted("TIMESTAMP", date_format, declared)
    return [
        *(map(with_offsets, own) if re.search("%[zZ]", date_format or "") else own),
        *_times("TIMESTAMP", date_format, declared),
        *map(
            with_offsets, _times("TIMESTAMP", date_format, declared, _INSTANT if keeps_offsets else _EITHER)
        ),
    ]


def _dates(date_format: str | None, declared: bool) -> list[Spelling]:
    return _formatted("DATE", date_format, declared) + _times("DATE", date_format, declared)


def _as_instant(spelling: Spelling) -> Spelling:
    """The engine's own zone is UTC."""
    quick = spelling.shortcut and spelling.shortcut._replace(cast=f"{spelling.shortcut.cast}::TIMESTAMPTZ")
    return replace(spelling, conversion=f"({spelling.conversion})::TIMESTAMPTZ", shortcut=quick)


def _times(target: str, date_format: str | None, declared: bool, clock: _Clock = _LOCAL) -> list[Spelling]:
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
) -> Spelling:
    words = f"regexp_replace(regexp_extract($v, '^(?:{date})(?:$|[T, ])'), '[-/., ]+', ' ', 'g')"
    value = f"try_strptime(rtrim({words}, 'T '), {formats.split('|')})"
    if target == "DATE":
        pattern, conversion = date + _MIDNIGHT * declared, f"{value}::DATE"
        proof = f"{_SAME} AND strlen($v) = 10"
    else:
        rest = f"upper(regexp_replace($v, '^(?:{date})(?:$|T|,? +)', ''))"
        pattern, conversion = date + clock.pattern, f"{value} + {_since_midnight(rest)}"
        usual = f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}[T ]{_CLOCK}:[0-5][0-9](?:[.][0-9]{{1,6}})?"
        proof = _matches(usual + clock.ending)
    shortcut = Shortcut(f"TRY_CAST($v AS {target})", proof) if formats == "%Y %m %d" else None
    return Spelling(pattern, conversion, convention, shortcut)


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


def _formatted(target: str, date_format: str | None, declared: bool) -> list[Spelling]:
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
    return [Spelling(pattern, value)]
