"""A BusinessRuleEvaluationSet as counts and Parquet files, in memory that does not grow with its details."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path

import duckdb
import pyarrow as pa

from mspp_dagster.dq.assessment.evaluations import CELL, FAILED, RECORD, RULE, TOTAL, Count, Evaluation
from mspp_dagster.dq.exchange.digests import digest
from mspp_dagster.dq.exchange.dqme.nodes import MessageNode
from mspp_dagster.dq.exchange.dqme.records import ViolatingRecords, record_id
from mspp_dagster.dq.exchange.dqme.scopes import Scope, add_scope
from mspp_dagster.dq.exchange.dqme.staging import StagedRows, frugal_connection, streamed
from mspp_dagster.dq.exchange.dqme.tallies import Cell, EvaluationCounts, count_of
from mspp_dagster.dq.exchange.limits import MAX_SCOPES
from mspp_dagster.dq.exchange.names import SubjectNames
from mspp_dagster.engines.quoting import literal, parquet_scan
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.model.quality.entries import SubjectEntry, same_name


def read_evaluation(
    body: MessageNode,
    stream: Iterator[MessageNode],
    subject: str,
    entry: SubjectEntry,
    period: str | None,
    folder: Path,
) -> tuple[Evaluation, str]:
    """Read a BusinessRuleEvaluationSet into files in `folder`, and return it with its digest."""
    if clashes := [name for name in entry.scopes if name.lower() in (RULE, CELL, TOTAL, FAILED)]:
        raise body.error(f"the name {shown(clashes[0])} is reserved. Rename that scope of the subject.")
    if len(entry.scopes) > MAX_SCOPES:
        raise body.error(f"the subject has more than {MAX_SCOPES} scopes, which is the limit.")
    with tempfile.TemporaryDirectory(dir=folder) as name, frugal_connection(Path(name), body) as connection:
        scratch = Path(name)
        tallies, records = EvaluationCounts(body.file, entry.scopes), ViolatingRecords(body.file, scratch)
        types = {"tally": pa.int64(), "record": pa.string(), "position": pa.int64()}
        listed = StagedRows(scratch / "listed.parquet", types)
        with closing(listed), closing(records.index):
            _sort_out(stream, subject, entry, tallies, listed, records)
        totals, cells = tallies.totals(), tallies.numbered_cells()
        evaluation = Evaluation(
            totals,
            _store_counts(tallies, cells, entry.scopes, folder / "counts.parquet"),
            _store_violations(tallies, cells, totals, listed, connection, folder / "violations.parquet"),
            records.store(connection, folder / "records.parquet"),
        )
        details = chain(_details(evaluation, cells, entry.scopes, connection), records.contents(connection))
        return evaluation, digest(subject, period, totals, details)


def _sort_out(
    stream: Iterator[MessageNode],
    subject: str,
    entry: SubjectEntry,
    tallies: EvaluationCounts,
    listed: StagedRows,
    records: ViolatingRecords,
) -> None:
    rules, scopes = SubjectNames("rule", entry.rules, subject), SubjectNames("scope", entry.scopes, subject)
    opened: MessageNode | None = None
    rule, count, room = "", Count(0, 0), 0
    scope: Scope = {}
    for node in stream:
        match node.form.name:
            case "Element":
                records.add_field(node)
            case "Record":
                records.begin(node)
            case "Violation":
                if (room := room - 1) < 0:
                    raise node.parent.error(
                        f"it counts {count.failed:,} violations, but lists more than that."
                    )
                key = record_id(node)
                listed.add((len(tallies.all), key, listed.count), len(key))
            case "Scope":
                add_scope(scope, node, scopes)
            case _:
                if opened:
                    tallies.add(rule, scope, count, opened)
                opened, rule, scope = node, rules.spelled(node.attributes["name"], node), {}
                count = count_of(node)
                room = count.failed
    if opened:
        tallies.add(rule, scope, count, opened)
    records.begin(None)


def _store_counts(
    tallies: EvaluationCounts, cells: Mapping[Cell, int], scopes: list[str], path: Path
) -> Path | None:
    if not cells:
        return None
    types = {RULE: pa.string(), **dict.fromkeys([CELL, TOTAL, FAILED], pa.int64())}
    with closing(StagedRows(path, types | dict.fromkeys(scopes, pa.string()))) as counts:
        for tally in tallies.all:
            if tally.breakdown:
                size = sum(len(value or "") + 8 for value in tally.cell)
                counts.add((tally.rule, cells[tally.cell], tally.total, tally.failed, *tally.cell), size)
    return path


def _store_violations(
    tallies: EvaluationCounts,
    cells: Mapping[Cell, int],
    totals: Mapping[str, Count],
    listed: StagedRows,
    connection: duckdb.DuckDBPyConnection,
    path: Path,
) -> Path | None:
    if not listed.count:
        return None
    types = {"tally": pa.int64(), RULE: pa.string(), CELL: pa.int64()}
    with closing(StagedRows(listed.path.with_name("tallies.parquet"), types)) as owners:
        for number, tally in enumerate(tallies.all):
            owners.add((number, tally.rule, cells[tally.cell] if tally.breakdown else None), 0)
    # A violation that is listed under its cell and again under the rule's total is one violation.
    connection.execute(f"""
        COPY (
            WITH sent AS NOT MATERIALIZED (
                FROM {parquet_scan(listed.path)} AS listed JOIN {parquet_scan(owners.path)} USING (tally))
            SELECT {RULE}, {CELL}, record AS {RECORD} FROM (
                FROM sent WHERE {CELL} IS NOT NULL
                UNION ALL BY NAME
                FROM (FROM sent WHERE {CELL} IS NULL)
                ANTI JOIN (FROM sent WHERE {CELL} IS NOT NULL) USING ({RULE}, record))
            ORDER BY position
        ) TO {literal(str(path))} (FORMAT parquet)""")
    for rule, kept in streamed(connection, f"SELECT {RULE}, count(*) FROM {parquet_scan(path)} GROUP BY 1"):
        if kept > totals[rule].failed:
            stated = next(
                candidate for candidate in tallies.all if candidate.rule == rule and not candidate.breakdown
            )
            raise tallies.error(stated, f"counts {stated.failed:,} violations, but lists {kept:,}.")
    return path


def _details(
    evaluation: Evaluation,
    cells: Mapping[Cell, int],
    scopes: list[str],
    connection: duckdb.DuckDBPyConnection,
) -> Iterator[object]:
    names = list(map(same_name, scopes))
    for cell in cells:
        yield sorted(pair for pair in zip(names, cell, strict=True) if pair[1] is not None)
    for path, columns in ((evaluation.counts, f"{TOTAL}, {FAILED}"), (evaluation.violations, RECORD)):
        if path:
            sql = f"SELECT {RULE}, {CELL}, {columns} FROM {parquet_scan(path)} ORDER BY ALL"
            yield from streamed(connection, sql)
