"""A rule that is yet to be named and counted."""

from collections.abc import Sequence
from dataclasses import dataclass

COMPLETENESS, VALIDITY, CONSISTENCY = "completeness", "validity", "consistency"
UNIQUENESS, STABILITY = "uniqueness", "stability"

NEARLY_ALL = 0.98
"""The share of values that must follow a rule for the others to look like errors."""


@dataclass(frozen=True)
class RuleProposal:
    """The SQL, or the unique columns, of a proposed rule, with its dimension."""

    dimension: str
    words: str
    """What its name is made of."""
    sql: str | None = None
    unique: Sequence[str] = ()
    skips_nulls: bool = True
    """A missing value counts against completeness, and not again."""
    lookup: str | None = None
