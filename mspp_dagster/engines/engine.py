"""The embedded query engine. Everything above it speaks in tables, queries and paths."""

import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import duckdb

from mspp_dagster.engines.conforming import REFUSAL, conforming_columns
from mspp_dagster.engines.queries.instants import with_instants
from mspp_dagster.engines.queries.memory import keep_within, row_group_within
from mspp_dagster.engines.queries.reproducible import ignores_row_order
from mspp_dagster.engines.queries.stacking import Layer, Strictness, stacked
from mspp_dagster.engines.quoting import file_literal, identifier, literal, parquet_scan
from mspp_dagster.errors import DataError, RunError
from mspp_dagster.model.tables import PERIOD_COLUMN, Shape
from mspp_dagster.storage.store import Content, Store

_FEW_FILES = 12
_SMALL = 100_000
"""Fewer rows than this fit one row group, which one thread reads anyway."""


@dataclass(frozen=True)
class Table:
    """Stored data to be read as one table."""

    parts: Sequence[tuple[str, Path]]
    """Each file with the label of its period."""
    rows: int
    with_period: bool = False
    strictness: Strictness | None = None

    @staticmethod
    def of(store: Store, contents: Sequence[tuple[str, Content]], with_period: bool = False) -> "Table":
        parts = [(period, path) for period, content in contents for path in store.paths(content)]
        return Table(parts, sum(content.rows for _, content in contents), with_period)


