"""The aggregates whose result does not depend on the order in which rows arrive."""

from collections.abc import Callable, Sequence

from mspp_dagster.engines.spark.expressions import Expressions, label_of, name_of, naming
from mspp_dagster.engines.spark.functions import advice_on
from mspp_dagster.engines.spark.values import (
    WAY_OUT,
    Node,
    UntranslatableError,
    Value,
    failure,
    in_doubt,
    spark_type,
    text,
    type_of,
)

AGGREGATES = frozenset(
    [
        "count",
        "count_star",
        "count_if",
        "countif",
        "min",
        "max",
        "bool_and",
        "bool_or",
        "sum",
        "median",
        "first",
        "any_value",
    ]
)
_EXACT = 2**53
"""Up to here a DOUBLE holds every integer."""
_OF_FLOATS = (
    "A sum of floating-point numbers depends on their order. Declare the column as a decimal, or write "
    "CAST(x AS DECIMAL(38,9)) inside it."
)


def aggregate(node: Node, columns: Sequence[Value], expressions: Expressions, over: str = "") -> Value:
    """A bound aggregate of DuckDB as a value of Spark. `over` is the clause of a window."""
    name, form = name_of(node), type_of(node["return_type"])
    arguments = [expressions.key(child, columns) for child in node.get("children", ())]
    label = label_of(name, arguments)
    distinct = "DISTINCT " if node.get("distinct") or node.get("aggregate_type") == "DISTINCT" else ""
    wanted = node.get("filter") or node.get("filters")

    def call(function: str, value: object = "1", more: str = "") -> str:
        chosen = f"IF({expressions.of(wanted, columns)}, {value}, NULL)" if wanted else value
        return f"{function}({distinct}{chosen}{more}){over}"

    with naming(label, node, arguments):
        if name not in AGGREGATES or node.get("order_bys") or node.get("arg_orders") or (distinct and over):
            raise UntranslatableError(advice_on(name))
        sql = _spelled(name, arguments[0], label, call) if arguments else call("count")
        return Value(f"CAST({sql} AS {spark_type(form)})", form, label)


def _spelled(name: str, value: Value, label: str, call: Callable[..., str]) -> str:
    if name in ("count", "min", "max", "bool_and", "bool_or"):
        return call(name, value)
    if name in ("count_if", "countif"):
        return call("sum", f"CAST({value} AS INT)")
    if name in ("first", "any_value"):
        low, high, filled = (call(function, value) for function in ("min", "max", "count"))
        mixed = f" OR {filled} NOT IN (0, {call('count')})" if name == "first" else ""
        complaint = (
            "One value is wanted where there are several, and Spark might take another than the embedded "
            f"engine: {value.label}. Use min or max. {WAY_OUT}"
        )
        return f"IF({low} <> {high}{mixed}, {failure(text(complaint))}, {low})"
    if value.kind not in "ihdb" or (name == "median" and value.kind != "i"):
        raise UntranslatableError(_OF_FLOATS if value.kind in "fr" and name != "median" else "")
    if name == "median":
        small = f"IF(abs({value}) > {_EXACT // 4}, {in_doubt(label, value.sql)}, {value})"
        return call("percentile", small, ", 0.5D")
    return call("sum", f"CAST({value} AS DECIMAL(28,0))" if value.kind in "ib" else value)
