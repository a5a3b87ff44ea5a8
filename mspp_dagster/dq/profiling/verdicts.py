"""Turns each rule into an expression that is true, false or NULL, per row or for the whole table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import duckdb

from mspp_dagster.dq.profiling.arithmetic import with_sound_arithmetic
from mspp_dagster.dq.profiling.asked import Check
from mspp_dagster.dq.profiling.blame import blaming
from mspp_dagster.dq.profiling.conditions import Condition, condition_of
from mspp_dagster.dq.profiling.judged import JudgedRows
from mspp_dagster.dq.profiling.lookups import check_lookups
from mspp_dagster.dq.profiling.syntax import NotAllowedError, expression_of, folded
from mspp_dagster.dq.profiling.workspace import ROW, Workspace, hidden
from mspp_dagster.engines.quoting import identifier


@dataclass(frozen=True)
class RuleVerdict:
    """One rule as the SQL expression that judges each row, or the whole table."""

    check: Check
    number: int
    """The rule's place in its subject."""
    sql: str
    condition: Condition | None
    """None for a `unique` rule."""
    whole: str | None = None
    """The query of its one value, if it is about the table and not about each row."""
    join: str = ""
    """What `sql` needs joined to the judged rows."""

    @property
    def name(self) -> str:
        """The rule as an error names it."""
        return f"rule {self.check.name}"

    @property
    def column(self) -> str:
        """The name of the hidden column that holds its value."""
        return hidden(f"verdict{self.number}")

    @property
    def depends_on_order(self) -> bool:
        """Whether its value depends on the order of the rows."""
        return self.condition is not None and self.condition.depends_on_order

    def fails(self, value: str) -> str:
        """The condition that this value of the rule is a violation.

        NULL is one, unless the rule skips those.
        """
        return f"{value} IS FALSE" if self.check.skips_nulls else f"{value} IS NOT TRUE"


def verdicts_of(checks: Sequence[Check], judged: JudgedRows, workspace: Workspace) -> list[RuleVerdict]:
    """The verdict of each rule. Raises RunError, naming the rule, if one cannot run."""
    verdicts = []
    for number, check in enumerate(checks):
        with blaming(f"rule {check.name}"):
            if check.sql is None:
                verdicts.append(
                    RuleVerdict(check, number, _is_unique(check, number, judged, workspace), None)
                )
            else:
                check_lookups(expression_of(check.sql), judged.columns, workspace.columns_of)
                verdicts.append(_of_condition(check, number, condition_of(check.sql), judged, workspace))
    by_row = [verdict for verdict in verdicts if verdict.whole is None]
    if _types(_per_row(by_row, judged), workspace) != ["BIGINT", *["BOOLEAN"] * len(by_row)]:
        verdicts = [
            verdict if verdict.whole else _examined(verdict, judged, workspace) for verdict in verdicts
        ]
    # Last, so that an error in a rule is reported in the words in which it was written.
    return [_with_arithmetic(verdict, judged, workspace) for verdict in verdicts]


def _with_arithmetic(verdict: RuleVerdict, judged: JudgedRows, workspace: Workspace) -> RuleVerdict:
    check = verdict.check
    if check.sql is None or verdict.condition is None:
        return verdict
    read = judged.tables if verdict.condition.has_subquery else ()
    tables = tuple((alias, tuple(workspace.columns_of(alias).items())) for alias in read)
    columns = tuple(judged.columns.items())
    with blaming(verdict.name):
        sql = with_sound_arithmetic(check.sql, check.skips_nulls, judged.alias, columns, tables, judged.query)
        condition = condition_of(sql)
    whole = verdict.whole and verdict.whole.replace(verdict.sql, condition.sql, 1)
    return replace(verdict, sql=condition.sql, condition=condition, whole=whole)


def _of_condition(
    check: Check, number: int, condition: Condition, judged: JudgedRows, workspace: Workspace
) -> RuleVerdict:
    columns = set(map(folded, judged.columns))
    if folded(judged.alias) in condition.names - columns:
        raise NotAllowedError(f"uses the table {judged.alias} as a value. Name its columns.")
    verdict = RuleVerdict(check, number, condition.sql, condition)
    if condition.has_subquery and not condition.has_window and not condition.names & columns:
        # It asks nothing of a row if it has a meaning without one, unless it counts them.
        alone = f"SELECT {condition.sql}"
        if _types(alone, workspace) == _types(_per_row([verdict], judged), workspace)[1:] == ["BOOLEAN"]:
            return replace(verdict, whole=alone)
    return verdict


def _examined(verdict: RuleVerdict, judged: JudgedRows, workspace: Workspace) -> RuleVerdict:
    """An aggregate is what can be selected from the table, but not beside a row's number."""
    select = f"SELECT {verdict.sql} FROM {judged.source}"
    with blaming(verdict.name):
        [form] = workspace.engine.columns(select).values()
        if form != "BOOLEAN":
            raise NotAllowedError(f"gives {form}, not true or false. Write a condition, such as births >= 0.")
    return verdict if _types(_per_row([verdict], judged), workspace) else replace(verdict, whole=select)


def _per_row(verdicts: Sequence[RuleVerdict], judged: JudgedRows) -> str:
    return f"SELECT {', '.join([ROW, *(verdict.sql for verdict in verdicts)])} FROM {judged.source}"


def _types(select: str, workspace: Workspace) -> list[str]:
    """None at all if the query does not bind."""
    try:
        return list(map(str, workspace.engine.connection.sql(select).types))
    except duckdb.InterruptException:
        raise
    except duckdb.Error:
        return []


def _is_unique(check: Check, number: int, judged: JudgedRows, workspace: Workspace) -> str:
    if not check.unique:
        raise NotAllowedError("has neither sql nor unique.")
    names = [identifier(judged.column(name, f"rule {check.name}")) for name in check.unique]
    value = names[0] if len(names) == 1 else f"row({', '.join(names)})"
    empty = " OR ".join(f"{name} IS NULL" for name in names)
    if (
        workspace.is_on_cluster
    ):  # Rows with an empty value are kept apart, or one executor would get them all.
        among = f"PARTITION BY {', '.join(names)}, CASE WHEN {empty} THEN {ROW} END"
        return f"(CASE WHEN {empty} THEN NULL ELSE count(*) OVER ({among}) = 1 END)"
    with workspace.bounded(judged.rows, len(names)):
        repeated = workspace.create(
            "TABLE",
            hidden(f"repeated{number}"),
            f"SELECT [{value}] AS repeated FROM {judged.numbered} WHERE NOT ({empty}) "
            f"GROUP BY {', '.join(names)} HAVING count(*) > 1",
        )
    # In a list, several values are compared as one: a lookup by several columns is slow on NULLs.
    return f"(CASE WHEN {empty} THEN NULL ELSE [{value}] NOT IN (FROM {repeated}) END)"
