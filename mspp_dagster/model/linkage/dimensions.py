"""Which rate a quality dimension is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from mspp_dagster.errors import Problem, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.linkage.entries import RateEntry
from mspp_dagster.model.linkage.pairs import Pair, Pairs

T = TypeVar("T")


class ChosenRate(NamedTuple):
    """The one rate of a pair that a quality dimension takes: its link, and its weight if it has one."""

    pair: Pair
    link: int
    """A place among the pair's links."""
    weight: tuple[int, str] | None
    """A place among the pair's measures, and an aggregate."""


def choose_rate(pairs: Pairs, left: str, entry: RateEntry) -> ChosenRate:
    """The rate that a dimension's entry means. Raises UsageError unless it means exactly one."""
    if reason := pairs.why_not(left, entry.right):
        raise UsageError(reason)
    pair = pairs.all[left, entry.right]
    # The last link of each of the left's keys is the one that takes any of the right's.
    links = {
        f"{{identifier: {link.identifier}, column: {link.left_column}}}": number
        for number, link in enumerate(pair.links)
    }
    fitting = [
        number
        for number in links.values()
        if entry.identifier in (None, pair.links[number].identifier)
        and entry.column in (None, pair.links[number].left_column)
    ]
    link = _only(fitting, list(links), "identifier")
    if entry.measure is None and entry.aggregate is None:
        return ChosenRate(pair, link, None)
    weights = [(number, name) for number, measure in enumerate(pair.measures) for name in measure.aggregates]
    choices = [f"{{measure: {pair.measures[number].column}, aggregate: {name}}}" for number, name in weights]
    named = [
        (number, name)
        for number, name in weights
        if entry.measure in (None, *pair.measures[number][:2]) and entry.aggregate in (None, name)
    ]
    return ChosenRate(pair, link, _only(named, choices, "measure"))


def _only(fitting: Sequence[T], choices: Sequence[str], noun: str) -> T:
    if len(fitting) == 1:
        return fitting[0]
    advice = f"Choose from: {', '.join(choices)}." if choices else f"Give a column the concept of a {noun}."
    raise UsageError(f"{'More than one' if fitting else 'No'} {noun} fits. {advice}")


def dimension_problems(model: Model) -> Iterator[Problem]:
    pairs = Pairs(model)
    for subject in model.subjects.values():
        for name, entry in subject.rates.items():
            place = subject.place / "dimensions" / name / "linkage"
            try:
                if subject.entry.dimensions[name].metric:
                    raise UsageError("It also has a metric. Keep one of the two.")
                if not subject.entry.reads:
                    raise UsageError("Name the dataset that is linked under reads.")
                if subject.judged:
                    choose_rate(pairs, subject.judged, entry)
            except UsageError as error:
                yield place.problem(f"subject {subject.name}: the dimension {name} has no rate. {error}")
