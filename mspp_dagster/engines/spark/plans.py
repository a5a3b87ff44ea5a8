"""A bound plan of DuckDB as one query for Spark."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import duckdb

from mspp_dagster.engines.json_text import parse_plan
from mspp_dagster.engines.quoting import literal
from mspp_dagster.engines.spark import joins, windows
from mspp_dagster.engines.spark.aggregates import aggregate
from mspp_dagster.engines.spark.expressions import Expressions, name_of, naming
from mspp_dagster.engines.spark.relations import Relation
from mspp_dagster.engines.spark.values import Node, UntranslatableError, Value, spark_type, type_of
from mspp_dagster.errors import RunError

Scan = Callable[[str], Relation]
"""From the name of a table in DuckDB to its columns in Spark."""

_ONE_ROW = Relation("(SELECT 1)", [Value("1", "INTEGER")])
_KEEPING_THE_LEFT = ("LEFT", "SINGLE", "MARK")
_NAMES = {
    "LOGICAL_RECURSIVE_CTE": "a recursive query",
    "LOGICAL_SAMPLE": "a sample",
    "LOGICAL_ASOF_JOIN": "ASOF JOIN",
    "LOGICAL_POSITIONAL_JOIN": "POSITIONAL JOIN",
}


@dataclass(frozen=True)
class Translation:
    """A query in Spark's SQL, with the columns that DuckDB would give."""

    sql: str
    """Its columns are named c0, c1 and so on."""
    columns: Sequence[tuple[str, str]]
    """Their names and types in DuckDB."""


def translate(connection: duckdb.DuckDBPyConnection, sql: str, scan: Scan) -> Translation:
    """A query of DuckDB as one for Spark.

    Raises UntranslatableError, or DuckDB's own error if the query does not bind.
    """
    bound = connection.sql(sql)
    options = "optimize := false, skip_null := true, skip_empty := true"
    [(document,)] = connection.execute(f"SELECT json_serialize_plan({literal(sql)}, {options})").fetchall()
    try:
        found = parse_plan(document)
        if found["error"] or len(found["plans"]) != 1:
            advice = "Give a PIVOT its values with IN (...), and read only from the declared reads."
            raise UntranslatableError(advice, "a query that DuckDB cannot plan ahead")
        steps = _Steps(Expressions(connection), scan)
        result = steps.of(found["plans"][0])
    except RecursionError:
        raise UntranslatableError("Split it into several processes.", "a query as deep as this") from None
    columns = list(zip(bound.columns, map(str, bound.types), strict=True))
    if len(result.columns) != len(columns):
        raise RunError("The query's plan has a form that is not known here. Run it on the embedded engine.")
    listed = []
    for number, (value, (name, form)) in enumerate(zip(result.columns, columns, strict=True)):
        with naming(f"column {name}", {}):
            listed.append(f"CAST({value} AS {spark_type(form)}) AS c{number}")
    common = f"WITH {', '.join(steps.common)} " if steps.common else ""
    return Translation(f"{common}SELECT {', '.join(listed)} FROM {result.source}", columns)


