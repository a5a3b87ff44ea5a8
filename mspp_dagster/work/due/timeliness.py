"""The rule of propagation. Timeliness is never stored: it follows from comparing builds with now."""

from enum import Enum, IntEnum
from functools import cache
from typing import NamedTuple

from mspp_dagster.model.statuses import CURRENT, OUT_OF_DATE, PROBABLY_OUT_OF_DATE, Timeliness


class Cause(Enum):
    """How a collection's latest build differs from what would be run now."""

    NEVER_BUILT = "never_built"
    SOURCES = "sources"
    RECIPE = "recipe"
    DELIVERY = "delivery"
    CLOCK = "clock"
    """Only the day has changed, and it uses the clock."""


class Change(IntEnum):
    """What a collection tells its dependants about the data upstream of them."""

    NONE = 0
    COMING = 1
    HAPPENED = 2


class Verdict(NamedTuple):
    """A collection's timeliness, with its cause and what it passes on to its dependants."""

    timeliness: Timeliness
    passes_on: Change
    cause: Cause | None
    """Set when running the writer would help. Without it, the trouble is further upstream."""
    held_back: bool = False

    @property
    def has_changed(self) -> bool:
        """Whether it is due for more than a new day. Until then, an assessment stands."""
        return self.cause not in (None, Cause.CLOCK)


@cache
def judge(
    cause: Cause | None, upstream: Change, rewriting: bool, archival: bool, pin_passed: bool
) -> Verdict:
    """The verdict on one collection.

    `upstream` is the strongest change that any source passes on, other than a pinned one.
    """
    data_moved = cause is Cause.SOURCES or upstream is Change.HAPPENED
    if archival:
        return Verdict(CURRENT, Change.NONE, None, held_back=data_moved or cause is not None or pin_passed)
    if data_moved:
        return Verdict(OUT_OF_DATE, Change.HAPPENED, cause, pin_passed)
    if cause is not None:
        return Verdict(OUT_OF_DATE, Change.COMING, cause, pin_passed)
    if rewriting or upstream is Change.COMING:
        return Verdict(PROBABLY_OUT_OF_DATE, Change.COMING, None, pin_passed)
    return Verdict(CURRENT, Change.NONE, None, pin_passed)
