"""Finds a column that a subquery means to take from its own tables, and would take from the judged row.

SQL looks outwards for a name that a subquery's tables lack. The row then always finds itself. So a
rule must name the judged row's columns with their table. Between nested subqueries, and in a subject's query,
only the uses that are surely slips are refused.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from mspp_dagster.dq.profiling.syntax import Node, NotAllowedError, children, folded, walk
from mspp_dagster.errors import suggest

_UNKNOWN = "*"
"""Among the columns of a table whose form does not tell them all."""

Columns = Callable[[str], Iterable[str]]
"""Of one of the subject's reads."""


@dataclass(frozen=True)
class _Scope:
    """The names that one query can see, and where each comes from."""

    columns_of: Columns
    judged: frozenset[str]
    """The columns that only the judged row has, among the queries around it. All names are folded."""
    outer: frozenset[str]
    """The columns of the queries around it."""
    common: Mapping[str, frozenset[str]]
    """The columns of the common table expressions in sight."""
    tables: tuple[str, ...] = ()
    own: frozenset[str] = frozenset()
    labels: frozenset[str] = frozenset()
    """The other names that it gives a meaning: those of its tables and of what it selects."""

    def is_own(self, column: list[str]) -> bool:
        return _UNKNOWN in self.own or column[0] in self.own or column[0] in self.labels

    def strays(self, columns: Iterable[list[str]]) -> list[str]:
        """The columns that come from outside without saying so."""
        return [
            column[0]
            for column in columns
            if len(column) == 1 and column[0] in self.outer and not self.is_own(column)
        ]

    def refuse_judged(self, expression: Node) -> None:
        """Refuse the judged row's bare columns, unless the query has no table and so can mean nothing
        else.
        """
        if self.tables:
            self.refuse(name for name in self.strays(_columns(expression)) if name in self.judged)

    def refuse(self, names: Iterable[str]) -> None:
        for name in names:
            tables = " joined to ".join(self.tables)
            raise NotAllowedError(
                f'looks up "{name}", which {tables} does not have.{suggest(name, sorted(self.own))} '
                "For the judged row's own column, put its table's name before it."
            )


def check_lookups(tree: Node, judged: Iterable[str], columns_of: Columns) -> None:
    """Raise NotAllowedError for such a column, in a rule on rows with the columns `judged`, or in a query,
    which has none.
    """
    names = frozenset(map(folded, judged))
    scope = _Scope(columns_of, names, names, {})
    if "class" in tree:
        _check_subqueries(tree, scope)
    else:
        _check_query(tree, scope, frozenset())


def _check_subqueries(expression: Node, scope: _Scope) -> None:
    judged = frozenset(name for name in scope.judged if not scope.is_own([name]))
    around = replace(scope, judged=judged, outer=scope.outer | scope.own)
    for node in walk(expression, into_subqueries=False):
        if node.get("class") == "SUBQUERY":
            sought = frozenset(column[-1] for column in _columns(node.get("child") or {}))
            is_used = node["subquery_type"] not in ("EXISTS", "NOT_EXISTS")
            _check_query(node["subquery"]["node"], around, sought if is_used else None)


def _check_query(query: Node, scope: _Scope, sought: frozenset[str] | None) -> frozenset[str]:
    """Returns its columns. `sought` are those looked for in it, or None if what it selects is not used."""
    for entry in query.get("cte_map", {}).get("map", ()):
        body = next(node for node in walk(entry["value"]) if "cte_map" in node)
        names = _check_query(body, scope, sought or frozenset()) | {*map(folded, entry["value"]["aliases"])}
        scope = replace(scope, common={**scope.common, folded(entry["key"]): names})
    if query["type"] != "SELECT_NODE":
        branches = (child for child in children(query) if "cte_map" in child)
        return frozenset().union(*(_check_query(branch, scope, sought) for branch in branches))
    scope = replace(scope, tables=(), own=frozenset(), labels=frozenset())
    conditions: list[Node] = []
    scope = _with_table(query["from_table"], scope, sought or frozenset(), conditions)
    selected: set[str] = set()
    for item in query["select_list"]:
        columns = _columns(item)
        scope.refuse_judged(item)
        if scope.tables and sought is not None:
            is_foreign = not any(map(scope.is_own, columns))
            scope.refuse(name for name in scope.strays(columns) if is_foreign or name in sought)
        _check_subqueries(item, scope)
        selected |= _names(item, scope)
        scope = replace(scope, labels=scope.labels | {folded(item["alias"])})
    conditions += filter(None, map(query.get, ("where_clause", "having", "qualify")))
    for clause in (*conditions, *query["group_expressions"], *query["modifiers"]):
        scope.refuse_judged(clause)
    is_linked = any(scope.is_own(column) for condition in conditions for column in _columns(condition))
    for condition in conditions:
        if scope.tables:
            _check_comparisons(condition, scope, is_linked)
        _check_subqueries(condition, scope)
    return frozenset(selected)


