"""What was released, and how it was revised."""

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.control.shown import ShownRows
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.errors import UsageError
from mspp_dagster.model.periods.period import public_period

routes = Routes()


@routes.get("/releases", rights.RELEASES)
def releases(visit: Visit, dataset: str = "", page: int = 1) -> Response:
    found = visit.remembered(
        "releases", lambda project: sorted(project.releases(), key=lambda release: release.at)[::-1]
    )
    return visit.page(
        "control/releases.html",
        releases=ListPage.of([release for release in found if dataset in ("", release.dataset)], page),
        datasets=sorted({release.dataset for release in found}),
        dataset=dataset,
    )


@routes.get("/releases/{name}", rights.REVISIONS)
def revisions(visit: Visit, name: str, old: str = "", new: str = "", period: str = "") -> Response:
    visit.need(visit.right_to_rows(name))
    given = sorted(visit.project.releases(name), key=lambda release: release.at)
    if not (names := list(dict.fromkeys(release.release for release in given))):
        raise UsageError(f"{name} has not been released.")
    found = visit.project.revisions(name, public_period(period), old=old or names[0], new=new or None)
    return visit.page(
        "control/revisions.html",
        name=name,
        names=names,
        periods=sorted({release.period for release in given if release.period}, reverse=True),
        old=old or names[0],
        new=new,
        period=period,
        found=found,
        largest=ShownRows.of_figures(found.largest, 100),
        totals=ShownRows.of_figures(found.totals, 100),
        figures=ShownRows.of_figures(found.figures, 200),
    )
