"""Finds the type of each value in a rule, at any depth of its subqueries.

DuckDB tells only the types of a query's columns. So each value is wrapped in a CASE with a numbered text,
and the types of those are read from the bound plan.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any

from mspp_dagster.dq.profiling import functions
from mspp_dagster.dq.profiling.building import arguments, case, filled, function_name
from mspp_dagster.dq.profiling.syntax import Node, NotAllowedError, folded, plan_of, walk, written
from mspp_dagster.dq.profiling.workspace import hidden
from mspp_dagster.engines.quoting import identifier

FLOATS = ("DOUBLE", "FLOAT")
_MARK = hidden("value")
_UNMARKED_CLASSES = {"BETWEEN", "COMPARISON", "CONJUNCTION", "CONSTANT", "LAMBDA"}
_UNMARKED_KEYS = {"group_expressions", "modifiers", "order_bys", "lhs", "type_expr", "function", "values"}
_UNMARKED_KEYS |= {"start_expr", "end_expr", "pivots", "aggregates"}
_CLOSED_OPERATORS = {"OPERATOR_TRY", "GROUPING_FUNCTION"}

Columns = tuple[tuple[str, str], ...]
"""Names and types."""


class ValueTypes:
    """The types of the nodes of one tree."""

    def __init__(self, tree: Node, tables: Mapping[str, Columns], alias: str, judged: Columns) -> None:
        self._marked: list[Node] = []
        self._closed: set[int] = set()
        common = ", ".join(f"{identifier(name)} AS ({_no_rows(columns)})" for name, columns in tables.items())
        rule = written(self._with_marks(tree, ()))
        select = f"SELECT {rule} FROM ({_no_rows(judged)}) AS {identifier(alias)}"
        plan = plan_of(f"WITH {common} {select}" if common else select)
        if plan["error"]:
            raise NotAllowedError("has a form in which the types of its values cannot be told. Reword it.")
        self._types: dict[int, str] = {}
        for node in walk(plan):
            if node.get("expression_class") == "BOUND_CASE":
                test = node["case_checks"][0]["when_expr"]
                text = test.get("children", [{}])[0].get("value", {}).get("value")
                if isinstance(text, str) and text.startswith(_MARK):
                    self._types[id(self._marked[int(text.removeprefix(_MARK))])] = node["return_type"]["id"]
        # Binding works out a constant, and its marks go with it.
        for node in self._marked:
            if id(node) not in self._types and is_constant(node):
                self._types[id(node)] = _type_of_constant(node)

    def of(self, node: Node) -> str:
        """A node's type, such as DOUBLE. It may be empty for what is not a floating-point number."""
        if id(node) not in self._types:
            is_sum = function_name(node) in ("+", "-")
            among = set(map(self.of, arguments(node))) if is_sum else {"DOUBLE"} if has_exponent(node) else ()
            self._types[id(node)] = next((form for form in FLOATS if form in among), "")
        return self._types[id(node)]

    def is_closed(self, node: Node) -> bool:
        """Whether it must stay as it is written, such as an expression by which its query groups."""
        return id(node) in self._closed

    def _with_marks(self, value: Any, grouped: Collection[str]) -> Any:
        if isinstance(value, list):
            return [self._with_marks(inner, grouped) for inner in value]
        if not isinstance(value, dict):
            return value
        if "select_list" in value:
            grouped = {_spelling(key) for key in _grouping_keys(value) if key["class"] != "COLUMN_REF"}
        if "class" in value and (_expands(value) or _is_closed(value, grouped)):
            self._closed.add(id(value))
            return value if _expands(value) else self._mark(value, value)
        copy = {
            key: inner if key in _UNMARKED_KEYS else self._with_marks(inner, grouped)
            for key, inner in value.items()
        }
        for position, item in enumerate(value.get("select_list", ())):
            if item["class"] == "COLUMN_REF" and not item["alias"]:
                copy["select_list"][position]["alias"] = item["column_names"][-1]
        # Leaving out sums keeps a long one from getting twice as deep.
        is_known = value.get("class") in _UNMARKED_CLASSES or function_name(value) in ("+", "-", "row")
        return copy if "class" not in value or is_known else self._mark(value, copy)

    def _mark(self, node: Node, copy: Node) -> Node:
        number = filled("''") | {"literal": {"kind": "STRING", "text": f"{_MARK}{len(self._marked)}"}}
        self._marked.append(node)
        wrapped = case([(filled("a IS NULL", a=number), filled("NULL"))], copy | {"alias": ""})
        return wrapped | {"alias": node["alias"]}


