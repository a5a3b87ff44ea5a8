"""Which cells a stratum's value counts in: its own, and that of every member above it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from mspp_dagster.errors import DataError
from mspp_dagster.linkage.metrics import CellTree

Parents = Mapping[str, Sequence[str]]
Value = str | None


@dataclass(frozen=True)
class RollUp:
    """The cells of a stratum with a hierarchy, and the numbers of those that each value counts in."""

    cells: list[Value]
    """Each parent before its members."""
    counts_in: dict[Value, list[int]]
    tree: CellTree


def parents_in(rows: Iterable[tuple[Value, Value]], dataset: str) -> Parents:
    """The parents of each member, from rows of member and parent.

    A member may have several parents, and the top one may be its own.
    """
    parents: dict[str, dict[str, None]] = {}
    for member, parent in rows:
        if member is not None:
            parents.setdefault(member, {})
            if parent is not None and parent != member:
                parents[member][parent] = None
                parents.setdefault(parent, {})
    try:
        return {member: list(parents[member]) for member in TopologicalSorter(parents).static_order()}
    except CycleError as error:
        circle = ", ".join(error.args[1])
        raise DataError(
            f"the hierarchy {dataset} runs in a circle: {circle}. Remove one of its rows."
        ) from None


def roll_up(values: Sequence[Value], parents: Parents) -> RollUp:
    """The cells that these values count in.

    `parents` lists each parent before its members. A value that it lacks stands alone at the end.
    """
    above: dict[Value, set[Value]] = {}
    paths: dict[Value, tuple[str, ...]] = {}
    for member, own in parents.items():
        above[member] = {member, *(higher for parent in own for higher in above[parent])}
        paths[member] = (*(paths[own[0]] if own else ()), member)
    reached = {higher for value in values for higher in above.get(value, ())}
    cells = [*sorted(reached, key=paths.__getitem__), *(value for value in values if value not in above)]
    number = {cell: index for index, cell in enumerate(cells)}
    overlapping = {higher for value in values for higher in above.get(value, set()) - {*paths.get(value, ())}}
    tree = CellTree(
        levels=[len(paths[cell]) if cell in paths else None for cell in cells],
        parents=[number[paths[cell][-2]] if len(paths.get(cell, ())) > 1 else None for cell in cells],
        overlapping=sorted(number[cell] for cell in overlapping),
    )
    return RollUp(
        cells, {value: [number[ancestor] for ancestor in above.get(value, [value])] for value in values}, tree
    )
