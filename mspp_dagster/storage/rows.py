"""Stored rows on their way to a person: paged, as a frame, as JSON or as a file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mspp_dagster.errors import UsageError
from mspp_dagster.storage.engine import Engine, explained
from mspp_dagster.storage.quoting import identifier, literal

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = {
    ".csv": "FORMAT csv, HEADER",
    ".parquet": "FORMAT parquet",
    ".json": "FORMAT json, ARRAY true",
}
# What a spreadsheet would run. A lone dash and a signed number are harmless, and common.
_FORMULA = r"^(?:[=@\t\r]|[+-].*[^0-9., ])"


@dataclass(frozen=True)
class Rows:
    """The result of a query. Nothing is read until it is asked for, and iterating streams."""

    engine: Engine
    sql: str

    @cached_property
    def columns(self) -> dict[str, str]:
        """Names and SQL types."""
        with explained():
            return self.engine.columns(self.sql)

    @cached_property
    def _count(self) -> int:
        with explained():
            return int(str(self.engine.value(f"SELECT count(*) FROM ({self.sql})")))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[dict[str, Any]]:
        names = list(self.columns)
        return (dict(zip(names, row, strict=True)) for row in self._stream(self.sql))

    def head(self, rows: int) -> "Rows":
        return Rows(self.engine, f"SELECT * FROM ({self.sql}) LIMIT {rows:d}")

    def as_json(self) -> Iterator[str]:
        """One JSON object per row, with decimals and long integers as exact numbers."""
        fields = ", ".join(f"{identifier(name)} := {identifier(name)}" for name in self.columns)
        return (text for (text,) in self._stream(f"SELECT to_json(struct_pack({fields})) FROM ({self.sql})"))

    def to_pandas(self) -> "pd.DataFrame":
        from mspp_dagster.storage.frames import to_pandas

        with explained():
            return to_pandas(self.engine.connection.sql(self.sql).to_arrow_table())

    def export(self, path: Path) -> None:
        """Write the whole file or none of it."""
        suffix = path.suffix.lower()
        if suffix not in _FORMATS:
            raise UsageError(f"{path.name} must end in one of {', '.join(_FORMATS)}.")
        if not path.parent.is_dir() or path.is_dir():
            raise UsageError(f"{path} cannot be written: name a file in a folder that exists.")
        sql = self._for_spreadsheets() if suffix == ".csv" else self.sql
        partial = path.absolute().with_name(f".{path.name}.{os.getpid()}.partial")
        try:
            with explained():
                self.engine.value(f"COPY ({sql}) TO {literal(str(partial))} ({_FORMATS[suffix]})")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _for_spreadsheets(self) -> str:
        def defused(text: str) -> str:
            is_formula = f"regexp_matches({text}, {literal(_FORMULA)}, 's')"
            return f"CASE WHEN {is_formula} THEN '''' || {text} ELSE {text} END"

        columns = []
        for name, form in self.columns.items():
            value = defused(identifier(name)) if form == "VARCHAR" else identifier(name)
            header = str(self.engine.value(f"SELECT {defused(literal(name))}"))
            columns.append(f"{value} AS {identifier(header)}")
        return f"SELECT {', '.join(columns)} FROM ({self.sql})"

    def _stream(self, sql: str) -> Iterator[tuple[Any, ...]]:
        with explained(), self.engine.connection.cursor() as cursor:
            cursor.execute(sql)
            while batch := cursor.fetchmany(10_000):
                yield from batch
