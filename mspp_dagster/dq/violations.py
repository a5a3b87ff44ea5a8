"""The violating rows of one rule, over one or more periods."""

from collections.abc import Iterator, Sequence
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
    numbered: bool,
) -> Violations:
    """With `series`, the rows get the column `_period`, and with `numbered`, `_version`."""
    queries = {
        one.assessment.period: f"SELECT {one.assessment.version} AS _version, * FROM ({sql})"
        if numbered and one.assessment.version
        else sql
        for one, details in found
        if (sql := details.violations(rule))
    }
    with explained():
        layers = [Layer(period, f"({sql})", engine.columns(sql)) for period, sql in queries.items()]
    sql = stacked(layers, series, None) if layers else f"SELECT NULL::VARCHAR AS {RECORD} WHERE false"
    failed = sum(count.failed for _, details in found if (count := details.count(rule)))
    return Violations(Rows(engine, sql), failed, [one.caveat for one, _ in found if one.caveat], model)
