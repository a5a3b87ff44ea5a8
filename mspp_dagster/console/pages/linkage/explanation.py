"""The page that says why a pair's rows do not link. That reads the records, so a task works it out."""

from typing import Annotated

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.linkage.pair import pair_in_period
from mspp_dagster.console.rendering import url
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.linkage.diagnosis.findings import CAUSE_NAMES
from mspp_dagster.project.verbs.for_console.linkage_explanation import KeptExplanation, basis_of, explain_pair

routes = Routes()

_BRIEF_SECONDS = 1.0


@routes.get("/linkage/explain", rights.EXPLAIN_LINKAGE)
def explanation(visit: Visit, left: str, right: str, period: str = "", task: str = "") -> Response:
    """The page, with the progress or the result of the user's own task. Anyone else may start theirs."""
    values = pair_in_period(visit, left, right, period)
    started = visit.server_state.tasks.find(task)
    if started is None or started.actor != visit.actor or values["protected"]:
        started = None
    is_working = started is not None and not started.over.is_set()
    kept = started.result if started and isinstance(started.result, KeptExplanation) else None
    is_outdated = kept is not None and kept.basis != basis_of(visit.project, left, right, values["period"])
    return visit.page(
        "linkage/explanation.html",
        **values,
        left=left,
        right=right,
        task=started,
        is_working=is_working,
        is_outdated=is_outdated,
        found=kept.found if kept and not is_outdated else None,
        cause_names=CAUSE_NAMES,
    )


@routes.post("/linkage/explain", rights.EXPLAIN_LINKAGE)
def explain(
    visit: Visit,
    left: Annotated[str, Form()],
    right: Annotated[str, Form()],
    period: Annotated[str, Form()] = "",
) -> Response:
    """Start the task, and go to the page that follows it."""
    chosen = pair_in_period(visit, left, right, period)["period"]
    task = visit.start(
        f"Explain {left} in {right} {chosen}".rstrip(),
        lambda project: explain_pair(project, left, right, chosen),
    )
    task.over.wait(_BRIEF_SECONDS)
    return visit.redirect(url("/linkage/explain", left=left, right=right, period=chosen, task=task.id))
