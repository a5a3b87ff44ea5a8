"""Rewrites a rule so that its arithmetic means what it does on paper.

- A row fails where it divides by zero, or uses infinity or NaN.
- Floating-point values that differ by no more than 1e-12 of the largest operand are equal.

A rule that has neither a division nor such a value stays as it is.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from mspp_dagster.dq.profiling import functions
from mspp_dagster.dq.profiling.building import (
    arguments,
    call,
    call_like,
    case,
    filled,
    function_name,
    joined,
    written_size,
)
from mspp_dagster.dq.profiling.conditions import rule_tree
from mspp_dagster.dq.profiling.subqueries import Subqueries, computed_columns
from mspp_dagster.dq.profiling.syntax import Node, NotAllowedError, folded, query_of, text_of, walk, written
from mspp_dagster.dq.profiling.terms import (
    SIGNS,
    TOLERANCE,
    Term,
    chosen,
    combined,
    compared,
    is_rounded,
    largest,
    undefined_in,
)
from mspp_dagster.dq.profiling.value_types import (
    FLOATS,
    Columns,
    ValueTypes,
    is_constant,
    may_divide_or_round,
)

_MOST_NODES = 200_000
_NOT_FINITE = re.compile(r"\s*[+-]?(inf|infinity|nan)\s*", re.IGNORECASE)
_HANDING_ON = ("+", "-", "*", "abs")
"""Their result is infinite or NaN if an operand is."""
_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "//", "mod": "%", "@": "abs"}


@lru_cache(maxsize=1024)
def with_sound_arithmetic(
    sql: str,
    skips_nulls: bool,
    alias: str,
    judged: Columns,
    tables: tuple[tuple[str, Columns], ...],
    query: str | None,
) -> str:
    """The rewritten SQL of a rule that binds.

    The judged rows are called `alias`, and may come from a `query`.
    """
    tree = rule_tree(sql)
    if not may_divide_or_round(tree, judged + tuple(column for _, columns in tables for column in columns)):
        return sql
    types = ValueTypes(tree, dict(tables), alias, judged)
    computed = computed_columns([tree, query_of(query)] if query else [tree])
    term = _Rewriter(tree, types, computed).term(tree)
    result = (
        case([(term.undefined, filled("false"))], term.value)
        if term.undefined and skips_nulls
        else term.masked
    )
    if written_size(result) > _MOST_NODES:
        raise NotAllowedError("has too much arithmetic nested in it. Split it, or compute parts in a query.")
    if result == tree:
        return sql
    text_of(tree)  # Refuses a form that DuckDB would write back with another meaning.
    return written(result)


class _Rewriter:
    """Turns each node of a rule's tree into a term."""

    def __init__(self, tree: Node, types: ValueTypes, computed: frozenset[str]) -> None:
        self._types = types
        self._computed = computed
        self._subqueries = Subqueries(self.term, types, computed)
        self._is_open = any(map(_is_not_finite, walk(tree)))

    def term(self, node: Node) -> Term:
        form, bare = self._types.of(node), node | {"alias": ""}
        if self._types.is_closed(node):
            term = Term(bare, unchecked=form in FLOATS)
        else:
            term = self._rewritten(bare, form)
        term = replace(
            term,
            type=form,
            is_constant=is_constant(node),
            is_costly=any(inner.get("class") in ("SUBQUERY", "WINDOW") for inner in walk(node)),
        )
        if not self._is_open:
            return term
        # An infinity that the rule spells is meant, so the others are checked before they can mix with it.
        is_open = any(map(_is_not_finite, walk(node)))
        return replace(term, unchecked=False, is_open=True) if is_open else term.checked()

    def _rewritten(self, node: Node, form: str) -> Term:
        match node["class"]:
            case "COLUMN_REF":
                # Stored data is finite. That spares a subquery the second run that a check could need.
                is_computed = folded(node["column_names"][-1]) in self._computed
                return Term(node, unchecked=form in FLOATS and (is_computed or not self._subqueries.depth))
            case "COMPARISON":
                left, right = self.term(node["left"]), self.term(node["right"])
                value = compared(left, SIGNS[node["type"]], right, as_range=self._subqueries.depth > 0)
                return Term(value, undefined=undefined_in(left, right))
            case "BETWEEN":
                return self._between(node)
            case "CONJUNCTION":
                parts = [self.term(child).checked() for child in node["children"]]
                return combined(node["type"].removeprefix("CONJUNCTION_"), parts)
            case "CASE":
                branches = [
                    (self.term(check["when_expr"]).checked(), self.term(check["then_expr"]))
                    for check in node["case_checks"]
                ]
                return chosen(branches, self.term(node["else_expr"]), form)
            case "CAST" | "COLLATE":
                return self._converted(node, form)
            case "OPERATOR":
                return self._operated(node, form)
            case "SUBQUERY":
                return self._subqueries.term(node, form)
            case "FUNCTION" | "WINDOW":
                return self._called(node, form)
        return Term(node)

    def _between(self, node: Node) -> Term:
        middle, lower, upper = (self.term(node[part]) for part in ("input", "lower", "upper"))
        if is_rounded(middle, lower) or is_rounded(middle, upper):
            value = filled("a AND b", a=compared(middle, ">=", lower), b=compared(middle, "<=", upper))
        else:
            value = node | {"input": middle.value, "lower": lower.value, "upper": upper.value}
        return Term(value, undefined=undefined_in(middle, lower, upper))

    def _converted(self, node: Node, form: str) -> Term:
        inner = self.term(node["child"])
        if form in FLOATS:
            unchecked = inner.unchecked or inner.type == "VARCHAR"
            return replace(inner, value=node | {"child": inner.value}, unchecked=unchecked)
        inner = inner.checked().settled()
        # Casting infinity to a whole number would stop the assessment.
        return Term(node | {"child": inner.masked}, undefined=inner.undefined, is_masked=True)

    def _operated(self, node: Node, form: str) -> Term:
        parts = [self.term(child) for child in node["children"]]
        value = node | {"children": [part.value for part in parts]}
        if node["type"] == "OPERATOR_NOT":
            return Term(value, undefined=undefined_in(*parts), is_masked=parts[0].is_masked)
        if node["type"] == "OPERATOR_COALESCE":
            branches = [
                (
                    Term(filled("a IS NOT NULL", a=part.value), undefined=part.undefined),
                    replace(part, undefined=None),
                )
                for part in parts[:-1]
            ]
            return replace(chosen(branches, parts[-1], form), value=value)
        if node["type"] == "COMPARE_IN" and any(is_rounded(parts[0], part) for part in parts[1:]):
            is_near = joined("OR", (compared(parts[0], "=", part) for part in parts[1:]))
            assert is_near is not None
            value = case([(value, filled("true"))], is_near)  # The plain search settles most rows.
        return Term(
            value, undefined=undefined_in(*parts), unchecked=form in FLOATS and not self._subqueries.depth
        )

    def _called(self, node: Node, form: str) -> Term:
        name = _OPERATORS.get(function_name(node), function_name(node))
        if name in ("isfinite", "isinf", "isnan"):  # The rule deals with it itself.
            return Term(node)
        if any(argument["class"] == "LAMBDA" for argument in arguments(node)):
            return self._with_lambda(node, form)
        parts = [self.term(argument) for argument in arguments(node)]
        if node["class"] == "WINDOW" or name in functions.AGGREGATES:
            return self._aggregated(node, parts, form)
        if name == "if" and len(parts) == 3:
            return chosen([(parts[0].checked(), parts[1])], parts[2], form)
        if name == "nullif" and len(parts) == 2 and is_rounded(*parts):
            is_equal = Term(compared(parts[0], "=", parts[1]), undefined=undefined_in(parts[1]))
            result = chosen([(is_equal, Term(filled("NULL")))], parts[0], form)
            return replace(result, undefined=undefined_in(*parts), unchecked=False)
        if name in ("/", "//", "%") and len(parts) == 2:
            return _divided(node, name, _as_operand(parts[0]), parts[1], form)
        if form in FLOATS and parts and name in _HANDING_ON:
            parts = list(map(_as_operand, parts))
            return Term(
                _with_arguments(node, [part.value for part in parts]),
                operands=_operands(name, parts),
                undefined=joined("OR", (part.undefined for part in parts)),
                unchecked=any(part.unchecked for part in parts),
            )
        return _applied(node, parts, form)

    def _aggregated(self, node: Node, parts: Sequence[Term], form: str) -> Term:
        """An aggregate or a window. It is undefined if any row that it takes is."""
        name, filter_key = function_name(node), "filter_expr" if node["class"] == "WINDOW" else "filter"
        undefined: list[Node | None] = []
        if node[filter_key]:
            wanted = self.term(node[filter_key]).checked()
            node = node | {filter_key: wanted.masked}
            if wanted.undefined:
                undefined.append(call_like(node | {filter_key: None}, "bool_or", wanted.undefined))
        keys = [*node.get("partitions", ()), *(order["expression"] for order in node.get("orders", ()))]
        undefined.append(undefined_in(*map(self.term, keys)))
        operands: tuple[Node, ...] = ()
        if name in functions.ROW_PICKERS and parts:
            parts = [part.settled() for part in parts]
            if parts[0].undefined:  # The same window picks the same row's.
                others = [part.value for part in parts[1:2]]
                undefined.append(_with_arguments(node, [parts[0].undefined, *others]))
        elif name in functions.SUMS and form in FLOATS and parts and parts[0].type in FLOATS:
            operands = (_with_arguments(node, [parts[0].size]),)
            undefined.append(parts[0].undefined and call_like(node, "bool_or", parts[0].undefined))
        else:
            if name in ("min", "max") and len(parts) == 1 and parts[0].operands:
                operands = _operands_of_extreme(node, parts[0])
            parts = [part.checked() if operands else part.checked().settled() for part in parts]
            if of_row := undefined_in(*parts):
                undefined.append(call_like(node, "bool_or", of_row))
            parts = [replace(part, value=part.masked) for part in parts]
        may_divide = form in FLOATS and name not in functions.FINITE | functions.SUMS | functions.ROW_PICKERS
        return Term(
            _with_arguments(node, [part.value for part in parts]),
            operands=operands,
            undefined=joined("OR", undefined),
            unchecked=may_divide or any(part.unchecked for part in parts),
        )

    def _with_lambda(self, node: Node, form: str) -> Term:
        """Such as `list_filter`. It is undefined if its function is for any item."""
        items, function, *_ = [*arguments(node), {}]
        if function.get("class") != "LAMBDA" or function_name(node) not in functions.LIST_MAPPERS:
            return Term(node, unchecked=form in FLOATS)
        listed, body = self.term(items), self.term(function["expr"]).checked().settled()
        undefined = body.undefined and call(
            "list_bool_or", [call("list_transform", [listed.value, function | {"expr": body.undefined}])]
        )
        value = _with_arguments(node, [listed.value, function | {"expr": body.value}])
        return Term(value, undefined=joined("OR", [listed.undefined, undefined]))


