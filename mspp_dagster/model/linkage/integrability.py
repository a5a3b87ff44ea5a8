"""Which datasets share an identifier. It follows from metadata alone, through an inverted index."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from mspp_dagster.model.linkage.definitions import Key

Index = dict[str, dict[str, list[Key]]]
"""For each identifier, the datasets that hold it, and where."""


class IdentifierLink(NamedTuple):
    """One way to look up the left's identifiers in the right. Several keys on a side are taken together."""

    identifier: str
    left: tuple[Key, ...]
    right: tuple[Key, ...]

    @property
    def left_column(self) -> str | None:
        return self.left[0].label if len(self.left) == 1 else None

    @property
    def right_column(self) -> str | None:
        return self.right[0].label if len(self.right) == 1 else None

    def __str__(self) -> str:
        return f"{self.identifier}: {' or '.join(map(str, self.left))} in {' or '.join(map(str, self.right))}"


@dataclass(frozen=True)
class Integrable:
    """Two datasets that share an identifier. The relation is symmetric, so each pair is listed once."""

    left: str
    right: str
    identifier: str
    left_columns: list[str]
    right_columns: list[str]


def inverted_index(keys: Iterable[Key], wholes: Mapping[str, Sequence[str]]) -> Index:
    """A dataset that is made of several tables holds the keys of all of them."""
    whole_of = {table: whole for whole, tables in wholes.items() for table in tables}
    index: Index = {}
    for key in keys:
        for holder in filter(None, (key.dataset, whole_of.get(key.dataset))):
            index.setdefault(key.identifier, {}).setdefault(holder, []).append(key)
    return index


def sharing(index: Index) -> Iterator[tuple[str, str, str]]:
    """Two datasets and an identifier of both. A whole is not paired with its own tables."""
    for identifier, holders in index.items():
        for first, second in combinations(holders, 2):
            if set(holders[first]).isdisjoint(holders[second]):
                yield first, second, identifier


def integrable(index: Index) -> list[Integrable]:
    def columns(holder: str, identifier: str) -> list[str]:
        return [key.label if key.dataset == holder else str(key) for key in index[identifier][holder]]

    return [
        Integrable(first, second, identifier, columns(first, identifier), columns(second, identifier))
        for first, second, identifier in sharing(index)
    ]


def links(index: Index, left: str, right: str, identifier: str) -> list[IdentifierLink]:
    """A table gives a link for each of its keys, and on the right one more for any of them."""

    def sides(holder: str, with_any: bool) -> list[tuple[Key, ...]]:
        keys = tuple(index[identifier][holder])
        if keys[0].dataset != holder:
            return [keys]
        together = [keys] if with_any and len(keys) > 1 else []
        return [(key,) for key in keys] + together

    return [
        IdentifierLink(identifier, own, other) for own in sides(left, False) for other in sides(right, True)
    ]
