"""Stored rows on their way to a person: paged, as a frame, as JSON or as text."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.json_text import strict_json
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.engines.time_limit import time_limit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rows:
    """The result of a query. Nothing is read until it is asked for, and iterating streams."""

    engine: Engine
    sql: str
    seconds: float | None = None
    """How long one reading may take."""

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
        rows = self._stream(f"SELECT to_json(struct_pack({fields})) FROM ({self.sql})")
        return (strict_json(text) for (text,) in rows)

    def to_pandas(self) -> "pd.DataFrame":
        from mspp_dagster.engines.frames import to_pandas

        with explained():
            return to_pandas(self.engine.connection.sql(self.sql).to_arrow_table())

    def as_text(self) -> Iterator[tuple[str | None, ...]]:
        """Values as the engine spells them, which is exact also where Python has no such type."""
        fields = ", ".join(f"CAST({identifier(name)} AS VARCHAR)" for name in self.columns)
        return self._stream(f"SELECT {fields} FROM ({self.sql})")

    def _stream(self, sql: str) -> Iterator[tuple[Any, ...]]:
        with explained(), self.engine.connection.cursor() as cursor, self._in_time(cursor.interrupt):
            cursor.execute(sql)
            while batch := cursor.fetchmany(10_000):
                yield from batch

    def _in_time(self, interrupt: Callable[[], None]) -> AbstractContextManager[None]:
        if self.seconds is None:
            return nullcontext()
        return time_limit(self.seconds, interrupt, f"The query was stopped after {self.seconds:g} seconds.")