def _is_not_finite(node: Node) -> bool:
    return node.get("kind") == "STRING" and _NOT_FINITE.fullmatch(node["text"]) is not None


def _with_arguments(node: Node, values: Sequence[Node]) -> Node:
    pairs = zip(node["arguments"], values, strict=False)
    return node | {
        "arguments": [old | {"expression": new | {"alias": old["expression"]["alias"]}} for old, new in pairs]
    }


def _as_operand(part: Term) -> Term:
    """A NULL beside it would hide a division by zero. Columns can share one check of their result."""
    is_plain = part.value["class"] == "COLUMN_REF" or function_name(part.value) in _HANDING_ON
    return part if is_plain else part.checked()


def _operands(operator: str, parts: Sequence[Term]) -> tuple[Node, ...]:
    if len(parts) == 1:
        return parts[0].operands
    if operator != "*":
        return tuple(size for part in parts for size in part.sizes)
    return tuple(
        filled("a * b", a=factor.size, b=other.magnitude)
        for factor, other in (parts, parts[::-1])
        if factor.operands
    )


def _operands_of_extreme(node: Node, part: Term) -> tuple[Node, ...]:
    """For `min` or `max`: how far it moves when each row gives way by its own margin.

    The largest operand of all rows would let a large row excuse a small one.
    """
    direction = "-" if function_name(node) == "max" else "+"
    extreme = _with_arguments(node, [part.value])
    moved = _with_arguments(node, [filled(f"a {direction} {TOLERANCE} * b", a=part.value, b=part.size)])
    # A thousandth more, or the rounding of this very line could decide.
    return call("abs", [extreme]), filled(f"abs(a - b) * {1.001 / TOLERANCE:e}", a=extreme, b=moved)


