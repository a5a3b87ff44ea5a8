"""The items of assessments."""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING

from mspp_dagster.dq.assessment.period_order import PeriodOrder
from mspp_dagster.dq.messages.submissions import latest_submissions
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.linkage.entries import RateEntry
from mspp_dagster.model.periods.period import Period, has_period, period_of
from mspp_dagster.model.quality.subjects import KIND, Subject
from mspp_dagster.model.selection import Periods, asked_span, is_selected, within
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.due.days import Days
from mspp_dagster.work.gauges import Gauge
from mspp_dagster.work.item_source import ItemSource
from mspp_dagster.work.items import Item
from mspp_dagster.work.notifications.growing_notices import GrowingNotices

if TYPE_CHECKING:
    from mspp_dagster.dq.actions.notices import Firing
    from mspp_dagster.dq.assessment.items import AssessmentItem
    from mspp_dagster.dq.assessment.methods import AssessmentMethods
    from mspp_dagster.dq.assessment.recounting import Recounts


class QualityItemSource(ItemSource):
    def __init__(
        self,
        model: Model,
        repository: Repository,
        gauge: Callable[[str, RateEntry, Period | None], Gauge],
        days: Days,
    ) -> None:
        """`gauge` finds a dataset's linkage rate."""
        self.gauge = gauge
        self.days = days
        self.model = model
        self.repository = repository
        self.drafts: GrowingNotices[Firing] = GrowingNotices()
        self.turns: dict[Subject, PeriodOrder] = defaultdict(PeriodOrder)
        self._items: dict[tuple[Subject, Period | None], AssessmentItem] = {}

    @cached_property
    def methods(self) -> "AssessmentMethods":
        from mspp_dagster.dq.assessment.methods import AssessmentMethods

        return AssessmentMethods(self.model)

    @cached_property
    def recounts(self) -> "Recounts":
        from mspp_dagster.dq.assessment.recounting import Recounts

        return Recounts(self.model, self.repository)

    @cached_property
    def _messages(self) -> dict[str, dict[str, int]]:
        with self.repository.reading() as connection:
            return latest_submissions(connection)

    @cached_property
    def failures(self) -> dict[tuple[str, str], int]:
        from mspp_dagster.dq.assessment.stored import latest_failures

        with self.repository.reading() as connection:
            return latest_failures(connection)

    def latest_message(self, subject: Subject, period: str) -> int:
        return self._messages.get(subject.key, {}).get(period, 0)

    def item(self, subject: Subject, period: Period | None) -> "AssessmentItem":
        if (subject, period) not in self._items:
            from mspp_dagster.dq.assessment.items import AssessmentItem

            self._items[subject, period] = AssessmentItem(self, subject, period)
        return self._items[subject, period]

    def of(self, subject: Subject, periods: Periods = None) -> list["AssessmentItem"]:
        """A subject without a dataset has the periods that messages have named."""
        if subject.reads:
            return [self.item(subject, period) for period in within(subject.periods, asked_span(periods))]
        named = (
            period
            for period in self._named(subject)
            if periods is None or (period and is_selected(period, periods))
        )
        return [self.item(subject, period_of(period)) for period in named]

    def _named(self, subject: Subject) -> list[str]:
        return sorted(self._messages.get(subject.key, ()))

    def writer(self, collection: Collection) -> Item | None:
        kind, _, key = collection.dataset.partition(":")
        subject, period = self.model.subjects.get(key) if kind == KIND else None, period_of(collection.period)
        if subject is None or (subject.reads and not has_period(subject.periods, period)):
            return None
        return self.item(subject, period)

    def items(self, datasets: Sequence[str], periods: Periods) -> Sequence[Item]:
        if not datasets:
            return [item for subject in self.model.subjects.values() for item in self.of(subject, periods)]
        judges = (subject for name in datasets for subject in self.model.judges.get(name, ()))
        return [
            item
            for subject in judges
            for item in self.of(subject, None if subject.periods is None else periods)
        ]

    def following(self, changed: Set[Collection]) -> Sequence[Item]:
        datasets = {collection.dataset for collection in changed}
        readers = (
            subject
            for subject in self.model.subjects.values()
            if any(read.dataset in datasets for read in subject.reads)
        )
        return [
            item for subject in readers for item in self.of(subject) if not changed.isdisjoint(item.inputs)
        ]

    def conclude(self) -> None:
        self.drafts.release(self.repository)
