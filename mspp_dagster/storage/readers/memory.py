"""Keeping a large load's memory flat. Left alone, the engine lets it grow with the file."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from mspp_dagster.storage.quoting import literal

LARGE = 500_000_000
"""The size in bytes from which a file is worth the limit."""


@contextmanager
def bounded_memory(connection: duckdb.DuckDBPyConnection, size: int, columns: int) -> Iterator[None]:
    if size < LARGE:
        yield
        return
    settings = "SELECT current_setting('memory_limit'), current_setting('threads')"
    [(before, threads)] = connection.execute(settings).fetchall()
    # Each thread needs its read buffers, and a row group of every column.
    connection.execute(f"SET memory_limit = '{max(1_000, threads * (64 + 8 * columns))}MB'")
    try:
        yield
    finally:
        connection.execute(f"SET memory_limit = {literal(before)}")
