"""From counts and from what was sent in to the value and the state of each dimension."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple

from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.assessment.parts import StoredEvaluation
from mspp_dagster.dq.messages.cells import MessageCells
from mspp_dagster.dq.messages.instances import DataState, LatestMessages, one_instance, series_of
from mspp_dagster.dq.messages.kinds import Measurement
from mspp_dagster.dq.messages.submissions import EVALUATIONS, MEASUREMENTS, Submission
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.quality.subjects import Dimension, Subject
from mspp_dagster.model.statuses import UNDEFINED, severity

Merge = Callable[[LatestMessages, str], StoredEvaluation]
"""Stores the cells that stand of a rule, from several messages, as one part."""


class DimensionResult(NamedTuple):
    """The value of one dimension, and the state that its bands give it in one context."""

    dimension: str
    context: str
    value: Fraction | None
    state: str


@dataclass(frozen=True)
class AssessmentOutcome:
    """What an assessment found: each dimension's result, and the counts and values behind them."""

    results: Sequence[DimensionResult] = ()
    parts: Sequence[StoredEvaluation] = ()
    measurements: Sequence[Measurement] = ()
    """The values that were sent in and count, with those for scopes."""
    time: datetime | None = None
    """From a message, for a subject that has no dataset."""
    only_history: bool = False
    failure: str | None = None
    """If the rules could not run, a digest of them and of the data."""
    times: Mapping[str, datetime] = field(default_factory=dict)
    """Without a dataset: for each dimension, of the state of the data that its value describes."""
    withheld: frozenset[str] = frozenset()
    """The dimensions whose values were taken out for a viewer. It is never stored."""

    @property
    def totals(self) -> dict[str, Count]:
        """The count of each rule, from all its parts."""
        return {rule: count for part in self.parts for rule, count in part.totals.items()}

    def behind(self, dimension: str) -> "AssessmentOutcome":
        """This outcome with only the counts of the time that the dimension's value describes."""
        return self.as_of(self.times.get(dimension))

    def as_of(self, time: datetime | None) -> "AssessmentOutcome":
        """This outcome with only the counts of one time, or all of it for None."""
        return (
            replace(self, parts=[part for part in self.parts if part.time == _stamp(time)]) if time else self
        )


def _stamp(time: datetime | None) -> str | None:
    return time.isoformat() if time else None


def failed(subject: Subject, digest: str) -> AssessmentOutcome:
    """The outcome of an assessment whose rules could not run: every dimension is undefined."""
    uses = ((name, context) for name, dimension in subject.dimensions.items() for context in dimension.uses)
    return AssessmentOutcome([DimensionResult(*use, None, UNDEFINED) for use in uses], failure=digest)


def without_rows(outcome: AssessmentOutcome) -> AssessmentOutcome:
    """The outcome for an empty collection, in which no dimension is better than undefined.

    No rule fails on a collection that is empty, and that says nothing in its favour.
    """
    worse = {result.dimension for result in outcome.results if severity(result.state) > severity(UNDEFINED)}
    results = [
        result._replace(
            state=max(result.state, UNDEFINED, key=severity),
            value=result.value if result.dimension in worse else None,
        )
        for result in outcome.results
    ]
    return replace(outcome, results=results)


def assess_period(
    subject: Subject,
    own: StoredEvaluation | None,
    sent: Sequence[Submission],
    cells: MessageCells,
    merge: Merge,
    rates: Mapping[str, Fraction | None] | None = None,
) -> AssessmentOutcome:
    """The outcome for a collection, or for a period of a subject without a dataset.

    All its messages describe the same data.
    """
    instance = one_instance(
        sent, cells, None if subject.reads else max((submission.time for submission in sent), default=None)
    )
    if instance.is_empty and not subject.reads:
        return AssessmentOutcome()
    latest_values = _LatestValues(subject, own, cells, merge, rates)
    latest_values.take(instance)
    return latest_values.outcome(instance.time)


