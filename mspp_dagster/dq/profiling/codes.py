"""Judges a code once, however many rows have it.

Patterns and value lists are most of the cost of a large table, whose text columns mostly hold few values.
"""

from collections.abc import Sequence
from dataclasses import replace

from mspp_dagster.dq.profiling.judged import JudgedRows
from mspp_dagster.dq.profiling.syntax import folded
from mspp_dagster.dq.profiling.verdicts import RuleVerdict
from mspp_dagster.dq.profiling.workspace import Workspace, hidden
from mspp_dagster.engines.quoting import identifier

ALWAYS = "true"
"""The verdict of a rule that every code meets."""
_HEAD = 50_000
_MOST_IN_HEAD = 10_000
"""A column with more values than this among its first rows holds names or ids rather than codes."""


def by_code(verdicts: Sequence[RuleVerdict], judged: JudgedRows, workspace: Workspace) -> list[RuleVerdict]:
    """The same verdicts, of which some are looked up. For stored text, which has no collation."""
    changed: dict[int, RuleVerdict] = {}
    others = {folded(judged.alias), *map(folded, judged.columns)}
    for name, form in judged.columns.items():
        about = [
            verdict
            for verdict in verdicts
            if verdict.condition
            and not verdict.depends_on_order
            and verdict.condition.all_names & others == {folded(name)}
        ]
        is_costly = any(verdict.condition and verdict.condition.is_costly for verdict in about)
        if form == "VARCHAR" and folded(name) != folded(judged.alias) and is_costly:
            changed |= {verdict.number: verdict for verdict in _looked_up(about, name, judged, workspace)}
    return [changed.get(verdict.number, verdict) for verdict in verdicts]


def _looked_up(
    verdicts: Sequence[RuleVerdict], name: str, judged: JudgedRows, workspace: Workspace
) -> list[RuleVerdict]:
    column, alias, code = identifier(name), identifier(judged.alias), hidden("code")
    head = f"SELECT {column} FROM {judged.numbered} LIMIT {_HEAD}"
    [(values,)] = workspace.rows(f"SELECT count(DISTINCT {column}) FROM ({head})")
    if values > _MOST_IN_HEAD:
        return []
    answers = [hidden(f"answer{verdict.number}") for verdict in verdicts]
    listed = ", ".join(
        f"{verdict.sql} AS {answer}" for verdict, answer in zip(verdicts, answers, strict=True)
    )
    distinct = f"(SELECT DISTINCT {column} FROM {judged.numbered}) AS {alias}"
    codes = workspace.create(
        "TABLE",
        hidden(f"codes{verdicts[0].number}"),
        f"SELECT {column} AS {code}, {listed} FROM {distinct}",
    )
    [passes] = workspace.rows(
        f"SELECT {', '.join(f'bool_and({answer} IS TRUE)' for answer in answers)} FROM {codes}"
    )
    join = f"LEFT JOIN {codes} ON {codes}.{code} IS NOT DISTINCT FROM {alias}.{column}"
    return [
        replace(verdict, sql=ALWAYS) if always else replace(verdict, sql=answer, join=join)
        for verdict, answer, always in zip(verdicts, answers, passes, strict=True)
    ]
