"""The arithmetic of a rule within its subqueries.

A condition of a subquery drops a row without a word. So where one can be undefined, a second query looks for
such a row, and the judged row is undefined if that finds any.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mspp_dagster.dq.profiling.building import (
    call,
    case,
    filled,
    joined,
    row_parts,
    select_from,
    select_items,
    subquery_of,
    table_of,
)
from mspp_dagster.dq.profiling.syntax import Node, folded, walk
from mspp_dagster.dq.profiling.terms import SIGNS, Term, combined, compared, margin, undefined_in
from mspp_dagster.dq.profiling.value_types import ValueTypes, has_aggregate
from mspp_dagster.dq.profiling.workspace import hidden

_EXTRA = hidden("extra")
_MATCHES = ("COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM")

Finish = Callable[[Term], Term]
"""Prepares a selected value for the use that is made of it."""


class _Rewritten(NamedTuple):
    """A query or a table with sound arithmetic, and the searches for its undefined rows."""

    node: Node
    """A query or a table."""
    searches: list[Node]
    """Of the same kind. Each has a row if something in it is undefined."""
    first: Term | None = None
    """What a plain SELECT selects first."""


def computed_columns(trees: Sequence[Node]) -> frozenset[str]:
    """The folded names that these rules and queries give to anything but a stored value."""
    names: set[str] = set()
    for node in (node for tree in trees for node in walk(tree)):
        renamed = node.get("column_name_alias") or node.get("aliases")
        if renamed and any(inner.get("class") == "FUNCTION" for inner in walk(node)):
            names.update(map(folded, renamed))
        names.update(folded(entry["key"]) for entry in node.get("replace_list", ()))
    items = [item for tree in trees for item in select_items(tree) if item["alias"]]
    while more := {folded(item["alias"]) for item in items if _is_computed(item, frozenset(names))} - names:
        names |= more
    return frozenset(names)


def _is_computed(node: Node, computed: frozenset[str]) -> bool:
    return any(
        inner.get("class") in ("FUNCTION", "WINDOW")
        or folded(inner.get("column_names", [""])[-1]) in computed
        for inner in walk(node)
    )


class Subqueries:
    """Rewrites the subqueries of one rule. `term_of` rewrites the expressions in them."""

    def __init__(self, term_of: Callable[[Node], Term], types: ValueTypes, computed: frozenset[str]) -> None:
        self.depth = 0
        """How many subqueries are around the expression that is being rewritten."""
        self._term_of = term_of
        self._types = types
        self._computed = computed

    def term(self, node: Node, form: str) -> Term:
        """The term for a subquery whose value has the type `form`."""
        kind, original = node["subquery_type"], node["subquery"]["node"]
        finish: Finish | None = None
        if kind == "ANY":
            finish = lambda item: item.checked().settled()  # noqa: E731
        elif kind == "SCALAR":
            finish = (lambda item: item) if "select_list" in original else Term.settled
        self.depth += 1
        query, searches, first = self._query(original, finish)
        self.depth -= 1
        value = node | {"subquery": node["subquery"] | {"node": query}}
        undefined = joined("OR", (subquery_of(search, "EXISTS") for search in searches))
        if kind == "ANY":
            sought = [self._term_of(part) for part in row_parts(node["child"])]
            found = self._lookup(node, query, sought)
            return Term(found, undefined=joined("OR", [undefined, undefined_in(*sought)]))
        operands: tuple[Node, ...] = ()
        if first and first.operands:
            sizes = select_from(_with_extra(query, first.size))
            operands = (subquery_of(sizes | {"select_list": [call("max", [filled(_EXTRA)])]}),)
        is_known = first is not None and first.type == form
        return Term(
            value, form, operands, undefined, first.unchecked if first and is_known else form == "DOUBLE"
        )

    def _lookup(self, node: Node, query: Node, sought: Sequence[Term]) -> Node:
        """IN, ANY or ALL. A stored value is looked up exactly among stored ones, as an identifier must be."""
        sign, parts = SIGNS[node["comparison_type"]], row_parts(node["child"])
        offers_computed = any(
            self._types.of(item) == "DOUBLE" and _is_computed(item, self._computed)
            for item in select_items(node["subquery"])
        )
        is_rounded = [
            (term.type == "DOUBLE" and (sign != "=" or offers_computed or _is_computed(part, self._computed)))
            or (offers_computed and len(sought) == 1 and term.type != "VARCHAR")
            for term, part in zip(sought, parts, strict=True)
        ]
        has_window = any(inner.get("class") == "WINDOW" for inner in walk(node["child"], False))
        child = sought[0].value if parts[0] is node["child"] else call("row", (term.value for term in sought))
        if any(is_rounded) and len(sought) == 1 and sign in ("<", "<=", ">", ">="):
            allowed = margin([*sought[0].operands, sought[0].magnitude])
            child = filled("a - m" if sign in ("<=", ">") else "a + m", a=sought[0].number, m=allowed)
        elif any(is_rounded) and not has_window and (sign == "=" or len(sought) == 1):
            return _search_near(query, sought, sign, is_rounded)
        return node | {"child": child, "subquery": node["subquery"] | {"node": query}}

    def _query(self, query: Node, finish: Finish | None) -> _Rewritten:
        """Without `finish`, what it selects is not used."""
        entries: list[Node] = []
        searches: list[Node] = []
        for entry in query["cte_map"]["map"]:
            body = self._query(entry["value"]["query_node"], Term.settled)
            searches += [_within(entries, search) for search in body.searches]
            entries = [*entries, entry | {"value": entry["value"] | {"query_node": body.node}}]
        query = query | {"cte_map": {"map": entries}}
        if query["type"] == "SELECT_NODE":
            select = self._select(query, finish)
            return select._replace(searches=searches + select.searches)
        branches = [self._query(branch, finish or Term.settled) for branch in query["children"]]
        searches += [_within(entries, search) for branch in branches for search in branch.searches]
        return _Rewritten(query | {"children": [branch.node for branch in branches]}, searches)

    def _select(self, query: Node, finish: Finish | None) -> _Rewritten:
        table = self._table(query["from_table"])
        items = [finish(self._term_of(item)) for item in query["select_list"]] if finish else []
        clauses = {
            key: self._filter(query[key]) for key in ("where_clause", "having", "qualify") if query[key]
        }
        result: Node = query | {"from_table": table.node}
        result |= {key: term.value for key, term in clauses.items()}
        if items:
            pairs = zip(query["select_list"], items, strict=True)
            result["select_list"] = [term.value | {"alias": item["alias"]} for item, term in pairs]
        searches = [select_from(search) | {"cte_map": query["cte_map"]} for search in table.searches]
        for key, term in clauses.items():
            if term.undefined and key == "where_clause":
                # It may use the alias of a selected value. An aggregate would always give a row.
                named = [item for item in result["select_list"] if item["alias"] and not has_aggregate(item)]
                search = select_from(table.node, term.undefined)
                searches.append(search | {"cte_map": query["cte_map"], "select_list": named or [filled("1")]})
            elif term.undefined:
                searches.append(result | {"modifiers": [], "qualify": None} | {key: term.undefined})
        if undefined := joined("OR", (item.undefined for item in items)):
            searches.append(select_from(_with_extra(result, undefined), filled(_EXTRA)))
        return _Rewritten(result, searches, items[0] if items else None)

    def _table(self, table: Node) -> _Rewritten:
        if table["type"] == "SUBQUERY":
            inner = self._query(table["subquery"]["node"], Term.settled)
            result = table | {"subquery": table["subquery"] | {"node": inner.node}}
            return _Rewritten(result, [table_of(search) for search in inner.searches])
        if table["type"] != "JOIN":
            return _Rewritten(table, [])
        left, right = self._table(table["left"]), self._table(table["right"])
        result = table | {"left": left.node, "right": right.node}
        # The right side may use the columns of the left.
        crossed: Node = result | {
            "join_type": "INNER",
            "ref_type": "CROSS",
            "condition": None,
            "using_columns": [],
        }
        searches = [*left.searches, *(crossed | {"right": search} for search in right.searches)]
        if table["condition"] and table["ref_type"] == "REGULAR":
            condition = self._filter(table["condition"])
            result["condition"] = condition.value
            if condition.undefined:
                searches.append(result | {"join_type": "INNER", "condition": condition.undefined})
        return _Rewritten(result, searches)

    def _filter(self, condition: Node) -> Term:
        """Its `undefined` keeps the parts that cannot be, so that the search joins by the same keys."""
        nodes = condition["children"] if condition["type"] == "CONJUNCTION_AND" else [condition]
        parts = [
            Term(node) if self._is_match_of_keys(node) else self._term_of(node).checked() for node in nodes
        ]
        result = combined("AND", parts)
        if doubtful := [part for part in parts if part.undefined]:
            sure = [part.value for part in parts if not part.undefined]
            return replace(result, undefined=joined("AND", [*sure, combined("AND", doubtful).undefined]))
        return result

    def _is_match_of_keys(self, node: Node) -> bool:
        """Whether it equates two stored columns. That stays exact, like a lookup."""
        return (
            node["type"] in _MATCHES
            and node["left"]["class"] == node["right"]["class"] == "COLUMN_REF"
            and not _is_computed(node, self._computed)
        )


def _within(entries: list[Node], query: Node) -> Node:
    """The query, where it sees these common table expressions."""
    return select_from(table_of(query)) | {"cte_map": {"map": entries}}


def _with_extra(query: Node, value: Node) -> Node:
    """The query as a table, with one more column."""
    return table_of(query | {"select_list": [*query["select_list"], value | {"alias": _EXTRA}]})


def _search_near(query: Node, sought: Sequence[Term], sign: str, is_rounded: Sequence[bool]) -> Node:
    """A lookup with a tolerance. Like any other, it is NULL exactly if what is looked up is NULL."""
    names = [hidden(f"offered{number}") for number in range(len(sought))]
    conditions = (
        compared(Term(filled(f"CAST({name} AS DOUBLE)"), "DOUBLE"), sign, term, as_range=True)
        if rounded
        else filled(f"{name} = a", a=term.value)
        for name, term, rounded in zip(names, sought, is_rounded, strict=True)
    )
    search = select_from(table_of(query, names, hidden("lookup")), joined("AND", conditions))
    missing = ((filled("a IS NULL", a=term.value), filled("NULL")) for term in sought)
    return case(missing, subquery_of(search, "EXISTS"))
