"""Drilling down into an assessment: counts and values by scope, and the violating rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from mspp_dagster.dq.assessment.assessing import AssessmentOutcome, by_key
from mspp_dagster.dq.assessment.combining import EvaluationShare, combined, of_its_rules
from mspp_dagster.dq.assessment.evaluations import CELL, FAILED, RECORD, RULE, TOTAL, Count, Evaluation
from mspp_dagster.dq.messages.kinds import Measurement
from mspp_dagster.dq.profiling.asked import Within, has_values
from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.quoting import identifier, literal, parquet_scan
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.quality.subjects import Dimension
from mspp_dagster.storage.store import Store

Cell = tuple[Any, ...]
"""A value for each of the scopes that were asked for."""


@dataclass(frozen=True)
class Details:
    """Reads the counts, values and violating rows behind one assessment from the store."""

    engine: Engine
    store: Store
    outcome: AssessmentOutcome
    within: Within | None = None
    """With it, the values of scopes are text, and cells outside it may be left out."""
    _summed: dict[object, list[tuple[Any, ...]]] = field(default_factory=dict, repr=False, compare=False)

    def _evaluations(self) -> list[Evaluation]:
        return [part.open(self.store) for part in self.outcome.parts]

    def _scopes(self, scan: str) -> dict[str, str]:
        return {same_name(name): identifier(name) for name in self.engine.columns(f"FROM {scan}")}

    @staticmethod
    def _cell(values: Sequence[object]) -> Cell:
        return tuple(map(_hashable, values))

    def _sums(self, evaluation: Evaluation, scopes: Sequence[str], narrows: bool) -> list[tuple[Any, ...]]:
        if evaluation.counts is None:
            return []
        if (key := (evaluation.counts, *evaluation.totals, tuple(scopes))) not in self._summed:
            scan, form = parquet_scan(evaluation.counts), "" if self.within is None else "::VARCHAR"
            with explained():
                have = self._scopes(scan)
                if not all(same_name(scope) in have for scope in scopes):
                    return []
                cell = ", ".join([RULE, *(have[same_name(scope)] + form for scope in scopes)])
                within = self.within if narrows and self.within else {}
                wanted = has_values(
                    {have[same_name(scope)]: within[scope] for scope in scopes if scope in within}
                )
                source = f"FROM {scan} WHERE {of_its_rules(evaluation)} AND {wanted}"
                query = f"SELECT {cell}, sum({TOTAL}), sum({FAILED}) {source} GROUP BY ALL ORDER BY ALL"
                self._summed[key] = self.engine.connection.execute(query).fetchall()
        return self._summed[key]

    def counts(self, scopes: Sequence[str]) -> dict[str, dict[Cell, Count]]:
        """The count of each cell of these scopes, by rule.

        One that was not counted by these scopes is left out.
        """
        found: dict[str, dict[Cell, Count]] = {}
        for part, evaluation in zip(self.outcome.parts, self._evaluations(), strict=True):
            # Of a message all cells are read, since only they tell what it was counted by.
            for rule, *values, total, failed in self._sums(evaluation, scopes, bool(part.digest)):
                found.setdefault(rule, {})[self._cell(values)] = Count(total, failed)
            for rule in () if part.digest else found.keys() & part.totals.keys():
                # In a message, a scope that a rule never names is one that it was not counted by.
                if any(all(value is None for value in values) for values in zip(*found[rule], strict=True)):
                    del found[rule]
        return found

    def values(self, dimension: Dimension, scopes: Sequence[str]) -> dict[Cell, Fraction | None]:
        """A dimension's value in each cell of these scopes.

        A metric has no value for a scope unless each of its rules was counted by it.
        """
        keys = list(map(same_name, scopes))
        if sent := [
            measurement
            for measurement in self.outcome.measurements
            if measurement.dimension == dimension.name
        ]:
            named = [
                ({same_name(name): value for name, value in measurement.scope.items()}, measurement.value)
                for measurement in sent
            ]
            return {
                tuple(scope[key] for key in keys): value
                for scope, value in named
                if scope.keys() == set(keys)
            }
        if dimension.metric is None:
            return {}
        own = replace(self, outcome=self.outcome.behind(dimension.name))
        counts = {same_name(rule): cells for rule, cells in own.counts(scopes).items()}
        used = {
            rule: counts[same_name(rule)]
            for rule in sorted(dimension.metric.rules)
            if same_name(rule) in counts
        }
        return {
            cell: dimension.metric.measure(
                {rule: cells.get(cell, Count(0, 0)) for rule, cells in used.items()}
            )
            for cell in dict.fromkeys(cell for cells in used.values() for cell in cells)
        }

    def sent_by_scope(self) -> list[Measurement]:
        """The values that were sent in for scopes."""
        return [sent for sent in self.outcome.measurements if sent.scope]

    def violations(self, rule: str, within: Within | None = None) -> str | None:
        """A query for the rows that were kept, with `_record` first. None if there are none."""
        for evaluation in self._evaluations():
            spelled = next((name for name in evaluation.totals if same_name(name) == same_name(rule)), None)
            if spelled is not None and evaluation.violations:
                return violating_rows(
                    evaluation, spelled, self._is_within(evaluation, within) if within else "true"
                )
        return None

    def _is_within(self, evaluation: Evaluation, within: Within) -> str:
        if evaluation.counts is None:
            return "false"
        scan = parquet_scan(evaluation.counts)
        with explained():
            have = self._scopes(scan)
        if not all(same_name(scope) in have for scope in within):
            return "false"
        wanted = has_values({have[same_name(scope)]: value for scope, value in within.items()})
        return f"{CELL} IN (SELECT {CELL} FROM {scan} WHERE {wanted})"

    def count(self, rule: str) -> Count | None:
        """A rule's count over all the data, or None if it was not counted."""
        return by_key(self.outcome.totals).get(same_name(rule))

    def as_one(self, folder: Path) -> Evaluation:
        """All its parts as one evaluation, with files in `folder`."""
        return combined(
            [EvaluationShare(evaluation) for evaluation in self._evaluations()],
            self.outcome.totals,
            self.engine,
            folder,
        )


def violating_rows(evaluation: Evaluation, rule: str, condition: str = "true") -> str | None:
    """A query for a rule's kept violations that meet `condition`, with their records.

    None if none was kept.
    """
    if evaluation.violations is None:
        return None
    ids = (
        f"SELECT {RECORD} FROM {parquet_scan(evaluation.violations)} WHERE {RULE} = {literal(rule)} AND "
        f"{condition}"
    )
    if evaluation.records is None:
        return ids
    numbered = f"SELECT *, row_number() OVER () AS _mspp_place FROM {parquet_scan(evaluation.records)}"
    return (
        f"SELECT * EXCLUDE (_mspp_place) FROM ({ids}) LEFT JOIN ({numbered}) USING ({RECORD}) "
        f"ORDER BY _mspp_place, {RECORD}"
    )


def _hashable(value: object) -> object:
    is_plain = not isinstance(value, list | Mapping) and value == value
    return value if is_plain else str(value)
