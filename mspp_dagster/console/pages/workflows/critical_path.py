"""Why a period took as long as it did."""

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.workflows.watched import WorkflowView
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.model.workflows.definitions import BUILT_IN
from mspp_dagster.project.verbs.for_console import process_control

routes = Routes()

_PERIODS = 400


@routes.get("/workflows/period", rights.CRITICAL_PATH)
def critical_path(
    visit: Visit, period: str = "", dataset: str = "", latest: bool = False, page: int = 1
) -> Response:
    watched = WorkflowView(visit, BUILT_IN)
    model, periods = visit.project.model(), visit.remembered("built periods", process_control.built_periods)
    period, found = period or next(iter(periods), ""), None
    if period:
        found = watched.scanned(
            ("why", period, dataset, latest),
            lambda events: events.why(period, dataset or None, latest=latest),
        )
    return watched.page(
        "period",
        periods=list(dict.fromkeys([*periods[:_PERIODS], found.period])) if found else [],
        datasets=[name for name, declared in model.datasets.items() if declared.periods],
        processes=model.processes,
        dataset=dataset,
        latest=latest,
        found=found,
        legs=ListPage.of(found.path if found else [], page),
    )
