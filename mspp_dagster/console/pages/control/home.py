"""Home: what needs this user now."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.status.attention import Attention
from mspp_dagster.control.status.steps import ProcessStep
from mspp_dagster.dq.actions.fired import Fired
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console import process_control
from mspp_dagster.project.verbs.for_console.approvals import own_work
from mspp_dagster.texts import counted

routes = Routes()


def _attention(project: Project) -> tuple[Attention, list[Fired]]:
    return process_control.attention(project), project.dq.alerts()[::-1]


@routes.get("/", Right.VIEW)
def home(visit: Visit, all: str = "", page: int = 1) -> Response:
    found, alerts = visit.remembered("attention", _attention)
    undelivered = visit.project.undelivered()

    def mine(steps: list[ProcessStep], right: Right) -> list[ProcessStep]:
        allowed = [
            step for step in steps if not step.process.roles or visit.actor.has_any(step.process.roles)
        ]
        guarded = tuple((step.process.name, step.period) for step in allowed if step.process.four_eyes)
        if guarded and visit.may(right):
            own = visit.remembered(
                ("own work", visit.actor.name, guarded), partial(own_work, approvals=guarded)
            )
            allowed = [step for step in allowed if (step.process.name, step.period) not in own]
        return allowed if visit.may(right) else []

    lists: dict[str, Sequence[object]] = {
        "approvals": mine(found.approvals, Right.APPROVE),
        "external": mine(found.external, Right.RUN),
        "failed": found.failed,
        "overdue": found.overdue,
        "alerts": alerts,
        "undelivered": undelivered if visit.may(Right.RECORDS) else [],
        "held": found.held_back,
        "archivals": mine(found.archivals, Right.APPROVE),
        "running": found.running,
    }
    slices = {
        name: ListPage.of(rows, page, 50) if name == all else ListPage.of(rows, 1, 6)
        for name, rows in lists.items()
        if rows and (name == all or all not in lists)
    }
    return visit.page(
        "control/home.html",
        found=found,
        lists=slices,
        whole=all in lists,
        for_others=len(found.approvals)
        + len(found.external)
        - len(lists["approvals"])
        - len(lists["external"]),
        periods=sorted(filter(None, found.timeliness), reverse=True)[:8],
        tasks=[
            task
            for task in visit.server_state.tasks.all()
            if task.actor.name == visit.actor.name and not task.over.is_set()
        ],
    )


@routes.post("/outbox/send", rights.SEND_OUTBOX)
def send(visit: Visit) -> Response:
    cancelled: list[str] = []
    left = visit.project.outbox(send=True, on_cancel=cancelled.append)
    said = [f"{counted(len(left), 'message')} could not be delivered."] if left else []
    if cancelled:
        said.append(f"{counted(len(cancelled), 'publication')} had to be cancelled. {cancelled[0]}")
    return visit.redirect("/", " ".join(said) or "Everything has been sent.")


@routes.post("/outbox/drop", rights.DROP_MESSAGES)
def drop(visit: Visit, id: Annotated[int, Form()]) -> Response:
    visit.project.outbox(drop=[id])
    return visit.redirect("/", "That message will not be sent.")
