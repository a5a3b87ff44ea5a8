"""Arranges rows by cell, so that a figure for every cell takes one pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from mspp_dagster.linkage.kernel.arrays import Flags, Integers, Values, run_starts
from mspp_dagster.linkage.kernel.hierarchies import Parents, parents_in, roll_up
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.linkage.metrics import Heading
from mspp_dagster.model.linkage.definitions import Stratum


@dataclass(frozen=True)
class StratumCells:
    """The rows of a table grouped into the cells of one stratum."""

    heading: Heading
    picks: Integers | None
    """The rows, cell after cell. A hierarchy repeats a row at each level. None leaves them as they are."""
    bounds: Integers
    """Where each cell starts, and where the last ends."""
    named: Sequence[Any] = ()
    """The stratum's values that its rows have."""

    @staticmethod
    def overall(rows: int) -> "StratumCells":
        """The single cell that holds all the rows."""
        return StratumCells(Heading(stratum=None, column=None, values=[None]), None, np.array([0, rows]))

    def arranged(self, values: Values) -> Values:
        """A value for each row, put in the order of the cells."""
        return values if self.picks is None else values.take(self.picks)

    def sums(self, values: Values) -> list[Any]:
        """The sum of arranged values in each cell."""
        if len(values) == 0:
            return [0] * (len(self.bounds) - 1)
        return np.add.reduceat(values, self.bounds[:-1]).tolist()  # type: ignore[no-any-return]

    def counts(self, chosen: Flags) -> list[Any]:
        """How many arranged flags are true in each cell."""
        if self.picks is None:
            return [int(np.count_nonzero(chosen))]
        if len(chosen) == 0:
            return []
        return np.add.reduceat(chosen.view(np.uint8), self.bounds[:-1], dtype=np.uint32).tolist()  # type: ignore[no-any-return]

    def firsts(self, values: Values, chosen: Flags | None) -> Flags:
        """One chosen row for each distinct value in each cell. Within a cell, the values are sorted."""
        if chosen is None:
            firsts = run_starts(values)
            firsts[self.bounds[self.bounds < len(values)]] = True
            return firsts
        rows = np.flatnonzero(chosen)
        among = StratumCells(self.heading, None, rows.searchsorted(self.bounds))
        firsts = np.zeros(len(values), np.bool_)
        firsts[rows] = among.firsts(values[rows], None)
        return firsts

    def order_within(self, values: Values) -> Integers:
        """The order that sorts arranged values within each cell."""
        return np.lexsort((values, np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))))


def stratified(
    stratum: Stratum, source: LinkSource, rows: Integers, hierarchy: Sequence[LinkSource]
) -> StratumCells:
    """The cells of one table's stratum. Within a cell, the rows keep the order that `rows` gives them."""
    return _cells(stratum, stratum.column, *source.coded(stratum.column), rows, hierarchy)


def pooled(
    tables: Sequence[tuple[Stratum, LinkSource]], rows: Integers, hierarchy: Sequence[LinkSource]
) -> StratumCells:
    """The cells of a stratum for the rows of several tables, one after the other.

    Values that are reported alike are one.
    """
    numbers: dict[str | None, int] = {}
    parts = []
    for stratum, source in tables:
        codes, named = source.coded(stratum.column)
        parts.append(np.array([numbers.setdefault(text(value), len(numbers)) for value in named]).take(codes))
    return _cells(tables[0][0], None, np.concatenate(parts), list(numbers), rows, hierarchy)


def heading_of(
    stratum: Stratum, column: str | None, named: Iterable[Any], hierarchy: Sequence[LinkSource]
) -> Heading:
    """The heading of any rows that have just these values."""
    values = list(named)
    each = np.arange(len(values))
    return _cells(stratum, column, each, [*values, None], each, hierarchy).heading


def _cells(
    stratum: Stratum,
    column: str | None,
    codes: Values,
    named: Sequence[Any],
    rows: Integers,
    hierarchy: Sequence[LinkSource],
) -> StratumCells:
    sizes = np.bincount(codes, minlength=len(named))
    used = sorted(np.flatnonzero(sizes).tolist(), key=lambda code: (named[code] is None, named[code]))
    present = [named[code] for code in used]
    heading = Heading(stratum=stratum.concept, column=column, values=list(map(text, present)))
    if stratum.hierarchy is None:
        cell_of = np.zeros(len(named), np.min_scalar_type(len(used)))
        cell_of[used] = range(len(used))
        picks = np.argsort(cell_of.take(codes).take(rows), kind="stable")
        return StratumCells(heading, picks, np.cumulative_sum(sizes[used], include_initial=True), present)
    rolled = roll_up(heading["values"], read_parents(stratum.hierarchy, hierarchy))
    heading["values"], heading["tree"] = rolled.cells, rolled.tree
    targets = [rolled.counts_in.get(text(value), []) for value in named]
    lengths = np.array([len(target) for target in targets])
    flat = np.array([cell for target in targets for cell in target], np.min_scalar_type(len(rolled.cells)))
    codes = codes.take(rows)
    repeats = lengths[codes]
    copies = np.repeat(np.arange(len(rows)), repeats)
    offsets = (np.cumsum(lengths) - lengths)[codes] - (np.cumsum(repeats) - repeats)
    cell = flat[offsets[copies] + np.arange(len(copies))]
    bounds = np.cumulative_sum(np.bincount(cell, minlength=len(rolled.cells)), include_initial=True)
    return StratumCells(heading, copies[np.argsort(cell, kind="stable")], bounds, present)


def read_parents(dataset: str, sources: Sequence[LinkSource]) -> Parents:
    """The parents of each member, from the versions of a hierarchy dataset."""
    columns = ([source.column(name).to_pylist() for name in ("member", "parent")] for source in sources)
    rows = (row for members, parents in columns for row in zip(members, parents, strict=True))
    return parents_in(((text(member), text(parent)) for member, parent in rows), dataset)


def text(value: object) -> str | None:
    """A stratum's value as it is reported, and as it is looked up in a hierarchy."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal) and value == int(value):
        return str(int(value))
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime) and value.microsecond and not value.tzinfo:
        return str(value).rstrip("0")
    return None if value is None else str(value)
