"""The workflows, and the process map of one."""

from typing import Annotated, Literal

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.workflows.process_map import (
    Detail,
    ProcessMap,
    executions,
    process_map,
    times,
)
from mspp_dagster.console.pages.workflows.watched import WorkflowView
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.console.tasks import Wording
from mspp_dagster.errors import RunError
from mspp_dagster.model.workflows.definitions import BUILT_IN
from mspp_dagster.project.project import Project
from mspp_dagster.texts import counted
from mspp_dagster.warehouse.report import Edge, Task

routes = Routes()

_DETAIL = {"less": Detail(24, 0.05, 10), "more": Detail(36, 0, 50), "most": Detail(60, 0, 120)}


@routes.get("/workflows", rights.WORKFLOW_REPORT)
def workflows(visit: Visit, page: int = 1) -> Response:
    declared = [name for name in visit.project.model().workflows if name != BUILT_IN]
    names = ListPage.of([*declared, BUILT_IN], page, 12)
    watched = [WorkflowView(visit, name) for name in names.rows]
    return visit.page("workflows/index.html", names=names, workflows=watched, has_own=bool(declared))


@routes.get("/workflows/map", rights.WORKFLOW_REPORT)
def map_of(
    visit: Visit,
    workflow: str,
    detail: Literal["less", "more", "most"] = "less",
    search: str = "",
    page: int = 1,
    transitions: int = 1,
) -> Response:
    watched, wanted = WorkflowView(visit, workflow), search.casefold()
    report, boundaries = watched.report, watched.boundaries()

    def narrow() -> tuple[list[Task], list[Edge], ProcessMap]:
        tasks = sorted(
            (task for task in report.tasks if wanted in task.task.casefold()), key=executions, reverse=True
        )
        names = {task.task for task in tasks}
        edges = [edge for edge in report.edges if edge.source in names or edge.target in names]
        edges.sort(key=times, reverse=True)
        return tasks, edges, process_map(report, boundaries, names if search else set(), _DETAIL[detail])

    tasks, edges, drawn = watched.kept(("map", wanted, detail), narrow)
    return watched.page(
        "map",
        drawn=drawn,
        detail=detail,
        search=search,
        tasks=ListPage.of(tasks, page, 12),
        edges=ListPage.of(edges, transitions, 12),
    )


@routes.post("/workflows/load", rights.POLL_EVENTS)
def load(
    visit: Visit, workflow: Annotated[str, Form()], back: Annotated[str, Form()] = "/workflows"
) -> Response:
    def poll(project: Project) -> str:
        loaded = project.events.poll(workflow)[workflow]
        if loaded.failed:
            raise RunError("\n".join(loaded.failed))
        return f"Added {counted(loaded.added, 'event')}."

    return visit.follow(
        visit.start(f"Load the events of {workflow}", poll, Wording(f"Loading the events of {workflow}")),
        back,
    )
