"""Reading a delivered file as a typed table. `docs/files.md` states the rules for users."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import duckdb

from mspp_dagster.storage.readers.delimited import read_delimited
from mspp_dagster.storage.readers.delivery import Delivery
from mspp_dagster.storage.readers.parquet import read_parquet

__all__ = ["Delivery", "read"]

T = TypeVar("T")

_UNSUPPORTED_SUFFIXES = "xls xlsx xlsm xlsb ods dbf xml json jsonl ndjson gz bz2 xz zst zip 7z"
_UNSUPPORTED_OPENINGS = {
    b"PK\x03\x04": "zip, xlsx or ods",
    b"\xd0\xcf\x11\xe0": "xls",
    b"\x1f\x8b": "gz",
    b"%PDF-": "pdf",
    b"<?xml": "xml",
    b"<!DOCTYPE": "html",
    b"<!doctype": "html",
    b"<html": "html",
}


def read(
    delivery: Delivery, connection: duckdb.DuckDBPyConnection, scratch: Path, write: Callable[[str], T]
) -> T:
    """Hand `write` a query for the file's rows and return its result, or raise `DataError`.

    `write` is called again, with another query, if the engine's error shows that the first was a bad guess.
    """
    suffix = delivery.path.suffix.lower().removeprefix(".")
    try:
        with delivery.path.open("rb") as file:
            opening = file.read(16)
    except OSError as error:
        raise delivery.error(f"the file cannot be read: {error.strerror}.") from None
    if not opening:
        raise delivery.error("the file is empty (0 bytes). A table without rows still needs its header.")
    if suffix in ("parquet", "pq") or opening.startswith(b"PAR1\x15"):
        return read_parquet(delivery, connection, write)
    named = suffix if suffix in _UNSUPPORTED_SUFFIXES.split() else None
    if kind := next((k for start, k in _UNSUPPORTED_OPENINGS.items() if opening.startswith(start)), named):
        raise delivery.error(f"its format ({named or kind}) is not supported. Deliver it as CSV or Parquet.")
    return read_delimited(delivery, connection, scratch, write)