def assess_series(
    subject: Subject, sent: Sequence[Submission], handled: int, cells: MessageCells, merge: Merge
) -> Iterator[AssessmentOutcome]:
    """The outcomes of messages without a period, where each time is another state of the data.

    It gives an outcome for each time that has messages after `handled`, and always ends with the present.
    """
    instances = [candidate for candidate in series_of(sent, cells) if not candidate.is_empty]
    known = max(
        (candidate.time for candidate in instances if candidate.time and candidate.sent[0].id <= handled),
        default=None,
    )
    latest_values = _LatestValues(subject, None, cells, merge)
    for instance in instances:
        latest_values.take(instance)
        if instance is instances[-1] or any(submission.id > handled for submission in instance.sent):
            is_late = bool(known and instance.time and instance.time < known)
            yield replace(latest_values.outcome(instance.time), only_history=is_late)
    if not instances:
        yield AssessmentOutcome()


class _LatestValues:
    """The latest value of each dimension, as states of the data are taken in turn.

    One value never mixes the counts of two states of the data.
    """

    def __init__(
        self,
        subject: Subject,
        own: StoredEvaluation | None,
        cells: MessageCells,
        merge: Merge,
        rates: Mapping[str, Fraction | None] | None = None,
    ) -> None:
        self._subject = subject
        self._own = own
        self._values: dict[str, Fraction | None] = {**dict.fromkeys(subject.dimensions), **(rates or {})}
        self._measured: dict[str, list[Measurement]] = {}
        self._times: dict[str, datetime | None] = {}
        self._counted: dict[str, tuple[LatestMessages, datetime | None]] = {}
        self._cells = cells
        self._merge = merge

    def take(self, instance: DataState) -> None:
        subject, words = self._subject, instance.words[EVALUATIONS]
        elsewhere = (rule for rule in subject.entry.rules if rule not in subject.own_rules)
        counted = {rule: words[same_name(rule)] for rule in elsewhere if same_name(rule) in words}
        self._counted |= {rule: (word, instance.time) for rule, word in counted.items()}
        counts = {rule: word.count(self._cells) for rule, word in counted.items()}
        counts |= self._own.totals if self._own else {}
        for name, dimension in subject.dimensions.items():
            rules = dimension.metric.rules if dimension.metric else set()
            evaluated = [counted[rule].last.order for rule in rules & counted.keys()]
            measured = instance.words[MEASUREMENTS].get(same_name(name))
            if (
                measured
                and not is_measured_here(subject, dimension)
                and all(order < measured.last.order for order in evaluated)
            ):
                self._measured[name] = [
                    replace(measurement, dimension=name) for measurement in measured.measurements()
                ]
                self._times[name] = instance.time
                self._values[name] = next(
                    (measurement.value for measurement in self._measured[name] if not measurement.scope), None
                )
            elif dimension.metric and (evaluated or rules <= counts.keys()):
                self._measured.pop(name, None)
                self._times[name] = instance.time
                self._values[name] = dimension.metric.measure(counts)

    def outcome(self, time: datetime | None) -> AssessmentOutcome:
        taken: dict[tuple[Submission, datetime | None], set[str]] = {}
        parts = []
        for rule, (word, when) in self._counted.items():
            if word.owners is None:
                taken.setdefault((word.last, when), set()).add(word.key)
            else:
                parts.append(replace(self._merge(word, rule), time=_stamp(when)))
        for (submission, when), keys in taken.items():
            totals = {
                rule: count for rule, count in submission.part.totals.items() if same_name(rule) in keys
            }
            parts.append(replace(submission.part, totals=totals, time=_stamp(when)))
        results = [
            DimensionResult(name, context, self._values[name], use.bands.assess(self._values[name]))
            for name, dimension in self._subject.dimensions.items()
            for context, use in dimension.uses.items()
        ]
        measurements = [measurement for group in self._measured.values() for measurement in group]
        times = {name: when for name, when in self._times.items() if when}
        return AssessmentOutcome(
            results, [self._own, *parts] if self._own else parts, measurements, time, times=times
        )


def is_measured_here(subject: Subject, dimension: Dimension) -> bool:
    """Whether a dimension's value is worked out from the project's own data, so that no message overrules
    it.
    """
    is_counted = subject.reads and dimension.metric and dimension.metric.rules <= subject.own_rules.keys()
    return bool(is_counted) or dimension.name in subject.rates


def by_key(counts: Mapping[str, Count]) -> dict[str, Count]:
    """The counts under the keys of their rules' names, so that spelling does not matter."""
    return {same_name(rule): count for rule, count in counts.items()}
