"""A figure that one capability computes and another judges."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import sqlalchemy as sa

from mspp_dagster.work.runnable import RunnableItem


class Gauge(NamedTuple):
    """A stored figure, such as a linkage rate, with the work item that computes it."""

    item: RunnableItem
    """What computes it."""
    definition: str
    """All that decides it besides the data, for a recipe."""
    read: Callable[[sa.Connection], Fraction | None]
    """Its latest stored value, or None where it is undefined."""
