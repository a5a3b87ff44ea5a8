"""A dataset's figures across periods, as a chart and a table."""

from functools import partial

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.control.collections import place_of
from mspp_dagster.console.pages.control.series_chart import OBJECTIONS, series_chart, series_title
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.control.versions.series import ROW_COUNT
from mspp_dagster.project.verbs.for_console.series import figure_series, series_sources

routes = Routes()

_KEY = "key."


@routes.get("/datasets/{name}/chart", rights.SHOW)
def chart(visit: Visit, name: str, period: str = "", column: str | None = None) -> Response:
    visit.need(visit.right_to_rows(name))
    place, given = place_of(visit, name, period), visit.request.query_params
    key = {field.removeprefix(_KEY): text for field, text in given.items() if field.startswith(_KEY)}
    # Only the verdicts are kept. The rows are read with this visit's own engine, so that nobody waits.
    sources = visit.remembered(("series", place.collection), partial(series_sources, around=place.collection))
    series = figure_series(visit.project, sources, column, key)
    return visit.page(
        "control/series.html",
        place=place,
        series=series,
        title=series_title(series),
        chart=series_chart(series),
        objections=OBJECTIONS,
        row_count=ROW_COUNT,
        kept_parameters=["column", *(_KEY + part for part in key)],
    )
