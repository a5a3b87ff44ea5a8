"""Spark as one thread sees it. Queries are bound by a DuckDB in which empty tables stand for the files."""

import re
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from mspp_dagster.engines.engine import Engine, Table, explained, without_semicolon
from mspp_dagster.engines.queries.stacking import stacked
from mspp_dagster.engines.quoting import file_literal, identifier, parquet_scan
from mspp_dagster.engines.spark.cluster import Jobs
from mspp_dagster.engines.spark.plans import Translation, translate
from mspp_dagster.engines.spark.relations import Relation
from mspp_dagster.engines.spark.times import within_calendar
from mspp_dagster.engines.spark.values import UntranslatableError, Value, has_spark_type, spark_type
from mspp_dagster.errors import RunError
from mspp_dagster.model.schema.engines import SparkEntry
from mspp_dagster.model.tables import Shape

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_UNSHARED = (
    "Spark's executors wrote {} rows, and {} have arrived in {}. They and this machine must see the "
    "project's .mspp folder under the same path."
)


@dataclass(frozen=True)
class Files:
    """Parquet files with the same columns."""

    paths: Sequence[Path]
    columns: Sequence[tuple[str, str]]
    """Names and DuckDB's types."""
    rows: Sequence[int] = ()
    """Of each file, where they are known."""
    is_result: bool = False
    """Then the files name the columns c0, c1 and so on."""

    @property
    def fields(self) -> list[str]:
        return [f"c{number}" if self.is_result else name for number, (name, _) in enumerate(self.columns)]

    @property
    def select(self) -> str:
        """A query with which the embedded engine reads the files."""
        listed = ", ".join(
            f"CAST({identifier(field) if self.paths else 'NULL'} AS {form}) AS {identifier(name)}"
            for field, (name, form) in zip(self.fields, self.columns, strict=True)
        )
        files = f"read_parquet([{', '.join(map(file_literal, self.paths))}], hive_partitioning = false)"
        return f"SELECT {listed} {f'FROM {files}' if self.paths else 'WHERE false'}"


