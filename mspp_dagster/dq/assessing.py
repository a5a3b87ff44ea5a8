"""From counts and from what was sent in to the value and the state of each dimension."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple

from mspp_dagster.dq.evaluations import Count
from mspp_dagster.dq.messages import Measurement
from mspp_dagster.dq.parts import Part
from mspp_dagster.dq.submissions import EVALUATIONS, MEASUREMENTS, Submission
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.quality.subjects import Dimension, Subject


class Result(NamedTuple):
    dimension: str
    context: str
    value: Fraction | None
    state: str


@dataclass(frozen=True)
class Outcome:
    results: Sequence[Result] = ()
    parts: Sequence[Part] = ()
    measurements: Sequence[Measurement] = ()
    """The values that were sent in and count, with those for scopes."""
    time: datetime | None = None
    """From a message, for a subject that has no dataset."""
    only_history: bool = False

    @property
    def totals(self) -> dict[str, Count]:
        return {rule: count for part in self.parts for rule, count in part.totals.items()}


@dataclass
class _Instance:
    """The data at one time, and the message that has the last word on each rule and dimension."""

    time: datetime | None
    sent: list[Submission] = field(default_factory=list)
    words: dict[str, dict[str, Submission]] = field(
        default_factory=lambda: {EVALUATIONS: {}, MEASUREMENTS: {}}
    )

    def apply(self, submission: Submission) -> None:
        self.sent.append(submission)
        words = self.words[submission.kind]
        if submission.change != "delete":
            words.update(dict.fromkeys(submission.names, submission))
            return
        for name in submission.names or list(words):
            words.pop(name, None)

    @property
    def is_empty(self) -> bool:
        return not any(self.words.values())


def _order(submission: Submission) -> tuple[datetime, int]:
    return submission.time, submission.id


def assess_period(subject: Subject, own: Part | None, sent: Sequence[Submission]) -> Outcome:
    """For a collection, or a period of a subject without a dataset.

    All its messages describe the same data.
    """
    instance = _Instance(None if subject.reads else max((one.time for one in sent), default=None))
    for submission in sorted(sent, key=_order):
        instance.apply(submission)
    if instance.is_empty and not subject.reads:
        return Outcome()
    standing = _Standing(subject, own)
    standing.take(instance)
    return standing.outcome(instance.time)


def assess_series(subject: Subject, sent: Sequence[Submission], handled: int) -> Iterator[Outcome]:
    """For messages without a period, where each time is another state of the data.

    It gives an outcome for each time that has messages after `handled`, and always ends with the present.
    """
    instances = [one for one in _instances(sent) if not one.is_empty]
    known = max((one.time for one in instances if one.time and one.sent[0].id <= handled), default=None)
    standing = _Standing(subject, None)
    for instance in instances:
        standing.take(instance)
        if instance is instances[-1] or any(one.id > handled for one in instance.sent):
            is_late = bool(known and instance.time and instance.time < known)
            yield replace(standing.outcome(instance.time), only_history=is_late)
    if not instances:
        yield Outcome()


def _instances(sent: Sequence[Submission]) -> list[_Instance]:
    """An update or a deletion concerns the latest state before it, or the one whose content it repeats."""
    instances: list[_Instance] = []
    holding: dict[str, _Instance] = {}
    for one in sorted(sent, key=_order):
        is_same_time = bool(instances) and instances[-1].time == one.time
        if not instances or (one.change == "create" and not is_same_time):
            instances.append(_Instance(one.time))
        repeats = one.change == "delete" and not is_same_time and one.digest in holding
        holding[one.digest] = holding[one.digest] if repeats else instances[-1]
        holding[one.digest].apply(one)
    return instances


class _Standing:
    """The latest word on each dimension. One value never mixes the counts of two states of the data."""

    def __init__(self, subject: Subject, own: Part | None) -> None:
        self._subject = subject
        self._own = own
        self._values: dict[str, Fraction | None] = dict.fromkeys(subject.dimensions)
        self._measured: dict[str, list[Measurement]] = {}
        self._counted: dict[str, Submission] = {}

    def take(self, instance: _Instance) -> None:
        subject, words = self._subject, instance.words[EVALUATIONS]
        elsewhere = (rule for rule in subject.entry.rules if rule not in subject.own_rules)
        counted = {rule: words[same_name(rule)] for rule in elsewhere if same_name(rule) in words}
        self._counted |= counted
        counts = {rule: _count(one.part, rule) for rule, one in counted.items()}
        counts |= self._own.totals if self._own else {}
        for name, dimension in subject.dimensions.items():
            rules = dimension.metric.rules if dimension.metric else set()
            evaluated = [_order(counted[rule]) for rule in rules & counted.keys()]
            measured = instance.words[MEASUREMENTS].get(same_name(name))
            if (
                measured
                and not is_measured_here(subject, dimension)
                and all(one < _order(measured) for one in evaluated)
            ):
                own = (one for one in measured.measurements if same_name(one.dimension) == same_name(name))
                self._measured[name] = [replace(one, dimension=name) for one in own]
                self._values[name] = next((one.value for one in self._measured[name] if not one.scope), None)
            elif dimension.metric and (evaluated or rules <= counts.keys()):
                self._measured.pop(name, None)
                self._values[name] = dimension.metric.measure(counts)

    def outcome(self, time: datetime | None) -> Outcome:
        taken: dict[Submission, set[str]] = {}
        for rule, submission in self._counted.items():
            taken.setdefault(submission, set()).add(same_name(rule))
        parts = [
            replace(
                one.part,
                totals={rule: count for rule, count in one.part.totals.items() if same_name(rule) in keys},
            )
            for one, keys in taken.items()
        ]
        results = [
            Result(name, context, self._values[name], use.bands.assess(self._values[name]))
            for name, dimension in self._subject.dimensions.items()
            for context, use in dimension.uses.items()
        ]
        measurements = [one for group in self._measured.values() for one in group]
        return Outcome(results, [self._own, *parts] if self._own else parts, measurements, time)


def is_measured_here(subject: Subject, dimension: Dimension) -> bool:
    """Then no message can overrule it."""
    return bool(subject.reads and dimension.metric and dimension.metric.rules <= subject.own_rules.keys())


def _count(part: Part, rule: str) -> Count:
    return part.totals.get(rule) or by_key(part.totals)[same_name(rule)]


def by_key(counts: Mapping[str, Count]) -> dict[str, Count]:
    return {same_name(rule): count for rule, count in counts.items()}
