"""From the names and periods that a user gives to collections and items."""

from collections.abc import Container, Sequence

from mspp_dagster.control.plan import Plan
from mspp_dagster.control.process_items import ProcessItem
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.definitions import Collection, Dataset, Model, Process
from mspp_dagster.model.periods import Period, Span, each_period, is_coarser, label, parse_span, period_of

Periods = str | int | Period | None
"""A period or a range, such as "2014-Q1..2014-Q4". None is every period."""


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


def _span(periods: Periods) -> Span | None:
    try:
        return None if periods is None else parse_span(str(periods))
    except ValueError as error:
        raise UsageError(str(error)) from None


def _within(available: Span | None, asked: Span | None) -> list[Period | None]:
    """`-p 2014` takes the year's quarters, months and ISO weeks. A quarter does not take its year."""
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


def periods_of(owner: Dataset | Process, periods: Periods) -> list[Period | None]:
    """The asked periods of something that the user named. One without periods is taken as it is."""
    asked = _span(periods)
    if owner.periods is None:
        return [None]
    found = _within(owner.periods, asked)
    if asked is not None and not found:
        has = f"Its periods are {owner.periods}." if len(owner.periods) else "Its first period has not ended."
        raise UsageError(f"{owner.name} has no period {asked}. {has}")
    return found


def not_covered(dataset: Dataset, periods: Periods) -> list[str]:
    """A caveat if the asked range reaches past the dataset's own periods."""
    asked, own = _span(periods), dataset.periods
    if (
        asked is None
        or own is None
        or _within(asked.overlapping(own.frequency), asked) == _within(own, asked)
    ):
        return []
    return [f"{dataset.name} has only {own & asked.overlapping(own.frequency)} of {asked}"]


def is_selected(period: str, periods: Periods) -> bool:
    one = period_of(period)
    return one is None or bool(_within(Span(one, one), _span(periods)))


def select_collections(model: Model, datasets: Sequence[str], periods: Periods) -> list[Collection]:
    if datasets:
        named = [find_dataset(model, name) for name in dict.fromkeys(datasets)]
        return [Collection(one.name, label(period)) for one in named for period in periods_of(one, periods)]
    asked = _span(periods)
    found = [
        Collection(name, label(period))
        for name, dataset in model.datasets.items()
        for period in _within(dataset.periods, asked)
    ]
    if asked is not None and not found:
        raise UsageError(f"No dataset has the period {asked}. mspp status lists them all.")
    return found


def items_to_update(plan: Plan, datasets: Sequence[str], periods: Periods) -> list[ProcessItem]:
    """The writers of the selected collections, and the processes that read them and write nothing."""
    model = plan.model
    collections = select_collections(model, datasets, periods)
    items = [item for collection in collections if (item := plan.writer(collection))]
    asked = _span(periods)
    for process in checking_processes(model, datasets or None):
        items += [plan.item(process, period) for period in _within(process.periods, asked)]
    return items


def checking_processes(model: Model, datasets: Container[str] | None) -> list[Process]:
    """The automatic processes that write nothing: all of them, or those that read one of the datasets."""
    return [
        process
        for process in model.processes.values()
        if not process.writes
        and not process.is_manual
        and (datasets is None or any(read.dataset in datasets for read in process.reads))
    ]


def items_of(plan: Plan, process: Process, periods: Periods) -> list[ProcessItem]:
    found = periods_of(process, periods)
    if periods is None and process.is_manual and len(found) > 1:
        # Forgetting -p must not approve or archive a whole series.
        raise UsageError(
            f"Say which periods {process.name} is for, like -p {found[-1]} or -p {process.periods}."
        )
    return [plan.item(process, period) for period in found]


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
    asked = _span(periods)
    spans = {owner.periods for owner in owners}
    found = (
        periods_of(owners[0], periods) if name else [one for span in spans for one in _within(span, asked)]
    )
    return name, processes, set(map(label, found))
