"""How much memory the query engine may use.

Past that it spills to disk, and left alone it grows with the data.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mspp_dagster.engines.quoting import literal

if TYPE_CHECKING:
    import duckdb

LARGE = 500_000_000
"""The size in bytes from which a file is worth a limit of its own."""

_COUNTED = 0.7
"""The engine does not count all that it allocates."""
_PER_VALUE = 200
_VECTOR, _ROW_GROUP = 2_048, 122_880
"""The rows that the engine handles at a time, and that it usually puts in a row group."""
_PER_THREAD = 240_000_000


def keep_within(connection: "duckdb.DuckDBPyConnection", share: int) -> int:
    """Limit the engine to a worker's share, in bytes. Returns how many threads fit in it."""
    limit = int(_COUNTED * share)
    connection.execute(
        f"SET memory_limit = '{limit}B'; SET allocator_flush_threshold = '{limit // 64}B'; "
        f"SET allocator_bulk_deallocation_flush_threshold = '{limit // 16}B'; SET VARIABLE has_share = true"
    )
    return max(1, min(os.cpu_count() or 1, limit // _PER_THREAD))


def row_group_within(share: int, threads: int, columns: int) -> int:
    """How many rows a row group may have. Each thread holds some, with all their columns."""
    fitting = int(_COUNTED * share) // (threads * columns * _PER_VALUE)
    return min(_ROW_GROUP, max(1, fitting // _VECTOR) * _VECTOR)


def give_back() -> None:
    """Return freed memory to the system. One library's allocator cannot use what another's keeps."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@contextmanager
def bounded_memory(connection: "duckdb.DuckDBPyConnection", size: int, columns: int) -> Iterator[None]:
    """Keeps the memory of a large streaming step flat. An engine with a share is bounded already."""
    if size < LARGE or connection.execute("SELECT getvariable('has_share')").fetchall() == [(True,)]:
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
