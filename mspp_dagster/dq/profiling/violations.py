"""Keeps the first violating rows of each rule."""

from pathlib import Path

from mspp_dagster.dq.evaluations import CELL, RECORD, RULE
from mspp_dagster.dq.profiling.blame import blaming
from mspp_dagster.dq.profiling.fields import fields_beside
from mspp_dagster.dq.profiling.tally import Tally
from mspp_dagster.dq.profiling.workspace import ROW, hidden
from mspp_dagster.errors import RunError
from mspp_dagster.storage.quoting import identifier, literal


def write_violations(tally: Tally, samples: int | None, folder: Path) -> tuple[Path | None, Path | None]:
    """Returns the files of the violations and of their records."""
    judged, workspace = tally.judged, tally.workspace
    selects, expected = [], 0
    for place, verdict in enumerate(tally.verdicts, 1):
        failed = tally.totals[verdict.check.name].failed
        if wanted := failed if samples is None else min(failed, samples):
            first = f" ORDER BY {ROW} LIMIT {wanted}" if wanted < failed else ""
            selects.append(f"SELECT {place} AS place, {ROW} FROM ({tally.failing_rows(verdict)}{first})")
            expected += wanted
    if not selects:
        return None, None
    violations, records = folder / "violations.parquet", folder / "records.parquet"
    with blaming("the search for violating rows"):
        kept = workspace.create("TABLE", hidden("kept"), " UNION ALL ".join(selects))
    rows = f"(FROM {judged.shown} WHERE {ROW} IN (SELECT {ROW} FROM {kept}))"
    fields = fields_beside(
        [RECORD], [(name, identifier(name), form) for name, form in judged.columns.items()]
    )
    workspace.write(f"SELECT {judged.record_id} AS {RECORD}, {fields} FROM {rows} ORDER BY {ROW}", records)
    names = ", ".join(literal(verdict.check.name) for verdict in tally.verdicts)
    cell, join = tally.cell_of("judged")
    written = workspace.write(
        f"SELECT [{names}][kept.place] AS {RULE}, {cell} AS {CELL}, judged.{hidden('id')} AS {RECORD} "
        f"FROM (SELECT *, {judged.record_id} AS {hidden('id')} FROM {judged.shown}) AS judged "
        f"JOIN {kept} AS kept USING ({ROW}) {join} ORDER BY kept.place, {ROW}",
        violations,
    )
    if written != expected:
        raise RunError(
            f"{expected:,} violations were counted and {written:,} found. "
            "A rule gives other answers from one moment to the next: compare with a fixed time."
        )
    return violations, records
