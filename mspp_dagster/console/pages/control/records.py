"""A collection's rows: to browse, to compare and to download."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Form, Query
from starlette.responses import FileResponse, Response

from mspp_dagster.console import rights
from mspp_dagster.console.outcomes import for_period
from mspp_dagster.console.pages.control.collections import Field, place_of
from mspp_dagster.console.pages.control.shown import ShownChange, ShownRows
from mspp_dagster.console.rendering import ListPage, url
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.console.tasks import Wording
from mspp_dagster.engines.paging import Window
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.project.project import Project

routes = Routes()

_ROWS = 50
_FILTER = "where."


@routes.get("/datasets/{name}/rows", rights.SHOW)
def rows(
    visit: Visit,
    name: str,
    period: str = "",
    version: int | None = None,
    sort: str = "",
    descending: bool = False,
    page: Annotated[int, Query(ge=1, le=10**12)] = 1,
) -> Response:
    visit.need(visit.right_to_rows(name))
    place, given = place_of(visit, name, period), visit.request.query_params
    filters = {
        key.removeprefix(_FILTER): text
        for key, text in given.items()
        if key.startswith(_FILTER) and text.strip()
    }
    # The verdicts are what is worth keeping. The rows are read with this visit's own engine.
    asked = "data", place.collection, version
    try:
        data = visit.remembered(asked, lambda project: project.show(name, place.period, version=version))
    except RefusedError as refusal:  # A viewer is offered this page before the data is approved.
        return visit.page("control/withheld_rows.html", place=place, reason=str(refusal))
    data = replace(data, rows=Rows(visit.project.reader(data.store), data.rows.sql))
    problem = ""
    try:
        found, total = data.page(Window(filters, sort or None, descending, (page - 1) * _ROWS, _ROWS))
    except UsageError as error:
        problem, found, total = str(error), data.rows.head(0), 0
    shown = ShownRows.of(found, _ROWS, total)
    return visit.page(
        "control/rows.html",
        400 if problem else 200,
        place=place,
        data=data,
        shown=shown,
        slice=ListPage(shown.rows, page, _ROWS, total),
        filters=filters,
        sort=sort,
        descending=descending,
        problem=problem,
    )


@routes.get("/datasets/{name}/diff", rights.DIFF)
def diff(
    visit: Visit, name: str, period: str = "", old: int | None = None, new: int | None = None
) -> Response:
    visit.need(visit.right_to_rows(name))
    place, project = place_of(visit, name, period), visit.project
    found = next(iter(project.diff(name, place.period, old=old, new=new)), None)
    change = found and ShownChange.of_diff(found, project, _ROWS)
    return visit.page("control/diff.html", place=place, diff=found, change=change)


@dataclass(frozen=True)
class Download:
    """An exported file that waits to be fetched, with the right that this takes."""

    scratch: Scratch
    path: Path
    right: Right
    warnings: list[str]


@routes.post("/datasets/{name}/download", rights.SHOW)
def export(
    visit: Visit,
    name: str,
    version: Annotated[int, Form()],
    format: Annotated[Literal["csv", "xlsx", "parquet", "json"], Form()],
    period: Field = "",
    stale: Annotated[bool, Form()] = False,
) -> Response:
    visit.need(right := visit.right_to_rows(name))

    def write(project: Project) -> Download:
        data, scratch = project.show(name, public_period(period), version=version), Scratch()
        if data.caveats and not stale:
            raise UsageError(f"{data.caveat_summary} Nothing was written. Look at the data again.")
        parts = [name[:24], period, f"v{version}"]
        if data.caveats:
            parts.append("NOT-CURRENT")
        if data.unapproved:
            parts.append("NOT-APPROVED")
        path = scratch.place(f"{'_'.join(filter(None, parts))}.{format}")
        # The page has said that it is not approved, and so does the file's name.
        warnings = [warning for warning in data.export(path, stale) if warning not in data.unapproved]
        scratch.expire_with(path)
        return Download(scratch, path, right, warnings)

    task = visit.start(f"Export {name} {period}", write, Wording(f"The export of {for_period(name, period)}"))
    address = f"/downloads/{task.id}"
    if task.over.wait(3) and task.result and not task.result.warnings:
        return visit.redirect(address)
    return visit.redirect(url(f"/tasks/{task.id}", back=url(f"/datasets/{name}/rows", period=period)))


@routes.get("/downloads/{task}", Right.VIEW)
def download(visit: Visit, task: str) -> Response:
    found = visit.own_task(task).result
    if not isinstance(found, Download):
        raise UsageError("That task made no file.")
    visit.need(found.right)
    if not found.path.exists():
        raise UsageError("A large file is kept for an hour, and this one is gone. Download it again.")
    return FileResponse(found.path, filename=found.path.name)
