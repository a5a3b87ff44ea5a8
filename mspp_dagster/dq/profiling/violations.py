"""Keeps the first violating rows of each rule."""

from collections.abc import Sequence
from pathlib import Path

from mspp_dagster.dq.assessment.evaluations import CELL, RECORD, RULE
from mspp_dagster.dq.profiling.asked import Within
from mspp_dagster.dq.profiling.blame import blaming
from mspp_dagster.dq.profiling.fields import fields_beside
from mspp_dagster.dq.profiling.tally import RuleCounter
from mspp_dagster.dq.profiling.workspace import ROW, hidden
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.errors import RunError


def write_violations(
    tally: RuleCounter, samples: int | None, within: Within, folder: Path
) -> tuple[Path | None, Path | None]:
    """Write up to `samples` violations of each rule, and return the files of the violations and of their
    records.
    """
    failed = tally.failures(within)
    wanted = failed if samples is None else [min(count, samples) for count in failed]
    if not any(wanted):
        return None, None
    violations, records = folder / "violations.parquet", folder / "records.parquet"
    with tally.workspace.bounded(sum(wanted), len(tally.judged.columns)):
        with blaming("the search for violating rows"):
            kept = tally.workspace.create(
                "TABLE", hidden("kept"), _first_failures(tally, within, failed, wanted)
            )
        found = tally.workspace.write(_violations(tally, kept), violations)
        if found != sum(wanted):
            raise RunError(
                f"{sum(wanted):,} violations were counted and {found:,} found. "
                "A rule gives other answers from one moment to the next: compare with a fixed time."
            )
        tally.workspace.write(_records(tally, kept), records)
    return violations, records


def _first_failures(tally: RuleCounter, within: Within, failed: Sequence[int], wanted: Sequence[int]) -> str:
    return " UNION ALL ".join(
        f"SELECT {place} AS place, {ROW} FROM ({tally.failing_rows(verdict, within)}"
        + (f" ORDER BY {ROW} LIMIT {limit})" if limit < count else ")")
        for place, (verdict, count, limit) in enumerate(zip(tally.verdicts, failed, wanted, strict=True), 1)
        if limit
    )


def _violations(tally: RuleCounter, kept: str) -> str:
    names = ", ".join(literal(verdict.check.name) for verdict in tally.verdicts)
    cell, join = tally.cell_of("judged")
    record = hidden("record")
    return (
        f"SELECT [{names}][kept.place] AS {RULE}, {cell} AS {CELL}, judged.{record} AS {RECORD} "
        f"FROM (SELECT *, {tally.judged.record_id} AS {record} FROM {tally.judged.shown}) AS judged "
        f"JOIN {kept} AS kept USING ({ROW}) {join} ORDER BY kept.place, {ROW}"
    )


def _records(tally: RuleCounter, kept: str) -> str:
    judged = tally.judged
    fields = [(name, identifier(name), form) for name, form in judged.columns.items()]
    return (
        f"SELECT {judged.record_id} AS {RECORD}, {fields_beside([RECORD], fields)} FROM {judged.shown} "
        f"WHERE {ROW} IN (SELECT {ROW} FROM {kept}) ORDER BY {ROW}"
    )
