"""The rows that a subject judges: its first table, or the result of its query."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import duckdb

from mspp_dagster.dq.profiling.asked import Profiling
from mspp_dagster.dq.profiling.blame import blaming
from mspp_dagster.dq.profiling.syntax import bare_query, enclosed, folded
from mspp_dagster.dq.profiling.workspace import ROW, Workspace, hidden
from mspp_dagster.errors import RunError, suggest
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.storage.quoting import identifier, parquet_scan


@dataclass(frozen=True)
class Judged:
    alias: str
    numbered: str
    """A view or table of its columns and `ROW`."""
    shown: str
    """The same, where a column that periods disagree on can still be read."""
    columns: Mapping[str, str]
    """Names and types."""
    rows: int
    key: Sequence[str]
    is_stored: bool = True
    """False for the result of a query."""

    @property
    def source(self) -> str:
        return f"{self.numbered} AS {identifier(self.alias)}"

    @property
    def record_id(self) -> str:
        """The values of a key of several columns are joined by |, and stay apart if they hold one."""
        texts = [f"CAST({name} AS VARCHAR)" for name in [*map(identifier, self.key)] or [f"{ROW} + 1"]]
        if len(texts) == 1:
            return texts[0]
        return " || '|' || ".join(rf"replace(replace({text}, '\', '\\'), '|', '\|')" for text in texts)

    def column(self, name: str, role: str) -> str:
        return _column(name, self.columns, role)


def open_judged(asked: Profiling, workspace: Workspace, untype_blanks: bool = False) -> Judged:
    """Also makes a view of each table, under its alias."""
    engine = workspace.engine

    def view(name: str, select: str) -> str:
        return workspace.create("VIEW", name, _blanks_untyped(select, workspace) if untype_blanks else select)

    for alias, table in asked.tables.items():
        view(alias, engine.select(table))
    alias, table = next(iter(asked.tables.items()))
    if asked.query is not None:
        return _of_query(alias, asked.query, workspace)
    if len(table.parts) > 1 or table.with_period:
        numbered = shown = view(hidden("judged"), _numbered(identifier(alias)))
        if table.strictness:
            shown = view(hidden("shown"), _numbered(f"({engine.select(replace(table, strictness=None))})"))
        columns = engine.columns(f"SELECT * EXCLUDE ({ROW}) FROM {shown}")
    else:
        columns = engine.columns(f"FROM {identifier(alias)}")
        # By the file's own numbers, a row is found without reading those before it.
        select = f"SELECT *, file_row_number AS {ROW} FROM {parquet_scan(table.parts[0][1])}"
        is_hidden = "file_row_number" in map(folded, columns)
        numbered = shown = view(hidden("judged"), _numbered(identifier(alias)) if is_hidden else select)
    key = [_column(name, columns, "the key") for name in asked.key]
    if key and len({period for period, _ in table.parts}) > 1:  # A key is unique within one period.
        key = list(dict.fromkeys([PERIOD_COLUMN, *key])) if table.with_period else []
    return Judged(alias, numbered, shown, columns, table.rows, key)


def _of_query(alias: str, query: str, workspace: Workspace) -> Judged:
    """It runs once, and on one thread, so that its rows always have the same numbers."""
    workspace.engine.use_threads(1)
    with blaming("the query"):
        name = workspace.create("TABLE", hidden("joined"), _numbered(enclosed(bare_query(query))))
    columns = workspace.engine.columns(f"SELECT * EXCLUDE ({ROW}) FROM {name}")
    [(rows,)] = workspace.rows(f"SELECT count(*) FROM {name}")
    return Judged(alias, name, name, columns, rows, (), is_stored=False)


def _blanks_untyped(select: str, workspace: Workspace) -> str:
    """A column with no values is stored as text, but `births >= 0` must still be able to judge it."""
    blanks = []
    for name, form in workspace.engine.columns(select).items():
        filled = f"SELECT 1 FROM ({select}) WHERE {identifier(name)} IS NOT NULL LIMIT 1"
        with suppress(duckdb.InvalidInputException):  # Periods disagree on it, so it is not blank.
            if form == "VARCHAR" and not workspace.rows(filled):
                blanks.append(f"NULL AS {identifier(name)}")
    return f"SELECT * REPLACE ({', '.join(blanks)}) FROM ({select})" if blanks else select


def _numbered(source: str) -> str:
    return f"SELECT *, row_number() OVER () - 1 AS {ROW} FROM {source}"


def _column(name: str, columns: Collection[str], role: str) -> str:
    for form in (folded, same_name):
        found = [column for column in columns if form(column) == form(name)]
        if len(found) == 1:
            return found[0]
    if found:
        raise RunError(f'{role} names "{name}", which could be {" or ".join(found)}. Spell it exactly.')
    raise RunError(f'{role} names "{name}", which is not a column.{suggest(name, columns)}')
