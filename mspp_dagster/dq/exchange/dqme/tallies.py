"""The counts of an evaluation set, and the checks that no record is counted twice."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.exchange import limits
from mspp_dagster.dq.exchange.dqme.nodes import MessageNode
from mspp_dagster.dq.exchange.dqme.scopes import Scope
from mspp_dagster.errors import UsageError
from mspp_dagster.formats.readers.delivery import shown

Cell = tuple[str | None, ...]
"""A value for each of the subject's scopes."""
Breakdown = frozenset[int]
"""The positions of the scopes that were named."""


class EvaluationCount(NamedTuple):
    """One BusinessRuleEvaluation."""

    rule: str
    breakdown: Breakdown
    cell: Cell
    total: int
    failed: int
    line: int


def count_of(node: MessageNode) -> Count:
    """The records and violations that an element counts. Raises UsageError if the violations are more."""
    total, failed = _number(node, "recordCount"), _number(node, "violations")
    if failed > total:
        raise node.error(
            f"there are {failed:,} violations in {total:,} records. A record can fail only once."
        )
    return Count(total, failed)


def _number(node: MessageNode, name: str) -> int:
    text = node.attributes[name]
    if not re.fullmatch(r"\+?[0-9]{1,30}", text.strip()) or int(text) > limits.MAX_COUNT:
        raise node.error(f"{name} is {shown(text)}. Write a whole number from 0 to 10^15, in digits alone.")
    return int(text)


class EvaluationCounts:
    """The counts of all the BusinessRuleEvaluation elements of one message."""

    def __init__(self, file: str, scopes: Sequence[str]) -> None:
        self.all: list[EvaluationCount] = []
        self._file, self._scopes = file, scopes
        self._cells: dict[Cell, Cell] = {}
        self._breakdowns: dict[Breakdown, Breakdown] = {}
        self._characters = 0

    def add(self, rule: str, scope: Scope, count: Count, node: MessageNode) -> None:
        """Add a rule's count in one cell. Raises UsageError if that passes a limit."""
        cell = tuple(map(scope.get, self._scopes))
        if cell not in self._cells:
            self._characters += sum(len(value or "") for value in cell)
        breakdown = frozenset(n for n, name in enumerate(self._scopes) if name in scope)
        # Rules share cells, and one copy of each is kept.
        cell, breakdown = (
            self._cells.setdefault(cell, cell),
            self._breakdowns.setdefault(breakdown, breakdown),
        )
        self.all.append(EvaluationCount(rule, breakdown, cell, *count, node.line))
        for amount, limit, noun in (
            (len(self.all), limits.MAX_EVALUATIONS, "evaluations"),
            (len(self._cells) * len(cell), limits.MAX_SCOPE_VALUES, "scope values"),
            (len(self._breakdowns), limits.MAX_ALL_BREAKDOWNS, "sets of scopes"),
            (self._characters, limits.MAX_HELD_CHARACTERS, "characters in scope values"),
        ):
            if amount > limit:
                raise node.error(f"there are more than {limit:,} {noun}, which is the limit.")

    def numbered_cells(self) -> dict[Cell, int]:
        """A number for each cell.

        The numbers depend on the values alone, and not on the order in which they were sent.
        """
        cells = {tally.cell for tally in self.all if tally.breakdown}
        return {cell: number for number, cell in enumerate(sorted(cells, key=repr))}

    def totals(self) -> dict[str, Count]:
        """The count of each rule over all the data."""
        by_rule: dict[str, list[EvaluationCount]] = defaultdict(list)
        for tally in self.all:
            by_rule[tally.rule].append(tally)
        return {rule: self._total(tallies) for rule, tallies in by_rule.items()}

    def _total(self, tallies: list[EvaluationCount]) -> Count:
        groups: dict[Breakdown, dict[Cell, EvaluationCount]] = defaultdict(dict)
        for tally in tallies:
            if (first := groups[tally.breakdown].setdefault(tally.cell, tally)) is not tally:
                raise self.error(
                    tally, f"has counts for this scope on line {first.line} too. Send them once."
                )
            if len(groups) > limits.MAX_BREAKDOWNS:
                raise self.error(tally, f"has more than {limits.MAX_BREAKDOWNS} sets of scopes, the limit.")
        stated = next(iter(groups.pop(frozenset(), {}).values()), None)
        for earlier, later in _overlaps(groups):
            raise self.error(
                later,
                f"is broken down by other scopes on line {earlier.line}, so records would be counted twice. "
                "Name the same scopes in each of its evaluations.",
            )
        parts = [tally for tally in tallies if tally.breakdown] or tallies
        count = Count(sum(part.total for part in parts), sum(part.failed for part in parts))
        if count.total > limits.MAX_COUNT:
            raise self.error(parts[-1], "has more than 10^15 records in all, which is the limit.")
        if stated and (stated.total, stated.failed) != count:
            raise self.error(
                stated,
                f"has {stated.failed:,} violations in {stated.total:,} records, but its scopes add up to "
                f"{count.failed:,} in {count.total:,}. Correct the total, or leave it out.",
            )
        return count

    def error(self, tally: EvaluationCount, message: str) -> UsageError:
        """An error that names a count's line and rule, for the caller to raise."""
        return UsageError(f"{self._file}, line {tally.line}: the rule {shown(tally.rule)} {message}")


def _overlaps(groups: dict[Breakdown, dict[Cell, EvaluationCount]]) -> Iterator[list[EvaluationCount]]:
    """Two tallies may share records unless they differ in a scope that both name."""
    for first, second in combinations(groups, 2):
        shared = sorted(first & second)
        seen = {tuple(cell[n] for n in shared): tally for cell, tally in groups[first].items()}
        for cell, tally in groups[second].items():
            if found := seen.get(tuple(cell[n] for n in shared)):
                yield sorted([found, tally], key=lambda tally: tally.line)
