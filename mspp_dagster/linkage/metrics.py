"""The stored form of one pair's metrics in one period. It is JSON, and part of the stored format.

Only counts and sums are stored. Rates and means are worked out from them when they are reported.
"""

from typing import NamedTuple, NotRequired, TypedDict


class Figures(NamedTuple):
    """One number for each cell, over all its rows and over those that link. In JSON, two lists."""

    total: list[int | float]
    linked: list[int | float]


class Support(TypedDict):
    """What figures are built on."""

    rows: Figures
    identifiers: Figures


class Weights(TypedDict):
    """The figures of one measure in each cell."""

    measure: str
    column: str
    aggregates: list[str]
    support: NotRequired[Support]
    """Of the rows in which the measure is filled. Left out when that is all of them."""
    sum: NotRequired[Figures]
    scale: NotRequired[int]
    """For a decimal, the number of its digits after the point. Its sums are stored without the point."""
    distinct: NotRequired[Figures]


class CellTree(TypedDict):
    """Where each cell stands in a hierarchy."""

    levels: list[int | None]
    """From 1 at the top. None for a value that the hierarchy does not have."""
    parents: list[int | None]
    """The cell above each. Of several parents, the first."""
    overlapping: list[int]
    """Cells that hold more than those under them in `parents`, through a member's second parent."""


class Heading(TypedDict):
    """Which stratum a breakdown is of, and the value of each of its cells."""

    stratum: str | None
    column: str | None
    values: list[str | None]
    tree: NotRequired[CellTree]


class Breakdown(Heading):
    """The cells of one stratum, or the single overall cell."""

    support: Support
    weights: list[Weights]


class LinkMetrics(TypedDict):
    """The figures of one way in which a pair links."""

    identifier: str
    left_column: str | None
    right_column: str | None
    time: str
    """What the right's time was taken from."""
    breakdowns: list[Breakdown]
    """The overall one comes first."""
