"""Windows and limits. One that would have to choose among tied rows stops the run."""

from collections.abc import Sequence

from mspp_dagster.engines.spark.aggregates import aggregate
from mspp_dagster.engines.spark.expressions import Expressions, label_of, naming
from mspp_dagster.engines.spark.relations import Relation
from mspp_dagster.engines.spark.values import WAY_OUT, Node, UntranslatableError, Value, spark_type, type_of

_RANKS = ("rank", "dense_rank", "percent_rank", "cume_dist")
_COUNTING = ("row_number", "ntile", "lag", "lead")
_PICKING = ("first_value", "last_value")
WINDOWS = frozenset([*_RANKS, *_COUNTING, *_PICKING, "rank_dense"])

_UNORDERED = "Rows on Spark have no order of their own: give it an ORDER BY that tells them apart."
_TIED = (
    "Rows are tied in the ORDER BY of {}, so Spark might take them in another order than the embedded "
    f"engine. Add a column that tells them apart. {WAY_OUT}"
)


def windowed(node: Node, child: Relation, expressions: Expressions) -> Relation:
    values, orderings = [], dict[tuple[str, str], str]()
    for window in node["expressions"]:
        keys = ", ".join(
            expressions.key(expression, child.columns).sql for expression in window.get("partitions", ())
        )
        partition = f"PARTITION BY {keys}" if keys else ""
        order = expressions.order(window.get("orders", ()), child.columns)
        value, tells_ties_apart = _window(window, child.columns, expressions, partition, order)
        if tells_ties_apart and not order:
            raise UntranslatableError(_UNORDERED, value.label, window.get("query_location"))
        if tells_ties_apart:
            orderings[partition, order] = value.label
        values.append(value)
    result = child.adding(*values)
    for (partition, order), label in orderings.items():
        over = f"OVER ({partition} ORDER BY {order})"
        result = result.adding(f"rank() {over} < row_number() {over}")
        # A later filter may drop the tied rows and keep one that depends on them, so all of them know.
        result = result.adding(f"max({result.columns[-1]}) OVER ({partition})")
        result = result.stopping(result.columns[-1], _TIED.format(label))
    return result.first(len(child.columns) + len(values))


def _window(
    node: Node, columns: Sequence[Value], expressions: Expressions, partition: str, order: str
) -> tuple[Value, bool]:
    name = node["type"].removeprefix("WINDOW_").lower().replace("rank_dense", "dense_rank")
    form = type_of(node["return_type"])
    arguments = [expressions.of(child, columns) for child in node.get("children", ())]
    label = label_of(name, arguments[:1])
    clause = f"{partition} ORDER BY {order or 'NULL'}"
    with naming("this window" if name == "aggregate" else label, node):
        if (
            node["exclude_clause"] != "NO_OTHER"
            or node.get("arg_orders")
            or name not in {*WINDOWS, "aggregate"}
        ):
            raise UntranslatableError
        frame, counts_rows = _frame(node, columns, expressions)
        if name == "aggregate":
            return aggregate(node, columns, expressions, f" OVER ({clause} {frame})"), counts_rows
        if name in ("lag", "lead") and (int(arguments[1].fixed) < 1 or node["ignore_nulls"]):
            raise UntranslatableError("Give it an offset of 1 or more, without IGNORE NULLS.")
        listed = [argument.sql for argument in arguments]
        if name == "ntile":
            listed[0] = arguments[0].fixed
        elif name in ("lag", "lead"):
            listed[1] = arguments[1].fixed
        call = f"{name}({', '.join(listed)})"
        if node["ignore_nulls"]:
            call += " IGNORE NULLS"
        sql = f"{call} OVER ({clause} {frame if name in _PICKING else ''})"
        return Value(f"CAST({sql} AS {spark_type(form)})", form, label), name not in _RANKS


def _frame(node: Node, columns: Sequence[Value], expressions: Expressions) -> tuple[str, bool]:
    """The clause, and whether it counts rows."""
    bounds = []
    for end in ("start", "end"):
        words = node[end].split("_")
        if words[0] == "EXPR" and words[-1] == "ROWS":
            bounds.append(f"{int(expressions.of(node[f'{end}_expr'], columns).fixed)} {words[1]}")
        elif words[0] in ("UNBOUNDED", "CURRENT") and words[-1] != "GROUPS":
            bounds.append(" ".join(words[:2]))
        else:
            raise UntranslatableError("Write its frame with ROWS.")
    counts_rows = any(node[end].endswith("_ROWS") for end in ("start", "end"))
    return f"{'ROWS' if counts_rows else 'RANGE'} BETWEEN {bounds[0]} AND {bounds[1]}", counts_rows


def limited(node: Node, child: Relation, order: str | None) -> Relation:
    limit, offset = node["limit_val"], node["offset_val"]
    if not order or limit["type"] != "CONSTANT_VALUE" or offset["type"] not in ("CONSTANT_VALUE", "UNSET"):
        raise UntranslatableError(_UNORDERED if not order else "Give it a number of rows.", "LIMIT")
    skipped = offset.get("constant_integer", 0)
    last = skipped + limit.get("constant_integer", 0)
    over = f"OVER (ORDER BY {order})"
    top = child.followed_by(f"ORDER BY {order} LIMIT {last + 1}").adding(
        f"row_number() {over}", f"rank() {over}"
    )
    number, rank = top.columns[-2:]
    top = top.adding(f"max({number} IN ({skipped + 1}, {last + 1}) AND {rank} < {number}) OVER ()")
    top = top.stopping(top.columns[-1], _TIED.format("a LIMIT"))
    kept = top.followed_by(f"WHERE {number} > {skipped} AND {number} <= {last} ORDER BY {number}")
    return kept.first(len(child.columns))
