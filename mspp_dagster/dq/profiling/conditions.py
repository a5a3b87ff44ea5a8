"""A rule's SQL as it is run, and what its form tells about it.

Three traps of SQL would give a wrong count without a word, so they are rewritten:

- One NULL in a lookup makes IN and NOT IN give NULL for every value that is not found.
- So does a NULL that is written in a list.
- `lag` and `row_number` take tied rows in whatever order they arrive.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from mspp_dagster.dq.profiling import functions
from mspp_dagster.dq.profiling.building import case, filled, row_parts
from mspp_dagster.dq.profiling.syntax import (
    Node,
    enclosed,
    expression_of,
    folded,
    text_of,
    walk,
)
from mspp_dagster.dq.profiling.workspace import ROW

_LISTS = ("COMPARE_IN", "COMPARE_NOT_IN")


@dataclass(frozen=True)
class Condition:
    """A rule's SQL, ready to run, with what it refers to and how costly it is."""

    sql: str
    """In parentheses."""
    names: frozenset[str]
    """What it refers to as columns outside its subqueries, folded."""
    all_names: frozenset[str]
    """The same with its subqueries, and with the tables whose whole rows it uses."""
    has_subquery: bool
    has_window: bool
    is_costly: bool
    """Whether it calls a function or searches a list."""
    depends_on_order: bool


@lru_cache(maxsize=1024)
def condition_of(sql: str) -> Condition:
    """The condition of a rule that the guard has passed."""
    tree = rule_tree(sql)
    has_lost_nulls = tree != expression_of(sql)
    own = list(walk(tree, into_subqueries=False))
    kinds = {node.get("class") for node in own}
    names, all_names = _names(own), _names(walk(tree))
    lookups = [node for node in walk(tree) if _is_lookup(node)]
    windows = [node for node in own if _tells_ties_apart(node)]
    for window in windows:
        window["orders"] += expression_of(f"rank() OVER (ORDER BY {ROW} ASC)")["orders"]
    for lookup in reversed(lookups):
        lookup_without_nulls = _without_nulls(lookup)
        lookup.clear()
        lookup.update(lookup_without_nulls)
    return Condition(
        enclosed(text_of(tree) if lookups or windows or has_lost_nulls else sql),
        names,
        all_names,
        has_subquery="SUBQUERY" in kinds,
        has_window="WINDOW" in kinds,
        is_costly="FUNCTION" in kinds or any(node.get("type") in _LISTS for node in own),
        depends_on_order=any(map(_depends_on_order, walk(tree))),
    )


def rule_tree(sql: str) -> Node:
    """A rule's tree, without the NULLs that are written in its lists."""
    tree = expression_of(sql)
    for node in reversed([node for node in walk(tree) if node.get("type") in _LISTS]):
        sought, *listed = node["children"]
        if kept := [item for item in listed if not any(map(_is_null, row_parts(item)))]:
            node["children"] = [sought, *kept]
        else:
            missing = ((filled("a IS NULL", a=part), filled("NULL")) for part in row_parts(sought))
            found = filled("false" if node["type"] == "COMPARE_IN" else "true")
            nothing_listed = case(missing, found) | {"alias": node["alias"]}
            node.clear()
            node.update(nothing_listed)
    return tree


def _is_null(node: Node) -> bool:
    if node["class"] == "CAST":
        return _is_null(node["child"])
    return bool(node["class"] == "CONSTANT" and node["literal"]["kind"] == "NULL_LITERAL")


def _names(nodes: Iterable[Node]) -> frozenset[str]:
    names = []
    for node in nodes:
        if node.get("class") == "COLUMN_REF":
            names.append(node["column_names"][-1])
        elif node.get("class") == "STAR":
            names.append(node["relation_name"])
    return frozenset(map(folded, names))


def _is_lookup(node: Node) -> bool:
    """IN, NOT IN, ANY and ALL all parse to this."""
    return node.get("subquery_type") == "ANY"


def _tells_ties_apart(node: Node) -> bool:
    return node.get("class") == "WINDOW" and (
        folded(node["function_name"]) in functions.COUNTING_WINDOWS
        or node["start"].endswith("_ROWS")
        or node["end"].endswith("_ROWS")
    )


def _depends_on_order(node: Node) -> bool:
    return (
        node.get("class") == "WINDOW"
        or node.get("type") == "LIMIT_MODIFIER"
        or bool(node.get("distinct_on_targets"))
        or folded(node.get("function_name", "")) in functions.ORDERED_AGGREGATES
    )


def _without_nulls(lookup: Node) -> Node:
    """It gives NULL exactly if what is looked up is NULL, even in an empty lookup."""
    sought = lookup["child"]
    parts = row_parts(sought)
    filtered = expression_of("(SELECT * FROM (SELECT 1) WHERE COLUMNS(*) IS NOT NULL)")["subquery"]
    filtered["node"]["from_table"]["subquery"] = lookup["subquery"]
    found = lookup | {"subquery": filtered, "alias": ""}
    if any(map(_is_lookup, walk(sought))):  # Repeating it would double the text at every level.
        return found | {"alias": lookup["alias"]}
    choice = expression_of(f"CASE {'WHEN 1 IS NULL THEN NULL ' * len(parts)} ELSE 1 END")
    for branch, part in zip(choice["case_checks"], parts, strict=True):
        branch["when_expr"]["children"] = [part]
    return choice | {"else_expr": found, "alias": lookup["alias"]}
