"""Rows that are too many for memory, put aside in a Parquet file as they come."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from mspp_dagster.dq.exchange.names import Located
from mspp_dagster.engines.engine import Engine

BATCH = 20_000
BATCH_CHARACTERS = 8_000_000


class StagedRows:
    """A Parquet file to which rows are added one by one, and written in batches."""

    def __init__(self, path: Path, types: Mapping[str, Any]) -> None:
        self.path, self.count = path, 0
        self._schema = pa.schema(types)
        self._writer = pq.ParquetWriter(path, self._schema)
        self._rows: list[tuple[Any, ...]] = []
        self._characters = 0

    def add(self, row: tuple[Any, ...], characters: int) -> None:
        """Add a row whose texts have so many characters in all."""
        self._rows.append(row)
        self.count += 1
        self._characters += characters
        if len(self._rows) >= BATCH or self._characters > BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        if self._rows:
            self._writer.write_table(pa.table(list(zip(*self._rows, strict=True)), schema=self._schema))
        self._rows, self._characters = [], 0

    def close(self) -> None:
        """Write the last batch, after which the file can be read."""
        self._flush()
        self._writer.close()


@contextmanager
def frugal_connection(scratch: Path, source: Located) -> Iterator[duckdb.DuckDBPyConnection]:
    """A DuckDB connection with 400 MB of memory. It spills to `scratch` rather than grow with the message."""
    with closing(Engine(scratch)) as engine:
        engine.use_threads(1)
        engine.connection.execute("SET memory_limit = '400MB'")
        try:
            yield engine.connection
        except duckdb.OutOfMemoryException:
            raise source.error(
                "its details need more than 400 MB to sort, which is the limit. Keep fewer."
            ) from None


def streamed(connection: duckdb.DuckDBPyConnection, sql: str) -> Iterator[tuple[Any, ...]]:
    """The rows of a query, fetched a hundred at a time."""
    result = connection.execute(sql)
    while rows := result.fetchmany(100):
        yield from rows
