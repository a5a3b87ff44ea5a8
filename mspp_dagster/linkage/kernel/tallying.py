"""From the sources of one link to its tallies, in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mspp_dagster.linkage.kernel.arrays import Flags
from mspp_dagster.linkage.kernel.cells import StratumCells, pooled, stratified
from mspp_dagster.linkage.kernel.matching import Coding, Holder, Matcher
from mspp_dagster.linkage.kernel.measures import read_amounts
from mspp_dagster.linkage.kernel.memo import Memo
from mspp_dagster.linkage.kernel.sorted_rows import SortedRows
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.linkage.kernel.tallies import CellTally
from mspp_dagster.model.linkage.pairs import Pair


class Sides(NamedTuple):
    """What one link of a pair reads in one period."""

    pair: Pair
    left: Sequence[Holder]
    right: Sequence[Holder]
    hierarchies: tuple[tuple[LinkSource, ...], ...]
    """For each stratum."""
    coding: Coding


@dataclass(frozen=True)
class Prepared:
    """The left of a link, sorted and tallied as far as that does not depend on the right."""

    records: SortedRows
    tallies: list[CellTally]
    """The overall one, then one for each stratum."""

    @property
    def nbytes(self) -> int:
        """About how much memory its tallies take."""
        return sum(tally.nbytes for tally in self.tallies)


def tallied(sides: Sides, matcher: Matcher, memo: Memo | None = None) -> tuple[Prepared, Flags]:
    """The left, and whether each of its rows links, in the order of its records."""
    if not sides.pair.is_of_table:
        return _of_whole(sides, matcher)
    name = sides.left[0], sides.coding, sides.hierarchies, matcher.token
    prepared = memo.get(name, lambda: _of_table(sides, matcher)) if memo else _of_table(sides, matcher)
    linked = matcher.linked(prepared.records, sides.right, sides.coding)
    if unnamed := len(prepared.records.rows) - len(linked):
        linked = np.concatenate([linked, np.zeros(unnamed, np.bool_)])
    return prepared, linked


def cells_of_table(sides: Sides, source: LinkSource, records: SortedRows) -> list[StratumCells]:
    """The overall cell of a left that is one table, then the cells of each stratum."""
    strata = zip(sides.pair.strata, sides.hierarchies, strict=True)
    cells = (stratified(stratum, source, records.rows, hierarchy) for stratum, hierarchy in strata)
    return [StratumCells.overall(source.rows), *cells]


def _of_table(sides: Sides, matcher: Matcher) -> Prepared:
    records, source = matcher.records(sides.left[0], sides.coding), sides.left[0][1]
    amounts = [read_amounts(measure, source, records.rows) for measure in sides.pair.measures]
    cells = cells_of_table(sides, source, records)
    return Prepared(
        records, [CellTally(breakdown, records, amounts, records.is_timed_by_row) for breakdown in cells]
    )


def _of_whole(sides: Sides, matcher: Matcher) -> tuple[Prepared, Flags]:
    """The rows of all its tables, once for each key. That suits distinct counts, and no measure."""
    pair, left, right, hierarchies, coding = sides
    tables = [matcher.records(holder, coding) for holder in left]
    codes = np.concatenate([table.by_row(table.codes) for table in tables])
    known = np.concatenate([table.by_row(np.ones(len(table.codes), np.bool_)) for table in tables])
    records = SortedRows.of(codes, known, None, None)
    linked = np.concatenate([table.by_row(matcher.linked(table, right, coding)) for table in tables])[
        records.rows
    ]
    cells = [StratumCells.overall(len(codes))]
    for number, hierarchy in enumerate(hierarchies):
        columns = [(pair.strata_by_table[key.dataset][number], source) for key, source in left]
        cells.append(pooled(columns, records.rows, hierarchy))
    by_row = any(table.is_timed_by_row for table in tables)
    return Prepared(records, [CellTally(breakdown, records, (), by_row) for breakdown in cells]), linked
