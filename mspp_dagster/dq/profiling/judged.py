"""The rows that a subject judges: its first table, or the result of its query."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import duckdb

from mspp_dagster.dq.profiling.asked import Profiling
from mspp_dagster.dq.profiling.blame import blaming
from mspp_dagster.dq.profiling.lookups import check_lookups
from mspp_dagster.dq.profiling.syntax import bare_query, enclosed, folded, query_of
from mspp_dagster.dq.profiling.workspace import ROW, SMALL, Workspace, hidden
from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.quoting import identifier, record_id
from mspp_dagster.errors import DataError, RunError, suggest
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.tables import PERIOD_COLUMN

_EXACT_IN_PARQUET = re.compile(
    r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DECIMAL\([\d,]+\)|VARCHAR"
    r"|DATE|TIMESTAMP( WITH TIME ZONE)?"
)


@dataclass(frozen=True)
class JudgedRows:
    """The numbered rows that rules are applied to, as a view or table of the workspace."""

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
    """Whether it is read from Parquet."""
    query: str | None = None
    tables: Sequence[str] = ()
    """The aliases of all the subject's reads."""

    @property
    def source(self) -> str:
        """The numbered rows under their alias, for a FROM clause."""
        return f"{self.numbered} AS {identifier(self.alias)}"

    @property
    def record_id(self) -> str:
        """The SQL for a row's id: from its key, or else its number from 1."""
        return record_id([*map(identifier, self.key)] or [f"{ROW} + 1"])

    def column(self, name: str, role: str) -> str:
        """The judged column of this name. `role` says in an error what it is needed as."""
        return _column(name, self.columns, role)


def open_judged(asked: Profiling, workspace: Workspace, untype_blanks: bool = False) -> JudgedRows:
    """Make the view of the judged rows. Also makes a view of each table, under its alias."""
    engine = workspace.engine

    def view(name: str, select: str) -> str:
        return workspace.create("VIEW", name, _blanks_untyped(select, workspace) if untype_blanks else select)

    for alias, table in asked.tables.items():
        view(alias, engine.select(table))
    alias, table = next(iter(asked.tables.items()))
    if asked.query is not None:
        with blaming("the query"):
            check_lookups(query_of(asked.query), (), workspace.columns_of)
            judged = _of_query(alias, enclosed(bare_query(asked.query)), table.rows, workspace)
        return replace(judged, query=asked.query, tables=list(asked.tables))
    numbered = shown = view(hidden("judged"), engine.select(table, ROW))
    if table.strictness and len(table.parts) > 1:
        shown = view(hidden("shown"), engine.select(replace(table, strictness=None), ROW))
    columns = engine.columns(f"SELECT * EXCLUDE ({ROW}) FROM {shown}")
    key = [_column(name, columns, "the key") for name in asked.key]
    if key and len({period for period, _ in table.parts}) > 1:  # A key is unique within one period.
        key = list(dict.fromkeys([PERIOD_COLUMN, *key])) if table.with_period else []
    return JudgedRows(alias, numbered, shown, columns, table.rows, key, tables=list(asked.tables))


def _of_query(alias: str, query: str, rows_read: int, workspace: Workspace) -> JudgedRows:
    """It runs once, and on one thread, so that its rows always have the same numbers.

    A large result goes to a file, unless Parquet would alter a type or lose a collation.
    """
    workspace.engine.use_threads(1)
    select = f"FROM {query}"
    columns = workspace.engine.columns(select)
    is_exact = all(map(_EXACT_IN_PARQUET.fullmatch, columns.values())) and "collate" not in query.lower()
    if is_stored := is_exact and rows_read >= SMALL and not workspace.is_on_cluster:
        path = workspace.scratch_file("joined.parquet")
        rows = workspace.write(select, path)
        name = workspace.create(
            "VIEW", hidden("filed"), workspace.engine.select(Table([("", path)], rows), ROW)
        )
    else:
        name, rows = workspace.numbered(select)
    return JudgedRows(alias, name, name, columns, rows, (), is_stored)


def _blanks_untyped(select: str, workspace: Workspace) -> str:
    """A column with no values is stored as text, but `births >= 0` must still be able to judge it."""
    blanks = []
    for name, form in workspace.engine.columns(select).items():
        filled = f"SELECT count(*) FROM (FROM ({select}) WHERE {identifier(name)} IS NOT NULL LIMIT 1)"
        with suppress(duckdb.InvalidInputException, DataError):  # Periods disagree on it, so it is not blank.
            if form == "VARCHAR" and workspace.rows(filled) == [(0,)]:
                blanks.append(f"NULL AS {identifier(name)}")
    return f"SELECT * REPLACE ({', '.join(blanks)}) FROM ({select})" if blanks else select


def _column(name: str, columns: Collection[str], role: str) -> str:
    for form in (folded, same_name):
        found = [column for column in columns if form(column) == form(name)]
        if len(found) == 1:
            return found[0]
    if found:
        raise RunError(f'{role} names "{name}", which could be {" or ".join(found)}. Spell it exactly.')
    raise RunError(f'{role} names "{name}", which is not a column.{suggest(name, columns)}')
