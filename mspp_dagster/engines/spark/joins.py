"""Joins, among them those that DuckDB makes of subqueries."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mspp_dagster.engines.spark.expressions import Expressions
from mspp_dagster.engines.spark.relations import Relation
from mspp_dagster.engines.spark.values import Node, UntranslatableError, Value

_SIGNS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOT_DISTINCT_FROM": "<=>",
    "COMPARE_DISTINCT_FROM": "IS DISTINCT FROM",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
}
_KINDS = {name: name for name in ("INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")} | {"SINGLE": "LEFT"}
_SEVERAL = "More than one row returned by a subquery used as an expression."


class _Comparison(NamedTuple):
    """One condition of a join: two values, and the sign between them."""

    left: Value
    sign: str
    right: Value

    def __str__(self) -> str:
        return f"{self.left} {self.sign} {self.right}"


def joined(node: Node, left: Relation, right: Relation, expressions: Expressions) -> Relation:
    kind, both = node.get("join_type", "INNER"), [*left.columns, *right.columns]
    comparisons, others = [], [expressions.of(node["condition"], both)] if "condition" in node else []
    for condition in node.get("conditions", ()):
        if "right" in condition:
            sides = (
                expressions.key(condition["left"], left.columns),
                expressions.key(condition["right"], right.columns),
            )
            comparisons.append(_Comparison(sides[0], _SIGNS[condition["comparison"]], sides[1]))
        else:
            others.append(expressions.of(condition["left"], both))
    kept = [
        [side.columns[index] for index in node[name]] if node.get(name) else side.columns
        for side, name in ((left, "left_projection_map"), (right, "right_projection_map"))
    ]
    is_by_key = not others and all(comparison.sign in ("=", "<=>") for comparison in comparisons)
    if kind == "MARK" and not others:
        marked = _marked(left, right, comparisons)
        return replace(marked, columns=[*kept[0], marked.columns[-1]])
    if kind not in _KINDS or (kind == "SINGLE" and not is_by_key):
        raise UntranslatableError("Write it as a join.", "a subquery of this form")
    if kind == "SINGLE":
        keys = ", ".join(comparison.right.sql for comparison in comparisons)
        right = right.adding(f"count(*) OVER ({f'PARTITION BY {keys}' if keys else ''})")
    result = _join(left, _KINDS[kind], right, [*comparisons, *others])
    if kind == "SINGLE":
        result = result.stopping(f"{right.columns[-1]} > 1", _SEVERAL)
    return replace(result, columns=kept[0] if kind in ("SEMI", "ANTI") else [*kept[0], *kept[1]])


def _join(left: Relation, kind: str, right: Relation, conditions: Sequence[object]) -> Relation:
    on = " AND ".join(f"({condition})" for condition in conditions) or "true"
    return left.followed_by(f"{kind} JOIN {right.source} ON {on}")


def _marked(left: Relation, right: Relation, comparisons: Sequence[_Comparison]) -> Relation:
    """With a column that says whether a row is IN the right, or NULL where that is unknown.

    Spark's own IN would send the whole right to every executor, and outside WHERE takes NULL for false.
    """
    keys = [comparison for comparison in comparisons if comparison.sign == "<=>"]
    sought = [comparison for comparison in comparisons if comparison.sign != "<=>"]
    if len(sought) > 1 or any(comparison.sign == "IS DISTINCT FROM" for comparison in sought):
        advice = "Write it as EXISTS (SELECT 1 FROM ... WHERE ...)."
        raise UntranslatableError(
            advice, f"the lookup of {', '.join(comparison.left.label for comparison in sought)}"
        )

    def look_up(rows: Relation, by: Sequence[_Comparison], *figures: str) -> tuple[Relation, Sequence[Value]]:
        grouping = f"GROUP BY {', '.join(str(n + 1) for n in range(len(by)))}" if by else ""
        groups = right.selecting(
            [*(comparison.right for comparison in by), *(Value(figure, "") for figure in figures)], grouping
        )
        same = [
            comparison._replace(right=column) for comparison, column in zip(by, groups.columns, strict=False)
        ]
        return _join(rows, "LEFT", groups, same), groups.columns[len(by) :]

    if not sought:
        rows, (size,) = look_up(left, keys, "count(*)")
        return rows.adding(Value(f"coalesce({size}, 0) > 0", "BOOLEAN"))
    [(value, sign, other)] = sought
    figures = "count(*)", f"count({other})", f"min({other})", f"max({other})"
    rows, (size, filled, low, high) = look_up(left, keys, *figures)
    found = f"{value} {sign} {low} OR {value} {sign} {high}"
    if sign == "=":
        rows, (present,) = look_up(rows, comparisons, "true")
        found = present.sql
    unknown = f"{size} > 0 AND ({value} IS NULL OR {filled} < {size})"
    return rows.adding(
        Value(f"CASE WHEN {found} THEN true WHEN {unknown} THEN NULL ELSE false END", "BOOLEAN")
    )
