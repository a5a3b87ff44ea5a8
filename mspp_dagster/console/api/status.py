"""Calls that ask about the present."""

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import answer
from mspp_dagster.console.api.calls import AnyName, Calls, Name, Period
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.control.status.impact import Reached
from mspp_dagster.control.status.why import Explanation
from mspp_dagster.project import json_results

routes = Calls("Asking")


@routes.get("/status", rights.STATUS, gives=shapes.Statuses)
def status(visit: Visit, dataset: AnyName = None, period: Period = None) -> Response:
    """The statuses of every collection."""
    rows = visit.remembered(("api status", dataset, period), lambda project: project.status(dataset, period))
    return answer(json_results.statuses(rows))


@routes.get("/why", Right.RECORDS, gives=list[Explanation])
def why(visit: Visit, dataset: Name, period: Period = None) -> Response:
    """The chain of causes behind a collection that is not current, and the next step. It quotes errors."""
    return answer(visit.project.why(dataset, period))


@routes.get("/impact", Right.VIEW, gives=list[Reached])
def impact(visit: Visit, dataset: Name, period: Period = None) -> Response:
    """What a change here would reach."""
    return answer(visit.project.impact(dataset, period))


@routes.get("/me", Right.VIEW, gives=shapes.User)
def me(visit: Visit) -> Response:
    """Who the token stands for, and their rights."""
    return answer(shapes.User(visit.actor.name, sorted(visit.visitor.rights)))
