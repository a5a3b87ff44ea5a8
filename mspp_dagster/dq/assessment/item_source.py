"""The items of assessments."""

from collections.abc import Callable, Sequence, Set
from typing import TYPE_CHECKING

from mspp_dagster.dq.assessment.context import AssessmentContext
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.linkage.entries import RateEntry
from mspp_dagster.model.periods.period import Period, has_period, period_of
from mspp_dagster.model.quality.subjects import KIND, Subject
from mspp_dagster.model.selection import Periods, asked_span, is_selected, within
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.due.days import Days
from mspp_dagster.work.gauges import Gauge
from mspp_dagster.work.item_source import ItemSource
from mspp_dagster.work.runnable import RunnableItem

if TYPE_CHECKING:
    from mspp_dagster.dq.assessment.items import AssessmentItem


class QualityItemSource(AssessmentContext, ItemSource):
    """Makes the work items that assess subjects, one for each subject and period."""

    def __init__(
        self,
        model: Model,
        repository: Repository,
        gauge: Callable[[str, RateEntry, Period | None], Gauge],
        days: Days,
    ) -> None:
        super().__init__(model, repository, gauge, days)
        self._items: dict[tuple[Subject, Period | None], AssessmentItem] = {}

    def item(self, subject: Subject, period: Period | None) -> "AssessmentItem":
        """The item that assesses a subject in a period, made when it is first asked for."""
        if (subject, period) not in self._items:
            from mspp_dagster.dq.assessment.items import AssessmentItem

            self._items[subject, period] = AssessmentItem(self, subject, period)
        return self._items[subject, period]

    def of(self, subject: Subject, periods: Periods = None) -> list["AssessmentItem"]:
        """A subject's items in the selected periods.

        A subject without a dataset has the periods that messages have named.
        """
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

    def writer(self, collection: Collection) -> RunnableItem | None:
        kind, _, key = collection.dataset.partition(":")
        subject, period = self.model.subjects.get(key) if kind == KIND else None, period_of(collection.period)
        if subject is None or (subject.reads and not has_period(subject.periods, period)):
            return None
        return self.item(subject, period)

    def items(self, datasets: Sequence[str], periods: Periods) -> Sequence[RunnableItem]:
        if not datasets:
            return [item for subject in self.model.subjects.values() for item in self.of(subject, periods)]
        judges = (subject for name in datasets for subject in self.model.judges.get(name, ()))
        return [
            item
            for subject in judges
            for item in self.of(subject, None if subject.periods is None else periods)
        ]

    def following(self, changed: Set[Collection]) -> Sequence[RunnableItem]:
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
