"""Calls that hand out stored data."""

from typing import Annotated, Literal

from fastapi import Query
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import answer, download, require_current
from mspp_dagster.console.api.calls import (
    AnyName,
    AnyNumber,
    Calls,
    Everything,
    Name,
    Period,
    Repeated,
    Stale,
)
from mspp_dagster.console.api.running import OfDataset, titled
from mspp_dagster.console.api.tasks import FAILED, Start, TaskResult
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.errors import UsageError
from mspp_dagster.project import json_results
from mspp_dagster.project.project import Project

_AS_FILE = "Download a file of this format."
Format = Annotated[
    Literal["csv", "xlsx", "parquet", "json"] | None, Query(alias="format", description=_AS_FILE)
]
DataFormat = Annotated[
    Literal["csv", "xlsx", "parquet", "json", "sdmx-csv", "sdmx-csv-1"] | None,
    Query(alias="format", description=_AS_FILE),
]

routes = Calls("Data")


def file_name(form: str, *parts: str | None) -> str:
    return f"{'_'.join(filter(None, parts))}.{'csv' if form.startswith('sdmx') else form}"


@routes.get("/show", rights.SHOW, gives=shapes.Rows)
def show(
    visit: Visit,
    dataset: Name,
    dimension: Repeated,
    period: Period = None,
    version: AnyNumber = None,
    release: AnyName = None,
    as_of: AnyName = None,
    stale: Stale = False,
    draft: Annotated[bool, Query(description="Export what has not been approved as SDMX.")] = False,
    limit: AnyNumber = None,
    form: DataFormat = None,
    dataflow: AnyName = None,
    measure: AnyName = None,
    time: AnyName = None,
) -> Response:
    """The rows. It takes `records`, unless `settings.console.aggregates` lists the dataset.

    Without `records`, only approved versions are given.

    `dataflow`, `dimension`, `measure` and `time` describe SDMX observations.
    """
    visit.need(visit.right_to_rows(dataset))
    if (form and limit) or (not form and (dataflow or dimension or measure or time)):
        raise UsageError("limit does not go with format, and the SDMX parameters need it.")
    data = visit.project.show(dataset, period, version=version, release=release, as_of=as_of)
    require_current(data.caveats, stale)
    if form is None:
        return answer(
            data.rows.head(limit) if limit else data.rows, data.caveats, data.doubts + data.unapproved
        )
    sdmx = {"dataflow": dataflow, "measure": measure, "time": time}
    return download(
        file_name(form, dataset, period, release, "not-current" if data.caveats else None),
        lambda path: [
            *data.doubts,
            *data.export(path, stale, draft=draft, format=form, dimensions=dimension, **sdmx),
        ],
        data.caveats,
    )


@routes.get("/diff", rights.DIFF, gives=shapes.Rows)
def diff(
    visit: Visit,
    dataset: Name,
    period: Period = None,
    old: Annotated[AnyNumber, Query(alias="from")] = None,
    new: Annotated[AnyNumber, Query(alias="to")] = None,
) -> Response:
    """Rows added, removed and changed between two versions, by default the last two.

    Rights are as for `show`.
    """
    visit.need(visit.right_to_rows(dataset))
    return answer(json_results.diffs(visit.project.diff(dataset, period, old=old, new=new)))


@routes.get("/revisions", rights.REVISIONS)
def revisions(
    visit: Visit,
    dataset: Name,
    old: Annotated[Name, Query(alias="from")],
    new: Annotated[AnyName, Query(alias="to", description="By default the present data.")] = None,
    period: Period = None,
    unrevised: Everything = False,
    stale: Stale = False,
    form: Format = None,
) -> Response:
    """How each figure changed between two releases. Rights are as for `show`."""
    visit.need(visit.right_to_rows(dataset))
    found = visit.project.revisions(dataset, period, old=old, new=new, unrevised=unrevised)
    require_current(found.caveats, stale)
    if form is None:
        return answer(json_results.revisions(found), found.caveats)
    name = file_name(form, dataset, "revisions", "not-current" if found.caveats else None)
    return download(name, lambda path: [*found.notes, *found.export(path, stale)], found.caveats)


class Reproduce(OfDataset):
    release: AnyName = None
    version: AnyNumber = None


@routes.post("/reproduce", rights.OperationRights(Right.RUN, with_records=True), gives=shapes.Rows)
def reproduce(start: Start, body: Reproduce) -> Response:
    """Rebuild a figure from its recorded sources and code: 422 if it differs. It also takes `records`."""

    def work(project: Project) -> TaskResult:
        found = project.reproduce(body.dataset, body.period, release=body.release, version=body.version)
        return TaskResult(found, 200 if all(reproduction.matches for reproduction in found) else FAILED)

    return start(titled("Reproduce", body.dataset, body.period), work)
