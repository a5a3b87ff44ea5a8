"""A value of a rule, with what a comparison needs to know about its rounding and its divisions.

A row is undefined where it divides by zero, or uses infinity or NaN. That is a fourth truth value: unlike
NULL it is never skipped, and no COALESCE, IS NULL or CASE makes it good. Only a guard does, which is a
branch that is not taken, or another operand that settles an AND or an OR.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mspp_dagster.dq.profiling.building import call, case, filled, joined
from mspp_dagster.dq.profiling.syntax import Node
from mspp_dagster.dq.profiling.value_types import FLOATS

TOLERANCE = 1e-12
"""Of the largest operand."""

SIGNS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_DISTINCT_FROM": "IS DISTINCT FROM",
    "COMPARE_NOT_DISTINCT_FROM": "IS NOT DISTINCT FROM",
}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Term:
    """One value of a rule as a tree, with the rows in which it is undefined and the sizes that its
    rounding depends on.
    """

    value: Node
    type: str = ""
    """As `ValueTypes.of` gives it."""
    operands: tuple[Node, ...] = ()
    """The sizes of the operands of a sum, which may be far larger than it is. Other values have none."""
    undefined: Node | None = None
    """True for the rows in which it is undefined, and false or NULL for the others."""
    unchecked: bool = False
    """Whether it may also be infinite or NaN. Sums and products hand that on, so one check serves all."""
    is_masked: bool = False
    """Whether the value is already NULL where it is undefined."""
    is_constant: bool = False
    is_costly: bool = False
    """Whether it has a subquery or a window, which the engine would run again if it were repeated."""
    is_open: bool = False
    """Whether the rule itself spells infinity or NaN in it, as for a range without an end."""

    @property
    def number(self) -> Node:
        """The value as a floating-point number."""
        return self.value if self.type in FLOATS else filled("CAST(a AS DOUBLE)", a=self.value)

    @property
    def magnitude(self) -> Node:
        """The absolute value."""
        return call("abs", [self.number])

    @property
    def sizes(self) -> tuple[Node, ...]:
        """The sizes of its operands, or else its own."""
        return self.operands or (self.magnitude,)

    @property
    def size(self) -> Node:
        """The largest of its sizes."""
        return largest(self.sizes)

    @property
    def masked(self) -> Node:
        """The value, or NULL where it is undefined."""
        if self.undefined is None or self.is_masked:
            return self.value
        return case([(self.undefined, filled("NULL"))], self.value)

    def checked(self) -> "Term":
        """This term, undefined where it is infinite or NaN, for a use in which those could get lost."""
        if not self.unchecked:
            return self
        undefined = joined("OR", [self.undefined, filled("NOT isfinite(a)", a=self.value)])
        return replace(self, undefined=undefined, unchecked=False, is_masked=False)

    def settled(self) -> "Term":
        """This term for a use in which its operands get lost: what only rounding keeps from zero becomes
        zero.
        """
        if not self.operands:
            return self
        is_zero = filled("a < b", a=self.magnitude, b=margin(self.operands))
        return replace(self, value=case([(is_zero, filled("0"))], self.value), operands=())


def largest(sizes: Sequence[Node]) -> Node:
    """The node for the greatest of these sizes."""
    return call("greatest", sizes) if len(sizes) > 1 else sizes[0]


def margin(sizes: Sequence[Node]) -> Node:
    """The node for the tolerance of a comparison among values of these sizes."""
    return filled(f"{TOLERANCE} * a", a=largest(sizes))


def undefined_in(*terms: Term) -> Node | None:
    """The condition that any of the terms is undefined. None if none can be."""
    return joined("OR", (term.checked().undefined for term in terms))


def combined(word: str, parts: Sequence[Term]) -> Term:
    """The term that joins parts with AND or OR. It is undefined only if no other part settles it."""
    value = joined(word, (part.masked for part in parts))
    assert value is not None
    if undefined := undefined_in(*parts):
        undefined = filled("a IS NULL AND b", a=value, b=undefined) if len(parts) > 1 else undefined
    return Term(value, undefined=undefined, is_masked=True)


def chosen(branches: Sequence[tuple[Term, Term]], otherwise: Term, form: str) -> Term:
    """The term for a CASE.

    Only the conditions that are tried and the branch that is taken can make it undefined.
    """
    results = [*(then for _, then in branches), otherwise]
    value = case(((when.value, then.value) for when, then in branches), otherwise.value)
    operands: tuple[Node, ...] = ()
    if form in FLOATS and any(result.operands for result in results):
        operands = (case(((when.value, then.size) for when, then in branches), otherwise.size),)
    undefined = None
    if any(term.undefined for term in (*results, *(when for when, _ in branches))):
        steps = []
        for when, then in branches:
            if when.undefined:
                steps.append((when.undefined, filled("true")))
            steps.append((when.value, then.undefined or filled("false")))
        undefined = case(steps, otherwise.undefined or filled("false"))
    return Term(value, form, operands, undefined, form in FLOATS and any(term.unchecked for term in results))


def is_rounded(left: Term, right: Term) -> bool:
    """Whether their comparison needs a tolerance. A whole number stays exact beside a constant like 1e15."""
    if "FLOAT" in (left.type, right.type):  # It has seven digits, and the engine rounds the other side to it.
        return False
    return any(
        side.type == "DOUBLE" and not (side.is_constant and "literal" in _unsigned(side.value))
        for side in (left, right)
    )


def _unsigned(node: Node) -> Node:
    is_negation = node.get("function_name") == "-" and len(node["arguments"]) == 1
    return node["arguments"][0]["expression"] if is_negation else node


def compared(left: Term, sign: str, right: Term, as_range: bool = False) -> Node:
    """The comparison, in which values within the tolerance are equal.

    The margin goes to one side and the other stays bare, so that the engine can still join by it. For an
    equality that needs `as_range`.
    """
    if not is_rounded(left, right):
        return filled(f"a {sign} b", a=left.value, b=right.value)
    if _claim_to_margin(left) > _claim_to_margin(right):
        left, right, sign = right, left, MIRRORED.get(sign, sign)
    # Where the margin matters the two sides are nearly equal, so either can stand for both.
    cheaper = min((right, left), key=lambda side: (side.is_open, side.is_costly, not side.is_constant))
    allowed = margin([*left.operands, *right.operands, cheaper.magnitude])
    if left.is_open or right.is_open:
        allowed = filled("least(a, 1e296)", a=allowed)
    template = {
        "=": "a BETWEEN b - m AND b + m" if as_range and not right.is_costly else "abs(a - b) <= m",
        "<>": "abs(a - b) > m",
        "<": "a < b - m",
        "<=": "a <= b + m",
        ">": "a > b + m",
        ">=": "a >= b - m",
        "IS DISTINCT FROM": "coalesce(abs(a - b) > m, a IS NOT NULL OR b IS NOT NULL)",
        "IS NOT DISTINCT FROM": "coalesce(abs(a - b) <= m, a IS NULL AND b IS NULL)",
    }[sign]
    return filled(template, a=left.number, b=right.number, m=allowed)


def _claim_to_margin(side: Term) -> tuple[bool, bool, bool]:
    return bool(side.operands), side.is_constant, not side.is_costly
