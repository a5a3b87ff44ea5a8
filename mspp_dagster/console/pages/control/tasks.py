"""Following work that is under way."""

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.request_context import Visit, local_path
from mspp_dagster.console.routes import Routes

routes = Routes()


@routes.get("/tasks/{task}", rights.FOLLOW_TASK)
def follow(visit: Visit, task: str, back: str = "/") -> Response:
    return visit.page("control/task.html", task=visit.own_task(task), back=local_path(back))


@routes.post("/tasks/{task}/stop", rights.STOP_TASK)
def stop(visit: Visit, task: str) -> Response:
    found = visit.own_task(task)
    found.must_stop = True
    found.over.wait(1)
    return visit.redirect(f"/tasks/{found.id}")
