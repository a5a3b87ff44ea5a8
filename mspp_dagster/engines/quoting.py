"""The only ways in which a name, a value or a path becomes part of a query."""

import glob
from collections.abc import Sequence
from pathlib import Path


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path | str) -> str:
    """A path for `read_csv` or `read_parquet`, which would take `[`, `*` and `?` for a pattern."""
    return literal(glob.escape(str(path)))


def parquet_scan(path: Path | str) -> str:
    # A folder named like `year=2014` must not become a column.
    return f"read_parquet({file_literal(path)}, hive_partitioning = false)"


def record_id(key: Sequence[str]) -> str:
    """The values of a key of several columns are joined by |, and stay apart if they hold one."""
    texts = [f"CAST({value} AS VARCHAR)" for value in key]
    if len(texts) == 1:
        return texts[0]
    return " || '|' || ".join(rf"replace(replace({text}, '\', '\\'), '|', '\|')" for text in texts)
