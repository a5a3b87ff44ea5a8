"""What a message says of one rule or dimension, cell by cell."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from typing import NamedTuple

from mspp_dagster.dq.assessment.evaluations import CELL, FAILED, RULE, TOTAL, Count
from mspp_dagster.dq.messages.kinds import Measurement
from mspp_dagster.dq.messages.submissions import EVALUATIONS, Submission
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.storage.store import Store

Cell = frozenset[tuple[str, str | None]]
"""The keys of scopes, each with its value. The cell of a count leaves out those that are empty."""


class CellCounts(NamedTuple):
    """A rule's count in one cell of a message."""

    number: int
    """The cell's, in the message's files."""
    counts: Count


def cell_of(measurement: Measurement) -> Cell:
    """The cell that a measurement is about: the keys of its scopes, with their values."""
    return frozenset((same_name(scope), value) for scope, value in measurement.scope.items())


class MessageCells:
    """The cells of stored messages. It reads a message's counts once, and only if they are asked for."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._read: dict[int, dict[str, dict[Cell, CellCounts]]] = {}

    def named(self, submission: Submission, key: str) -> list[Cell]:
        """The cells in which a message speaks of a rule or a dimension.

        A rule that has only a total has none.
        """
        if submission.kind == EVALUATIONS:
            return list(self.counted(submission, key))
        return [
            cell_of(measurement)
            for measurement in submission.measurements
            if same_name(measurement.dimension) == key
        ]

    def counted(self, submission: Submission, key: str) -> Mapping[Cell, CellCounts]:
        """A rule's count in each cell of a message."""
        if "counts" not in submission.part.files:
            return {}
        if submission.id not in self._read:
            import pyarrow.parquet as pq

            found: dict[str, dict[Cell, CellCounts]] = defaultdict(dict)
            with pq.ParquetFile(submission.part.open(self.store).counts) as file:
                for row in (row for batch in file.iter_batches() for row in batch.to_pylist()):
                    rule, number, total, failed = map(row.pop, (RULE, CELL, TOTAL, FAILED))
                    cell = frozenset(
                        (same_name(name), value) for name, value in row.items() if value is not None
                    )
                    found[same_name(rule)][cell] = CellCounts(number, Count(total, failed))
            self._read[submission.id] = found
        return self._read[submission.id].get(key, {})


def breakdown(cells: Iterable[Cell]) -> set[str]:
    """The scopes that any of these cells has a value for."""
    return {scope for cell in cells for scope, _ in cell}


def may_overlap(cells: Iterable[Cell], others: Iterable[Cell]) -> bool:
    """Whether cells of the two groups may share records: two may, unless they differ in a scope for which
    both have a value.
    """
    for (scopes, group), (other_scopes, other_group) in product(_grouped(cells), _grouped(others)):
        shared = sorted(scopes & other_scopes)
        seen = {tuple(cell[scope] for scope in shared) for cell in group}
        if any(tuple(cell[scope] for scope in shared) in seen for cell in other_group):
            return True
    return False


def _grouped(cells: Iterable[Cell]) -> list[tuple[frozenset[str], list[dict[str, str | None]]]]:
    groups = defaultdict(list)
    for cell in map(dict, cells):
        groups[frozenset(cell)].append(cell)
    return list(groups.items())
