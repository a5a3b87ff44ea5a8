"""The items of linkage: one for each ordered pair and period of its left."""

from collections.abc import Iterable, Sequence, Set
from datetime import date
from functools import cached_property

from mspp_dagster.linkage.context import LinkageContext
from mspp_dagster.linkage.items import LinkageItem
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.linkage.pairs import KIND, Pair
from mspp_dagster.model.periods.period import Period, each_period, has_period, period_of
from mspp_dagster.model.selection import Periods, asked_span, within
from mspp_dagster.work.item_source import ItemSource
from mspp_dagster.work.runnable import RunnableItem, RunnableWriters


class LinkageItemSource(LinkageContext, ItemSource):
    """Makes the work items that compute the rates of pairs."""

    def __init__(self, model: Model, writers: RunnableWriters, workers: int) -> None:
        super().__init__(model, writers, workers)
        self._items: dict[tuple[Pair, Period | None], LinkageItem] = {}

    @cached_property
    def _by_name(self) -> dict[str, Pair]:
        return {pair.name: pair for pair in self.pairs.all.values()}

    def item(self, pair: Pair, period: Period | None) -> LinkageItem:
        """The item of a pair in a period, made when it is first asked for."""
        if (pair, period) not in self._items:
            self._items[pair, period] = LinkageItem(self, pair, period)
        return self._items[pair, period]

    def writer(self, collection: Collection) -> RunnableItem | None:
        if not collection.dataset.startswith(f"{KIND}:"):
            return None
        pair, period = self._by_name.get(collection.dataset), period_of(collection.period)
        return self.item(pair, period) if pair and has_period(pair.periods, period) else None

    def items(self, datasets: Sequence[str], periods: Periods) -> Sequence[RunnableItem]:
        named = set(datasets)
        pairs = [pair for pair in self.pairs.all.values() if not named or named.intersection(pair.datasets)]
        return self.items_of(pairs, periods)

    def items_of(self, pairs: Iterable[Pair], periods: Periods) -> list[LinkageItem]:
        """The items of these pairs in the selected periods."""
        asked = asked_span(periods)
        return self._in_order(
            self.item(pair, period) for pair in pairs for period in within(pair.periods, asked)
        )

    def following(self, changed: Set[Collection]) -> Sequence[RunnableItem]:
        datasets = {collection.dataset for collection in changed}
        pairs = (pair for pair in self.pairs.all.values() if datasets.intersection(pair.datasets))
        items = (self.item(pair, period) for pair in pairs for period in each_period(pair.periods))
        return self._in_order(item for item in items if not changed.isdisjoint(item.inputs))

    def _in_order(self, items: Iterable[LinkageItem]) -> list[LinkageItem]:
        """So that little must be kept in memory: period by period, and a left for each worker at a time."""
        place = {name: number for number, name in enumerate(self.pairs.names)}
        ends: dict[Period | None, date] = {None: date.max}

        def turn(item: LinkageItem) -> tuple[date, int, int, int]:
            if item.when is not None and item.when not in ends:
                ends[item.when] = item.when.end
            left, right = place[item.pair.left], place[item.pair.right]
            return ends[item.when], left // self._workers, (right - left) % len(place), left

        return sorted(items, key=turn)
