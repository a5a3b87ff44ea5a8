"""The steps of a profiling, in order."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from mspp_dagster.dq.assessment.evaluations import Count, Evaluation
from mspp_dagster.dq.profiling.asked import Profiling
from mspp_dagster.dq.profiling.blame import UnboundError, blaming
from mspp_dagster.dq.profiling.conditions import rule_tree
from mspp_dagster.dq.profiling.guard import fault_of_query, fault_of_rule
from mspp_dagster.dq.profiling.judged import JudgedRows, open_judged
from mspp_dagster.dq.profiling.lookups import check_lookups
from mspp_dagster.dq.profiling.syntax import expression_of, folded
from mspp_dagster.dq.profiling.tally import RuleCounter
from mspp_dagster.dq.profiling.value_types import may_divide_or_round
from mspp_dagster.dq.profiling.verdicts import RuleVerdict, verdicts_of
from mspp_dagster.dq.profiling.violations import write_violations
from mspp_dagster.dq.profiling.workspace import SMALL, Workspace, workspace_on
from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.errors import RunError


def evaluate(asked: Profiling, engine: Engine, folder: Path, kind: type[Workspace] = Workspace) -> Evaluation:
    """Check, bind and count the rules in a workspace of this kind, and write the details into `folder`."""
    guard(asked)
    with explained(), workspace_on(engine, folder, kind) as workspace:
        threads = 1 if sum(table.rows for table in asked.tables.values()) < SMALL else None
        if threads is None:
            workspace.remember_footers()
        judged, verdicts = _bound(asked, threads, workspace)
        scopes = {name: judged.column(name, "a scope") for name in asked.scopes}
        totals = {}
        for verdict in verdicts:
            if verdict.whole:
                engine.use_threads(1 if verdict.depends_on_order else threads)
                totals[verdict.check.name] = _count_of_whole(verdict, workspace)
        by_row = [verdict for verdict in verdicts if not verdict.whole]
        if not by_row:
            return Evaluation(totals)
        engine.use_threads(1 if any(verdict.depends_on_order for verdict in by_row) else threads)
        tally = _tally(by_row, judged, scopes, workspace)
        engine.use_threads(threads)
        totals |= tally.totals
        evaluation = Evaluation({check.name: totals[check.name] for check in asked.checks})
        violations, records = write_violations(tally, asked.samples, asked.within, folder)
        return replace(evaluation, counts=tally.write(folder), violations=violations, records=records)


def may_count_otherwise(asked: Profiling, engine: Engine) -> bool:
    """False if sound arithmetic and ignoring the NULLs of lists surely change no count. It reads no rows.

    Raises RunError for a rule that takes a subquery's name from the judged row.
    """
    guard(asked)
    if asked.query is not None:
        return True
    with explained():
        tables = {
            folded(alias): engine.columns(engine.select(table)) for alias, table in asked.tables.items()
        }
    columns = tuple(column for table in tables.values() for column in table.items())
    for check in asked.checks:
        if check.sql is not None:
            tree = expression_of(check.sql)
            with blaming(f"rule {check.name}"):
                check_lookups(tree, next(iter(tables.values())), lambda name: tables[folded(name)])
            if rule_tree(check.sql) != tree or may_divide_or_round(tree, columns):
                return True
    return False


def guard(asked: Profiling) -> None:
    """Raise RunError if there is no table, or the query or a rule reaches beyond the subject's tables."""
    if not asked.tables:
        raise RunError("there is nothing to judge. Give the subject reads.")
    if asked.query is not None and (fault := fault_of_query(asked.query, asked.tables)):
        raise RunError(f"the query {fault}")
    for check in asked.checks:
        if check.sql is not None and (fault := fault_of_rule(check.sql, asked.tables)):
            raise RunError(f"rule {check.name} {fault}")


def _bound(
    asked: Profiling, threads: int | None, workspace: Workspace
) -> tuple[JudgedRows, list[RuleVerdict]]:
    def attempt(untype_blanks: bool) -> tuple[JudgedRows, list[RuleVerdict]]:
        judged = open_judged(asked, workspace, untype_blanks)
        workspace.engine.use_threads(threads)
        return judged, verdicts_of(asked.checks, judged, workspace)

    try:
        return attempt(untype_blanks=False)
    except UnboundError:
        return attempt(untype_blanks=True)


def _count_of_whole(verdict: RuleVerdict, workspace: Workspace) -> Count:
    with blaming(verdict.name):
        [(holds,)] = workspace.rows(str(verdict.whole))
    return Count(0, 0) if holds is None and verdict.check.skips_nulls else Count(1, int(not holds))


def _tally(
    verdicts: Sequence[RuleVerdict], judged: JudgedRows, scopes: dict[str, str], workspace: Workspace
) -> RuleCounter:
    """The engine does not say which expression failed, so then each is tried alone."""
    try:
        return RuleCounter(verdicts, judged, scopes, workspace)
    except duckdb.InterruptException:
        raise
    except duckdb.Error:
        for verdict in verdicts:
            with blaming(verdict.name):
                workspace.rows(
                    f"SELECT count_if(holds) FROM (SELECT {verdict.sql} holds FROM {judged.source})"
                )
        raise
