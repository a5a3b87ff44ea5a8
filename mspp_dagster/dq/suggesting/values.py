"""Rules about one column by itself."""

import re
from decimal import ROUND_UP, Context, Decimal
from itertools import groupby

from mspp_dagster.dq.suggesting.columns import ProfiledColumn
from mspp_dagster.dq.suggesting.proposals import COMPLETENESS, NEARLY_ALL, VALIDITY, RuleProposal
from mspp_dagster.dq.suggesting.spelling import sql_text, words_of

_USUALLY_FILLED = 0.95
_FEWEST_VALUES = 10
"""Fewer show no pattern and no range."""
_SLIPS = 0.01
_LONGEST_CODE = 24
_LONGEST_LABEL = 60
_KNOWN_RANGES = {
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (1, 53),
    "day": (1, 31),
    "year": (1900, 2100),
    "hour": (0, 24),
    "minute": (0, 59),
    "age": (0, 120),
    "percent": (0, 100),
    "pct": (0, 100),
    "share": (0, 1),
    "lat": (-90, 90),
    "latitude": (-90, 90),
    "lon": (-180, 180),
    "longitude": (-180, 180),
}
_ALPHABETS = ("0-9", "A-Z", "A-Z0-9", "A-Z0-9_")
_CLASSES = {"9": "[0-9]", "A": "[A-Z]", "a": "[a-z]", ".": "[.]"}


def filled(column: ProfiledColumn) -> RuleProposal | None:
    """A rule that a column is not empty, if it usually is not."""
    profile = column.profile
    if not profile.filled or profile.filled < _USUALLY_FILLED * (profile.filled + profile.empty):
        return None
    return RuleProposal(
        COMPLETENESS, f"{profile.name} filled", f"{column.sql} IS NOT NULL", skips_nulls=False
    )


def of_values(column: ProfiledColumn, is_looked_up: bool) -> RuleProposal | None:
    """A rule of validity for a column: the most telling of a value list, a pattern and a range."""
    if not column.profile.filled:
        return None
    family = column.profile.family
    found = _listed(column) if column.is_category and not is_looked_up else None
    if family == "text":
        found = found or _pattern(column)
    elif family == "date":
        found = _plausible_date(column)
    elif family and not is_looked_up:
        found = _known_range(column) or found or _range(column)
    return RuleProposal(VALIDITY, f"{column.profile.name} {found[0]}", found[1]) if found else None


def _listed(column: ProfiledColumn) -> tuple[str, str] | None:
    values = [value for (value,) in column.select("value", "ORDER BY n DESC, value")]
    if column.profile.family == "integer":
        return "listed", f"{column.sql} IN ({', '.join(map(str, sorted(values)))})"
    if any(
        len(value) > _LONGEST_LABEL or not value.isprintable() or re.match(r"\d{4}-", value)
        for value in values
    ):
        return None
    # A rarer spelling of another value is left out, and so fails.
    spellings = {value.strip().casefold(): value for value in reversed(values)}
    return "listed", f"{column.sql} IN ({', '.join(map(sql_text, sorted(spellings.values())))})"


def _pattern(column: ProfiledColumn) -> tuple[str, str] | None:
    profile = column.profile
    if profile.filled < _FEWEST_VALUES or profile.distinct < 2:
        return None
    shares = {}
    runs = (_run(column, characters) for characters in _ALPHABETS)
    for pattern in filter(None, [_commonest_shape(column), *runs]):
        shares[pattern] = column.share(f"regexp_full_match(value, '{pattern}')")
    # A wider pattern wins only if what it admits is too common to be a slip.
    enough = max(NEARLY_ALL, max(shares.values(), default=0) - _SLIPS)
    best = next((pattern for pattern, share in shares.items() if share >= enough), None)
    return ("well formed", f"regexp_full_match({column.sql}, '{best}')") if best else None


def _commonest_shape(column: ProfiledColumn) -> str | None:
    shape = "value"
    for sign in "9Aa":
        shape = f"regexp_replace({shape}, '{_CLASSES[sign]}', '{sign}', 'g')"
    [(commonest,)] = column.select(shape, "GROUP BY 1 ORDER BY sum(n) DESC, 1 LIMIT 1")
    is_word = "a" in commonest and "9" not in commonest
    if is_word or not re.fullmatch(f"[9Aa./:_ -]{{1,{_LONGEST_CODE}}}", commonest):
        return None
    runs = [(_CLASSES.get(sign, sign), len(list(run))) for sign, run in groupby(commonest)]
    return "".join(_repeated(part, length, length) for part, length in runs)


def _run(column: ProfiledColumn, characters: str) -> str | None:
    fits = f"WHERE regexp_full_match(value, '[{characters}]{{1,{_LONGEST_CODE}}}')"
    [(shortest, longest)] = column.select("min(length(value)), max(length(value))", fits)
    return _repeated(f"[{characters}]", shortest, longest) if shortest else None


def _repeated(part: str, least: int, most: int) -> str:
    if least != most:
        return f"{part}{{{least},{most}}}"
    return part if least == 1 else f"{part}{{{least}}}"


def _known_range(column: ProfiledColumn) -> tuple[str, str] | None:
    words = words_of(column.profile.name)
    if words and words[-1] in _KNOWN_RANGES:
        between = "BETWEEN {} AND {}".format(*_KNOWN_RANGES[words[-1]])
        if column.share(f"value {between}") >= NEARLY_ALL:
            return "in range", f"{column.sql} {between}"
    return None


def _range(column: ProfiledColumn) -> tuple[str, str] | None:
    """A quantity with both signs may grow to twice what it has been."""
    profile = column.profile
    if profile.is_named_as_id:
        return None
    if column.share("value >= 0") >= NEARLY_ALL:
        return "not negative", f"{column.sql} >= 0"
    ends = [Decimal(str(end)) for end in (profile.min, profile.max)]
    if profile.filled < _FEWEST_VALUES or not all(end.is_finite() for end in ends):
        return None
    low, high = (
        Context(prec=1, rounding=ROUND_UP).multiply(end, 2) for end in (ends[0], max(ends[1], Decimal(0)))
    )
    return "in range", f"{column.sql} BETWEEN {low:f} AND {high:f}"


def _plausible_date(column: ProfiledColumn) -> tuple[str, str] | None:
    """It catches a mistyped year, and a stand-in such as 9999-12-31."""
    between = "BETWEEN {} AND {}".format(*_KNOWN_RANGES["year"])
    if column.share(f"year(value) {between}") < NEARLY_ALL:
        return None
    return "in range", f"year({column.sql}) {between}"
