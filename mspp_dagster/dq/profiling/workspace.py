"""The temporary views and tables of one profiling."""

import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Literal

import duckdb

from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import identifier, literal

SMALL = 100_000
"""Fewer rows than this are best read once, by one thread."""
_PREFIX = f"_{secrets.token_hex(4)}_"


def hidden(name: str) -> str:
    """A name that no data has and no rule can know."""
    return _PREFIX + name


ROW = hidden("row")
"""The column with a row's number in the data's order, from 0."""


class Workspace:
    """The temporary views, tables and files of one profiling on an engine, which `clear` removes."""

    is_on_cluster = False
    """Whether its tables lie on a cluster."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine = engine
        self._folder = folder
        self._files: list[Path] = []
        self._undoing: list[str] = []
        self._columns: dict[str, dict[str, str]] = {}

    @property
    def local(self) -> "Workspace":
        """The workspace for queries on the small tables that this one has made."""
        return self

    def numbered(self, select: str) -> tuple[str, int]:
        """The name of a table of the query's rows with `ROW`, and how many they are."""
        name = self.create("TABLE", hidden("joined"), f"SELECT *, row_number() OVER () - 1 AS {ROW} {select}")
        return name, self.rows(f"SELECT count(*) FROM {name}")[0][0]

    def create(self, kind: Literal["VIEW", "TABLE"], name: str, select: str) -> str:
        """Make a temporary view or table, and return its name, quoted."""
        self._columns.clear()
        name = identifier(name)
        self._undoing.append(f"DROP {kind} IF EXISTS {name}")
        self.engine.connection.execute(f"CREATE OR REPLACE TEMP {kind} {name} AS {select}")
        return name

    def columns_of(self, table: str) -> dict[str, str]:
        """The names and types of a table's columns."""
        if table not in self._columns:
            self._columns[table] = self.engine.columns(f"FROM {identifier(table)}")
        return self._columns[table]

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        """All the rows of a query."""
        return self.engine.connection.execute(select).fetchall()

    def write(self, select: str, path: Path) -> int:
        """Write a query's rows as Parquet, and return their number."""
        path.parent.mkdir(parents=True, exist_ok=True)
        options = self.engine.as_parquet(select)
        return int(self.rows(f"COPY ({select}) TO {literal(str(path))} ({options})")[0][0])

    def scratch_file(self, name: str) -> Path:
        """A path for a temporary file.

        Its name is never used again, so no remembered footer can be taken for its own.
        """
        self._files.append(self._folder / f"{secrets.token_hex(8)}.{name}")
        return self._files[-1]

    def remember_footers(self) -> None:
        """Cache the footers of Parquet files, which every statement would else parse anew.

        Stored files never change.
        """
        self._undoing.append("RESET parquet_metadata_cache")
        self.engine.connection.execute("SET parquet_metadata_cache = true")

    def bounded(self, rows: int, columns: int) -> AbstractContextManager[None]:
        """A limit on memory for a step that holds this many rows, and can keep them on disk instead."""
        if rows < SMALL:
            return nullcontext()
        from mspp_dagster.engines.queries.memory import bounded_memory

        return bounded_memory(self.engine.connection, 32 * rows * columns, columns)

    def clear(self) -> None:
        """Remove its files, views and tables, and undo its settings."""
        for path in self._files:
            path.unlink(missing_ok=True)
        while self._undoing:
            with suppress(duckdb.InterruptException):
                self.engine.connection.execute(self._undoing[-1])
                self._undoing.pop()


@contextmanager
def workspace_on(
    engine: Engine, folder: Path = Path(), kind: type[Workspace] = Workspace
) -> Iterator[Workspace]:
    """A workspace that is cleared when the `with` block ends."""
    workspace = kind(engine, folder)
    try:
        yield workspace
    finally:
        workspace.clear()
