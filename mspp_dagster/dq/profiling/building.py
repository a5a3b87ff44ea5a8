"""Makes and inspects parts of a rule's tree. No function here changes a node, so trees may share them."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from mspp_dagster.dq.profiling.syntax import Node, children, expression_of, folded, query_of, walk

_expression = cache(expression_of)
_query = cache(query_of)


def filled(template: str, **parts: Node) -> Node:
    """The template's expression, with these in place of the columns that have their names."""

    def copy(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(copy, value))
        if not isinstance(value, dict):
            return value
        if value.get("class") == "COLUMN_REF" and value["column_names"][0] in parts:
            return parts[value["column_names"][0]]
        return {key: copy(inner) for key, inner in value.items()}

    result: Node = copy(_expression(template))
    return result


def joined(word: str, conditions: Iterable[Node | None]) -> Node | None:
    """The conditions that are given, with AND or OR between them."""
    given = list({id(condition): condition for condition in conditions if condition}.values())
    if len(given) > 1:
        return _expression(f"a {word} b") | {"children": given}
    return given[0] if given else None


def call(name: str, values: Iterable[Node]) -> Node:
    """The node that calls a function with these values."""
    return _expression(f"{name}(a)") | {"arguments": _unnamed(values)}


def call_like(original: Node, name: str, value: Node) -> Node:
    """Another aggregate over the same rows as `original`, which may be a window."""
    changes: Node = {
        "function_name": name,
        "qualified_name": {"path": [name]},
        "arguments": _unnamed([value]),
    }
    if original["class"] == "WINDOW":
        changes |= {"type": "WINDOW_AGGREGATE", "ignore_nulls": False, "has_ignore_nulls": False}
    return original | changes


def case(branches: Iterable[tuple[Node, Node]], otherwise: Node) -> Node:
    """The node of a CASE with these conditions and results. Without branches it is `otherwise`."""
    checks = [{"when_expr": when, "then_expr": then} for when, then in branches]
    if not checks:
        return otherwise
    return _expression("CASE WHEN a THEN b END") | {"case_checks": checks, "else_expr": otherwise}


def select_from(table: Node, where: Node | None = None) -> Node:
    """The node of `SELECT 1 FROM table WHERE where`."""
    return _query("SELECT 1") | {"from_table": table, "where_clause": where}


def table_of(query: Node, columns: Iterable[str] = (), alias: str = "") -> Node:
    """The node that uses a query as a table, in a FROM clause."""
    table: Node = _query("FROM (SELECT 1)")["from_table"]
    inner = table["subquery"] | {"node": query}
    return table | {"subquery": inner, "alias": alias, "column_name_alias": list(columns)}


def subquery_of(query: Node, keyword: str = "") -> Node:
    """The node that uses a query as a value. `keyword` may be EXISTS."""
    node = _expression(f"{keyword} (SELECT 1)")
    return node | {"subquery": node["subquery"] | {"node": query}}


def arguments(node: Node) -> list[Node]:
    """The expressions that a call is given."""
    return [argument["expression"] for argument in node["arguments"]]


def function_name(node: Node) -> str:
    """The folded name of the function that a node calls. Empty for anything but a call."""
    return folded(node.get("function_name", ""))


def row_parts(node: Node) -> list[Node]:
    """The values of a row like `(a, b)`. Any other expression is its own only part."""
    return arguments(node) if function_name(node) == "row" and node["arguments"] else [node]


def select_items(tree: Node) -> Iterator[Node]:
    """The selected expressions of all the queries in a tree."""
    return (item for node in walk(tree) for item in node.get("select_list", ()))


def written_size(tree: Node) -> int:
    """Its number of nodes, where a shared one counts each time that it occurs."""
    sizes: dict[int, int] = {}
    pending = [tree]
    while pending:
        inner = list(children(pending[-1]))
        if unknown := [child for child in inner if id(child) not in sizes]:
            pending += unknown
        else:
            sizes[id(pending.pop())] = 1 + sum(sizes[id(child)] for child in inner)
    return sizes[id(tree)]


def _unnamed(values: Iterable[Node]) -> list[Node]:
    return [{"name": "", "expression": value} for value in values]
