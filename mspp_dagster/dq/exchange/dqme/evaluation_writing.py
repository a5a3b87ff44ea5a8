"""An evaluation as a BusinessRuleEvaluationSet, a few rows at a time."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import duckdb

from mspp_dagster.dq.assessment.evaluations import CELL, FAILED, RECORD, RULE, TOTAL, Count, Evaluation
from mspp_dagster.dq.exchange.dqme.elements import Elements
from mspp_dagster.dq.exchange.dqme.records import write_records
from mspp_dagster.dq.exchange.dqme.scopes import write_scope
from mspp_dagster.dq.exchange.dqme.staging import frugal_connection, streamed
from mspp_dagster.dq.exchange.names import MessagePlace
from mspp_dagster.dq.messages.kinds import EvaluationMessage
from mspp_dagster.engines.quoting import literal, parquet_scan


def write_evaluation(message: EvaluationMessage, out: Elements) -> None:
    """Write a message's counts, violations and records as a BusinessRuleEvaluationSet element."""
    evaluation = message.evaluation
    with (
        tempfile.TemporaryDirectory() as scratch,
        frugal_connection(Path(scratch), MessagePlace(message.subject)) as connection,
        out.parent(
            "BusinessRuleEvaluationSet", {"subject": message.subject, "period": message.period or None}
        ),
    ):
        for rule in evaluation.totals:
            _write_rule(rule, evaluation, connection, out)
        if evaluation.records:
            write_records(evaluation.records, connection, out)


def _write_rule(
    rule: str, evaluation: Evaluation, connection: duckdb.DuckDBPyConnection, out: Elements
) -> None:
    cells = _cells(rule, evaluation.counts, connection) if evaluation.counts else []
    violations: Iterable[tuple[Any, ...]] = ()
    if evaluation.violations:
        violations = streamed(
            connection,
            f"""SELECT {CELL}, {RECORD}::VARCHAR FROM {parquet_scan(evaluation.violations)}
            WHERE {RULE} = {literal(rule)} ORDER BY {CELL} NULLS LAST, file_row_number""",
        )
    groups = groupby(violations, lambda violation: violation[0])
    group, has_cells = next(groups, None), False
    for cell, count, scope in cells:
        has_cells = True
        if group and group[0] == cell:
            _write_tally(rule, count, scope, group[1], out)
            group = next(groups, None)
        else:
            _write_tally(rule, count, scope, None, out)
    # A receiver may add up all of a rule's evaluations, so the total stands beside its cells only if it must.
    if group or not has_cells:
        rest = chain(group[1], chain.from_iterable(rows for _, rows in groups)) if group else None
        _write_tally(rule, evaluation.totals[rule], [], rest, out)


def _cells(
    rule: str, counts: Path, connection: duckdb.DuckDBPyConnection
) -> Iterator[tuple[int, Count, list[tuple[str, str | None]]]]:
    source = f"FROM {parquet_scan(counts)} WHERE {RULE} = {literal(rule)}"
    columns = f"COLUMNS(* EXCLUDE ({RULE}, {CELL}, {TOTAL}, {FAILED}))"
    with connection.cursor() as cursor:
        names = cursor.sql(f"SELECT {columns} {source}").columns
        [filled] = cursor.execute(f"SELECT count({columns}) {source}").fetchall()
        # A scope that has no value anywhere is one by which this rule was not broken down.
        named = [n for n, count in enumerate(filled) if count or not any(filled)]
        sql = f"SELECT {CELL}, {TOTAL}, {FAILED}, {columns}::VARCHAR {source} ORDER BY 1"
        for cell, total, failed, *values in streamed(cursor, sql):
            yield cell, Count(total, failed), [(names[n], values[n]) for n in named]


def _write_tally(
    rule: str,
    count: Count,
    scope: Sequence[tuple[str, str | None]],
    violations: Iterable[tuple[Any, ...]] | None,
    out: Elements,
) -> None:
    attributes = {"name": rule, "recordCount": str(count.total), "violations": str(count.failed)}
    if not scope and violations is None:
        out.leaf("BusinessRuleEvaluation", attributes)
        return
    with out.parent("BusinessRuleEvaluation", attributes):
        write_scope(scope, out)
        for _, key in violations or ():
            out.leaf("Violation", {"recordId": key})
