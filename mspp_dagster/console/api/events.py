"""Calls that take events in, and pass them on."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, Form, Request, UploadFile
from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api.calls import AnyName, Body, Calls, Name
from mspp_dagster.console.api.running import titled
from mspp_dagster.console.api.tasks import FAILED, Start, TaskResult, TaskStarter, Wait
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.errors import UsageError
from mspp_dagster.model.byte_order_marks import UTF8_OPTIONAL_MARK
from mspp_dagster.model.schema.access import WITHHELD
from mspp_dagster.project import json_results
from mspp_dagster.project.project import Project
from mspp_dagster.warehouse.report import Loaded, Report

_EVENTS = {"type": "array", "items": {"type": "object"}}
_BODY = {"required": True, "content": {"application/json": {"schema": _EVENTS}, "application/x-ndjson": {}}}

routes = Calls("Events in")


def _shown(visit: RequestContext, loaded: Loaded) -> Loaded:
    if visit.may(Right.RECORDS):
        return loaded
    return replace(loaded, failed=[WITHHELD] * len(loaded.failed), warnings=[WITHHELD] * len(loaded.warnings))


def _loaded(visit: RequestContext, loaded: Loaded) -> TaskResult:
    return TaskResult(_shown(visit, loaded), FAILED if loaded.failed else 200)


async def _content(request: Request) -> bytes:
    return await request.body()


def _events(content: bytes) -> list[Any]:
    """Numbers with a fraction keep their spelling, as they do in a file."""
    try:
        text = content.decode(UTF8_OPTIONAL_MARK).strip()
        try:
            found = json.loads(text, parse_float=str)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            found = [json.loads(line, parse_float=str) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The body is neither JSON nor JSON Lines: {error}. Nothing was loaded.") from None
    return found if isinstance(found, list) else [found]


@routes.post("/events/record", Right.RUN, gives=Loaded, openapi_extra={"requestBody": _BODY})
def record(
    visit: Visit,
    content: Annotated[bytes, Depends(_content)],
    workflow: Name,
    source: AnyName = None,
    whole: bool = False,
    force: bool = False,
    wait: Wait = 60,
) -> Response:
    """Load the events in the body: one object, an array, or JSON Lines. They are durable once it answers 200.

    `whole` says that they are a complete snapshot. `force` accepts one that was loaded before and since
    replaced. If every event is rejected it answers 422, and `reasons` says why.
    """
    events = _events(content)
    return TaskStarter(visit, wait)(
        titled("Record events of", workflow),
        lambda project: _loaded(
            visit, project.events.record(workflow, events, source=source, whole=whole, force=force)
        ),
    )


class OfWorkflow(Body):
    workflow: Name


class Load(OfWorkflow):
    file: list[UploadFile] = Field(default=[], description="Without any, the workflow's sources are polled.")
    source: AnyName = Field(default=None, description="The source that the files are from.")
    at: datetime | None = Field(default=None, description="When a snapshot was taken. By default now.")
    force: bool = Field(
        default=False, description="Accept a snapshot that was loaded before and since replaced."
    )


@routes.post("/events/load", Right.RUN, large=True, gives=Report)
def load(visit: Visit, start: Start, body: Annotated[Load, Form()]) -> Response:
    """Load files of events. Then report."""
    scratch = Scratch()
    files, taken = (
        [scratch.keep(upload) for upload in body.file],
        body.at and body.at.replace(tzinfo=body.at.tzinfo or UTC),
    )

    def work(project: Project) -> TaskResult:
        found = project.events.load(body.workflow, *files, source=body.source, at=taken, force=body.force)
        assert found.load is not None
        return replace(_loaded(visit, found.load), document=replace(found, load=_shown(visit, found.load)))

    return start(titled("Load events of", body.workflow), work, scratch)


class Poll(Body):
    workflow: AnyName = Field(default=None, description="By default all.")


@routes.post("/events/poll", rights.POLL_EVENTS, gives=dict[str, Loaded])
def poll(visit: Visit, start: Start, body: Poll | None = None) -> Response:
    """Load what the sources have that is new, raise the alerts that are due, and publish."""
    workflow = body.workflow if body else None

    def work(project: Project) -> TaskResult:
        polled = {name: _shown(visit, loaded) for name, loaded in project.events.poll(workflow).items()}
        return TaskResult(polled, FAILED if any(loaded.failed for loaded in polled.values()) else 200)

    return start(titled("Poll the sources of events", workflow), work)


@routes.post("/events/replay", rights.REPLAY_EVENTS, gives=Loaded)
def replay(visit: Visit, start: Start, body: OfWorkflow) -> Response:
    """Try the rejected events again, with the model as it is now."""
    return start(
        titled("Replay", body.workflow), lambda project: _loaded(visit, project.events.replay(body.workflow))
    )


@routes.post("/events/rejects/discard", Right.EDIT)
def discard(start: Start, body: OfWorkflow) -> Response:
    """Delete the rejected events, for good."""
    return start(
        titled("Discard the rejects of", body.workflow),
        lambda project: TaskResult(json_results.discarded(project.events.discard_rejects(body.workflow))),
    )


class Reset(OfWorkflow):
    keep_events: bool = Field(default=False, description="Only accept that the log's mapping was edited.")
    yes: bool = Field(default=False, description="Confirms that every stored event is to be deleted.")


@routes.post("/events/reset", Right.EDIT)
def reset(start: Start, body: Reset) -> Response:
    """Forget all of a workflow's events and offsets."""
    if not (body.yes or body.keep_events):
        raise UsageError(f'This deletes every stored event of {body.workflow}. To go on, send "yes": true.')

    def work(project: Project) -> TaskResult:
        project.events.reset(body.workflow, keep_events=body.keep_events)
        return TaskResult(json_results.reset(body.workflow, body.keep_events))

    return start(titled("Reset", body.workflow), work)


class Publish(OfWorkflow):
    connection: AnyName = Field(default=None, description="By default the declared one.")
    into: AnyName = Field(default=None, alias="schema")


@routes.post("/events/publish", Right.RUN)
def publish(visit: Visit, start: Start, body: Publish) -> Response:
    """Bring the copy of the star schema in PostgreSQL up to date. Naming another place takes `edit`."""
    if body.connection or body.into:
        visit.need(Right.EDIT)

    def work(project: Project) -> TaskResult:
        changed = project.events.publish(body.workflow, connection=body.connection, schema=body.into)
        return TaskResult(json_results.published(body.workflow, changed))

    return start(titled("Publish", body.workflow), work)