class _Steps:
    """The translator of a plan's operators, each into a relation."""

    def __init__(self, expressions: Expressions, scan: Scan) -> None:
        self.common: list[str] = []
        self._expressions = expressions
        self._scan = scan
        self._named: dict[int, Relation] = {}
        self._bodies: dict[int, Node] = {}
        self._translated: dict[int, Relation] = {}

    def of(self, node: Node) -> Relation:
        relation = self._translated[id(node)] = self._operator(node)
        return relation

    def _operator(self, node: Node) -> Relation:
        kind, children, expressions = (
            node["type"].removeprefix("LOGICAL_"),
            node.get("children", []),
            self._expressions,
        )
        match kind:
            case "GET":
                return self._table(node)
            case "DUMMY_SCAN":
                return _ONE_ROW.selecting(_ONE_ROW.columns)
            case "EMPTY_RESULT":
                forms = map(type_of, node["return_types"])
                return _ONE_ROW.selecting(
                    (Value(f"CAST(NULL AS {spark_type(form)})", form) for form in forms), "WHERE false"
                )
            case "EXPRESSION_GET":
                return self._values(node)
            case "MATERIALIZED_CTE":
                body, name = self.of(children[0]), f"common{len(self.common)}"
                self.common.append(f"{name} AS (SELECT * FROM {body.source})")
                self._named[node["table_index"]] = replace(body, source=name)
                self._bodies[node["table_index"]] = children[0]
                return self.of(children[1])
            case "CTE_REF":
                return self._named[node["cte_index"]].selecting(self._named[node["cte_index"]].columns)
            case "PROJECTION":
                return self._projected(node, self.of(children[0]))
            case "FILTER" if not node.get("projection_map"):
                child = self.of(children[0])
                conditions = (
                    expressions.of(expression, child.columns).sql for expression in node["expressions"]
                )
                return child.followed_by(f"WHERE {' AND '.join(conditions)}")
            case "ORDER_BY" if not node.get("projections"):
                child = self.of(children[0])
                return child.followed_by(f"ORDER BY {expressions.order(node['orders'], child.columns)}")
            case "LIMIT":
                is_sorted = children[0]["type"] == "LOGICAL_ORDER_BY"
                child = self.of(children[0]["children"][0] if is_sorted else children[0])
                return windows.limited(
                    node,
                    child,
                    expressions.order(children[0]["orders"], child.columns) if is_sorted else None,
                )
            case "DISTINCT":
                return self._distinct(node, self.of(children[0]))
            case "AGGREGATE_AND_GROUP_BY":
                return self._grouped(node)
            case "WINDOW":
                return windows.windowed(node, self.of(children[0]), expressions)
            case "COMPARISON_JOIN" | "ANY_JOIN" | "CROSS_PRODUCT":
                return joins.joined(node, self.of(children[0]), self.of(children[1]), expressions)
            case "UNION" | "EXCEPT" | "INTERSECT":
                return _combined(kind, node["setop_all"], list(map(self.of, children)))
        raise UntranslatableError(what=_NAMES.get(node["type"], kind))

    def _table(self, node: Node) -> Relation:
        name = name_of(node)
        if name != "seq_scan":
            raise UntranslatableError("List the rows with VALUES, or make them a dataset.", f"{name}()")
        table = self._scan(node["function_data"]["table"])
        unknown = Value(UntranslatableError(what="rowid"), "BIGINT")
        indexes = (column["index"] for column in node.get("column_indexes", ()))
        return table.selecting(
            table.columns[index] if index < len(table.columns) else unknown for index in indexes
        )

    def _values(self, node: Node) -> Relation:
        rows = [[self._expressions.of(value, []) for value in row] for row in node["expressions"]]
        listed = ", ".join(
            f"struct({', '.join(f'{value} AS v{n}' for n, value in enumerate(row))})" for row in rows
        )
        table = Relation(f"(SELECT inline(array({listed})))", [])
        return table.selecting(Value(f"v{number}", value.type) for number, value in enumerate(rows[0]))

    def _projected(self, node: Node, child: Relation) -> Relation:
        values = []
        for output in node["expressions"]:
            try:
                value = self._expressions.of(output, child.columns)
            except UntranslatableError as error:
                value = Value(error, type_of(output.get("return_type", {"id": "BOOLEAN"})))
            # Beyond an outer join or a union, a constant is one no longer.
            alias = output.get("alias", "")
            values.append(
                replace(
                    value,
                    constant=None,
                    label=alias if alias.isidentifier() and alias != "SUBQUERY" else value.label,
                )
            )
        if all(selected["expression_class"] == "BOUND_REF" for selected in node["expressions"]):
            return replace(child, columns=values)
        return child.selecting(values)

    def _distinct(self, node: Node, child: Relation) -> Relation:
        targets = {self._expressions.key(target, child.columns).sql for target in node["distinct_targets"]}
        if node["distinct_type"] != "DISTINCT" or targets != {column.sql for column in child.columns}:
            advice = "Write QUALIFY row_number() OVER (PARTITION BY ... ORDER BY ...) = 1."
            raise UntranslatableError(advice, "DISTINCT that keeps one of several different rows")
        return child.selecting(child.columns, verb="SELECT DISTINCT")

    def _grouped(self, node: Node) -> Relation:
        below, calls = node["children"][0], node.get("expressions", [])
        if below["type"] == "LOGICAL_LIMIT" and not node.get("groups") and _only_counts(calls, below):
            child = self.of(below["children"][0]).followed_by(
                f"LIMIT {below['limit_val']['constant_integer']}"
            )
        else:
            child = self.of(below)
        groups = [self._expressions.key(group, child.columns) for group in node.get("groups", ())]
        if groups and not calls and (indexes := _indexes(node["groups"])):
            child = self._origin(below, indexes)
            groups = [
                replace(group, spelling=column.spelling)
                for group, column in zip(groups, child.columns, strict=True)
            ]
        width = len(child.columns)
        if groups:
            child = child.adding(*groups)
        keys = [replace(column, constant=None) for column in child.columns[width:]]
        figures = [aggregate(call, child.columns, self._expressions) for call in calls]
        parts = []
        # One by one, since Spark's GROUPING SETS leave out the total of a table without rows.
        for chosen in node.get("grouping_sets") or [range(len(keys))]:
            shown = [
                key if number in chosen else replace(key, spelling=f"CAST(NULL AS {spark_type(key.type)})")
                for number, key in enumerate(keys)
            ]
            masks = [
                Value(f"{int(''.join(str(int(number not in chosen)) for number in asked), 2)}L", "BIGINT")
                for asked in node.get("grouping_functions", ())
            ]
            clause = f"GROUP BY {', '.join(keys[number].sql for number in chosen)}" if chosen else ""
            counted = child.selecting([*shown, *figures, *masks, Value("count(*)", "BIGINT")], clause)
            parts.append(counted.first(-1))
        return parts[0] if len(parts) == 1 else _combined("UNION", True, parts)

    def _origin(self, node: Node, indexes: Sequence[int]) -> Relation:
        """These columns of a translated operator, from the earliest step that has the same distinct rows.

        A correlated subquery uses all that comes before it twice: for the rows, and for their distinct keys.
        Spark copies a step for each use, so each subquery would double the plan.
        """
        kind, children = node["type"].removeprefix("LOGICAL_"), node.get("children", [])
        if kind == "CTE_REF":
            return self._origin(self._bodies[node["cte_index"]], indexes)
        if kind == "MATERIALIZED_CTE":
            return self._origin(children[1], indexes)
        if kind == "PROJECTION" and (earlier := _indexes([node["expressions"][index] for index in indexes])):
            return self._origin(children[0], earlier)
        if node.get("join_type") in _KEEPING_THE_LEFT:
            kept = node.get("left_projection_map") or range(len(self._translated[id(children[0])].columns))
            if max(indexes) < len(kept):
                return self._origin(children[0], [kept[index] for index in indexes])
        relation = self._translated[id(node)]
        return relation.selecting(relation.columns[index] for index in indexes)


def _indexes(expressions: Sequence[Node]) -> list[int] | None:
    """The columns that these expressions are, or None if any is computed."""
    if any(expression["expression_class"] != "BOUND_REF" for expression in expressions):
        return None
    return [expression["index"] for expression in expressions]


def _only_counts(calls: Sequence[Node], limit: Node) -> bool:
    """Then it does not matter which rows a limit takes. EXISTS is planned so."""
    is_plain = limit["limit_val"]["type"] == "CONSTANT_VALUE" and limit["offset_val"]["type"] == "UNSET"
    return is_plain and all(name_of(call) == "count_star" and "filter" not in call for call in calls)


def _combined(operator: str, keeps_repeats: bool, parts: Sequence[Relation]) -> Relation:
    refused = {
        number: column
        for part in parts
        for number, column in enumerate(part.columns)
        if operator == "UNION" and keeps_repeats and not isinstance(column.spelling, str)
    }
    parts = [
        part.selecting(
            refused.get(number) or replace(column, spelling=column.sql)
            for number, column in enumerate(part.columns)
        )
        for part in parts
    ]
    joint = f" {operator} ALL " if keeps_repeats else f" {operator} "
    sources = joint.join(part.source for part in parts)
    return Relation(f"({sources})", parts[0].columns)
