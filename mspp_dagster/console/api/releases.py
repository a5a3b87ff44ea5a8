"""Calls about what was published: releases, revisions, reproduce and repin."""

from typing import Annotated

from fastapi import Query
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import answer, download, require_current
from mspp_dagster.console.api.browsing import Format, file_name
from mspp_dagster.console.api.calls import (
    AnyName,
    AnyNumber,
    Calls,
    Everything,
    Name,
    Period,
    Stale,
)
from mspp_dagster.console.api.running import OfDataset, titled
from mspp_dagster.console.api.tasks import FAILED, Start, TaskResult
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.control.approvals.releases import Release
from mspp_dagster.project import json_results
from mspp_dagster.project.project import Project
from mspp_dagster.work.due.pins import Repinned

routes = Calls("Data")


@routes.get("/releases", rights.RELEASES, gives=list[Release], topic="Asking")
def releases(visit: Visit, dataset: AnyName = None, period: Period = None) -> Response:
    """The releases, each with its version."""
    return answer(visit.project.releases(dataset, period))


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


@routes.post("/repin", rights.REPIN, gives=list[Repinned], topic="Running")
def repin(visit: Visit, body: OfDataset) -> Response:
    """Let pinned reads take the present versions at the next update."""
    return answer(visit.project.repin(body.dataset, body.period))