class SparkEngine(Engine):
    """The engine that translates DuckDB's SQL and runs it on Spark. Its `connection` only binds.

    Without settings it translates, runs nothing, and every result is empty.
    """

    def __init__(self, scratch: Path, embedded: Engine, settings: SparkEntry | None) -> None:
        super().__init__(scratch, only_within=scratch)
        self.embedded = embedded
        """Reads footers and small results, and streams a result into the store."""
        self.jobs = None if settings is None else Jobs(settings)
        self._scratch = scratch
        self._stand_ins: dict[str, tuple[Files, int | None]] = {}
        self._folders: list[Path] = []

    def interrupt(self) -> None:
        super().interrupt()
        if self.jobs:
            self.jobs.interrupt()

    @contextmanager
    def working(self) -> Iterator[None]:
        """A block of work. Results and stand-ins last until it ends."""
        try:
            with explained():
                yield
        finally:
            while self._folders:
                shutil.rmtree(self._folders.pop(), ignore_errors=True)
            while self._stand_ins:
                with suppress(duckdb.InterruptException):
                    self.connection.execute(f"DROP TABLE IF EXISTS {self._stand_ins.popitem()[0]}")

    @contextmanager
    def rehearsing(self) -> Iterator[None]:
        """A block in which the engine acts as one without settings, and so starts no job."""
        jobs, self.jobs = self.jobs, None
        try:
            yield
        finally:
            self.jobs = jobs

    def run_query(
        self, sql: str, tables: Mapping[str, Table], shape: Shape, path: Path, threads: int | None = None
    ) -> int:
        with self.working():
            with self._named("VIEW", {name: self.select(table) for name, table in tables.items()}):
                result = self.run(without_semicolon(sql))
            self.embedded.use_threads(None)
            return self.embedded.write(result.select, shape, path)

    def select(self, table: Table, numbered_as: str | None = None) -> str:
        if not table.with_period and len(table.parts) == 1:
            return f"SELECT * FROM {self.stand_in(self.files(table.parts[0][1]), numbered_as)}"
        layers, before = [], 0
        scans = [parquet_scan(path) for _, path in table.parts]
        for layer, (_, path) in zip(self.embedded.layers(table, scans), table.parts, strict=True):
            name = self.stand_in(self.files(path), numbered_as, before)
            number = {numbered_as: "BIGINT"} if numbered_as else {}
            layers.append(replace(layer, scan=name, columns={**layer.columns, **number}))
            before += _rows_in(path) if numbered_as else 0
        return stacked(layers, table.with_period, table.strictness)

    def files(self, *paths: Path) -> Files:
        return Files(paths, list(self.embedded.columns(f"FROM {parquet_scan(paths[0])}").items()))

    def stand_in(self, files: Files, numbered_as: str | None = None, before: int = 0) -> str:
        """The name of a table that queries can use for the files. Their rows are numbered from `before`."""
        name = f"files_{secrets.token_hex(8)}"
        columns = [*files.columns, *([(numbered_as, "BIGINT")] if numbered_as else [])]
        listed = ", ".join(f"CAST(NULL AS {form}) AS {identifier(column)}" for column, form in columns)
        self.connection.execute(f"CREATE TEMP TABLE {name} AS SELECT {listed} WHERE false")
        self._stand_ins[name] = files, before if numbered_as else None
        return name

    def translated(self, sql: str) -> Translation:
        return translate(self.connection, sql, self._scan)

    def run(self, sql: str) -> Files:
        """The executors write the result, in its order."""
        translation = self.translated(sql)
        if self.jobs is None:
            return Files([], translation.columns, is_result=True)
        with self.frame(translation) as frame:
            paths = self.written(frame)
        return Files(paths, translation.columns, list(map(_rows_in, paths)), is_result=True)

    def rows(self, sql: str) -> list[tuple[object, ...]]:
        """Run a query and fetch all its rows. It is for a small result."""
        return self.embedded.connection.execute(self.run(sql).select).fetchall()

    @contextmanager
    def frame(self, translation: Translation) -> Iterator["DataFrame"]:
        assert self.jobs is not None
        with self.jobs.running() as session:
            used = [name for name in self._stand_ins if name in translation.sql]
            for name in used:
                _read(session, *self._stand_ins[name]).createOrReplaceTempView(name)
            try:
                frame = session.sql(translation.sql)
            finally:
                for name in used:
                    session.catalog.dropTempView(name)
            yield frame

    def new_folder(self) -> Path:
        self._folders.append(self._scratch.absolute() / f"spark-{secrets.token_hex(8)}")
        return self._folders[-1]

    def written(self, frame: "DataFrame") -> list[Path]:
        """An executor that has a folder of its own under that path would lose its rows without a word."""
        from pyspark.sql import Observation, functions

        folder, observation = self.new_folder(), Observation()
        frame.observe(observation, functions.count("*").alias("rows")).write.parquet(f"file:{folder}")
        paths = sorted(folder.glob("part-*.parquet"), key=lambda path: (int(path.name.split("-")[1]), path))
        if (sent := observation.get["rows"]) != (found := sum(map(_rows_in, paths))):
            raise RunError(_UNSHARED.format(sent, found, folder))
        return paths

    def _scan(self, name: str) -> Relation:
        if name not in self._stand_ins:
            raise UntranslatableError(what=f"the table {name}")
        files, before = self._stand_ins[name]
        columns = []
        for number, (column, form) in enumerate(files.columns):
            value = Value(f"f{number}", form, column)
            if not has_spark_type(form):
                refusal = UntranslatableError("Declare its type.", f"column {column}, of the type {form}")
                value = replace(value, spelling=refusal)
            elif value.kind in "DTZ" and not files.is_result:
                value = replace(value, spelling=within_calendar(value.sql, column, value.kind))
            columns.append(value)
        if before is not None:
            columns.append(Value("number", "BIGINT"))
        return Relation(name, columns)


def _rows_in(path: Path) -> int:
    import pyarrow.parquet as pq

    return int(pq.read_metadata(path).num_rows)


def _read(session: "SparkSession", files: Files, before: int | None) -> "DataFrame":
    schema, listed = [], []
    for number, (field, (_, form)) in enumerate(zip(files.fields, files.columns, strict=True)):
        quoted = "`" + field.replace("`", "``") + "`"
        if form == "UINTEGER" and not files.is_result:  # Spark lacks the warehouse's encoding for this type.
            schema.append(f"{quoted} INT")
            listed.append(f"{quoted} & {2**32 - 1}L AS f{number}")
        elif has_spark_type(form):
            schema.append(f"{quoted} {spark_type(form)}")
            listed.append(f"{quoted} AS f{number}")
    reader = session.read.schema(", ".join(schema) or "nothing INT")
    patterns = ["file:" + re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", str(path.absolute())) for path in files.paths]
    if before is None:
        return reader.parquet(*patterns).selectExpr(*listed or ["1"])
    parts, place = [], f"place_{secrets.token_hex(4)}"
    for pattern, rows in zip(patterns, files.rows or [0], strict=True):
        part = reader.parquet(pattern)
        part = part.select("*", part.metadataColumn("_metadata")["row_index"].alias(place))
        parts.append(part.selectExpr(*listed, f"{place} + {before}L AS number"))
        before += rows
    return reduce(lambda first, second: first.unionAll(second), parts)
