"""Reads rows from a database in bulk, and tells whether they have changed without fetching them."""

import hashlib
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from mspp_dagster.engines.quoting import file_literal, identifier
from mspp_dagster.errors import DataError, suggest
from mspp_dagster.formats.databases.connections import is_postgres, split_name

if TYPE_CHECKING:
    from mspp_dagster.engines.engine import Engine

_BATCH = 50_000
_NUMERIC = 1700
_POSTGRES_TYPES = {
    16: "BOOLEAN",
    **dict.fromkeys([20, 21, 23], "BIGINT"),
    **dict.fromkeys([700, 701], "DOUBLE"),
    1082: "DATE",
    1114: "TIMESTAMP",
    1184: "TIMESTAMPTZ",
}
"""By the type's OID. Any other is kept as its text."""
_ROW = "mspp_row"
_ROW_HASH = f"('x' || substr(md5(ROW({_ROW}.*)::text), 1, 16))::bit(64)::bigint"

Select = sa.Select[Any]


def from_table(name: str) -> Select:
    schema, bare = split_name(name)
    return sa.select(sa.literal_column("*")).select_from(sa.table(bare, schema=schema).alias(_ROW))


def from_query(sql: str) -> Select:
    text = sa.text(re.sub(r";\s*(--.*\s*)*\Z", "", sql).replace(":", r"\:") + "\n")
    return sa.select(sa.literal_column("*")).select_from(text.columns().subquery(_ROW))


@dataclass(frozen=True)
class TableSummary:
    """The row counts and hashes of a table's groups, by which a change shows without fetching rows."""

    schema: str
    column: str | None
    """The grouping column, as the database spells it."""
    groups: dict[Any, tuple[int, int]]
    """For each of its values, an instant standing for its day: the number of rows, and the sum of their
    hashes.
    """

    def digest(self, values: Sequence[Any]) -> str:
        totals = [sum(self.groups[value][part] for value in values) for part in (0, 1)]
        return hashlib.sha256(f"{self.schema} {totals}".encode()).hexdigest()


def survey(connection: sa.Connection, select: Select, column: str | None) -> TableSummary:
    """The row counts and hashes of a query's rows, grouped by a column.

    PostgreSQL hashes the rows itself. From any other database they are all fetched.
    """
    with connection.execute(select.where(sa.false())) as empty:
        described: list[tuple[str, Any]] = [(str(field[0]), field[1]) for field in empty.cursor.description]
    names = [name for name, _ in described]
    position = None
    if column is not None:
        position = next((n for n, name in enumerate(names) if name.lower() == column.lower()), None)
        if position is None:
            raise DataError(f'there is no column "{column}" to take the period from.{suggest(column, names)}')
    groups: dict[Any, tuple[int, int]] = {}
    if is_postgres(connection):
        group: sa.ColumnElement[Any] = sa.null() if position is None else sa.column(names[position])
        if position is not None and _POSTGRES_TYPES.get(described[position][1], "").startswith("TIMESTAMP"):
            group = sa.cast(group, sa.Date)
        totals: sa.Select[Any, Any, Any] = select.with_only_columns(
            group, sa.func.count(), sa.func.sum(sa.literal_column(_ROW_HASH))
        )
        for value, count, total in connection.execute(totals if position is None else totals.group_by(group)):
            if count:
                groups[value] = count, int(total)
    else:
        for row in connection.execute(select.execution_options(yield_per=_BATCH)):
            value = None if position is None else row[position]
            value = value.date() if isinstance(value, datetime) else value
            count, total = groups.get(value, (0, 0))
            digest = hashlib.blake2s(repr(tuple(row)).encode(errors="replace"), digest_size=8).digest()
            groups[value] = count + 1, total + int.from_bytes(digest)
    return TableSummary(repr(described), None if position is None else names[position], groups)


def row_hash(connection: sa.Connection, select: Select) -> sa.ColumnElement[Any]:
    """A number for each row, which the database works out. It is always 0 where it has no known way to."""
    if is_postgres(connection):
        return sa.literal_column(_ROW_HASH)
    if connection.dialect.name != "sqlite":
        return sa.literal_column("0")
    driver: Any = connection.connection.driver_connection
    driver.create_function("mspp_crc32", 1, zlib.crc32, deterministic=True)
    with connection.execute(select.where(sa.false())) as empty:
        text = " || ',' || ".join(f"quote({identifier(field[0])})" for field in empty.cursor.description)
    return sa.literal_column(f"mspp_crc32(CAST({text} AS BLOB))")


