"""The spellings of integers, decimals and floats."""

import re
from dataclasses import replace

from mspp_dagster.engines.quoting import literal
from mspp_dagster.formats.readers.spellings.forms import COMMA, POINT, SAME, Shortcut, ValueSpelling, matches
from mspp_dagster.formats.readers.stored_values import STORED_MARK
from mspp_dagster.model.tables import sql_type

_GAPS = " \xa0\u2009\u202f'\u2019"
_MINUS = "\u2212"


DIGITS = ValueSpelling(
    "(?:0|-?[1-9][0-9]{0,18})", "TRY_CAST($v AS BIGINT)", shortcut=Shortcut("TRY_CAST($v AS BIGINT)", SAME)
)


def bare_numbers(decimal: str | None, stored: bool) -> list[ValueSpelling]:
    """The spellings of identifiers that went through floating point on their way, as in 12.0."""
    marks = [decimal] if decimal else [POINT, COMMA]
    return [_number(None, mark, True, plain=mark == POINT, stored=stored, bare=True) for mark in marks]


def number_spellings(declared: str | None, decimal: str | None, stored: bool) -> list[ValueSpelling]:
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
) -> ValueSpelling:
    """`bare` is without a plus and without thousands."""
    also, also_becomes = (STORED_MARK, ".") if stored else ("", "")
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
        f"translate($v, {literal(_MINUS + (mark or POINT) + also + '+' + _GAPS + other)}, '-.{also_becomes}')"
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
    shortcut = Shortcut(f"TRY_CAST({quick} AS {target})", SAME if target == "BIGINT" else matches(usual))
    conversion, respells = f"CASE WHEN {exact} THEN {cast} END", not (declared or bare)
    return ValueSpelling(pattern, conversion, mark, shortcut, plain, respells, mark if fraction else None)
