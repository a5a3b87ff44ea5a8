"""Telling codes such as 10.2 and 10.20 from figures, in a column of decimals that has no declared type.

As numbers the two would merge, and as text 9.5 would sort after 10.5. `docs/files.md` has the rules.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import duckdb

from mspp_dagster.engines.quoting import literal
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.formats.readers.spellings.forms import ValueSpelling, matches
from mspp_dagster.formats.readers.stored_values import STORED_MARK

Zeros = int | list[str]
"""The trailing zeros that a column lost in becoming numbers, apart from that of 12.0.

Either the number of decimals that all its values had, which is 0 if they had no such zeros, or the values
that had any.
"""

_WHOLE = "(?:0|[1-9][0-9]{0,14})"
_MOST_LISTED = 200

SETTLE = "Declare the column as `text` if it holds codes, or as `number` if it holds figures."


@dataclass(frozen=True)
class Decimals:
    """How all the values of a column are written."""

    twins: tuple[str, str] | None
    """Two spellings of one number."""
    has_figures: bool
    has_fractions: bool
    whole_digits: int | None
    """The number of digits before the mark, if all values agree. Then text sorts as numbers do."""
    decimals: int | None
    """The number of digits after the mark, if all values agree."""
    padded: list[str]
    """Some of the values that have trailing zeros, apart from that of 12.0."""

    @property
    def zeros(self) -> Zeros | None:
        if self.has_figures or (len(self.padded) > _MOST_LISTED and not self.decimals):
            return None
        return (self.decimals or self.padded) if self.padded else 0

    @property
    def doubt(self) -> str:
        if self.twins:
            return f"{shown(self.twins[0])} and {shown(self.twins[1])} are two codes, or else one number."
        if self.padded:
            return f"values such as {shown(self.padded[0])} may be codes, whose last zero counts."
        return "its decimals may be codes, in which a last zero would count."

    def reading(self, is_label: bool) -> Literal["number", "text", "ambiguous"]:
        """A label is a column that names things: a key, a scope or a concept."""
        if is_label and self.twins:
            return "text"
        if self.has_figures:
            return "number"
        if self.twins:
            return "text" if self.whole_digits else "ambiguous"
        if not (is_label and self.has_fractions):
            return "number"
        if self.padded:  # Figures are printed with a fixed number of decimals, or with none to spare.
            return "ambiguous" if self.decimals and not self.whole_digits else "text"
        return "text" if (self.whole_digits or 0) > 1 else "number"


def _code(mark: str) -> str:
    """What could be a code, such as -9 for no answer. Any other value shows that its column holds figures."""
    return f"{_WHOLE}(?:[{mark}{STORED_MARK}][0-9]{{1,6}})?|-[0-9]{{1,4}}"


def shows_figures(values: Iterable[str], mark: str) -> bool:
    return not all(map(re.compile(_code(mark)).fullmatch, values))


def look_like_codes(values: Iterable[str]) -> bool:
    """Whether all are written as 10, 10.2 and 47.11 are."""
    return all(map(re.compile(r"[1-9][0-9](?:\.[0-9]{1,2})?").fullmatch, values))


def in_one_style(spelling: ValueSpelling, sample: Collection[str]) -> tuple[ValueSpelling, Zeros] | None:
    """The spelling, narrowed to the sample's style, in which no number has two spellings.

    This is what lets a regular file be read once: a value in another style fails the write.
    """
    assert spelling.mark
    assert spelling.shortcut
    mark = f"[{spelling.mark}]"
    decimals = max((len(value.partition(spelling.mark)[2]) for value in sample), default=0)
    styles: list[tuple[str, Zeros]] = [
        (f"-?{_WHOLE}{mark}[0-9]{{{max(decimals, 1)}}}|0", decimals if decimals > 1 else 0),
        (f"-?{_WHOLE}(?:{mark}[0-9]*[1-9])?", 0),
        (f"-?{_WHOLE}{mark}(?:0|[0-9]*[1-9])|0", 0),
    ]
    if decimals > 1 and not any(value.endswith("0") for value in sample if spelling.mark in value):
        # As many decimals in each may be chance. Without a zero to spare, it is the style of other periods.
        styles.append(styles.pop(0))
    for style, zeros in styles:
        if all(map(re.compile(style).fullmatch, sample)):
            could_be_code = f"regexp_full_match($v, {literal(_code(spelling.mark))})"
            stray = f"{could_be_code} AND NOT regexp_full_match($v, {literal(style)})"
            narrowed = replace(
                spelling,
                conversion=f"CASE WHEN NOT ({stray}) THEN {spelling.conversion} END",
                shortcut=spelling.shortcut._replace(proof=matches(style)),
            )
            return narrowed, zeros
    return None


def survey_decimals(values: str, mark: str, connection: duckdb.DuckDBPyConnection) -> Decimals:
    """How a column's decimals are written.

    `values` is a query for the filled values of a column, as the text `v`.
    """
    query = f"""
        WITH spelled AS (
            SELECT v, regexp_full_match(v, {literal(_code(mark))}) AS is_code,
                translate(v, {literal("," + STORED_MARK)}, '..') AS plain,
                TRY_CAST(plain AS DOUBLE) AS number, split_part(plain, '.', 2) AS fraction
            FROM (SELECT DISTINCT v FROM ({values}))
        ), twins AS (
            SELECT arg_min(v, length(v)), arg_max(v, length(v)) FROM spelled WHERE is_code AND number <> 0
            GROUP BY number HAVING min(plain) <> max(plain) ORDER BY number LIMIT 1
        )
        SELECT
            (SELECT [*COLUMNS(*)] FROM twins), NOT bool_and(is_code), bool_or(number <> floor(number)),
            list(DISTINCT CASE WHEN number >= 0 THEN length(split_part(plain, '.', 1)) ELSE 0 END),
            list(DISTINCT length(fraction)) FILTER (number <> 0),
            min(plain, {_MOST_LISTED + 1}) FILTER (fraction LIKE '%_0' AND number <> 0)
        FROM spelled"""
    ((twins, has_figures, has_fractions, wholes, decimals, padded),) = connection.execute(query).fetchall()
    return Decimals(
        twins and (twins[0], twins[1]),
        bool(has_figures),
        bool(has_fractions),
        _agreed(wholes),
        _agreed(decimals),
        padded or [],
    )


def _agreed(lengths: list[int] | None) -> int | None:
    return lengths[0] or None if lengths and len(lengths) == 1 else None


def spelled_with(zeros: Zeros, number: str) -> str:
    """SQL for the text that a number was read from. A whole one has its .0 in any case."""
    shortest = f"CAST({number} AS VARCHAR)"
    if isinstance(zeros, int):
        return f"printf('%.{zeros}f', {number})" if zeros else shortest
    listed = f"[{', '.join(map(literal, zeros))}]"
    return f"coalesce({listed}[list_position({listed}::DOUBLE[], {number})], {shortest})"
