"""The breakdowns of one link, piece by piece."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from mspp_dagster.engines.queries.memory import give_back
from mspp_dagster.errors import RunError
from mspp_dagster.linkage.kernel.arrays import Flags
from mspp_dagster.linkage.kernel.cells import StratumCells, heading_of
from mspp_dagster.linkage.kernel.matching import Holder, Matcher
from mspp_dagster.linkage.kernel.measures import read_amounts
from mspp_dagster.linkage.kernel.sorted_rows import SortedRows
from mspp_dagster.linkage.kernel.sources import SourcePart
from mspp_dagster.linkage.kernel.spelling import spelled_parts
from mspp_dagster.linkage.kernel.tallies import CellTally
from mspp_dagster.linkage.kernel.tallying import Sides, cells_of_table, tallied
from mspp_dagster.linkage.metrics import Breakdown
from mspp_dagster.linkage.spilling.pieces import Pieces
from mspp_dagster.linkage.spilling.sizing import columns_of
from mspp_dagster.linkage.spilling.totals import Totals
from mspp_dagster.model.linkage.definitions import Measure, Semantics
from mspp_dagster.model.linkage.entries import AGGREGATES
from mspp_dagster.model.linkage.pairs import Pair

_BATCH = 2**17
_LINKED = "_mspp_linked"


class PieceCalculator:
    """One worker's tool for computing a link that does not fit in memory, a piece at a time."""

    def __init__(self, scratch: Path, semantics: Semantics) -> None:
        self._scratch = scratch
        self._semantics = semantics
        self._interrupted = threading.Event()

    def interrupt(self) -> None:
        """Ask the calculation to stop, from another thread."""
        self._interrupted.set()

    def close(self) -> None:
        """Do nothing, since it keeps nothing between two calls."""

    def breakdowns(self, sides: Sides, count: int) -> list[Breakdown]:
        """The breakdowns of one link, from both sides cut into `count` pieces on disk."""
        totals = new_totals(sides.pair)
        with self._folder() as folder:
            left = [self._cut(holder, sides, True, Pieces(folder, count)) for holder in sides.left]
            right = [self._cut(holder, sides, False, Pieces(folder, count)) for holder in sides.right]
            by_value = {place: Pieces(folder, count) for place in counted_by_value(sides.pair)}
            for number in self._each(count):
                taken = (
                    [(key, pieces.take(number)) for (key, _), pieces in zip(held, cut, strict=True)]
                    for held, cut in ((sides.left, left), (sides.right, right))
                )
                piece = sides._replace(left=next(taken), right=next(taken))
                for place, passed_on in add_piece(piece, self._semantics, totals).items():
                    by_value[place].add(*passed_on)
                del piece
            for place, pieces in by_value.items():
                for number in self._each(count):
                    add_distinct(sides, pieces.take(number), place, totals)
        return breakdowns_of(sides, totals)

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        self._interrupted.clear()
        with TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)

    def _each(self, count: int) -> Iterator[int]:
        for number in range(count):
            self._check()
            yield number
            give_back()

    def _check(self) -> None:
        if self._interrupted.is_set():
            raise RunError("It was interrupted.")

    def _cut(self, holder: Holder, sides: Sides, is_left: bool, pieces: Pieces) -> Pieces:
        key, source = holder
        for part in source.batches(columns_of(holder, sides, self._semantics, is_left), _BATCH):
            self._check()
            pieces.add(part, spelled_parts(key, part))
        return pieces


def new_totals(pair: Pair) -> list[Totals]:
    """Empty totals for a pair: the overall ones, then those of each stratum."""
    return [Totals() for _ in range(1 + len(pair.strata))]


def counted_by_value(pair: Pair) -> list[int]:
    """The places of the measures with a distinct count, which adds up only over pieces cut by the value."""
    return [place for place, measure in enumerate(pair.measures) if _distinct_only(measure).aggregates]


def add_piece(
    piece: Sides, semantics: Semantics, totals: Sequence[Totals]
) -> dict[int, tuple[SourcePart, list[pl.Series]]]:
    """Link one piece, and add its figures to the totals.

    Returns, for each measure that is counted by value, the rows for `add_distinct` and what cuts them.
    """
    prepared, linked = tallied(piece, Matcher(semantics))
    for total, tally in zip(totals, prepared.tallies, strict=True):
        total.add(tally, linked)
    by_row = np.empty_like(linked)
    by_row[prepared.records.rows] = linked
    return {
        place: _passed_on(piece, piece.pair.measures[place], by_row) for place in counted_by_value(piece.pair)
    }


def breakdowns_of(sides: Sides, totals: Sequence[Totals]) -> list[Breakdown]:
    """The finished breakdowns, once every piece has been added to the totals."""
    pair = sides.pair
    headings = [
        heading_of(stratum, stratum.column if pair.is_of_table else None, stratum_totals.named, hierarchy)
        for stratum, stratum_totals, hierarchy in zip(pair.strata, totals[1:], sides.hierarchies, strict=True)
    ]
    return list(map(Totals.breakdown, totals, [StratumCells.overall(0).heading, *headings]))


def _distinct_only(measure: Measure) -> Measure:
    names = (name for name in measure.aggregates if AGGREGATES[name] == "count_distinct")
    return measure._replace(aggregates=tuple(names))


def _passed_on(piece: Sides, measure: Measure, linked: Flags) -> tuple[SourcePart, list[pl.Series]]:
    """Without repeats, so that a measure with few values makes no large piece."""
    source = piece.left[0][1]
    names = [
        source.field(name).name
        for name in (*(stratum.column for stratum in piece.pair.strata), measure.column)
    ]
    frame = pl.DataFrame({**{name: source.column(name) for name in names}, _LINKED: linked}).unique()
    return SourcePart(source, frame.to_arrow()), [frame[source.field(measure.column).name]]


def add_distinct(sides: Sides, part: SourcePart, place: int, totals: Sequence[Totals]) -> None:
    """Add the distinct counts of the measure at `place`, from a piece that was cut by its value."""
    records = SortedRows(np.arange(0), np.arange(part.rows), None, None)
    amounts = read_amounts(_distinct_only(sides.pair.measures[place]), part, records.rows)
    linked = pl.Series(part.column(_LINKED)).to_numpy()
    for total, cells in zip(totals, cells_of_table(sides, part, records), strict=True):
        total.add_distinct(place, CellTally(cells, records, [amounts], False).of(linked))
