"""The leadership view: how categories and subjects stand."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.dq.reports.subject_status import SubjectStatus
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.statuses import BUILT_IN, QUALITY, severity
from mspp_dagster.project.project import Project

routes = Routes()

_NO_CATEGORY = "Other"
_STALE = "stale"
_SUBJECTS, _CATEGORIES, _RECENT, _PERIODS = 20, 12, 8, 120


@dataclass
class StateCounts:
    """How many of some subjects are in each state, and how many are stale."""

    states: Counter[str] = field(default_factory=Counter)
    stale: int = 0

    def add(self, subject_status: SubjectStatus) -> None:
        self.states[subject_status.state] += 1
        self.stale += subject_status.caveat is not None

    @property
    def worst(self) -> str:
        return max(self.states, key=severity, default="none")

    @property
    def parts(self) -> list[tuple[str, int]]:
        return [(state, self.states[state]) for state in reversed(BUILT_IN[QUALITY]) if self.states[state]]


@dataclass(frozen=True)
class Overview:
    """The status of every subject, with the counts by category and what the page can filter by."""

    statuses: list[SubjectStatus]
    """The worst first."""
    total: StateCounts
    categories: dict[str, StateCounts]
    dimensions: list[str]
    contexts: list[str]
    periods: list[str]


def _categories(subject_status: SubjectStatus) -> Sequence[str]:
    return subject_status.subject.entry.categories or [_NO_CATEGORY]


def _overview(project: Project, period: str, context: str) -> Overview:
    found = [
        subject_status
        for (subject_status,) in project.dq.overview(period=public_period(period), context=context)
    ]
    found.sort(
        key=lambda subject_status: (
            -severity(subject_status.state),
            subject_status.caveat is None,
            subject_status.subject.key,
        )
    )
    total, categories = StateCounts(), dict[str, StateCounts]()
    for latest in found:
        for tally in (
            total,
            *(categories.setdefault(name, StateCounts()) for name in set(_categories(latest))),
        ):
            tally.add(latest)
    dimensions = [
        dimension for subject_status in found for dimension in subject_status.subject.dimensions.values()
    ]
    spans = {subject_status.subject.periods for subject_status in found}
    periods = {str(period) for span in spans if span is not None for period in list(span)[-_PERIODS:]}
    elsewhere = (subject_status.subject.name for subject_status in found if not subject_status.subject.reads)
    periods.update(period for name in elsewhere for period in project.dq.periods(name)[-_PERIODS:])
    return Overview(
        found,
        total,
        dict(sorted(categories.items(), key=lambda pair: (-severity(pair[1].worst), pair[0]))),
        sorted({dimension.name for dimension in dimensions}),
        sorted({context for dimension in dimensions for context in dimension.uses} - {""}),
        sorted({*periods, period} - {""}, reverse=True),
    )


def _matches(subject_status: SubjectStatus, category: str, dimension: str, state: str, text: str) -> bool:
    subject = subject_status.subject
    states = (
        [level.state for level in subject_status.levels if level.dimension == dimension]
        if dimension
        else [subject_status.state]
    )
    return (
        (not category or category in _categories(subject_status))
        and (not dimension or dimension in subject.dimensions)
        and (not state or state in states or (state == _STALE and subject_status.caveat is not None))
        and text.casefold() in f"{subject.name} {subject.judged or ''} {subject.entry.description}".casefold()
    )


@routes.get("/quality", rights.QUALITY_REPORT)
def overview(
    visit: Visit,
    period: str = "",
    context: str = "",
    category: str = "",
    dimension: str = "",
    state: str = "",
    q: str = "",
    page: int = 1,
) -> Response:
    def ask(project: Project) -> Overview:
        return _overview(project, period, context)

    whole = visit.remembered(("quality", period, context), ask)
    matching = [
        subject_status
        for subject_status in whole.statuses
        if _matches(subject_status, category, dimension, state, q.strip())
    ]
    listed = ListPage.of(matching, page, _SUBJECTS)
    names = tuple(subject_status.subject.name for subject_status in listed.rows)
    recent = visit.remembered(
        ("quality recent", names, context),
        lambda project: project.dq.overview(*names, context=context, last=_RECENT) if names else [],
    )
    return visit.page(
        "quality/overview.html",
        whole=whole,
        tiles=list(whole.categories.items())[:_CATEGORIES],
        listed=listed,
        recent=recent,
        asked={
            "period": period,
            "context": context,
            "category": category,
            "dimension": dimension,
            "state": state,
            "q": q,
        },
    )
