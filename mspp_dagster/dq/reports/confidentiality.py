"""What a viewer may see of an assessment: no count or value that rests on a few records."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from mspp_dagster.dq.assessment.details import Cell, Details
from mspp_dagster.dq.assessment.evaluations import RULE, TOTAL, Count, Evaluation
from mspp_dagster.dq.assessment.parts import StoredEvaluation
from mspp_dagster.dq.messages.kinds import Measurement
from mspp_dagster.dq.reports.reporting import Assessed
from mspp_dagster.engines.engine import explained
from mspp_dagster.engines.quoting import parquet_scan
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.quality.subjects import Dimension, Subject
from mspp_dagster.work.small_cells import Blocks

Group = tuple[str | None, ...]
"""A value of every scope, as text."""

_ALWAYS_CROSSED = 3
"""Crossing more scopes takes long, and changes no cell that is shown. So it is done only when asked for."""


def without_small_results(assessed: Assessed, rows: int | None, minimum: int, hidden: Set[str]) -> Assessed:
    """An assessment without the rules that judged too few records, and without the values that follow from
    them.

    `rows` is the size of the judged collection. The dimensions in `hidden` lose their values anyway.
    """
    subject, outcome = assessed.subject, assessed.assessment.outcome
    is_small = rows is not None and 0 < rows < minimum
    small = {
        rule
        for part in outcome.parts
        for rule, count in part.totals.items()
        if is_small or (0 < count.total < minimum and not _judges_whole_table(subject, part, rule, minimum))
    }
    keys = set(map(same_name, small))
    withheld = {
        same_name(name)
        for name, dimension in subject.dimensions.items()
        if name in hidden or (dimension.metric and keys & set(map(same_name, dimension.metric.rules)))
    }
    names = frozenset(
        result.dimension for result in outcome.results if is_small or same_name(result.dimension) in withheld
    )
    protected = replace(
        outcome,
        results=[
            result._replace(value=None) if result.dimension in names else result for result in outcome.results
        ],
        parts=[
            replace(part, totals={rule: count for rule, count in part.totals.items() if rule not in small})
            for part in outcome.parts
        ],
        measurements=[sent for sent in outcome.measurements if sent.dimension not in names],
        withheld=names,
    )
    return replace(assessed, assessment=replace(assessed.assessment, outcome=protected))


def _judges_whole_table(subject: Subject, part: StoredEvaluation, rule: str, minimum: int) -> bool:
    """Such a rule is counted once. A rule about rows that skips none would have counted them all."""
    entry = subject.own_rules.get(rule)
    if not part.digest or entry is None or entry.nulls == "skip" or part.totals[rule].total != 1:
        return False
    return not subject.entry.sql or any(count.total >= minimum for count in part.totals.values())


class _Visibility(NamedTuple):
    """Which cells of one breakdown may be shown. Each is there both as it is stored and as text."""

    shown: set[Cell]
    """By the number of their records."""
    counted: dict[str, set[Cell]]
    """By the key of a rule, which may skip records: the cells whose counts are shown."""


@dataclass(frozen=True)
class ProtectedDetails(Details):
    """Counts and values by scope, for the cells that are large enough. It has no violating rows."""

    scopes: Sequence[str] = ()
    """All those of the subject. Where two cannot both be shown, the earlier one is."""
    minimum: int = 1
    closed: Set[tuple[str, str | None]] = frozenset()
    """The key of a scope with a value whose size is withheld elsewhere. It gets no cell here either."""
    _visible: dict[object, _Visibility] = field(default_factory=dict, repr=False, compare=False)

    def counts(self, scopes: Sequence[str]) -> dict[str, dict[Cell, Count]]:
        visible, within = self._visibility(scopes), self.within or {}

        def is_shown(rule: str, cell: Cell) -> bool:
            inside = all(within.get(scope, value) == value for scope, value in zip(scopes, cell, strict=True))
            return inside and cell in visible.counted.get(same_name(rule), ())

        found = {
            rule: {cell: count for cell, count in cells.items() if is_shown(rule, cell)}
            for rule, cells in super().counts(scopes).items()
        }
        return {rule: cells for rule, cells in found.items() if cells}

    def values(self, dimension: Dimension, scopes: Sequence[str]) -> dict[Cell, Fraction | None]:
        """A dimension's value in the cells that may be shown.

        A value that was sent in is shown only where counts tell that its cell is large enough.
        """
        if dimension.name in self.outcome.withheld:
            return {}
        visible, rules = self._visibility(scopes), dimension.metric.rules if dimension.metric else set()
        is_sent = any(sent.dimension == dimension.name for sent in self.outcome.measurements)
        counted = [visible.counted[key] for key in map(same_name, rules) if key in visible.counted]
        needed = [visible.shown, *counted] if is_sent or not counted else counted
        return {
            cell: value
            for cell, value in super().values(dimension, scopes).items()
            if all(cell in cells for cells in needed)
        }

    def sent_by_scope(self) -> list[Measurement]:
        return [
            sent
            for sent in super().sent_by_scope()
            if tuple(sent.scope.values()) in self._visibility(list(sent.scope)).shown
        ]

    def violations(self, rule: str, within: object = None) -> None:
        return None

    def _visibility(self, scopes: Sequence[str]) -> _Visibility:
        evaluations = self._evaluations()
        key = tuple(scopes), *((evaluation.counts, *evaluation.totals) for evaluation in evaluations)
        if key not in self._visible:
            visible = _Visibility(set(), {})
            for evaluation in evaluations:
                self._add_cells(evaluation, scopes, visible)
            self._visible[key] = visible
        return self._visible[key]

    def _add_cells(self, evaluation: Evaluation, scopes: Sequence[str], visible: _Visibility) -> None:
        if evaluation.counts is None:
            return
        with explained():
            have = self._scopes(scan := parquet_scan(evaluation.counts))
            keys = [same_name(scope) for scope in self.scopes if same_name(scope) in have]
            if not scopes or not {*map(same_name, scopes)} <= {*keys}:
                return
            columns = [*(f"{have[key]}::VARCHAR" for key in keys), *(have[key] for key in keys)]
            query = f"SELECT {RULE}, {TOTAL}, {', '.join(columns)} FROM {scan}"
            rows = self.engine.connection.execute(query).fetchall()
        asked = [keys.index(same_name(scope)) for scope in scopes]
        totals: dict[str, dict[Group, int]] = defaultdict(lambda: defaultdict(int))
        spellings: dict[Group, set[Cell]] = defaultdict(set)
        for rule, total, *values in rows:
            group = tuple(values[: len(keys)])
            if rule in evaluation.totals:
                totals[rule][group] += total
            text = tuple(group[place] for place in asked)
            spellings[text] |= {text, self._cell([values[len(keys) + place] for place in asked])}
        sizes: dict[Group, int] = {}
        for counts in totals.values():
            sizes |= {group: max(count, sizes.get(group, 0)) for group, count in counts.items()}
        blocks = Blocks.of_counts(sizes, self.minimum)
        candidates = _candidates(sizes, len(keys), max(len(asked), _ALWAYS_CROSSED))
        closed = [(keys.index(key), value) for key, value in self.closed if key in keys]

        def is_closed(cell: list[Group]) -> bool:
            return any(all(group[place] == value for group in cell) for place, value in closed)

        admitted = [cell for cell in candidates if not is_closed(cell) and blocks.admit(cell)]
        cells = _cells(sizes, asked)
        shown = {text for text, cell in cells.items() if any(map(sizes.get, cell)) and blocks.shows(cell)}
        visible.shown.update(*(spellings[text] for text in shown))
        for rule, counts in totals.items():
            own = blocks
            if counts != sizes:
                own = Blocks.of_counts(counts, self.minimum)
                for cell in admitted:
                    own.admit(cell)
            counted = visible.counted.setdefault(same_name(rule), set())
            for text, cell in cells.items():
                if (text in shown or any(map(counts.get, cell))) and own.shows(cell):
                    counted |= spellings[text]


def _cells(sizes: Mapping[Group, int], places: Sequence[int]) -> dict[Group, list[Group]]:
    """The groups of each cell, in the breakdown by the scopes at these places."""
    cells = defaultdict(list)
    for group in sizes:
        cells[tuple(group[place] for place in places)].append(group)
    return cells


def _candidates(sizes: Mapping[Group, int], scopes: int, most: int) -> Iterator[list[Group]]:
    """The cells of each single scope, then of each two, up to `most`. The largest of a breakdown is first."""
    for count in range(1, most + 1):
        for places in combinations(range(scopes), count):
            cells = _cells(sizes, places).items()
            ranked = sorted((-sum(map(sizes.__getitem__, cell)), repr(text), cell) for text, cell in cells)
            yield from (cell for *_, cell in ranked)
