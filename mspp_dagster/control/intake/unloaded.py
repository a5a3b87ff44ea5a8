"""What an update says of deliveries for which no load is due."""

from collections.abc import Iterable, Iterator

from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.model.definitions import Collection, FileOrigin


def delivery_warnings(plan: Plan, collections: Iterable[Collection]) -> Iterator[str]:
    """Warnings about folders that have gone, and about new rows outside a dataset's periods.

    Neither changes any collection.
    """
    seen = set()
    for collection in collections:
        name = collection.dataset
        origin = plan.model.datasets[name].origin
        if not isinstance(origin, FileOrigin):
            continue
        if name not in seen and (folder := plan.missing_folder(name)):
            yield f"The folder {folder} is missing, so nothing can arrive for {name}."
        seen.add(name)
        if origin.period_column and (counted := plan.feed(name).left_out(collection)):
            yield counted
