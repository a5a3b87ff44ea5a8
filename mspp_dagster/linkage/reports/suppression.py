"""Which cells to withhold so that none is small, and none follows from the others by subtraction.

The cells form a tree under the overall one. Each visible cell, less the visible cells under it,
leaves a remainder. Whatever a viewer can add up or subtract is a sum of such remainders, so it is
enough that each of them is empty or built on the minimum of identifiers.
"""

from collections.abc import Sequence, Set
from typing import NamedTuple


class Extent(NamedTuple):
    """What one kind of figure is built on, in each cell. The overall cell is the last."""

    rows: Sequence[float]
    identifiers: Sequence[float]


def withhold(
    parents: Sequence[int | None],
    overlapping: Set[int],
    extents: Sequence[Extent],
    already: Set[int],
    minimum: int,
) -> set[int]:
    """The cells to withhold, among them those that are so `already`.

    `parents` has each cell after its parent, and lacks the overall one.

    An `overlapping` cell shares members with one beside it, so it is never shown.
    """
    overall = len(parents)
    cells = range(overall + 1)
    small = (
        cell
        for extent in extents
        for cell in cells
        if extent.rows[cell] and extent.identifiers[cell] < minimum
    )
    hidden = {*already, *overlapping, *small}
    if overall in hidden:
        return set(cells)
    nearest: list[set[int]] = [set() for _ in cells]
    """The visible cells that are under each, with no other between."""
    floors = [[0.0] * len(extents) for _ in cells]
    """The least number of identifiers in each cell's remainder. Cells share some, so they do not add up."""

    def absorb(cell: int, below: int) -> None:
        nearest[cell] |= nearest[below]
        floors[cell] = list(map(max, floors[cell], floors[below]))

    def too_thin(cell: int) -> Extent | None:
        thin = None
        for index, extent in enumerate(extents):
            rows, identifiers = (of[cell] - sum(of[below] for below in nearest[cell]) for of in extent)
            floors[cell][index] = max(floors[cell][index], identifiers)
            if rows and floors[cell][index] < minimum:
                thin = thin or extent
        return thin

    for cell in (*reversed(range(overall)), overall):
        while cell not in overlapping and (thin := too_thin(cell)) and cell not in hidden:
            sizes = ((thin.identifiers[below], below) for below in nearest[cell] if thin.rows[below])
            _, smallest = min(sizes)
            hidden.add(smallest)
            nearest[cell].remove(smallest)
            absorb(cell, smallest)
        if cell != overall:
            above = overall if (parent := parents[cell]) is None else parent
            if cell in hidden:
                absorb(above, cell)
            else:
                nearest[above].add(cell)
    return hidden


def with_companions(
    parents: Sequence[int | None], overlapping: Set[int], linked: Sequence[float], withheld: Set[int]
) -> set[int]:
    """`withheld`, and enough more that the linked count of none follows from the cells around it.

    A cell in which nothing links is no cover for another, since the other direction can tell that it is zero.
    """
    overall, hidden = len(parents), set(withheld)
    children: list[list[int]] = [[] for _ in range(overall + 1)]
    for cell, parent in enumerate(parents):
        while parent is not None and parent in overlapping:
            parent = parents[parent]
        if cell not in overlapping:
            children[overall if parent is None else parent].append(cell)

    def companion(cell: int) -> int | None:
        """One more to withhold, among the cell and its children."""
        inside = [child for child in children[cell] if child in hidden]
        shown = [(linked[child], child) for child in children[cell] if child not in hidden]
        linking = [pair for pair in shown if pair[0]]
        covers = sum(1 for child in inside if linked[child])
        if cell in hidden:
            needs_one = not covers if linked[cell] else not inside
            return min(linking or shown)[1] if needs_one and (linking or (shown and not inside)) else None
        if covers == 1:
            return min(linking)[1] if linking else cell
        return min(shown)[1] if len(inside) == 1 and shown else None

    while more := {extra for extra in map(companion, range(overall + 1)) if extra is not None}:
        hidden |= more
    return hidden
