"""Tells from a query's plan whether several threads would always give the same rows.

Floating-point sums, `first`, `list`, windows and limits depend on the order in which rows arrive.
The lists name what is known to be safe, so whatever a new DuckDB adds runs on one thread.
"""

from typing import Any

_OPERATORS = {
    f"LOGICAL_{name}"
    for name in (
        *("GET", "CHUNK_GET", "DELIM_GET", "EXPRESSION_GET", "DUMMY_SCAN", "EMPTY_RESULT"),
        *("PROJECTION", "FILTER", "UNNEST", "ORDER_BY", "AGGREGATE_AND_GROUP_BY", "DISTINCT"),
        *("COMPARISON_JOIN", "DELIM_JOIN", "ANY_JOIN", "CROSS_PRODUCT"),
        *("UNION", "EXCEPT", "INTERSECT", "MATERIALIZED_CTE", "CTE_REF"),
    )
}
_ALWAYS_EXACT = {"count", "count_star", "count_if", "min", "max", "bool_and", "bool_or"}
_EXACT_WITHOUT_FLOATS = {"sum", "sum_no_overflow", "avg"}


def ignores_row_order(plan: Any) -> bool:
    """Whether a plan gives the same result in whatever order its rows arrive.

    `plan` is any part of what DuckDB's `json_serialize_plan` returns.
    """
    if isinstance(plan, list):
        return all(map(ignores_row_order, plan))
    if not isinstance(plan, dict):
        return True
    kind = str(plan.get("type"))
    if plan.get("error") or plan.get("distinct_type") == "DISTINCT_ON" or plan.get("sample_options"):
        return False
    if kind.startswith("LOGICAL_") and kind not in _OPERATORS:
        return False
    if kind == "BOUND_AGGREGATE":
        name = plan["qname"]["path"][-1]
        floats = any(argument["id"] in ("DOUBLE", "FLOAT") for argument in plan.get("arguments", []))
        if name not in _ALWAYS_EXACT and (floats or name not in _EXACT_WITHOUT_FLOATS):
            return False
    return all(map(ignores_row_order, plan.values()))
