"""Rows dealt into pieces, so that those which belong together can be worked on apart from the rest."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import pyarrow as pa


def dealt(table: pa.Table, values: Sequence[pl.Series], count: int) -> Iterator[tuple[int, pa.Table]]:
    """The pieces that get any rows, with their numbers. Rows with equal values are in the same."""
    if table.num_rows == 0:
        return
    frame = pl.DataFrame({str(place): series for place, series in enumerate(values)})
    # A row that lacks a value belongs with no other, so such rows are dealt out evenly.
    lacking = pl.when(pl.any_horizontal(pl.all().is_null())).then(pl.row_index().cast(pl.UInt64))
    yield from split(table, frame.select(lacking.otherwise(frame.hash_rows()) % count).to_series())


def split(table: pa.Table, pieces: pl.Series) -> Iterator[tuple[int, pa.Table]]:
    """A table's rows by piece, with each piece's number.

    `pieces` has each row's number, which is below 65,536.
    """
    numbers = pieces.cast(pl.UInt16).to_numpy()
    arranged, start = table.take(pl.Series(np.argsort(numbers, kind="stable")).to_arrow()), 0
    for number, size in enumerate(np.bincount(numbers).tolist()):
        if size:
            yield number, arranged.slice(start, size)
        start += size
