"""DQMDL, the language of metrics: arithmetic on the counts of rules."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, cast

from mspp_dagster.errors import suggest
from mspp_dagster.model.quality import arithmetic
from mspp_dagster.model.quality.entries import same_name

MAX_LENGTH = 50_000
MAX_DEPTH = 40

_OPERAND = re.compile(r"(\w[\w\s]*)\.\s*([^\W\d]\w*)")
_QUOTED_OPERAND = re.compile(r'"((?:[^"]|"")*)"\s*\.\s*([^\W\d]\w*)')
_PART = re.compile(r"\.\s*(passed|failed|total)\b", re.IGNORECASE)
_NUMBER = re.compile(r"(?:\d{1,40}(?:\.\d{0,60})?|\.\d{1,60})(?:[eE][+-]?\d{1,2})?(?![\w.])", re.ASCII)
_CALL = re.compile(r"([A-Za-z]+)\s*\(")
_SPACE = re.compile(r"\s*")
_PARTS = ("passed", "failed", "total")


class Count(NamedTuple):
    """How many records a rule checked, and how many of them failed."""

    total: int
    failed: int

    @property
    def passed(self) -> int:
        return self.total - self.failed


class _Operand(NamedTuple):
    """One count of one rule, as a metric names it."""

    rule: str
    part: str


class _Operation(NamedTuple):
    """An operator or function of a metric, with how many arguments it takes."""

    apply: Callable[..., Fraction]
    arity: int


_SUMS = {"+": _Operation(operator.add, 2), "-": _Operation(operator.sub, 2)}
_PRODUCTS = {"*": _Operation(operator.mul, 2), "/": _Operation(operator.truediv, 2)}
_FUNCTIONS: dict[str, tuple[Callable[..., Fraction], tuple[int, ...]]] = {
    "ceil": (arithmetic.ceil, (1, 2)),
    "floor": (arithmetic.floor, (1, 2)),
    "round": (arithmetic.nearest, (1, 2)),
    **dict.fromkeys(["exponent", "power", "pow"], (arithmetic.power, (2,))),
}


@dataclass(frozen=True)
class Metric:
    """A parsed metric, which turns the counts of rules into a dimension's value."""

    steps: tuple[Fraction | _Operand | _Operation, ...]
    """In postfix order."""

    @property
    def rules(self) -> set[str]:
        return {step.rule for step in self.steps if isinstance(step, _Operand)}

    def measure(self, counts: Mapping[str, Count]) -> Fraction | None:
        """The metric's value for these counts.

        None is undefined: a division by zero, or a rule without counts.
        """
        stack: list[Fraction] = []
        try:
            for step in self.steps:
                if isinstance(step, _Operation):
                    stack[-step.arity :] = [arithmetic.bounded(step.apply(*stack[-step.arity :]))]
                elif isinstance(step, _Operand):
                    stack.append(Fraction(cast(int, getattr(counts[step.rule], step.part))))
                else:
                    stack.append(step)
        except (ArithmeticError, KeyError):
            return None
        return None if arithmetic.as_float(stack[0]) is None else stack[0]


def share_passed(rules: Iterable[str]) -> Metric:
    """The metric for the share that passed, of all the rows that these rules judged."""
    names = list(rules)
    sums = (
        (Fraction(0), *(step for name in names for step in (_Operand(name, part), _SUMS["+"])))
        for part in ("passed", "total")
    )
    return Metric((*next(sums), *next(sums), _PRODUCTS["/"]))


def name_in_metric(rule: str) -> str:
    """A rule's name as a metric writes it: in double quotes, unless it is made of plain words."""
    if re.fullmatch(r"\w[\w ]*", rule):
        return rule.replace(" ", "_")
    return '"' + rule.replace('"', '""') + '"'