def may_divide_or_round(tree: Node, columns: Columns) -> bool:
    """False if the rule surely has no division and no floating-point value. It asks the engine nothing."""
    floats = {folded(name) for name, form in columns if any(word in form for word in FLOATS)}
    for node in walk(tree):
        if function_name(node) and function_name(node) not in functions.EXACT:
            return True
        if node.get("class") == "TYPE" and not folded(node["type_name"]).startswith(functions.EXACT_TYPES):
            return True
        is_renamed = node.get("class") == "STAR" or node.get("column_name_alias")
        if has_exponent(node) or (floats and is_renamed):
            return True
        if not floats.isdisjoint(map(folded, node.get("column_names", ()))):
            return True
    return False


def has_exponent(node: Node) -> bool:
    """Whether it is a constant like 1e3, which DuckDB takes for a DOUBLE."""
    constant = node.get("literal", {})
    return constant.get("kind") == "NUMERIC" and "e" in constant["text"].lower()


def is_constant(node: Node) -> bool:
    """Whether an expression has no column, subquery or window in it."""
    return all(inner.get("class") not in ("COLUMN_REF", "SUBQUERY", "WINDOW") for inner in walk(node))


def has_aggregate(node: Node) -> bool:
    """Whether an expression has an aggregate or a window, outside its subqueries."""
    return any(
        inner.get("class") == "WINDOW" or function_name(inner) in functions.AGGREGATES
        for inner in walk(node, into_subqueries=False)
    )


def _type_of_constant(node: Node) -> str:
    plan = plan_of(f"FROM (SELECT {written(node | {'alias': 'constant'})})")
    return "" if plan["error"] else str(plan["plans"][0]["expressions"][0]["return_type"]["id"])


def _no_rows(columns: Columns) -> str:
    return "SELECT " + ", ".join(f"CAST(NULL AS {form}) AS {identifier(name)}" for name, form in columns)


def _expands(node: Node) -> bool:
    """Whether it stands for several columns or rows."""
    return any(
        inner.get("class") == "STAR" or function_name(inner) in functions.ROW_MAKERS
        for inner in walk(node, into_subqueries=False)
    )


def _is_closed(node: Node, grouped: Collection[str]) -> bool:
    if node["type"] in _CLOSED_OPERATORS or function_name(node) in ("struct_pack", "typeof"):
        return True
    return bool(grouped) and _spelling(node) in grouped


def _grouping_keys(query: Node) -> list[Node]:
    """With the selected expressions that GROUP BY names by their position, their alias or ALL."""
    keys: list[Node] = query["group_expressions"]
    if query["aggregate_handling"] == "FORCE_AGGREGATES":
        keys = [item for item in query["select_list"] if not has_aggregate(item)]
    named = {folded(key["column_names"][-1]) for key in keys if "column_names" in key}
    positions = {key["literal"]["text"] for key in keys if "literal" in key}
    return keys + [
        item
        for position, item in enumerate(query["select_list"], 1)
        if str(position) in positions or folded(item["alias"]) in named
    ]


def _spelling(node: Node) -> str:
    """The same for `t.a + 1` and `A + 1 AS b`."""
    return folded(
        json.dumps(
            [
                (
                    inner.get("type"),
                    function_name(inner),
                    inner.get("text"),
                    inner.get("column_names", [])[-1:],
                )
                for inner in walk(node)
            ]
        )
    )
