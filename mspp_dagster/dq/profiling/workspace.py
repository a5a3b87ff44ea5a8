"""The temporary views and tables of one profiling."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import duckdb

from mspp_dagster.storage.engine import Engine
from mspp_dagster.storage.quoting import identifier, literal

SMALL = 100_000
"""Fewer rows than this are best read once, by one thread."""
_PREFIX = f"_{secrets.token_hex(4)}_"


def hidden(name: str) -> str:
    """A name that no data has and no rule can know."""
    return _PREFIX + name


ROW = hidden("row")
"""The column with a row's number in the data's order, from 1."""


class Workspace:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._made: dict[str, str] = {}

    def create(self, kind: Literal["VIEW", "TABLE"], name: str, select: str) -> str:
        """Returns the name, quoted."""
        name = identifier(name)
        self._made[name] = kind
        self.engine.connection.execute(f"CREATE OR REPLACE TEMP {kind} {name} AS {select}")
        return name

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        return self.engine.connection.execute(select).fetchall()

    def write(self, select: str, path: Path) -> int:
        """Returns the number of rows."""
        return int(self.rows(f"COPY ({select}) TO {literal(str(path))} (FORMAT parquet)")[0][0])

    def clear(self) -> None:
        while self._made:
            name, kind = next(iter(self._made.items()))
            try:
                self.engine.connection.execute(f"DROP {kind} IF EXISTS {name}")
            except duckdb.InterruptException:
                continue
            del self._made[name]


@contextmanager
def workspace_on(engine: Engine) -> Iterator[Workspace]:
    workspace = Workspace(engine)
    try:
        yield workspace
    finally:
        workspace.clear()
