"""Calls about what has happened: the journal, logs and the outbox."""

from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api.answers import answer
from mspp_dagster.console.api.calls import AnyName, AnyNumber, Body, Calls, Everything, Name, Period
from mspp_dagster.console.api.tasks import Start, TaskResult
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.work.journal.history import Event, Run
from mspp_dagster.work.notifications.outbox import Message

routes = Calls("Asking")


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


@routes.post("/outbox/send", rights.SEND_OUTBOX, gives=list[Message], topic="Running")
def send(start: Start) -> Response:
    """Try to deliver the waiting notifications, and list those that remain. It also takes `records`."""
    return start("Send notifications", lambda project: TaskResult(project.outbox(send=True)))


class Drop(Body):
    ids: list[int] = Field(min_length=1, description="The messages to give up.")


@routes.post("/outbox/drop", rights.DROP_MESSAGES, gives=list[Message], topic="Running")
def drop(visit: Visit, body: Drop) -> Response:
    """Give up messages for good, and list those that remain. It also takes `records`."""
    return answer(visit.project.outbox(drop=body.ids))
