"""Finding keyed records in stored data, from values that are given as text."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mspp_dagster.engines.conforming import exact_cast
from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import identifier, literal, parquet_scan


@dataclass(frozen=True)
class KeyedData:
    """One stored Parquet file with its key, and the SQL for finding records in it."""

    engine: Engine
    path: Path
    declared_key: Sequence[str]

    @property
    def scan(self) -> str:
        """The SQL that reads the file, for a FROM clause."""
        return parquet_scan(self.path)

    @cached_property
    def types(self) -> dict[str, str]:
        """The engine's type of each column."""
        return self.engine.columns(f"FROM {self.scan}")

    @cached_property
    def key(self) -> list[str]:
        """The key's columns, as the data spells them."""
        return [self.spelled(name) or name for name in self.declared_key]

    def spelled(self, name: str) -> str | None:
        """The data's own spelling of a column's name, given in any case. None if it has no such column."""
        return next((column for column in self.types if column.lower() == name.lower()), None)

    def typed(self, text: str, column: str) -> str:
        """An expression for the text in the column's type. It is NULL if that cannot hold it."""
        result, exact = exact_cast(text, "VARCHAR", self.types[column])
        return f"CASE WHEN {exact} THEN {result} END"

    def is_record(self, texts: str) -> str:
        """The condition that the row `data` has the key with which a list of texts starts."""
        parts = (
            f"data.{identifier(name)} = {self.typed(f'{texts}[{n}]', name)}"
            for n, name in enumerate(self.key, 1)
        )
        return " AND ".join(parts)

    def evaluate_per_record(
        self, rows: Iterable[Sequence[str | None]], columns: Sequence[str]
    ) -> list[tuple[Any, ...]]:
        """The values of the expressions `columns` for each list of texts, in the order given.

        They can use the list, `GIVEN`, and the record `data` whose key it starts with.
        """
        join = f"FROM ({text_rows(rows)}) LEFT JOIN {self.scan} data ON {self.is_record(GIVEN)}"
        return self.engine.connection.execute(
            f"SELECT {', '.join(columns)} {join} ORDER BY _mspp_place"
        ).fetchall()


GIVEN = "_mspp_given"


def constant(values: Sequence[object], form: Sequence[object]) -> str:
    """The SQL for a list of values, which the engine parses far faster as JSON.

    `form` is its type, like ["BIGINT"].
    """
    return f"from_json({literal(json.dumps(values))}, {literal(json.dumps(form))})"


def text_rows(rows: Iterable[Sequence[str | None]]) -> str:
    """A query with a row for each list of texts: the list as `GIVEN`, and its number from 1 as
    `_mspp_place`.
    """
    listed = constant(list(rows), [["VARCHAR"]])
    return (
        f"SELECT unnest(rows) AS {GIVEN}, generate_subscripts(rows, "
        f"1) AS _mspp_place FROM (SELECT {listed} AS rows)"
    )


def as_text(value: str) -> str:
    """The SQL that casts an expression to text."""
    return f"CAST({value} AS VARCHAR)"
