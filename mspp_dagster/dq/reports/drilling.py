"""From one assessment down to its dimensions, rules and scopes, for all the data or within some scopes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeVar

from mspp_dagster.dq.actions.notices import shown
from mspp_dagster.dq.assessment.assessing import by_key
from mspp_dagster.dq.assessment.details import Cell, Details
from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.profiling.asked import Within
from mspp_dagster.dq.reports.confidentiality import ProtectedDetails
from mspp_dagster.dq.reports.reporting import Assessed
from mspp_dagster.dq.reports.selection import spelled
from mspp_dagster.model.quality.bands import Bands
from mspp_dagster.model.quality.entries import RuleEntry, same_name
from mspp_dagster.model.quality.subjects import DEFAULT, Subject
from mspp_dagster.model.statuses import severity

T = TypeVar("T")


@dataclass(frozen=True)
class Focus:
    """What someone is looking at.

    A name that the subject lacks gives way to a default, but not in `within`.
    """

    context: str = DEFAULT
    dimension: str = ""
    """By default the worst."""
    rule: str = ""
    by: str = ""
    """By default the first scope that is not in `within`."""
    within: Within = field(default_factory=dict)


class DimensionReading(NamedTuple):
    """A dimension's value and state, for all the data or within some scopes."""

    dimension: str
    value: Fraction | None
    state: str
    bands: Bands
    waived: bool = False
    withheld: bool = False

    @property
    def text(self) -> str:
        """The value as it is shown, or "withheld"."""
        return "withheld" if self.withheld else shown(self.value, self.bands)

    @property
    def badness(self) -> tuple[int, Fraction]:
        """A sort key: how severe its state is, then how far its value falls short."""
        return severity(self.state), Fraction(0) if self.value is None else self.bands.shortfall(self.value)


class RuleCount(NamedTuple):
    """A rule of the subject, with its count in what is being looked at."""

    name: str
    entry: RuleEntry
    tally: Count | None
    """None if it was not counted, or not by these scopes."""
    is_used: bool
    """By the metric of the dimension in focus."""
    time: datetime | None
    """For a subject without a dataset: of the state of the data that was counted."""


class ScopeValue(NamedTuple):
    """One value of a scope."""

    value: str | None
    reading: DimensionReading
    tally: Count | None
    """Of the rule in focus."""


def resolved(subject: Subject, within: Within) -> dict[str, str | None]:
    """The scopes in `within` under the subject's spelling. Raises UsageError for one that it lacks."""
    return {spelled(subject, "scope", name, subject.entry.scopes): value for name, value in within.items()}


class AssessmentDrill:
    """The dimensions, rules and scope values of one assessment, as a focus selects them.

    `assessed` has the subject as it was then.
    """

    def __init__(self, assessed: Assessed, details: Details, focus: Focus) -> None:
        self.assessed, self._focus = assessed, focus
        self.subject = subject = assessed.subject
        self.within = resolved(subject, focus.within)
        self._details = replace(details, within=self.within)
        self.scopes = [name for name in subject.entry.scopes if name not in self.within]
        self.by = _named(focus.by, self.scopes) or next(iter(self.scopes), None)
        self.rule = _named(focus.rule, list(subject.entry.rules))

    def reading(self, dimension: str) -> DimensionReading | None:
        """A dimension's value and state within the focus. None if the assessment has no such dimension."""
        name, outcome = _named(dimension, list(self.subject.dimensions)), self.assessed.assessment.outcome
        if name is None:
            return None
        uses = self.subject.dimensions[name].uses
        context = self._focus.context if self._focus.context in uses else DEFAULT
        stored = (
            candidate for candidate in outcome.results if same_name(candidate.dimension) == same_name(name)
        )
        result, bands = (
            next((candidate for candidate in stored if candidate.context == context), None),
            uses[context].bands,
        )
        if result is None:
            return None
        if not self.within:
            flags = (name, context) in self.assessed.waived, result.dimension in outcome.withheld
            return DimensionReading(name, result.value, result.state, bands, *flags)
        values = self._inside(self._details.values(self.subject.dimensions[name], [*self.within]))
        # To a viewer, a cell without records looks the same as one with a few.
        withheld = isinstance(self._details, ProtectedDetails) and () not in values
        return DimensionReading(name, values.get(()), bands.assess(values.get(())), bands, withheld=withheld)

    @cached_property
    def readings(self) -> list[DimensionReading]:
        """The reading of each dimension."""
        return [reading for reading in map(self.reading, self.subject.dimensions) if reading]

    @cached_property
    def chosen(self) -> DimensionReading:
        """The reading of the dimension in focus, or else of the worst."""
        named = (
            reading
            for reading in self.readings
            if same_name(reading.dimension) == same_name(self._focus.dimension)
        )
        return next(named, None) or max(self.readings, key=lambda reading: severity(reading.state))

    def rules(self) -> list[RuleCount]:
        """The subject's rules: those of the dimension first, and among them those that fail most."""
        metric = self.subject.dimensions[self.chosen.dimension].metric
        if self.within:
            cells = {
                rule: self._inside(rule_cells)
                for rule, rule_cells in self._details.counts([*self.within]).items()
            }
            counts = by_key({rule: rule_cells.get((), Count(0, 0)) for rule, rule_cells in cells.items()})
        else:
            counts = by_key(self.assessed.assessment.outcome.totals)
        parts, used = self.assessed.assessment.outcome.parts, metric.rules if metric else ()
        times = {
            same_name(rule): datetime.fromisoformat(part.time)
            for part in parts
            if part.time
            for rule in part.totals
        }
        found = [
            RuleCount(name, entry, counts.get(same_name(name)), name in used, times.get(same_name(name)))
            for name, entry in self.subject.entry.rules.items()
        ]
        return sorted(found, key=lambda rule: (not rule.is_used, -(rule.tally.failed if rule.tally else 0)))

    def slices(self) -> list[ScopeValue]:
        """The values of the scope `by`, the worst first: by the failures of the rule in focus, else by the
        dimension.
        """
        if self.by is None:
            return []
        scopes, chosen = [*self.within, self.by], self.chosen
        values = self._inside(self._details.values(self.subject.dimensions[chosen.dimension], scopes))
        counted = self._details.counts(scopes) if self.rule else {}
        own = (cells for rule, cells in counted.items() if same_name(rule) == same_name(self.rule or ""))
        counts = self._inside(next(own, {}))
        found = []
        for cell in {**values, **counts}:
            value = values.get(cell)
            withheld = isinstance(self._details, ProtectedDetails) and cell not in values
            reading = DimensionReading(
                chosen.dimension, value, chosen.bands.assess(value), chosen.bands, withheld=withheld
            )
            found.append(ScopeValue(cell[0], reading, counts.get(cell)))
        return sorted(
            found,
            key=lambda part: (part.tally.failed if part.tally else 0, part.reading.badness),
            reverse=True,
        )

    def _inside(self, cells: Mapping[Cell, T]) -> dict[Cell, T]:
        """Of cells that start with the scopes of `within`: those that match, by their other scopes."""
        wanted = tuple(self.within.values())
        return {cell[len(wanted) :]: value for cell, value in cells.items() if cell[: len(wanted)] == wanted}


def _named(name: str, known: list[str]) -> str | None:
    return next((candidate for candidate in known if same_name(candidate) == same_name(name)), None)
