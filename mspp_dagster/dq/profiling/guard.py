"""Keeps a rule or a query to its subject's own tables.

Imported rules are untrusted, and the engine can read the project's whole state folder. Every node of the
parsed text must be of a kind that is listed here.
"""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache

from mspp_dagster.dq.profiling import functions
from mspp_dagster.dq.profiling.syntax import (
    Node,
    NotAllowedError,
    check_depth,
    children,
    expression_of,
    folded,
    query_of,
    walk,
)
from mspp_dagster.errors import suggest

_EXPRESSIONS = {
    *("BETWEEN", "CASE", "CAST", "COLLATE", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT"),
    *("FUNCTION", "LAMBDA", "OPERATOR", "STAR", "SUBQUERY", "TYPE", "WINDOW"),
}
_CLAUSES = {
    *("SELECT_NODE", "SET_OPERATION_NODE"),
    *("BASE_TABLE", "EMPTY", "EXPRESSION_LIST", "JOIN", "PIVOT", "SUBQUERY", "TABLE_FUNCTION"),
    *("DISTINCT_MODIFIER", "LIMIT_MODIFIER", "ORDER_MODIFIER", "ORDER_DEFAULT", "ASCENDING", "DESCENDING"),
}
_SPELLINGS = {
    "PARAMETER": "a parameter",
    "POSITIONAL_REFERENCE": "a column's position",
    "RECURSIVE_CTE_NODE": "a recursive query",
    "SHOW_REF": "DESCRIBE, SHOW or SUMMARIZE",
}
_SERIES = ("range", "generate_series")
_LONGEST_SERIES = 1_000_000


def fault_of_rule(sql: str, tables: Collection[str]) -> str | None:
    """Why the text is not one expression over these tables. It continues "rule x ..."."""
    return _fault(_rule, sql, tuple(tables))


def fault_of_query(sql: str, tables: Collection[str]) -> str | None:
    """Why the text is not one SELECT over these tables. It continues "the query ..."."""
    return _fault(query_of, sql, tuple(tables))


@lru_cache(maxsize=1024)
def _fault(parse: Callable[[str], Node], sql: str, tables: tuple[str, ...]) -> str | None:
    try:
        tree = parse(sql)
        check_depth(tree)
        for node in walk(tree):
            _check(node)
    except NotAllowedError as error:
        return str(error)
    known = set(map(folded, tables))
    for name in _tables(tree, frozenset()):
        if folded(name) not in known:
            return f'uses the table "{name}", which is not in its subject\'s reads.{suggest(name, tables)}'
    return None


def _rule(sql: str) -> Node:
    tree = expression_of(sql)
    for node in walk(tree, into_subqueries=False):
        if node.get("class") == "STAR":
            raise NotAllowedError("uses * or COLUMNS outside a subquery. Name the columns.")
        if folded(node.get("function_name", "")) in functions.ROW_MAKERS:
            advice = "Use list_filter, or put it in a subquery."
            raise NotAllowedError(
                f"uses {node['function_name']}(), which makes several rows of one. {advice}"
            )
    return tree


def _check(node: Node) -> None:
    kind = node.get("class", node.get("type"))
    if isinstance(kind, str) and kind not in (_EXPRESSIONS if "class" in node else _CLAUSES):
        raise NotAllowedError(f"uses {_SPELLINGS.get(kind, kind)}, which is not allowed here.")
    if node.get("sample") or node.get("at_clause"):
        raise NotAllowedError("uses a sample or a snapshot of a table, which is not allowed here.")
    if kind == "TABLE_FUNCTION":
        _check_table_function(node["function"])
    elif kind == "BASE_TABLE" and len(path := node["qualified_name"]["path"]) != 1:
        raise NotAllowedError(f'uses the table "{".".join(path)}", which is not in its subject\'s reads.')
    elif kind in ("FUNCTION", "WINDOW") and folded(name := node["function_name"]) not in functions.ALLOWED:
        hint = suggest(name, functions.ALLOWED)
        raise NotAllowedError(f"calls {name}(), which is not among the functions allowed here.{hint}")


def _check_table_function(call: Node) -> None:
    name = folded(call.get("function_name", ""))
    if name in _SERIES:
        bounds = [argument["expression"].get("literal", {}) for argument in call["arguments"]]
        if not all(bound.get("kind") == "INTEGER" and _is_short(bound["text"]) for bound in bounds):
            raise NotAllowedError(f"reads from {name}(), which takes whole numbers up to a million here.")
    elif name != "unnest":
        raise NotAllowedError(f"reads from {name}(). It may reach its subject's reads and nothing else.")


def _is_short(number: str) -> bool:
    digits = number.removeprefix("-").replace("_", "")
    return digits.isdecimal() and len(digits) < 10 and int(digits) <= _LONGEST_SERIES


def _tables(node: Node, local: frozenset[str]) -> Iterator[str]:
    """A common table expression hides a name only where it can be seen: elsewhere that may be a file."""
    common = node.get("cte_map")
    for entry in common["map"] if common else ():
        yield from _tables(entry["value"], local)
        local |= {folded(entry["key"])}
    if node.get("type") == "BASE_TABLE" and folded(node["table_name"]) not in local:
        yield node["table_name"]
    for child in children(node):
        if child is not common:
            yield from _tables(child, local)
