"""What Spark would refuse, found out on tables that have the datasets' columns and no rows."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.quoting import identifier, literal, parquet_scan
from mspp_dagster.engines.spark.aggregates import AGGREGATES
from mspp_dagster.engines.spark.engine import SparkEngine
from mspp_dagster.engines.spark.functions import FUNCTIONS, OF_CONSTANTS, advice_on
from mspp_dagster.engines.spark.values import UntranslatableError
from mspp_dagster.engines.spark.windows import WINDOWS
from mspp_dagster.errors import RunError
from mspp_dagster.model.definitions import Model, Process
from mspp_dagster.model.periods.period import Span
from mspp_dagster.model.reads import Read
from mspp_dagster.model.tables import Shape, sql_type

UNTYPED = (
    "can be checked for Spark only by the names of its functions, since not all the columns that it uses "
    "are known yet. Declare them, or validate again once the data is loaded. Each run checks it in full."
)
_REWRITTEN = {"date_part", "datepart", "list_value"}
"""Binding turns them into something else."""

Writers = Mapping[str, Sequence[tuple[Process, str]]]
"""For each dataset, the queries that write it."""


class StaticCheck:
    """Empty tables with the datasets' columns, on which queries are translated to see what is refused."""

    def __init__(
        self,
        model: Model,
        writers: Writers,
        stored: Callable[[str], Path | None],
        engine: SparkEngine,
        folder: Path,
    ) -> None:
        self.engine, self.folder = engine, folder
        self._model, self._writers, self._stored = model, writers, stored
        self._files: dict[str, Path] = {}
        self._paths = (folder / f"{number}.parquet" for number in count())

    def tables(self, reads: Sequence[Read], periods: Span | None) -> dict[str, Table]:
        def table(read: Read) -> Table:
            spans = read.can_span(
                periods.frequency if periods else None, self._model.datasets[read.dataset].frequency
            )
            return Table([("", self._file(read.dataset))], 0, spans)

        return {read.alias: table(read) for read in reads}

    def columns(self, dataset: str) -> dict[str, str]:
        """The types of a dataset's columns, by lower-case name."""
        found = self.engine.files(self._file(dataset)).columns
        return {name.lower(): form for name, form in found}

    def refusal(self, sql: str, tables: Mapping[str, Table]) -> UntranslatableError | None:
        """Why Spark would refuse a query, or None.

        Raises RunError if the query does not bind, and has no function that is refused by its name.
        """
        try:
            self.engine.run_query(sql, tables, Shape(), next(self._paths))
        except UntranslatableError as error:
            return error
        except RunError:
            if by_name := self.refusal_by_name(sql):
                return by_name
            raise
        return None

    def refusal_by_name(self, sql: str) -> UntranslatableError | None:
        pending: list[Any] = [
            json.loads(str(self.engine.value(f"SELECT json_serialize_sql({literal(sql)})")))
        ]
        while pending:
            node = pending.pop()
            name = str(node.get("function_name")).lower() if isinstance(node, dict) else ""
            if name in self._unlisted and (name not in OF_CONSTANTS or '"COLUMN_REF"' in json.dumps(node)):
                return UntranslatableError(advice_on(name), f"{name}()", node.get("query_location"))
            pending += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        return None

    @cached_property
    def _unlisted(self) -> set[str]:
        """A macro is judged by what it stands for."""
        query = (
            "SELECT function_name FROM duckdb_functions() GROUP BY ALL HAVING NOT bool_or(function_type "
            "= 'macro')"
        )
        names = {name for (name,) in self.engine.connection.execute(query).fetchall()}
        return names - {*FUNCTIONS, *AGGREGATES, *WINDOWS, *_REWRITTEN}

    def _file(self, dataset: str) -> Path:
        """With the declared columns, and those that its query gives or else its latest version has."""
        if dataset not in self._files:
            declared = {
                name: sql_type(form) for name, form in self._model.datasets[dataset].shape.columns.items()
            }
            found: dict[str, str] = {}
            with suppress(RunError), explained():
                if stored := self._stored(dataset):
                    with closing(Engine(self.folder)) as reader:  # The others run the model's SQL.
                        found = reader.columns(f"FROM {parquet_scan(stored)}")
            self._files[dataset] = self._empty(found, declared)
            for process, sql in self._writers.get(dataset, ()):  # One may read the dataset's earlier periods.
                with suppress(RunError):
                    tables, path = self.tables(process.reads, process.periods), next(self._paths)
                    self.engine.embedded.run_query(
                        f"FROM (\n{sql.rstrip().rstrip(';')}\n) LIMIT 0", tables, Shape(), path
                    )
                    self._files[dataset] = self._empty(dict(self.engine.files(path).columns), declared)
        return self._files[dataset]

    def _empty(self, found: Mapping[str, str], declared: Mapping[str, str]) -> Path:
        columns = {name.lower(): (name, form) for name, form in (*found.items(), *declared.items())}
        listed = ", ".join(f"CAST(NULL AS {form}) AS {identifier(name)}" for name, form in columns.values())
        self.engine.embedded.write(
            f"SELECT {listed or '1 AS _unknown'} WHERE false", Shape(), path := next(self._paths)
        )
        return path


@contextmanager
def rehearsal_of(
    model: Model, writers: Writers, stored: Callable[[str], Path | None]
) -> Iterator[StaticCheck]:
    """A static check of the model for the block, in a temporary folder.

    `stored` gives a file of a dataset's latest version.
    """
    with TemporaryDirectory() as name:
        folder = Path(name)
        with (
            closing(Engine(folder, folder)) as embedded,
            closing(SparkEngine(folder, embedded, None)) as engine,
        ):
            yield StaticCheck(model, writers, stored, engine, folder)
