"""Calls that ask about the present and the past."""

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import answer
from mspp_dagster.console.api.calls import AnyName, AnyNumber, Calls, Everything, Name, Period
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.control.approvals.releases import Release
from mspp_dagster.control.status.impact import Reached
from mspp_dagster.control.status.why import Explanation
from mspp_dagster.model.schema.model_file import json_schema
from mspp_dagster.project import json_results
from mspp_dagster.work.journal.history import Event, Run, Version
from mspp_dagster.work.notifications.outbox import Message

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


@routes.get("/versions", rights.VERSIONS, gives=list[Version])
def versions(visit: Visit, dataset: Name, period: Period = None) -> Response:
    """Every version, with the source versions behind it."""
    return answer(visit.project.versions(dataset, period))


@routes.get("/releases", rights.RELEASES, gives=list[Release])
def releases(visit: Visit, dataset: AnyName = None, period: Period = None) -> Response:
    """The releases, each with its version."""
    return answer(visit.project.releases(dataset, period))


@routes.get("/history", Right.RECORDS, gives=list[Event])
def history(visit: Visit, name: AnyName = None, period: Period = None, last: AnyNumber = None) -> Response:
    """The journal, oldest first: all of it, or that of one dataset or process."""
    return answer(visit.project.history(name, period, last=last))


@routes.get("/log", Right.RECORDS, gives=list[Run])
def log(visit: Visit, process: Name, period: Period = None, everything: Everything = False) -> Response:
    """The latest run of a process in each period, or all its runs, with their logs."""
    return answer(visit.project.log(process, period, last=None if everything else 1))


@routes.get("/outbox", Right.RECORDS, gives=list[Message])
def outbox(visit: Visit, everything: Everything = False) -> Response:
    """The notifications that are not delivered, or all."""
    return answer(visit.project.outbox(everything=everything))


@routes.get("/validate", Right.EDIT, gives=json_results.Validation)
def validate(visit: Visit) -> Response:
    """Every error in the model, its queries and its Python code."""
    return answer(json_results.validation(visit.project.validate()))


@routes.get("/schema", Right.VIEW)
def schema() -> Response:
    """The JSON Schema of a model file."""
    return answer(json_schema())


@routes.get("/me", Right.VIEW, gives=shapes.User)
def me(visit: Visit) -> Response:
    """Who the token stands for, and their rights."""
    return answer(shapes.User(visit.actor.name, sorted(visit.visitor.rights)))
