"""Rows on disk, sorted into pieces by the hash of a value."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa

from mspp_dagster.engines.queries.partitioning import dealt
from mspp_dagster.linkage.kernel.sources import SourcePart


class Pieces:
    """Rows on disk in so many numbered files.

    Rows with equal values get the same number, in all that have the same count.
    """

    def __init__(self, folder: Path, count: int) -> None:
        name = secrets.token_hex(8)
        self._paths = [folder / f"{name}.{number}" for number in range(count)]

    def add(self, part: SourcePart, values: Sequence[pl.Series]) -> None:
        """Append each row to the piece that its values hash to. Every part has the same columns."""
        self._empty = SourcePart(part, part.table.schema.empty_table())
        for number, table in dealt(part.table, values, len(self._paths)):
            with self._paths[number].open("ab") as file:
                for batch in table.to_batches():
                    file.write(batch.serialize())

    def take(self, number: int) -> SourcePart:
        """Read a piece and delete its file, so that each can be had once."""
        path, schema = self._paths[number], self._empty.table.schema
        if not path.exists():
            return self._empty
        with pa.OSFile(str(path)) as file:
            batches = [
                pa.ipc.read_record_batch(message, schema)
                for message in pa.ipc.MessageReader.open_stream(file)
            ]
        path.unlink()
        return SourcePart(self._empty, pa.Table.from_batches(batches))
