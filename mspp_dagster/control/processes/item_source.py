"""The items of processes."""

from collections.abc import Sequence, Set

from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.selection import checking_processes, items_to_update
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import each_period
from mspp_dagster.model.selection import Periods
from mspp_dagster.work.item_source import ItemSource
from mspp_dagster.work.runnable import RunnableItem


class ProcessItemSource(ItemSource):
    """Offers a plan's processes as work: the writers of collections, and the checks that follow them."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def writer(self, collection: Collection) -> RunnableItem | None:
        return self._plan.writer(collection)

    def items(self, datasets: Sequence[str], periods: Periods) -> Sequence[RunnableItem]:
        return items_to_update(self._plan, datasets, periods)

    def following(self, changed: Set[Collection]) -> Sequence[RunnableItem]:
        candidates = (
            self._plan.item(process, period)
            for process in checking_processes(
                self._plan.model, {collection.dataset for collection in changed}
            )
            for period in each_period(process.periods)
        )
        return [item for item in candidates if not changed.isdisjoint(item.inputs)]
