"""Rows on disk, sorted into pieces by the hash of a value."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from mspp_dagster.linkage.sources import Part


class Pieces:
    """Rows with equal values get the same number, in all that have the same count."""

    def __init__(self, folder: Path, count: int) -> None:
        name = secrets.token_hex(8)
        self._paths = [folder / f"{name}.{number}" for number in range(count)]

    def add(self, part: Part, values: Sequence[pl.Series]) -> None:
        """Every part has the same columns."""
        self._empty = Part(part, part.table.schema.empty_table())
        if part.rows == 0:
            return
        frame = pl.DataFrame({str(place): one for place, one in enumerate(values)})
        # A row that lacks a value belongs with no other, so such rows are dealt out evenly.
        lacking = pl.when(pl.any_horizontal(pl.all().is_null())).then(pl.row_index().cast(pl.UInt64))
        hashed = lacking.otherwise(frame.hash_rows()) % len(self._paths)
        numbers = frame.select(hashed.cast(pl.UInt16)).to_series().to_numpy()
        arranged, start = part.table.take(pl.Series(np.argsort(numbers, kind="stable")).to_arrow()), 0
        for path, size in zip(self._paths, np.bincount(numbers).tolist(), strict=False):
            if size:
                with path.open("ab") as file:
                    for batch in arranged.slice(start, size).to_batches():
                        file.write(batch.serialize())
            start += size

    def take(self, number: int) -> Part:
        """Each can be had once."""
        path, schema = self._paths[number], self._empty.table.schema
        if not path.exists():
            return self._empty
        with pa.OSFile(str(path)) as file:
            batches = [
                pa.ipc.read_record_batch(one, schema) for one in pa.ipc.MessageReader.open_stream(file)
            ]
        path.unlink()
        return Part(self._empty, pa.Table.from_batches(batches))
