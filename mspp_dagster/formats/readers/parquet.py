"""Parquet files. Their columns have types already, so only the names need work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import duckdb

from mspp_dagster.engines.quoting import identifier, parquet_scan
from mspp_dagster.formats.readers.delivery import LINE_COLUMN, InputFile
from mspp_dagster.formats.readers.headings import column_names

T = TypeVar("T")


def read_parquet(delivery: InputFile, connection: duckdb.DuckDBPyConnection, write: Callable[[str], T]) -> T:
    scan = parquet_scan(delivery.path)
    with _blaming_the_file(delivery):
        headings = [row[0] for row in connection.execute(f"DESCRIBE FROM {scan}").fetchall()]
    names = column_names(headings, delivery)
    columns = [f"#{n} AS {identifier(name or f'column_{n}')}" for n, name in enumerate(names, 1)]
    if delivery.with_line:
        columns.append(f"row_number() OVER () AS {LINE_COLUMN}")
    try:
        offset = " OFFSET 1" if delivery.without_first_row else ""
        return write(f"SELECT {', '.join(columns)} FROM {scan}{offset}")
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error:
        # A damaged page and a full disk fail alike. Reading without writing tells them apart.
        with _blaming_the_file(delivery):
            connection.execute(f"SELECT max(hash(COLUMNS(*))) FROM {scan}").fetchall()
        raise


@contextmanager
def _blaming_the_file(delivery: InputFile) -> Iterator[None]:
    try:
        yield
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except (duckdb.Error, UnicodeDecodeError) as error:
        raise delivery.error("this is not a Parquet file, or it is damaged or cut short.") from error
