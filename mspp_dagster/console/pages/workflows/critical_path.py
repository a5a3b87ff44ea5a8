"""Why a period took as long as it did."""

from starlette.responses import Response

from mspp_dagster.console.pages.workflows.watched import WorkflowView
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.model.periods.period import parse_period
from mspp_dagster.model.workflows.definitions import BUILT_IN
from mspp_dagster.project.project import Project

routes = Routes()

_PERIODS = 400


def _choices(project: Project) -> tuple[list[str], list[str]]:
    """The periods in which anything is built, from the last, and the datasets that have periods."""
    session = project.session()
    datasets = {name: None for name, dataset in session.model.datasets.items() if dataset.periods}
    built = {
        collection.period
        for collection in session.board.heads
        if collection.period and collection.dataset in datasets
    }
    return sorted(built, key=lambda period: (parse_period(period).end, period), reverse=True), list(datasets)


@routes.get("/workflows/period", Right.VIEW)
def critical_path(
    visit: Visit, period: str = "", dataset: str = "", latest: bool = False, page: int = 1
) -> Response:
    watched = WorkflowView(visit, BUILT_IN)
    periods, datasets = visit.remembered("built periods", _choices)
    period, found = period or next(iter(periods), ""), None
    if period:
        found = watched.scanned(
            ("why", period, dataset, latest),
            lambda events: events.why(period, dataset or None, latest=latest),
        )
    return watched.page(
        "period",
        periods=list(dict.fromkeys([*periods[:_PERIODS], found.period])) if found else [],
        datasets=datasets,
        processes=visit.project.model().processes,
        dataset=dataset,
        latest=latest,
        found=found,
        legs=ListPage.of(found.path if found else [], page),
    )
