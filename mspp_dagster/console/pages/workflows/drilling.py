"""Measures by one level at a time. Each row leads to the next level, within itself."""

from typing import Annotated

from fastapi import Query
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.workflows.watched import WorkflowView
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes

routes = Routes()

_ROWS = 30
_BELOW = {
    "phase": "task",
    "task": "resource",
    "year": "month",
    "quarter": "month",
    "month": "day",
    "week": "day",
    "weekday": "hour",
}
_OF_INSTANCES = {
    "instances": "Instances",
    "active": "Active",
    "steps": "Executions",
    "rework_steps": "Rework",
    "mean_seconds": "Mean time",
    "median_seconds_to_completion": "Median, ended",
    "p90_seconds_to_completion": "90% within",
    "max_seconds": "Longest",
    "mean_working_seconds": "Mean work",
    "mean_waiting_seconds": "Mean wait",
}
_OF_STEPS = {
    "instances": "Instances",
    "steps": "Executions",
    "active_steps": "Open",
    "aborted_steps": "Aborted",
    "rework_steps": "Rework",
    "mean_step_seconds_to_completion": "Mean time",
    "median_step_seconds_to_completion": "Median",
    "p90_step_seconds_to_completion": "90% within",
    "max_step_seconds_to_completion": "Longest",
    "mean_step_waiting_seconds": "Mean wait before",
}


@routes.get("/workflows/drill", rights.MEASURES)
def drill(
    visit: Visit,
    workflow: str,
    where: Annotated[list[str], Query(default_factory=list)],
    by: str = "",
    order: str = "",
    page: Annotated[int, Query(ge=1, le=10**9)] = 1,
) -> Response:
    watched = WorkflowView(visit, workflow)
    conditions = watched.conditions(where)
    levels = [
        level
        for level in watched.levels()
        if level not in conditions and (level != "phase" or watched.entry.phases)
    ]
    by = watched.check_level(by or next(iter(levels), "workflow"))
    if by == "variant":  # Their own order is that of their hashes.
        order = order or "instances"
    found = watched.scanned(
        ("drill", by, *conditions.items(), order, page),
        lambda events: events.drill(
            workflow, by, where=conditions, order=order or None, start=(page - 1) * _ROWS, limit=_ROWS
        ),
    )
    columns = _OF_STEPS if found.is_of_steps else _OF_INSTANCES
    if watched.is_protected:
        rows = [found.total, *found.groups]
        columns = {name: text for name, text in columns.items() if any(row[name] is not None for row in rows)}
    mean = "mean_step_seconds_to_completion" if found.is_of_steps else "mean_seconds"
    onward = (
        level for level in (_BELOW.get(by), "instance", "task", "month") if level in levels and level != by
    )
    return watched.page(
        "drill",
        by=by,
        levels=list(dict.fromkeys([*levels, by])),
        below=next(onward, None),
        conditions=conditions,
        where=where,
        order=order,
        columns=columns,
        drawn=order if order in columns else mean if found.total[mean] is not None else "steps",
        found=found,
        groups=ListPage(found.groups, page, _ROWS, found.count),
    )