def where_in(select: Select, column: str, values: Sequence[Any], start: date, next_start: date) -> Select:
    """The rows of one period, which has these of the column's values."""
    # As literals: SQLite keeps times as text, and a month may have more of them than it takes parameters.
    listed: sa.BindParameter[Any] = sa.bindparam("values", list(values), expanding=True, literal_execute=True)
    if values and isinstance(values[0], date):
        return select.where(sa.column(column) >= start, sa.column(column) < next_start)
    return select.where(sa.column(column).in_(listed) if values else sa.false())


def extract(connection: sa.Connection, select: Select, engine: "Engine", scratch: Path) -> str:
    """Fetch the rows into `scratch`. Returns a query for them."""
    if is_postgres(connection):
        return _copy_out(connection, select, engine, scratch / "rows.csv")
    return _fetch(connection, select, engine, scratch)


def _copy_out(connection: sa.Connection, select: Select, engine: "Engine", path: Path) -> str:
    compiled = select.compile(connection, compile_kwargs={"render_postcompile": True})
    cursor: Any = connection.connection.cursor()
    with cursor, path.open("wb") as file:
        sql = cursor.mogrify(str(compiled), compiled.params).decode()
        cursor.execute(f"SELECT * FROM ({sql}) AS q LIMIT 0")
        fields = cursor.description
        # The constant keeps a row of one NULL from being a blank line.
        cursor.copy_expert(
            f"COPY (SELECT 1, * FROM ({sql}) AS q) TO STDOUT (FORMAT csv, HEADER)", file, 1 << 20
        )
    columns = ", ".join(f"c{number}: 'VARCHAR'" for number in range(len(fields) + 1))
    scan = (
        f"read_csv({file_literal(path)}, columns = {{{columns}}}, header = true, auto_detect = false, "
        """delim = ',', quote = '"', escape = '"', allow_quoted_nulls = false, hive_partitioning = false, """
        "max_line_size = 16000000)"
    )
    values = []
    for number, field in enumerate(fields, 1):
        form = _POSTGRES_TYPES.get(field.type_code, "VARCHAR")
        if field.type_code == _NUMERIC:
            form = _decimal_type(engine, scan, f"c{number}", field)
        values.append(f"CAST(c{number} AS {form}) AS {identifier(field.name)}")
    return f"SELECT {', '.join(values)} FROM {scan}"


def _decimal_type(engine: "Engine", scan: str, column: str, field: Any) -> str:
    if field.precision is not None and 0 <= field.scale <= field.precision <= 38:
        return f"DECIMAL({field.precision},{field.scale})"
    whole, fraction = (
        f"ltrim(split_part({column}, '.', 1), '-0')",
        f"rtrim(split_part({column}, '.', 2), '0')",
    )
    ((digits, scale),) = engine.connection.execute(
        f"SELECT coalesce(max(length({whole})), 0), coalesce(max(length({fraction})), 0) FROM {scan}"
    ).fetchall()
    if digits + scale > 38:
        raise DataError(f"column {field.name} needs more than 38 digits. Round it in a query or a view.")
    return f"DECIMAL(38,{scale})"


def _fetch(connection: sa.Connection, select: Select, engine: "Engine", folder: Path) -> str:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from mspp_dagster.engines.engine import Table
    from mspp_dagster.engines.queries.stacking import Strictness

    def array(name: str, values: list[Any]) -> pa.Array:
        try:
            found = pa.array(values)
        except (pa.ArrowException, OverflowError, TypeError) as error:
            raise DataError(
                f"column {name} has values of several types, or of one that cannot be kept: {error}"
            ) from None
        return found.cast(pa.string()) if pa.types.is_null(found.type) else found

    result = connection.execute(select.execution_options(yield_per=_BATCH))
    names, parts = list(result.keys()), list[tuple[str, Path]]()
    while (rows := result.fetchmany(_BATCH)) or not parts:
        parts.append((f"the rows from {len(parts) * _BATCH + 1:,}", folder / f"{len(parts)}.parquet"))
        arrays = [array(name, [row[number] for row in rows]) for number, name in enumerate(names)]
        pq.write_table(pa.table(arrays, names=names), parts[-1][1], compression="none")
    return engine.select(Table(parts, 0, strictness=Strictness("the table", ())))
