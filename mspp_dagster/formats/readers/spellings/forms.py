"""What a spelling is: a pattern, its conversion, and a shortcut for the commonest values."""

from dataclasses import dataclass
from typing import NamedTuple

from mspp_dagster.engines.quoting import literal

POINT, COMMA, DAY_FIRST, MONTH_FIRST = ".", ",", "day first", "month first"


class Shortcut(NamedTuple):
    """A quick path for the commonest values: a lenient cast of `$v`, and a cheap proof of `$cast`."""

    cast: str
    proof: str

    def when(self, text: str, cast: str) -> str:
        return f"WHEN {self.proof} THEN $cast".replace("$cast", cast).replace("$v", text)


@dataclass(frozen=True)
class ValueSpelling:
    """One way to write values of a type: the pattern that they match, and the SQL that converts them."""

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
    mark: str | None = None
    """The decimal mark of a number that may have a fraction."""

    def sql(self, column: str) -> str:
        """The typed value, or NULL where the text does not fit."""
        quick = self.shortcut.when("$v", self.shortcut.cast) if self.shortcut else ""
        full = f"WHEN regexp_full_match($v, {literal(self.pattern)}) THEN {self.conversion}"
        return f"CASE {quick} {full} END".replace("$v", column)


TEXT = ValueSpelling("(?s:.*)", "$v")
NOTHING = ValueSpelling("", "NULL::VARCHAR")


SAME = "$cast::VARCHAR = $v"


def matches(pattern: str) -> str:
    return f"$cast IS NOT NULL AND regexp_full_match($v, {literal(pattern)})"