def parse_metric(text: str, rules: Iterable[str]) -> Metric:
    """The metric that a text of DQMDL stands for. Raises ValueError with a message for the user."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"It is longer than {MAX_LENGTH:,} characters.")
    parser = _Parser(text, {same_name(name): name for name in rules})
    parser.sum(0)
    if parser.rest():
        raise parser.expected("an operator")
    return Metric(tuple(parser.steps))


class _Parser:
    """A recursive-descent parser that turns the text of a metric into postfix steps."""

    def __init__(self, text: str, rules: Mapping[str, str]) -> None:
        self.steps: list[Fraction | _Operand | _Operation] = []
        self._text = text
        self._rules = rules
        self._at = 0

    def rest(self) -> str:
        self._match(_SPACE)
        return self._text[self._at : self._at + 30]

    def expected(self, what: str) -> ValueError:
        where = f'at "{" ".join(self.rest().split())}"' if self.rest() else "at its end"
        return ValueError(f"It needs {what} {where}.")

    def sum(self, depth: int) -> None:
        self._product(depth)
        while sign := self._take(*_SUMS):
            self._product(depth)
            self.steps.append(_SUMS[sign])

    def _product(self, depth: int) -> None:
        self._factor(depth)
        while sign := self._take(*_PRODUCTS):
            self._factor(depth)
            self.steps.append(_PRODUCTS[sign])

    def _factor(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ValueError(f"It is nested more than {MAX_DEPTH} deep.")
        if sign := self._take(*_SUMS):
            self._factor(depth + 1)
            self.steps.append(_Operation(operator.neg if sign == "-" else operator.pos, 1))
            return
        self._value(depth)
        if self._take("^", "**"):
            self._factor(depth + 1)
            self.steps.append(_Operation(arithmetic.power, 2))

    def _value(self, depth: int) -> None:
        if self._take("("):
            self.sum(depth + 1)
            self._close()
        elif (operand := self._operand()) and operand[2].lower() in _PARTS:
            self._at = operand.end()
            self.steps.append(_Operand(self._rule(operand[1].replace('""', '"')), operand[2].lower()))
        elif number := self._match(_NUMBER):
            self.steps.append(Fraction(number[0]))
        elif call := self._match(_CALL):
            self._call(call[1], depth)
        elif (part := _PART.search(self._text, self._at)) and (
            rule := self._rules.get(same_name(self._text[self._at : part.start()]))
        ):
            # A name like non-negative needs no quotes where it cannot be read as anything else.
            self._at = part.end()
            self.steps.append(_Operand(rule, part[1].lower()))
        elif operand:
            raise ValueError(f'A rule has no "{operand[2]}".{suggest(operand[2], _PARTS)}')
        else:
            raise self.expected("a number, or a rule's name with .passed, .failed or .total,")

    def _operand(self) -> re.Match[str] | None:
        return _OPERAND.match(self._text, self._at) or _QUOTED_OPERAND.match(self._text, self._at)

    def _rule(self, name: str) -> str:
        if same_name(name) not in self._rules:
            name = " ".join(name.split())
            raise ValueError(f'"{name}" is not a rule of the subject.{suggest(name, self._rules.values())}')
        return self._rules[same_name(name)]

    def _call(self, name: str, depth: int) -> None:
        if name.lower() not in _FUNCTIONS:
            raise ValueError(f'"{name}" is not a function.{suggest(name, _FUNCTIONS)}')
        (apply, arities), given = _FUNCTIONS[name.lower()], 1
        self.sum(depth + 1)
        while self._take(","):
            self.sum(depth + 1)
            given += 1
        self._close()
        if given not in arities:
            raise ValueError(f"{name} takes {' or '.join(map(str, arities))} arguments, not {given}.")
        self.steps.append(_Operation(apply, given))

    def _close(self) -> None:
        if not self._take(")"):
            raise self.expected("a closing parenthesis")

    def _take(self, *symbols: str) -> str | None:
        rest = self.rest()
        found = next((symbol for symbol in symbols if rest.startswith(symbol)), None)
        self._at += len(found or "")
        return found

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found
