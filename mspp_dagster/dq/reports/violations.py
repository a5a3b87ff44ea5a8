"""The violating rows of one rule, over one or more periods."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mspp_dagster.dq.assessment.details import Details
from mspp_dagster.dq.assessment.evaluations import RECORD
from mspp_dagster.dq.reports.reporting import Assessed
from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.queries.stacking import Layer, stacked
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.formats.exports import export_table
from mspp_dagster.model.definitions import Model

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Violations:
    """The rows that fail one rule, as far as they were kept."""

    rows: Rows
    """Those that were kept, each with its id in `_record`."""
    failed: int
    """How many there are in all."""
    caveats: list[str]
    model: Model
    editable: Callable[[], Rows]
    """The same, in the form in which they can come back as corrections."""

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_pandas(self) -> "pd.DataFrame":
        """The kept rows as a pandas frame."""
        return self.rows.to_pandas()

    def export(self, path: str | Path, stale: bool = False) -> list[str]:
        """Write a .xlsx, .csv, .parquet or .json file, and return warnings about it."""
        return export_table(self.model, self.editable(), Path(path), self.caveats, stale)


def violations_of(
    model: Model,
    engine: Engine,
    rule: str,
    found: Sequence[tuple[Assessed, Details]],
    series: bool,
    judged: Callable[[Assessed], str | None],
) -> Violations:
    """A rule's violations in these assessments.

    With `series`, the rows get the column `_period`. `judged` gives a query for an assessment's data.
    """
    kept = [(assessed, sql) for assessed, details in found if (sql := details.violations(rule))]
    return Violations(
        _rows(engine, {assessed.assessment.period: sql for assessed, sql in kept}, series),
        sum(count.failed for _, details in found if (count := details.count(rule))),
        [assessed.caveat for assessed, _ in found if assessed.caveat],
        model,
        lambda: _rows(
            engine, _for_editing(model, engine, kept, judged), any(assessed.period for assessed, _ in found)
        ),
    )


def _rows(engine: Engine, queries: Mapping[str, str], series: bool) -> Rows:
    with explained():
        layers = [Layer(period, f"({sql})", engine.columns(sql)) for period, sql in queries.items()]
    return Rows(
        engine, stacked(layers, series, None) if layers else f"SELECT NULL::VARCHAR AS {RECORD} WHERE false"
    )


def _for_editing(
    model: Model,
    engine: Engine,
    kept: Sequence[tuple[Assessed, str]],
    judged: Callable[[Assessed], str | None],
) -> dict[str, str]:
    """They name their dataset and version. A column that a subject's query has altered gets another name."""
    altered: set[str] = set()
    with explained():
        for assessed, sql in kept:
            if assessed.subject.entry.sql and assessed.subject.judged and (stored := judged(assessed)):
                altered |= _altered(engine, sql, stored, model.datasets[assessed.subject.judged].shape.key)
        queries = {}
        for assessed, sql in kept:
            dataset, version = assessed.subject.judged, assessed.assessment.version
            origin = (
                [f"{literal(dataset)} AS _dataset", f"{version} AS _version"] if dataset and version else []
            )
            headings = {
                name: f"{name} (derived)" if name.lower() in altered else name for name in engine.columns(sql)
            }
            names = (f"{identifier(name)} AS {identifier(heading)}" for name, heading in headings.items())
            queries[assessed.assessment.period] = f"SELECT {', '.join([*origin, *names])} FROM ({sql})"
    return queries


def _altered(engine: Engine, rows: str, stored: str, key: Sequence[str]) -> set[str]:
    shared = set(map(str.lower, engine.columns(rows))) & set(map(str.lower, engine.columns(stored)))
    if not key or not shared.issuperset(map(str.lower, key)):
        return set()  # They cannot come back as corrections anyway.

    def is_altered(name: str) -> bool:
        texts = ", ".join(f"{identifier(column)}::VARCHAR" for column in (*key, name))
        return bool(
            engine.value(
                f"SELECT 1 FROM (SELECT {texts} FROM ({rows}) EXCEPT SELECT {texts} FROM ({stored}))"
            )
        )

    return set(filter(is_altered, shared))
