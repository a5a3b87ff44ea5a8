"""Which cells of a table a viewer may see, so that no sum or difference of them is about a few records.

The records are kept in blocks, each of at least the minimum size. At first there is one. A cell is shown
only if cutting the blocks along its edge leaves no piece that is too small. So each shown cell is made of
whole blocks, and so is whatever can be added up or subtracted from shown cells. A withheld cell never is.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from typing import Generic, TypeVar

from mspp_dagster.model.definitions import Model
from mspp_dagster.model.linkage.entries import LinkageEntry

Group = TypeVar("Group", bound=Hashable)
"""Records that no breakdown tells apart."""


def minimum_cell_size(model: Model) -> int:
    """The fewest records that a figure for a viewer may rest on: `linkage.minimum_identifiers`."""
    return (model.semantics.settings if model.semantics else LinkageEntry()).minimum_identifiers


class Blocks(Generic[Group]):
    """The blocks into which the cells shown so far have cut the records."""

    def __init__(self, groups: Iterable[Group], is_large: Callable[[Iterable[Group]], bool]) -> None:
        """`is_large` tells whether some groups reach the minimum together. It should stop once they do."""
        self._block_of = dict.fromkeys(groups, 0)
        self._blocks = [set(self._block_of)]
        self._is_large = is_large

    def __iter__(self) -> Iterator[Set[Group]]:
        return iter(self._blocks)

    @staticmethod
    def of_counts(counts: Mapping[Group, int], minimum: int) -> "Blocks[Group]":
        """One block of groups that share no record, so that their sizes add up."""

        def is_large(groups: Iterable[Group]) -> bool:
            size = 0
            for group in groups:
                size += counts[group]
                if size >= minimum:
                    return True
            return False

        return Blocks((group for group, count in counts.items() if count), is_large)

    def admit(self, cell: Iterable[Group]) -> bool:
        """Whether a cell can be shown.

        If it can, the blocks are cut along it. Offer cells in one order, whatever was asked.
        """
        pieces = self._pieces(cell)
        cuts = {number: piece for number, piece in pieces.items() if len(piece) < len(self._blocks[number])}
        if not all(map(self._is_large, pieces.values())):
            return False
        for number, piece in cuts.items():
            if not self._is_large(group for group in self._blocks[number] if group not in piece):
                return False
        for number, piece in cuts.items():
            self._blocks[number] -= piece
            self._block_of.update(dict.fromkeys(piece, len(self._blocks)))
            self._blocks.append(set(piece))
        return True

    def shows(self, cell: Iterable[Group]) -> bool:
        """Whether the cell is made of whole blocks already. An empty one is."""
        return all(
            len(piece) == len(self._blocks[number]) and self._is_large(piece)
            for number, piece in self._pieces(cell).items()
        )

    def _pieces(self, cell: Iterable[Group]) -> Mapping[int, Set[Group]]:
        pieces = defaultdict(set)
        for group in cell:
            if group in self._block_of:
                pieces[self._block_of[group]].add(group)
        return pieces
