"""From the names and periods that a user gives to the items of processes."""

from collections.abc import Container, Sequence

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Model, Process
from mspp_dagster.model.selection import Periods, asked_span, periods_of, select_collections, within


def items_to_update(plan: Plan, datasets: Sequence[str], periods: Periods) -> list[ProcessItem]:
    """The writers of the selected collections, and the processes that read them and write nothing."""
    model = plan.model
    collections = select_collections(model, datasets, periods)
    items = [item for collection in collections if (item := plan.writer(collection))]
    asked = asked_span(periods)
    for process in checking_processes(model, datasets or None):
        items += [plan.item(process, period) for period in within(process.periods, asked)]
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
    """A process's items in the selected periods.

    One that people run needs its periods named, if it has several.
    """
    found = periods_of(process, periods)
    if periods is None and process.is_manual and len(found) > 1:
        # Forgetting -p must not approve or archive a whole series.
        raise UsageError(
            f"Say which periods {process.name} is for, like -p {found[-1]} or -p {process.periods}."
        )
    return [plan.item(process, period) for period in found]
