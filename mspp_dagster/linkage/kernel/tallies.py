"""Counts and sums by cell. All that depends on the left alone is done once, for every right."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mspp_dagster.linkage.kernel.arrays import Flags, Integers, Values
from mspp_dagster.linkage.kernel.cells import StratumCells
from mspp_dagster.linkage.kernel.measures import NOISE, Amounts, without_noise
from mspp_dagster.linkage.kernel.sorted_rows import SortedRows
from mspp_dagster.linkage.metrics import Breakdown, Figures, Support, Weights


class CellTally:
    """The left's rows in the cells of one stratum."""

    def __init__(
        self, cells: StratumCells, records: SortedRows, amounts: Sequence[Amounts], by_row: bool
    ) -> None:
        """`by_row` says that rows of one identifier may differ in whether they link."""
        self.cells = cells
        rows, named = len(records.rows), len(records.codes)
        codes = cells.arranged(np.pad(records.codes, (0, rows - named)) if named < rows else records.codes)
        has_code = cells.arranged(np.arange(rows) < named) if named < rows else None
        self._support = _Support(cells, codes, has_code, None, by_row)
        self._weights = [_Weights(cells, amount, codes, has_code, by_row) for amount in amounts]
        self.nbytes = codes.nbytes * (1 + len(amounts))

    def of(self, linked: Flags) -> Breakdown:
        """The breakdown of these cells against one right.

        `linked` has a flag for each row, in the order of the records.
        """
        linked = self.cells.arranged(linked)
        weights = [weighting.of(linked) for weighting in self._weights]
        return {**self.cells.heading, "support": self._support.of(linked), "weights": weights}

    def noises(self, linked: Flags) -> list[Figures | None]:
        """For each measure that adds floating-point numbers, up to what size its sums mean zero."""
        return [weights.noises(self.cells.arranged(linked)) for weights in self._weights]


class _Support:
    """Counts rows and distinct identifiers: of all rows, or of those that are `chosen`."""

    def __init__(
        self, cells: StratumCells, codes: Integers, has_code: Flags | None, chosen: Flags | None, by_row: bool
    ) -> None:
        self._cells = cells
        self._chosen = chosen
        # Unless rows have times of their own, those of an identifier link alike, and one speaks for all.
        self._codes = codes if by_row else None
        self._firsts = cells.firsts(codes, _both(has_code, chosen))
        self._rows: list[Any] = np.diff(cells.bounds).tolist() if chosen is None else cells.counts(chosen)
        self._identifiers = cells.counts(self._firsts)

    def of(self, linked: Flags) -> Support:
        cells = self._cells
        linked = linked if self._chosen is None else linked & self._chosen
        firsts = linked & self._firsts if self._codes is None else cells.firsts(self._codes, linked)
        return {
            "rows": Figures(self._rows, cells.counts(linked)),
            "identifiers": Figures(self._identifiers, cells.counts(firsts)),
        }


class _Weights:
    """The sums and counts of one measure in each cell."""

    def __init__(
        self, cells: StratumCells, amounts: Amounts, codes: Integers, has_code: Flags | None, by_row: bool
    ) -> None:
        self._cells = cells
        self._measure, self._scale = amounts.measure, amounts.scale
        self._known = known = None if amounts.known is None else cells.arranged(amounts.known)
        self._support = None if known is None else _Support(cells, codes, has_code, known, by_row)
        self._addends = None if amounts.addends is None else cells.arranged(amounts.addends)
        addends = amounts.addends
        self._may_cancel = addends is not None and addends.dtype.kind == "f" and addends.min(initial=0) < 0
        self._sums = [] if self._addends is None else self._summed(self._addends)
        self._order: Integers | None = None
        if amounts.codes is not None:
            values = cells.arranged(amounts.codes)
            self._order = cells.order_within(values)
            self._values = values[self._order]
            self._distinct = self._count_distinct(known)

    def _summed(self, addends: Values) -> list[Any]:
        sums = self._cells.sums(addends)
        return without_noise(sums, self._noise(addends)) if self._may_cancel else sums

    def _noise(self, addends: Values) -> list[Any]:
        return self._cells.sums(np.abs(addends) * NOISE)

    def noises(self, linked: Flags) -> Figures | None:
        if self._addends is None or self._addends.dtype.kind != "f":
            return None
        return Figures(self._noise(self._addends), self._noise(self._addends * linked))

    def _count_distinct(self, chosen: Flags | None) -> list[Any]:
        chosen = None if chosen is None else chosen[self._order]
        return self._cells.counts(self._cells.firsts(self._values, chosen))

    def of(self, linked: Flags) -> Weights:
        measure = self._measure
        found = Weights(measure=measure.concept, column=measure.column, aggregates=list(measure.aggregates))
        if self._support is not None:
            found["support"] = self._support.of(linked)
        if self._addends is not None:
            found["sum"] = Figures(self._sums, self._summed(self._addends * linked))
        if self._scale is not None:
            found["scale"] = self._scale
        if self._order is not None:
            found["distinct"] = Figures(self._distinct, self._count_distinct(_both(linked, self._known)))
        return found


def _both(first: Flags | None, second: Flags | None) -> Flags | None:
    return second if first is None else first if second is None else first & second
