"""How identifier columns of different types are compared without loss, or why they cannot be."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Literal

import pyarrow as pa

from mspp_dagster.errors import DataError
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.model.linkage.definitions import Key

Kind = Literal["integer", "number", "text", "date", "timestamp", "boolean", "empty", "other"]

_COMPARABLE: list[set[Kind]] = [{"integer", "number", "text"}, {"date", "text"}, {"date", "timestamp"}]


def kind_of(form: pa.DataType) -> Kind:
    """The kind of identifier that an Arrow type holds. An integer is what fits 64 signed bits."""
    types = pa.types
    if types.is_integer(form) and not types.is_uint64(form):
        return "integer"
    if types.is_integer(form) or types.is_floating(form) or types.is_decimal(form):
        return "number"
    if types.is_string(form) or types.is_large_string(form):
        return "text"
    if types.is_date(form):
        return "date"
    if types.is_timestamp(form):
        return "timestamp"
    return "boolean" if types.is_boolean(form) else "empty" if types.is_null(form) else "other"


def kinds_of(key: Key, source: LinkSource) -> tuple[Kind, ...]:
    """The kind of each column of a key."""
    return tuple(kind_of(source.field(column).type) for column in key.columns)


def are_comparable(first: Kind, second: Kind) -> bool:
    """Whether identifiers of these two kinds can be compared without loss."""
    return (
        first == second
        or "empty" in (first, second)
        or any({first, second} <= group for group in _COMPARABLE)
    )


def are_integers(kinds: Iterable[tuple[Kind, ...]]) -> bool:
    """Whether the identifiers can be compared as they are. Otherwise they are compared as text."""
    return set(kinds) <= {("integer",), ("empty",)}


def check_comparable(holders: Sequence[tuple[Key, LinkSource]]) -> None:
    """Raise DataError, naming two columns, if the keys of these sources cannot be compared."""
    for part in range(len(holders[0][0].columns)):
        found: dict[Kind, str] = {}
        for key, source in holders:
            column = key.columns[part]
            kind = kind_of(source.field(column).type)
            if kind not in found and not (kind == "text" and source.is_empty(column)):
                found[kind] = f"column {column} of {source}"
        for first, second in combinations(found, 2):
            if not are_comparable(first, second):
                raise DataError(
                    f"{holders[0][0].identifier} cannot be compared: "
                    f"{found[first]} has the type {first}, and "
                    f"{found[second]} the type {second}. Declare one type for both."
                )
