"""The page of a workflow's rejected events, and their replay."""

from typing import Annotated

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.workflows.watched import WorkflowView
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.console.tasks import Wording
from mspp_dagster.project.project import Project
from mspp_dagster.texts import counted

routes = Routes()

_LISTED = 1000


@routes.get("/workflows/rejects", rights.REJECTS)
def rejects(visit: Visit, workflow: str, page: int = 1) -> Response:
    """The page with the number of rejects for each reason, and the first of the rejects."""
    watched = WorkflowView(visit, workflow)
    reasons, listed = watched.scanned(
        "rejects", lambda events: (events.reject_reasons(workflow), events.rejects(workflow, limit=_LISTED))
    )
    return watched.page("rejects", reasons=reasons, rejects=ListPage.of(listed, page, 25))


@routes.post("/workflows/replay", rights.REPLAY_EVENTS)
def replay(
    visit: Visit, workflow: Annotated[str, Form()], back: Annotated[str, Form()] = "/workflows"
) -> Response:
    """The form that tries the rejected events again."""

    def try_again(project: Project) -> str:
        added = project.events.replay(workflow).added
        left = project.events.report(workflow).rejected
        outcome = f"Added {counted(added, 'event')}." if added else "No event was added."
        if not left:
            return f"{outcome} None is rejected now."
        return f"{outcome} {counted(left, 'event')} still cannot be used."

    return visit.follow(
        visit.start(
            f"Replay the rejected events of {workflow}",
            try_again,
            Wording(f"Replaying the rejected events of {workflow}"),
        ),
        back,
    )
