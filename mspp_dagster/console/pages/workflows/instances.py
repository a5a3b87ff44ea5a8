"""Single instances: the slowest, those that breach an SLA, and the timeline of one."""

import time
from typing import Annotated, Literal

from fastapi import Query
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.workflows.watched import WorkflowView
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes

routes = Routes()

_BREACHES = 200


@routes.get("/workflows/slowest", rights.SLOWEST)
def slowest(
    visit: Visit,
    workflow: str,
    where: Annotated[list[str], Query(default_factory=list)],
    state: Literal["", "active", "terminated"] = "",
) -> Response:
    watched = WorkflowView(visit, workflow)
    conditions = watched.conditions(where)
    narrowed = conditions | ({"state": state} if state else {})
    found = watched.scanned(
        ("slowest", *narrowed.items()), lambda events: events.slowest(workflow, where=narrowed)
    )
    return watched.page("slowest", instances=found, conditions=conditions, where=where, state=state)


@routes.get("/workflows/instance", rights.TIMELINE)
def timeline(visit: Visit, workflow: str, instance: str, page: int = 1, events: int = 1) -> Response:
    watched = WorkflowView(visit, workflow)
    found = watched.scanned(("timeline", instance), lambda questions: questions.timeline(workflow, instance))
    executions, last = ListPage.of(found.executions, page), found.instance["last_event"]
    # A completion without a start is a point, and an open execution reaches as far as anything is known.
    spans = [
        (execution["started"] or execution["ended"], execution["ended"] or last)
        for execution in executions.rows
    ]
    start = spans[0][0] if executions.page > 1 else found.instance["started"]
    end = max(stop for _, stop in spans) if executions.page * executions.size < executions.total else last
    return watched.page(
        "instance",
        found=found,
        executions=executions,
        spans=spans,
        window=(start, end),
        events=ListPage.of(found.events, events),
    )


@routes.get("/workflows/slas", rights.SLAS)
def slas(visit: Visit, workflow: str, sla: str = "", page: int = 1) -> Response:
    watched = WorkflowView(visit, workflow)
    # Clocks run whether or not events come.
    found = watched.scanned(
        ("slas", time.time() // 60), lambda events: events.slas(workflow, limit=_BREACHES)
    )
    sla_statuses = [
        (
            sla_status,
            ListPage.of(
                sla_status.breaches, page if sla_status.sla == sla else 1, 10 if sla_status.sla == sla else 5
            ),
        )
        for sla_status in found
    ]
    return watched.page("slas", sla_statuses=sla_statuses, chosen=sla)