def _divided(node: Node, operator: str, dividend: Term, divisor: Term, form: str) -> Term:
    divisor = divisor.checked()
    by = divisor.settled().value
    can_be_zero = not re.match(r"[-0._]*[1-9]", by.get("literal", {}).get("text", ""))
    if form in FLOATS and operator != "//":  # By zero it is infinite or NaN, which is checked later.
        value = _with_arguments(node, [dividend.value, by])
        sizes = [dividend.size] if dividend.operands or (divisor.operands and operator == "/") else []
        if operator == "/":
            if divisor.operands:
                sizes.append(filled("abs(a) * b", a=value, b=divisor.size))
            sizes = [filled("a / b", a=largest(sizes), b=divisor.magnitude)] if sizes else []
        undefined = joined("OR", [dividend.undefined, divisor.undefined])
        return Term(value, form, tuple(sizes), undefined, dividend.unchecked or can_be_zero)
    undefined = undefined_in(dividend, divisor)
    if can_be_zero:  # The engine would stop the assessment.
        undefined = joined("OR", [undefined, filled("b = 0 AND a IS NOT NULL", a=dividend.value, b=by)])
        by = filled("nullif(a, 0)", a=by)
    return Term(_with_arguments(node, [dividend.settled().value, by]), undefined=undefined)


def _applied(node: Node, parts: Sequence[Term], form: str) -> Term:
    """Any other function."""
    name, operands = function_name(node), tuple[Node, ...]()
    if name in ("greatest", "least") and any(part.operands for part in parts):
        value = _with_arguments(node, [part.value for part in parts])
        sizes = ((filled("a = b", a=value, b=part.value), part.size) for part in parts[:-1])
        operands = (case(sizes, parts[-1].size),)
    else:
        value = _with_arguments(node, [part.settled().value for part in parts])
    if name in ("list_sum", "list_avg") and form in FLOATS and parts:
        sizes_of_items = filled("list_transform(a, lambda item: abs(item))", a=parts[0].value)
        operands = (_with_arguments(node, [sizes_of_items]),)
    return Term(value, form, operands, undefined_in(*parts), form in FLOATS and name not in functions.FINITE)
