"""Reads as dependencies between assets.

Dagster has one mapping per pair of assets, with fixed offsets in the reader's periods, and no
cycles but an asset's on its own past. What does not fit is widened or left to metadata. Its mapping
also goes by shared days, so it gives a month every week that touches it. Runs never depend on this:
they read what the model says.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import dagster as dg

from mspp_dagster.model.definitions import Dataset, Model, Process
from mspp_dagster.model.periods.period import Period, Span
from mspp_dagster.model.reads import Read

_SAMPLE = 800
"""Enough periods to meet every position in the year, and a leap year of days."""


@dataclass
class Dependency:
    """An edge from one dataset to another that it is built from, with the reads behind it."""

    reader: Dataset
    source: Dataset
    reads: list[tuple[Process, Read]] = field(default_factory=list)

    def offsets(self) -> tuple[int, int] | None:
        """The narrowest window of the reader's periods that meets all that it reads."""
        if self.reader.periods is None or self.source.periods is None:
            return None
        lows, highs = zip(*self._windows(self.source.periods), strict=True)
        return min(lows), max(highs)

    def _windows(self, source: Span) -> Iterator[tuple[int, int]]:
        for process, read in self.reads:
            assert process.periods is not None
            if read.unit is None and not read.year_to_date:
                yield read.low, read.high
                continue
            # One fixed window must serve every period, so each end is taken as close as it can be.
            first = process.periods.first
            lows, highs = [], []
            for period in Span(first, first.shift(_SAMPLE if first.frequency == "day" else 60)):
                taken = read.periods(period, source)
                lows.append(_reach(period, taken.first, latest=True))
                highs.append(_reach(period, taken.last, latest=False))
            yield min(*lows, max(highs)), max(highs)


def _reach(period: Period, source: Period, latest: bool) -> int:
    """The offset of the last, or the first, of the reader's periods that overlap a source period."""
    overlapping = Span(source, source).overlapping(period.frequency)
    return (overlapping.last if latest else overlapping.first).ordinal - period.ordinal


@dataclass(frozen=True)
class Dependencies:
    """The edges between the model's assets, by the name of the reader."""

    shown: dict[str, list[Dependency]]
    hidden: dict[str, list[Dependency]]
    """Edges that would close a cycle between assets."""

    def of(self, dataset: str) -> list[dg.AssetDep]:
        """A dataset's shown edges, as Dagster's dependencies with their partition mappings."""
        return [
            dg.AssetDep(edge.source.name, partition_mapping=_mapping(edge)) for edge in self.shown[dataset]
        ]


def dependencies(model: Model) -> Dependencies:
    """The edges that the model's reads give, with enough of them hidden to leave no cycle."""
    edges: dict[tuple[str, str], Dependency] = {}
    for process in model.processes.values():
        for target in process.writes:
            for read in process.reads:
                pair = target, read.dataset
                edge = edges.setdefault(
                    pair, Dependency(model.datasets[target], model.datasets[read.dataset])
                )
                edge.reads.append((process, read))
    found = Dependencies({name: [] for name in model.datasets}, {name: [] for name in model.datasets})
    for (reader, source), edge in list(edges.items()):
        if reader == source:
            del edges[reader, source]
            (found.shown if (edge.offsets() or (0, 0))[1] < 0 else found.hidden)[reader].append(edge)
    while cycle := _a_cycle(edges):
        lagged = min(cycle, key=lambda pair: (edges[pair].offsets() or (0, 0))[::-1])
        found.hidden[lagged[0]].append(edges.pop(lagged))
    for (reader, _), edge in edges.items():
        found.shown[reader].append(edge)
    return found


def _a_cycle(edges: dict[tuple[str, str], Dependency]) -> list[tuple[str, str]]:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for reader, source in edges:
        sorter.add(reader, source)
    try:
        sorter.prepare()
    except CycleError as error:
        return [(reader, source) for source, reader in pairwise(error.args[1])]
    return []


def _mapping(edge: Dependency) -> dg.PartitionMapping | None:
    offsets = edge.offsets()
    if offsets is None:
        return None
    # An opening period has another writer, which does not read this source.
    return dg.TimeWindowPartitionMapping(*offsets, allow_nonexistent_upstream_partitions=True)
