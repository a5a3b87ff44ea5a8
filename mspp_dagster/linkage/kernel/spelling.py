"""Identifiers as text, and the dictionary that numbers them."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import polars as pl

from mspp_dagster.errors import DataError
from mspp_dagster.linkage.kernel.arrays import Flags, Integers
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.model.linkage.definitions import Key

Repair = Literal["case_and_spaces", "leading_zeros"]

_REPAIRS: dict[Repair, Callable[[pl.Series], pl.Series]] = {
    "case_and_spaces": lambda text: text.str.replace_all(r"[\s\u200b\ufeff]+", "").str.to_uppercase(),
    "leading_zeros": lambda text: text.str.replace(r"^0+(.)", "${1}"),
}


def spelled_parts(key: Key, source: LinkSource, repairs: Sequence[Repair] = ()) -> list[pl.Series]:
    """Each column of a key as text, after these repairs. What a repair leaves empty is NULL."""
    parts = [_spelled(column, source) for column in key.columns]
    for repair in repairs:
        parts = [_REPAIRS[repair](part).replace("", None) for part in parts]
    return parts


def readable(key: Key, source: LinkSource) -> pl.Series:
    """Each row's identifier as one text, for a person to read. Two composites may look alike here."""
    return pl.select(pl.concat_str(list(map(pl.lit, spelled_parts(key, source))), separator="|")).to_series()


def _spelled(column: str, source: LinkSource) -> pl.Series:
    values = pl.Series("identifier", source.column(column))
    if values.dtype.is_float() or values.dtype.is_decimal():
        values = _whole(values, f"column {column} of {source}")
    if isinstance(values.dtype, pl.Datetime):  # Midnight is spelled as its date.
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    return values.cast(pl.String)


def _whole(values: pl.Series, where: str) -> pl.Series:
    """A fraction has several spellings, and a long floating-point number has already lost digits."""
    doubts = [(values != values.floor(), "is not a whole number")]
    if values.dtype.is_float():
        limit = 2**53 if values.dtype == pl.Float64 else 2**24
        doubts.append((values.abs() >= limit, "has more digits than a floating-point number keeps"))
    for doubtful, reason in doubts:
        if doubtful.any():
            raise DataError(
                f"{where} holds {values.filter(doubtful)[0]}, which {reason}, so it cannot be compared as "
                "an identifier without loss. Declare the column as text."
            )
    return values.cast(pl.Int128)


class Dictionary:
    """Gives each distinct identifier a number, the same in every dataset and thread."""

    def __init__(self) -> None:
        self._form = pl.Categorical(pl.Categories.random())
        self._anchor = pl.Series([], dtype=self._form)  # Polars forgets the numbers with their last column.
        self.size = 0

    def codes(self, parts: Sequence[pl.Series]) -> tuple[Integers, Flags | None]:
        """The number of each row's identifier, and which rows have one. All parts must be filled."""
        text = parts[-1]
        for part in parts[-2::-1]:  # The length keeps ("a", "bc") apart from ("ab", "c").
            text = part.str.len_bytes().cast(pl.String) + ":" + part + text
        codes = text.cast(self._form).to_physical().fill_null(0).to_numpy().astype(np.int64)
        self.size = max(self.size, int(codes.max(initial=0)))
        return codes, text.is_not_null().to_numpy() if text.has_nulls() else None
