"""Calls that look at stored data: show, diff and versions."""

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
    Name,
    Period,
    Repeated,
    Stale,
)
from mspp_dagster.console.request_context import Visit
from mspp_dagster.errors import UsageError
from mspp_dagster.project import json_results
from mspp_dagster.work.journal.history import Version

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


@routes.get("/versions", rights.VERSIONS, gives=list[Version], topic="Asking")
def versions(visit: Visit, dataset: Name, period: Period = None) -> Response:
    """Every version, with the source versions behind it."""
    return answer(visit.project.versions(dataset, period))
