"""Writes the details of several evaluations as those of one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mspp_dagster.dq.assessment.evaluations import CELL, RECORD, RULE, Count, Evaluation
from mspp_dagster.dq.assessment.parts import StoredEvaluation
from mspp_dagster.dq.messages.cells import MessageCells
from mspp_dagster.dq.messages.instances import LatestMessages
from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.quoting import literal, parquet_scan
from mspp_dagster.model.quality.entries import same_name


class EvaluationShare(NamedTuple):
    """The part of one evaluation that goes into a combined one."""

    evaluation: Evaluation
    """Only the rules that are in its totals are taken."""
    dropped: Sequence[int] = ()
    """The cells that are not taken."""


def of_its_rules(evaluation: Evaluation) -> str:
    """The SQL condition for the rows of the rules that are in an evaluation's totals."""
    return f"{RULE} IN ({', '.join(map(literal, evaluation.totals)) or 'NULL'})"


def merged(
    word: LatestMessages, rule: str, cells: MessageCells, engine: Engine, scratch: Path
) -> StoredEvaluation:
    """The counts of a rule whose cells come from several messages."""
    shares, owners = [], word.owners or {}
    for source in word.sources:
        evaluation = source.part.open(cells.store)
        totals = {name: count for name, count in evaluation.totals.items() if same_name(name) == word.key}
        counted = cells.counted(source, word.key).items()
        dropped = [counts.number for cell, counts in counted if owners.get(cell) is not source]
        shares.append(EvaluationShare(replace(evaluation, totals=totals), dropped))
    with TemporaryDirectory(dir=scratch) as folder:
        return StoredEvaluation.keep(
            combined(shares, {rule: word.count(cells)}, engine, Path(folder), rule), cells.store
        )


def combined(
    shares: Sequence[EvaluationShare],
    totals: Mapping[str, Count],
    engine: Engine,
    folder: Path,
    rule: str | None = None,
) -> Evaluation:
    """One evaluation from the shares of several, with its files in `folder`.

    With `rule`, all the shares are of that rule, and only the records of its violations are kept.
    """
    queries = [_queries(share, rule is not None) for share in shares]
    selects: dict[str, list[str]] = {"counts": [], "violations": [], "records": []}
    with explained():
        clash = _ids_clash(queries, engine)
        for number, files in enumerate(queries):
            cell = f"{CELL} * {len(shares)} + {number} AS {CELL}"
            cell += f", {literal(rule)} AS {RULE}" if rule else ""
            record = f"{literal(f'{number + 1}:' if clash else '')} || {RECORD} AS {RECORD}"
            changed = {"counts": cell, "violations": f"{cell}, {record}", "records": record}
            for name, query in files.items():
                selects[name].append(f"SELECT * REPLACE ({changed[name]}) {query}")
        paths = {
            name: _written(statements, engine, folder / f"{name}.parquet")
            for name, statements in selects.items()
        }
    return Evaluation(totals, **paths)


def _queries(share: EvaluationShare, only_violating: bool) -> dict[str, str]:
    evaluation, where = share.evaluation, of_its_rules(share.evaluation)
    if share.dropped:
        where += f" AND {CELL} NOT IN ({', '.join(map(str, share.dropped))})"
    paths = {"counts": evaluation.counts, "violations": evaluation.violations}
    found = {name: f"FROM {parquet_scan(path)} WHERE {where}" for name, path in paths.items() if path}
    if evaluation.records and not only_violating:
        found["records"] = f"FROM {parquet_scan(evaluation.records)}"
    elif evaluation.records and evaluation.violations:
        violating = f"SELECT {RECORD} {found['violations']}"
        found["records"] = f"FROM {parquet_scan(evaluation.records)} WHERE {RECORD} IN ({violating})"
    return found


def _ids_clash(queries: Sequence[Mapping[str, str]], engine: Engine) -> bool:
    """Two senders may use the same id for different records."""
    ids = " UNION ALL ".join(
        f"SELECT {number} AS share, {RECORD} {query}"
        for number, files in enumerate(queries)
        for name, query in files.items()
        if name != "counts"
    )
    shared = f"SELECT 1 FROM ({ids}) GROUP BY {RECORD} HAVING min(share) < max(share)"
    return bool(len(queries) > 1 and ids and engine.value(f"SELECT EXISTS ({shared})"))


def _written(selects: Sequence[str], engine: Engine, path: Path) -> Path | None:
    union = " UNION ALL BY NAME ".join(selects)
    return (
        path if selects and engine.value(f"COPY ({union}) TO {literal(str(path))} (FORMAT parquet)") else None
    )
