"""Rates on Spark. Executors cut both sides into pieces by identifier, and run the kernel on each piece.

That is `spilling` with Spark's shuffle in place of the disk. Only the figures of the cells come back.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from mspp_dagster.engines.queries.partitioning import dealt
from mspp_dagster.engines.spark.cluster import Jobs
from mspp_dagster.engines.spark.shuffling import RowGroups, SentRows, cores_of, shuffled, stretches
from mspp_dagster.engines.spark.values import UntranslatableError
from mspp_dagster.errors import Problem
from mspp_dagster.linkage.kernel.matching import Holder
from mspp_dagster.linkage.kernel.sources import LinkSource, SourcePart
from mspp_dagster.linkage.kernel.spelling import spelled_parts
from mspp_dagster.linkage.kernel.tallying import Sides
from mspp_dagster.linkage.metrics import Breakdown
from mspp_dagster.linkage.spilling import piecework
from mspp_dagster.linkage.spilling.sizing import columns_of, pieces_for
from mspp_dagster.linkage.spilling.totals import Totals
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.linkage.definitions import Measure, Semantics
from mspp_dagster.model.linkage.entries import AGGREGATES
from mspp_dagster.model.linkage.pairs import Pairs

if TYPE_CHECKING:
    from mspp_dagster.engines.spark.static_check import StaticCheck

_PIECE = 2**29
"""The bytes that one task may use."""


def breakdowns_on_spark(sides: Sides, semantics: Semantics, jobs: Jobs) -> list[Breakdown]:
    """The breakdowns of one link, computed on Spark. A sum of floating-point numbers is refused."""
    for measure in filter(_is_added, sides.pair.measures):
        if pa.types.is_floating(sides.left[0][1].field(measure.column).type):
            raise _refusal(measure)
    held = [*sides.left, *sides.right]
    empty = [
        _without_rows(holder[1], columns_of(holder, sides, semantics, number < len(sides.left)))
        for number, holder in enumerate(held)
    ]
    work = _Work(sides, semantics, held, empty, max(cores_of(jobs), pieces_for(sides, semantics, _PIECE)))
    items = [
        (number, stretch) for number, (_, source) in enumerate(held) for stretch in stretches(source.paths)
    ]
    steps = [work.link, work.count_values] if piecework.counted_by_value(sides.pair) else [work.link]
    (totals, *_) = work.link({})  # Without any row, the figures still have their form.
    assert isinstance(totals, list)
    for found in shuffled(jobs, items, work.cut, steps, work.count):
        for total, other in zip(totals, found, strict=True):
            total.merge(other)
    return piecework.breakdowns_of(sides, totals)


def _without_rows(source: LinkSource, columns: Sequence[str]) -> SourcePart:
    return SourcePart(source, next(source.batches(columns, 1)).table.schema.empty_table())


@dataclass(frozen=True)
class _Work:
    """The steps of one link that run on the executors."""

    sides: Sides
    semantics: Semantics
    held: Sequence[Holder]
    """The left's, then the right's."""
    empty: Sequence[SourcePart]
    """For each of them, its columns."""
    count: int

    def cut(self, item: tuple[int, RowGroups]) -> Iterator[SentRows]:
        number, stretch = item
        key, source = self.held[number]
        names = self.empty[number].table.column_names
        with pq.ParquetFile(stretch.path) as file:
            read = file.read_row_groups(
                stretch.groups, [name for name in names if name.lower() in source.fields]
            )
        given = [read[name] if name in read.column_names else pa.nulls(len(read)) for name in names]
        part = SourcePart(source, pa.table(given, names))
        for piece, table in dealt(part.table, spelled_parts(key, part), self.count):
            yield SentRows(piece, str(number), table)

    def link(self, tables: Mapping[str, Sequence[pa.Table]]) -> Iterator[SentRows | list[Totals]]:
        parts = [
            (key, SourcePart(empty, pa.concat_tables(tables.get(str(number), [empty.table]))))
            for number, ((key, _), empty) in enumerate(zip(self.held, self.empty, strict=True))
        ]
        lefts, totals = len(self.sides.left), piecework.new_totals(self.sides.pair)
        piece = self.sides._replace(left=parts[:lefts], right=parts[lefts:])
        by_value = piecework.add_piece(piece, self.semantics, totals)
        yield totals
        for place, (part, values) in by_value.items():
            yield from (
                SentRows(number, str(place), table) for number, table in dealt(part.table, values, self.count)
            )

    def count_values(self, tables: Mapping[str, Sequence[pa.Table]]) -> Iterator[list[Totals]]:
        totals = piecework.new_totals(self.sides.pair)
        for place, found in tables.items():
            piecework.add_distinct(
                self.sides, SourcePart(self.empty[0], pa.concat_tables(found)), int(place), totals
            )
        yield totals


def _is_added(measure: Measure) -> bool:
    return any(AGGREGATES[name] in ("sum", "mean") for name in measure.aggregates)


def _refusal(measure: Measure) -> UntranslatableError:
    advice = "A sum of floating-point numbers depends on their order. Declare the column as a decimal."
    return UntranslatableError(advice, f"the sum of {measure.column}, for the measure {measure.concept}")


def linkage_refusals(model: Model, rehearsal: "StaticCheck") -> Iterator[Problem]:
    """An error for each floating-point measure that is added up, which Spark would refuse."""
    for pair in Pairs(model).all.values():
        for measure in filter(_is_added, pair.measures):
            if rehearsal.columns(pair.left).get(measure.column.lower()) in ("DOUBLE", "FLOAT"):
                place = model.datasets[pair.left].place / "columns" / measure.column
                yield place.problem(f"linkage of {pair.left}: {_refusal(measure)}")
