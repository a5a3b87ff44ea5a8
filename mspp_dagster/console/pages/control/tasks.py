"""Following work that is under way."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.console.tasks import Task
from mspp_dagster.console.visits import Visit, local_path

routes = Routes()


def own_task(visit: Visit, name: str) -> Task:
    """Its result was made for its starter's rights and roles, so it is theirs alone."""
    task = visit.desk.tasks.find(name)
    if task is None or task.actor.name != visit.actor.name:
        raise HTTPException(404, "You have no such task. The journal has what earlier ones did.")
    return task


@routes.get("/tasks/{task}", Right.VIEW)
def follow(visit: Visit, task: str, back: str = "/") -> Response:
    return visit.page("control/task.html", task=own_task(visit, task), back=local_path(back))


@routes.post("/tasks/{task}/stop", Right.VIEW)
def stop(visit: Visit, task: str) -> Response:
    found = own_task(visit, task)
    found.must_stop = True
    found.over.wait(1)
    return visit.redirect(f"/tasks/{found.id}")
