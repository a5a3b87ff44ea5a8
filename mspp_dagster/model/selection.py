"""From the names and periods that a user gives to what they mean in a model."""

from collections.abc import Sequence
from typing import Protocol

from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.definitions import Collection, Dataset, Model, Process
from mspp_dagster.model.periods.period import (
    Period,
    Span,
    each_period,
    is_coarser,
    label,
    parse_span,
    period_of,
)

Periods = str | int | Period | None
"""A period or a range, such as "2014-Q1..2014-Q4". None is every period."""


class Periodic(Protocol):
    """Anything with a name and periods, such as a dataset or a process."""

    @property
    def name(self) -> str: ...

    @property
    def periods(self) -> Span | None: ...


def find_dataset(model: Model, name: str) -> Dataset:
    if name in model.datasets:
        return model.datasets[name]
    if name in model.processes and (writes := model.processes[name].writes):
        raise UsageError(f'"{name}" is a process, not a dataset. It writes {", ".join(writes)}.')
    raise UsageError(f'"{name}" is not a dataset.{suggest(name, model.datasets)}')


def find_process(model: Model, name: str) -> Process:
    if name in model.processes:
        return model.processes[name]
    if name in model.datasets:
        writers = " and ".join(process.name for process in model.writers[name])
        raise UsageError(f'"{name}" is a dataset, not a process. It is written by {writers}.')
    raise UsageError(f'"{name}" is not a process.{suggest(name, model.processes)}')


def asked_span(periods: Periods) -> Span | None:
    try:
        return None if periods is None else parse_span(str(periods))
    except ValueError as error:
        raise UsageError(str(error)) from None


def within(available: Span | None, asked: Span | None) -> list[Period | None]:
    """The available periods that lie in the asked span.

    `-p 2014` takes the year's quarters, months and ISO weeks. A quarter does not take its year.
    """
    if asked is None:
        return each_period(available)
    if available is None or (
        is_coarser(available.frequency, asked.frequency) and not _is_whole(asked, available)
    ):
        return []
    start, end = asked.first.start, asked.last.end
    return [
        period
        for period in available & asked.overlapping(available.frequency)
        if start <= period.anchor <= end
    ]


def _is_whole(asked: Span, available: Span) -> bool:
    covering = asked.overlapping(available.frequency)
    return (covering.first.start, covering.last.end) == (asked.first.start, asked.last.end)


def periods_of(owner: Periodic, periods: Periods) -> list[Period | None]:
    """The asked periods of something that the user named. One without periods is taken as it is."""
    asked = asked_span(periods)
    if owner.periods is None:
        return [None]
    found = within(owner.periods, asked)
    if asked is not None and not found:
        has = f"Its periods are {owner.periods}." if len(owner.periods) else "Its first period has not ended."
        if owner.periods.calendar is not None:
            has += " Its calendar leaves some out."
        raise UsageError(f"{owner.name} has no period {asked}. {has}")
    return found


def not_covered(dataset: Dataset, periods: Periods) -> list[str]:
    """A caveat if the asked range reaches past the dataset's own periods."""
    asked, own = asked_span(periods), dataset.periods
    if (
        asked is None
        or own is None
        or within(asked.overlapping(own.frequency).within(own.calendar), asked) == within(own, asked)
    ):
        return []
    return [f"{dataset.name} has only {own & asked.overlapping(own.frequency)} of {asked}"]


def is_selected(period: str, periods: Periods) -> bool:
    parsed = period_of(period)
    return parsed is None or bool(within(Span(parsed, parsed), asked_span(periods)))


def select_collections(model: Model, datasets: Sequence[str], periods: Periods) -> list[Collection]:
    if datasets:
        named = [find_dataset(model, name) for name in dict.fromkeys(datasets)]
        return [
            Collection(dataset.name, label(period))
            for dataset in named
            for period in periods_of(dataset, periods)
        ]
    asked = asked_span(periods)
    found = [
        Collection(name, label(period))
        for name, dataset in model.datasets.items()
        for period in within(dataset.periods, asked)
    ]
    if asked is not None and not found:
        raise UsageError(f"No dataset has the period {asked}. mspp status lists them all.")
    return found


def journal_filter(
    model: Model, name: str | None, periods: Periods
) -> tuple[str | None, list[str], set[str] | None]:
    """The dataset, processes and period labels whose journal entries a user is asking for."""
    owners: list[Dataset | Process] = [*model.datasets.values(), *model.processes.values()]
    if name is not None:
        owners = [owner for owner in owners if owner.name == name]
        if not owners:
            hint = suggest(name, [*model.datasets, *model.processes])
            raise UsageError(f'"{name}" is neither a dataset nor a process.{hint}')
    processes = [] if name is None else [name, *(writer.name for writer in model.writers.get(name, ()))]
    if periods is None:
        return name, processes, None
    asked = asked_span(periods)
    spans = {owner.periods for owner in owners}
    found = (
        periods_of(owners[0], periods)
        if name
        else [period for span in spans for period in within(span, asked)]
    )
    return name, processes, set(map(label, found))