class Engine:
    """One thread's DuckDB. It has its own, since the number of threads is a setting of the database."""

    def __init__(self, scratch: Path, only_within: Path | None = None, share: int | None = None) -> None:
        """`share` is the memory that it may use, in bytes. The rest spills into `scratch`."""
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                # A delivery may be rewritten within one tick of the clock that this cache trusts.
                "enable_external_file_cache": False,
                "temp_directory": str(scratch / f"spill-{secrets.token_hex(8)}"),
            }
        )
        self.connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
        if only_within is not None:
            # Reading names the folder as an escaped pattern, and writing names it as it is.
            folder = str(only_within) + os.sep
            self.connection.execute(f"SET allowed_directories = [{literal(folder)}, {file_literal(folder)}]")
            self.connection.execute("SET enable_external_access = false")
        self.share = share
        self._threads: int | None = None
        self._most_threads = None if share is None else keep_within(self.connection, share)
        self.use_threads(None)

    def interrupt(self) -> None:
        self.connection.interrupt()

    def close(self) -> None:
        self.connection.close()

    def run_query(
        self, sql: str, tables: Mapping[str, Table], shape: Shape, path: Path, threads: int | None = None
    ) -> int:
        """Store a user's query, which sees `tables` and nothing else. Returns the number of rows."""
        sql = without_semicolon(sql)
        with explained():
            selects = {name: self.select(table) for name, table in tables.items()}
            if threads is None:
                small = sum(table.rows for table in tables.values()) < _SMALL
                threads = None if not small and self._ignores_row_order(sql, selects) else 1
            self.use_threads(threads)
            with self._named("VIEW", selects):
                return self.write(sql, shape, path)

    def check_last_day(self, sql: str, tables: Mapping[str, Table], last_days: Set[date]) -> None:
        """Raise DataError if a user's query compares a timestamp with one of these days."""
        from mspp_dagster.engines.queries.last_day import (
            TIME_AS_TEXT,
            LastDayComparison,
            by_validity,
            check_last_day,
        )

        def is_valid(variant: str) -> bool:
            try:
                self.columns(variant)
            except duckdb.InterruptException:
                raise
            except duckdb.Error:
                return False
            return True

        def holds_times_as_text(table: str, column: str) -> bool:
            types = {name.lower(): form for name, form in self.columns(f"FROM {identifier(table)}").items()}
            search = (
                f"SELECT 1 FROM {identifier(table)} WHERE {identifier(column)} LIKE '{TIME_AS_TEXT}' LIMIT 1"
            )
            return types.get(column) == "VARCHAR" and self.value(search) is not None

        def holds_only_midnights(table: str, column: str) -> bool:
            value = identifier(column)
            search = f"SELECT 1 FROM {identifier(table)} WHERE {value} <> date_trunc('day', {value}) LIMIT 1"
            return is_valid(search) and self.value(search) is None

        def is_timestamp(found: LastDayComparison) -> bool:
            column, sources = found.stored_column()
            read = {source.name.lower() for source in sources} & set(map(str.lower, tables))
            if not by_validity("duckdb", is_valid)(found):
                return any(holds_times_as_text(name, column) for name in read)
            if not found.is_equality:
                return True
            holders = [
                name for name in read if is_valid(f"SELECT {identifier(column)} FROM {identifier(name)}")
            ]
            return not holders or not all(holds_only_midnights(name, column) for name in holders)

        with explained(), self._named("VIEW", {name: self.select(table) for name, table in tables.items()}):
            check_last_day(without_semicolon(sql), "duckdb", last_days, is_timestamp)

    @contextmanager
    def _named(self, kind: str, selects: Mapping[str, str]) -> Iterator[None]:
        try:
            for name, select in selects.items():
                self.connection.execute(f"CREATE TEMP {kind} {identifier(name)} AS {select}")
            yield
        finally:
            for name in selects:
                self.connection.execute(f"DROP {kind} IF EXISTS {identifier(name)}")

    def use_threads(self, threads: int | None) -> None:
        """Set how many threads queries use. None is one per core. It uses no more than fit in its memory."""
        if self._most_threads is not None:
            threads = min(threads or self._most_threads, self._most_threads)
        if threads != self._threads:
            self.connection.execute("RESET threads" if threads is None else f"SET threads = {threads}")
            self._threads = threads

    def select(self, table: Table, numbered_as: str | None = None) -> str:
        """A query for all the rows of a stored table.

        `numbered_as` names an extra column, with each row's place in the table from 0.
        """
        scans = [parquet_scan(path) for _, path in table.parts]
        if numbered_as is not None:
            scans = list(self._numbered(scans, numbered_as))
        if len(scans) == 1 and not table.with_period:
            return f"SELECT * FROM {scans[0]}"
        if len(scans) > _FEW_FILES and numbered_as is None and (alike := self._alike(table)):
            return alike
        return stacked(self.layers(table, scans), table.with_period, table.strictness)

    def layers(self, table: Table, scans: Sequence[str]) -> list[Layer]:
        """The layers of a table, each with its columns. `scans` has one scan for each of its parts."""
        schemas = [self.columns(f"FROM {scan}") for scan in scans]
        typed = {name.lower() for schema in schemas for name, form in schema.items() if form != "VARCHAR"}

        def is_blank(scan: str, name: str, form: str) -> bool:
            in_doubt = form == "VARCHAR" and name.lower() in typed
            return in_doubt and not self.value(f"SELECT count({identifier(name)}) FROM {scan}")

        return [
            Layer(
                period,
                scan,
                {name: None if is_blank(scan, name, form) else form for name, form in schema.items()},
            )
            for (period, _), scan, schema in zip(table.parts, scans, schemas, strict=True)
        ]

    def _alike(self, table: Table) -> str | None:
        """One scan for all the files, if they have one schema.

        A scan for each takes a millisecond to plan.
        """
        files = f"[{', '.join(file_literal(path) for _, path in table.parts)}]"
        schema = (
            "list((name, type, repetition_type, num_children, converted_type, scale, precision, "
            "logical_type) ORDER BY column_id)"
        )
        kinds = self.value(
            f"SELECT count(DISTINCT s) FROM (SELECT {schema} AS s FROM parquet_schema({files}) GROUP "
            f"BY file_name)"
        )
        names = set(map(str.lower, self.columns(f"FROM {parquet_scan(table.parts[0][1])}")))
        if kinds != 1 or names & {"file_index", PERIOD_COLUMN}:
            return None
        labels = ", ".join(literal(period) for period, _ in table.parts)
        period = f"[{labels}][file_index::BIGINT + 1] AS {PERIOD_COLUMN}, " if table.with_period else ""
        return f"SELECT {period}* FROM read_parquet({files}, hive_partitioning = false)"

    def _numbered(self, scans: Sequence[str], name: str) -> Iterator[str]:
        """By a file's own numbers, a row is found without reading those before it."""
        before = 0
        for position, scan in enumerate(scans, 1):
            is_hidden = "file_row_number" in map(str.lower, self.columns(f"FROM {scan}"))
            number = "row_number() OVER () - 1" if is_hidden else "file_row_number"
            yield f"(SELECT *, {number}{f' + {before}' if before else ''} AS {identifier(name)} FROM {scan})"
            if position < len(scans):
                before += int(str(self.value(f"SELECT count(*) FROM {scan}")))

    def columns(self, sql: str) -> dict[str, str]:
        relation = self.connection.sql(sql)
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def value(self, sql: str) -> object:
        """The first value of the first row, or None without a row."""
        rows = self.connection.execute(sql).fetchall()
        return rows[0][0] if rows else None

    def write(self, sql: str, shape: Shape, path: Path) -> int:
        """Store a query's rows in the declared shape, or raise DataError. Returns their number."""
        try:
            return self._write(sql, shape, path, self.share)
        except duckdb.OutOfMemoryException:
            if self.share is None:
                raise
        threads = self._threads  # Long values can still fit, on one thread and in small row groups.
        self.use_threads(1)
        try:
            return self._write(sql, shape, path, self.share // 32)
        finally:
            self.use_threads(threads)

    def _write(self, sql: str, shape: Shape, path: Path, room: int | None) -> int:
        try:
            rows = self._copy(sql, shape, path, "BIGINT", room)
        except duckdb.ConversionException as error:
            if "INT128" not in str(error):
                raise
            rows = self._copy(sql, shape, path, "DECIMAL(38,0)", room)
        if shape.key:
            self._check_key(shape.key, path)
        return rows

    def _copy(self, sql: str, shape: Shape, path: Path, wide_integer: str, room: int | None) -> int:
        relation = self.connection.sql(sql)
        source = f"(\n{sql}\n)"
        if len({name.lower() for name in relation.columns}) < len(relation.columns):
            relation = self.connection.sql(f"FROM {source}")  # Numbers the repeated names.
        if shape.keeps_offsets:
            found = dict(zip(relation.columns, map(str, relation.types), strict=True))
            shape = with_instants(shape, found, source, self.value)
        columns = conforming_columns(relation.columns, relation.types, shape, wide_integer) or ["*"]
        options = f"{self.as_parquet(sql, room)}, USE_TMP_FILE false"
        try:
            rows = self.value(
                f"COPY (SELECT {', '.join(columns)} FROM {source}) TO {literal(str(path))} ({options})"
            )
        except duckdb.InvalidInputException as error:
            _, refused, message = str(error).partition(REFUSAL)
            if refused:
                raise DataError(message) from None
            raise
        # A PIVOT runs as several statements, which report no count.
        return int(str(self.value(f"SELECT count(*) FROM {parquet_scan(path)}") if rows is None else rows))

    def as_parquet(self, sql: str, room: int | None = None) -> str:
        """The options of a COPY of this query, with row groups that fit in `room`, or else in its share."""
        if (room := room or self.share) is None:
            return "FORMAT parquet"
        columns = len(self.connection.sql(sql).columns)
        return f"FORMAT parquet, ROW_GROUP_SIZE {row_group_within(room, self._threads or 1, columns)}"

    def _check_key(self, key: Sequence[str], path: Path) -> None:
        names = ", ".join(map(identifier, key))
        empty = " OR ".join(f"{identifier(name)} IS NULL" for name in key)
        faults = self.connection.execute(
            f"SELECT count(*), {names} FROM {parquet_scan(path)} GROUP BY {names} "
            f"HAVING count(*) > 1 OR {empty} ORDER BY {names} LIMIT 1"
        ).fetchall()
        for count, *values in faults:
            if None in values:
                rows = "1 row" if count == 1 else f"{count:,} rows"
                raise DataError(f"the key column {key[values.index(None)]} is empty in {rows}.")
            named = ", ".join(f"{name}={value}" for name, value in zip(key, values, strict=True))
            raise DataError(f"the key must be unique, but {count:,} rows have {named}.")

    def same_content(self, first: Table, second: Table, any_column_order: bool = False) -> bool:
        """Whether the schemas and the multisets of rows are equal.

        The files themselves are compared, so no stored hash can go stale with a library upgrade.
        """
        if first.rows != second.rows:
            return False
        left, right = self.select(first), self.select(second)
        with explained():
            columns, others = self.columns(left), self.columns(right)
            if columns != others or not (any_column_order or list(columns) == list(others)):
                return False
            right = f"SELECT {', '.join(map(identifier, columns))} FROM ({right})"
            self.use_threads(1 if first.rows < _SMALL else None)
            hashes = [f"(SELECT sum(hash(*COLUMNS(*))) FROM ({select}))" for select in (left, right)]
            if self.value(f"SELECT {hashes[0]} <> {hashes[1]}"):
                return False
            # Equal hashes prove nothing. With equal counts, one direction is enough.
            return self.value(f"SELECT 1 FROM (({left}) EXCEPT ALL ({right})) LIMIT 1") is None

    def _ignores_row_order(self, sql: str, selects: Mapping[str, str]) -> bool:
        # A plan that scans Parquet cannot be serialized, so empty tables stand in.
        with self._named("TABLE", {name: f"FROM ({select}) LIMIT 0" for name, select in selects.items()}):
            options = "optimize := false, skip_null := true, skip_empty := true"
            plan = self.value(f"SELECT json_serialize_plan({literal(sql)}, {options})")
        return ignores_row_order(json.loads(str(plan)))


@contextmanager
def explained() -> Iterator[None]:
    """Turn DuckDB's errors into the product's."""
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise RunError(
            f"{str(error).splitlines()[0]}\nIt needs more memory than it has, even by spilling to disk. "
            "Raise settings.memory, lower settings.workers so that each has more, or free some disk."
        ) from error
    except duckdb.Error as error:
        text = re.split(r"\n\s*LINE \d+:", str(error))[0].strip()
        text = text.rpartition(REFUSAL)[2]
        if "No files found that match" in text:
            text += "\nA file of the store is missing. Restore it from a backup, or rebuild it with --force."
        raise RunError(text) from error


def without_semicolon(sql: str) -> str:
    if ";" not in sql:
        return sql
    encoded = sql.encode()  # Token positions count bytes.
    end = len(encoded)
    for position, _ in reversed(duckdb.tokenize(sql)):
        if encoded[position : position + 1] == b";":
            end = position
        elif not encoded.startswith((b"--", b"/*"), position):
            break
    return encoded[:end].decode()
