"""What the assessments of one command share."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from mspp_dagster.dq.assessment.period_order import PeriodOrder
from mspp_dagster.dq.messages.submissions import latest_submissions
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.linkage.entries import RateEntry
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.due.days import Days
from mspp_dagster.work.gauges import Gauge
from mspp_dagster.work.notifications.growing_notices import GrowingNotices

if TYPE_CHECKING:
    from mspp_dagster.dq.actions.notices import Firing
    from mspp_dagster.dq.assessment.methods import AssessmentMethods
    from mspp_dagster.dq.assessment.recounting import Recounts


class AssessmentContext:
    """The model, what is stored of earlier assessments and messages, and the notices being gathered."""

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

    @cached_property
    def methods(self) -> "AssessmentMethods":
        """The rendered queries and rules of the model's subjects."""
        from mspp_dagster.dq.assessment.methods import AssessmentMethods

        return AssessmentMethods(self.model)

    @cached_property
    def recounts(self) -> "Recounts":
        """Tells whether assessments from before rules had sound arithmetic still hold."""
        from mspp_dagster.dq.assessment.recounting import Recounts

        return Recounts(self.model, self.repository)

    @cached_property
    def _messages(self) -> dict[str, dict[str, int]]:
        with self.repository.reading() as connection:
            return latest_submissions(connection)

    @cached_property
    def failures(self) -> dict[tuple[str, str], int]:
        """For each subject's key and period, the last run in which its rules could not run."""
        from mspp_dagster.dq.assessment.stored import latest_failures

        with self.repository.reading() as connection:
            return latest_failures(connection)

    def latest_message(self, subject: Subject, period: str) -> int:
        """The id of the last message that came about a subject in a period, or 0."""
        return self._messages.get(subject.key, {}).get(period, 0)
