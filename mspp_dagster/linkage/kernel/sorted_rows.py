"""The rows of a collection in the order of their identifiers, and the rule that links them."""

from dataclasses import dataclass, replace

import numpy as np

from mspp_dagster.linkage.kernel.arrays import Flags, Integers, Values, run_starts
from mspp_dagster.linkage.kernel.times import EVER, Ranges
from mspp_dagster.model.periods.period import Period

_SMALL_TABLE = 2**22
_TABLE_BYTES_PER_ROW = 128


@dataclass(frozen=True, eq=False)
class SortedRows:
    """A collection's rows sorted by identifier, with the time at which each holds."""

    codes: Integers
    """The identifier of each row that has one, as a number. They are sorted."""
    rows: Integers
    """The number of each of these rows in its file, followed by those of the rows without an identifier."""
    period: Period | None
    ranges: Ranges | None
    """One for each code."""

    @staticmethod
    def of(
        codes: Integers, known: Flags | None, period: Period | None, ranges: Ranges | None
    ) -> "SortedRows":
        """Sort rows from their codes in the file's order. `known` flags those that have an identifier."""
        if known is None:
            codes, rows = _sorted(codes)
        else:
            named = np.flatnonzero(known)
            codes, order = _sorted(codes[named])
            rows = np.concatenate([named[order], np.flatnonzero(~known)])
        return SortedRows(codes, rows, period, ranges and ranges.at(rows[: len(codes)]))

    @property
    def nbytes(self) -> int:
        """About how much memory it takes."""
        return self.rows.nbytes + self.codes.nbytes * (3 if self.ranges else 1)

    @property
    def has_time(self) -> bool:
        """Whether its rows have a period or a time of their own."""
        return self.period is not None or self.ranges is not None

    @property
    def is_timed_by_row(self) -> bool:
        """Whether each row's own time decides what it links to.

        On the left a period comes before a row's own time, since rates are given by period.
        """
        return self.period is None and self.ranges is not None

    def by_row(self, values: Values) -> Values:
        """From a value for each code to one for each row of the file. The other rows get zero, or False."""
        found = np.zeros(len(self.rows), values.dtype)
        found[self.rows[: len(self.codes)]] = values
        return found

    def by_code(self, flags: Flags) -> Flags:
        """From a flag for each row of the file to one for each code."""
        return flags[self.rows[: len(self.codes)]]

    def distinct(self, chosen: Flags | None) -> int:
        """How many distinct identifiers the chosen codes have, or all the codes."""
        return int(np.count_nonzero(run_starts(self.codes if chosen is None else self.codes[chosen])))

    def only(self, chosen: Flags) -> "SortedRows":
        """Just the chosen rows. `chosen` has a flag for each code."""
        rows = self.rows[: len(self.codes)][chosen]
        return SortedRows(self.codes[chosen], rows, self.period, self.ranges and self.ranges.at(chosen))

    def timeless(self) -> "SortedRows":
        """The same rows, as if they held at every time."""
        return replace(self, period=None, ranges=None)

    def during(self, period: Period | None) -> "SortedRows":
        """The rows that hold in a period of the left, given that their own period overlaps it."""
        return self.only(self.ranges.meeting(period)) if self.ranges and period else self


def _sorted(codes: Integers) -> tuple[Integers, Integers]:
    """The codes in order, and where each was. Sorting both as one number is the faster, where they fit."""
    if len(codes) == 0:
        return codes, np.arange(0)
    low, shift = int(codes.min()), len(codes).bit_length()
    if (int(codes.max()) - low).bit_length() + shift > 63:
        order = np.argsort(codes)
        return codes[order], order
    packed = codes - low
    packed <<= shift
    order = np.arange(len(codes))
    packed |= order
    packed.sort()
    np.bitwise_and(packed, (1 << shift) - 1, out=order)
    packed >>= shift
    packed += low
    return packed, order


class Presence:
    """A set of identifiers. Numbers that lie close together get a table, which needs no search."""

    def __init__(self, codes: Integers) -> None:
        """`codes` are sorted."""
        self._low, self._high = (int(codes[0]), int(codes[-1])) if len(codes) else (0, -1)
        span = self._high - self._low + 1
        self._table: Flags | None = None
        if span <= max(_SMALL_TABLE, min(_TABLE_BYTES_PER_ROW * len(codes), 2**28)):
            self._table = np.zeros(span, np.bool_)
            self._table[codes - self._low] = True
            self.nbytes = span
        else:
            self._codes = codes[run_starts(codes)]
            self.nbytes = self._codes.nbytes

    def holds(self, codes: Integers) -> Flags:
        """A flag for each of the sorted `codes` that is in the set."""
        found = np.zeros(len(codes), np.bool_)
        inside = slice(codes.searchsorted(self._low), codes.searchsorted(self._high, "right"))
        if self._table is not None:
            self._table.take(codes[inside] - self._low, out=found[inside], mode="clip")
        else:
            found[inside] = self._codes[self._codes.searchsorted(codes[inside])] == codes[inside]
        return found


def matches(left: SortedRows, right: SortedRows) -> Integers:
    """For each code of the left, how many rows of the right have it at an overlapping time."""
    if not (left.is_timed_by_row and right.has_time):
        codes = right.during(left.period).codes
        return codes.searchsorted(left.codes, "right") - codes.searchsorted(left.codes)
    assert left.ranges is not None
    possible = left.ranges.meeting(right.period) if right.period else left.ranges.holding
    if right.ranges is None:
        return matches(left.timeless(), right) * possible
    right = right.only(right.ranges.holding)
    assert right.ranges is not None
    # Of an identifier's ranges, those meet a row that start by its end, less those that end before its start.
    own, theirs = (right.codes.searchsorted(side.codes) * 4 * EVER for side in (left, right))
    started = np.sort(theirs + right.ranges.starts).searchsorted(own + left.ranges.ends, "right")
    ended = np.sort(theirs + right.ranges.ends).searchsorted(own + left.ranges.starts)
    return (started - ended) * (possible & Presence(right.codes).holds(left.codes))
