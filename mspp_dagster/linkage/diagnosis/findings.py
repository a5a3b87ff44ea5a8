"""What is found out from the records: why rows do not link, routes, and likely identifiers."""

from dataclasses import dataclass
from typing import Literal

Reason = Literal["no_identifier", "case_and_spaces", "leading_zeros", "validity_gap", "near_match", "absent"]

CAUSE_NAMES: dict[Reason, str] = {
    "no_identifier": "no identifier",
    "case_and_spaces": "letter case or spaces",
    "leading_zeros": "lost leading zeros",
    "validity_gap": "a validity gap: there at another time",
    "near_match": "a near match",
    "absent": "not there",
}
"""Each cause in words."""


@dataclass(frozen=True)
class UnlinkedCause:
    """One reason why rows do not link, with how many it explains.

    Each unlinked row and identifier is counted under one cause, the first that applies.
    """

    cause: Reason
    rows: int
    identifiers: int
    gain: float | None
    """What its repair would add to the linkage rate. None where no repair can add to it."""
    examples: list[str]


@dataclass(frozen=True)
class Diagnosis:
    """How far one link's rows link in one period, and the causes for those that do not."""

    left: str
    right: str
    identifier: str
    left_column: str
    right_column: str | None
    period: str | None
    total: int
    """Distinct identifiers, as in the linkage rate."""
    linked: int
    rate: float | None
    rows: int
    linked_rows: int
    joined_rows: int
    """How many rows an inner join would give."""
    causes: list[UnlinkedCause]
    warnings: list[str]


@dataclass(frozen=True)
class Route:
    """A way from the left to the right through a third dataset.

    The left's `identifier` is in the bridge, in a row whose `onward_identifier` is in the right.
    """

    left: str
    bridge: str
    right: str
    identifier: str
    onward_identifier: str
    left_column: str
    bridge_columns: tuple[str, str]
    period: str | None
    total: int
    bridged: int
    """How many of the left's identifiers reach the bridge."""
    linked: int
    """How many go all the way."""
    rate: float | None


@dataclass(frozen=True)
class LinkageExplanation:
    """Why the rows of two datasets do not link, and the routes through a third."""

    links: list[Diagnosis]
    routes: list[Route]
    caveats: list[str]


@dataclass(frozen=True)
class IdentifierSuggestion:
    """Two columns that share enough values to be the same identifier.

    The right's column is the more like a key.
    """

    left: str
    left_column: str
    right: str
    right_column: str
    shared: int
    """Distinct values that both have."""
    left_rate: float
    right_rate: float
    concept: str | None
    """The identifier that one of the two columns already has."""