def _with_table(table: Node, scope: _Scope, sought: frozenset[str], conditions: list[Node]) -> _Scope:
    """The conditions of its joins go to `conditions`."""
    kind, alias = table["type"], table.get("alias", "")
    if kind == "EMPTY":
        return scope
    if kind == "JOIN":
        conditions += filter(None, [table.get("condition")])
        left = _with_table(table["left"], scope, sought, conditions)
        return _with_table(table["right"], left, sought, conditions)
    name = table.get("table_name") or alias or "its subquery"
    columns: Iterable[str] = [_UNKNOWN]
    if kind == "BASE_TABLE":
        columns = scope.common[folded(name)] if folded(name) in scope.common else scope.columns_of(name)
    elif kind == "SUBQUERY":
        columns = _check_query(table["subquery"]["node"], scope, sought)
    elif kind == "TABLE_FUNCTION":
        columns = [table["function"]["function_name"]]
    elif kind == "EXPRESSION_LIST":
        columns = [f"col{number}" for number in range(len(table["values"][0]))]
    return replace(
        scope,
        tables=(*scope.tables, name),
        own=scope.own | {*map(folded, [*columns, *table.get("column_name_alias", ())])},
        labels=scope.labels | {folded(alias or name)},
    )


def _names(item: Node, scope: _Scope) -> set[str]:
    if item["class"] != "STAR":
        return {folded(item["alias"] or item.get("column_names", [""])[-1])} - {""}
    if item.get("rename_list") or item["alias"]:
        return {_UNKNOWN}
    return set(scope.own) - {folded(name) for name in item["exclude_list"] if isinstance(name, str)}


def _check_comparisons(condition: Node, scope: _Scope, is_linked: bool) -> None:
    """`is_linked` is whether any condition of the query uses its own tables."""
    for sides in _compared(condition):
        left, right = map(_columns, sides)
        if not left or not right:
            continue
        strays = scope.strays(left + right)
        for side, other_side in ((left, right), (right, left)):
            outside = {column[-1] for column in other_side if not scope.is_own(column)}
            scope.refuse(name for name in scope.strays(side) if name in outside)
        # Beside an outer column that is named with its table, a bare name was meant as an inner one.
        if not any(map(scope.is_own, left + right)) and (not is_linked or len(strays) < len(left + right)):
            scope.refuse(strays)


def _compared(condition: Node) -> Iterator[tuple[Node, Node]]:
    for node in walk(condition, into_subqueries=False):
        if node.get("class") == "COMPARISON":
            yield node["left"], node["right"]
        elif node.get("class") == "BETWEEN":
            yield node["input"], {"ends": [node["lower"], node["upper"]]}
        elif node.get("type") in ("COMPARE_IN", "COMPARE_NOT_IN"):
            yield node["children"][0], {"listed": node["children"][1:]}
        elif node.get("class") == "FUNCTION" and len(node["arguments"]) == 2 and _is_match(node):
            yield node["arguments"][0], node["arguments"][1]


def _is_match(call: Node) -> bool:
    name = folded(call["function_name"])
    return "~" in name or name.startswith(("regexp_", "starts_", "ends_", "contains", "prefix", "suffix"))


def _columns(expression: Node) -> list[list[str]]:
    """Each as its folded path, without those in subqueries and the parameters of lambdas."""
    nodes = list(walk(expression, into_subqueries=False))
    bound = {column[0] for node in nodes if node.get("class") == "LAMBDA" for column in _columns(node["lhs"])}
    paths = (list(map(folded, node["column_names"])) for node in nodes if node.get("class") == "COLUMN_REF")
    return [path for path in paths if path[0] not in bound]
