"""The violating rows of one rule, over one or more periods."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mspp_dagster.dq.details import Details
from mspp_dagster.dq.evaluations import RECORD
from mspp_dagster.dq.reporting import Assessed
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.engine import Engine, explained
from mspp_dagster.storage.exports import Structure, choose_format, export, refuse_project_file
from mspp_dagster.storage.quoting import identifier, literal
from mspp_dagster.storage.rows import Rows
from mspp_dagster.storage.stacking import Layer, stacked

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Violations:
    rows: Rows
    """Those that were kept, each with its id in `_record`."""
    failed: int
    """How many there are in all."""
    caveats: list[str]
    model: Model

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_pandas(self) -> "pd.DataFrame":
        return self.rows.to_pandas()

    def export(self, path: str | Path, stale: bool = False) -> list[str]:
        """Write a .xlsx, .csv, .parquet or .json file, and return warnings about it."""
        form = choose_format(Path(path), None)
        if self.caveats and not stale:
            raise UsageError(f"{self.caveats[0]}. Nothing was written: add --stale to export it anyway.")
        refuse_project_file(self.model, Path(path))
        return export(self.rows, Path(path), form, Structure(self.model.name, "", (), None))


def violations_of(
    model: Model,
    engine: Engine,
    rule: str,
    found: Sequence[tuple[Assessed, Details]],
    series: bool,
    judged: Callable[[Assessed], str | None] | None,
) -> Violations:
    """With `series`, the rows get the column `_period`.

    With `judged`, which gives a query for the data behind an assessment, they are made fit to be edited.
    """
    kept = [(one, sql) for one, details in found if (sql := details.violations(rule))]
    queries = (
        _for_editing(model, engine, kept, judged)
        if judged
        else {one.assessment.period: sql for one, sql in kept}
    )
    with explained():
        layers = [Layer(period, f"({sql})", engine.columns(sql)) for period, sql in queries.items()]
    sql = stacked(layers, series, None) if layers else f"SELECT NULL::VARCHAR AS {RECORD} WHERE false"
    failed = sum(count.failed for _, details in found if (count := details.count(rule)))
    return Violations(Rows(engine, sql), failed, [one.caveat for one, _ in found if one.caveat], model)


def _for_editing(
    model: Model,
    engine: Engine,
    kept: Sequence[tuple[Assessed, str]],
    judged: Callable[[Assessed], str | None],
) -> dict[str, str]:
    """They name their dataset and version. A column that a subject's query has altered gets another name."""
    altered: set[str] = set()
    with explained():
        for one, sql in kept:
            if one.subject.entry.sql and one.subject.judged and (stored := judged(one)):
                altered |= _altered(engine, sql, stored, model.datasets[one.subject.judged].shape.key)
        queries = {}
        for one, sql in kept:
            dataset, version = one.subject.judged, one.assessment.version
            origin = (
                [f"{literal(dataset)} AS _dataset", f"{version} AS _version"] if dataset and version else []
            )
            names = (
                f"{identifier(name)} AS {identifier(name + ' (derived)' * (name.lower() in altered))}"
                for name in engine.columns(sql)
            )
            queries[one.assessment.period] = f"SELECT {', '.join([*origin, *names])} FROM ({sql})"
    return queries


def _altered(engine: Engine, rows: str, stored: str, key: Sequence[str]) -> set[str]:
    shared = set(map(str.lower, engine.columns(rows))) & set(map(str.lower, engine.columns(stored)))
    if not key or not shared.issuperset(map(str.lower, key)):
        return set()  # They cannot come back as corrections anyway.

    def is_altered(name: str) -> bool:
        texts = ", ".join(f"{identifier(one)}::VARCHAR" for one in (*key, name))
        return bool(
            engine.value(
                f"SELECT 1 FROM (SELECT {texts} FROM ({rows}) EXCEPT SELECT {texts} FROM ({stored}))"
            )
        )

    return set(filter(is_altered, shared))
