"""Long work: starting it as a task, following that, and fetching its result."""

import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import anyio
from fastapi import Depends, Header, HTTPException, Query
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import WholeFile, answer, pieces, told
from mspp_dagster.console.api.calls import Calls
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.console.tasks import BackgroundTask
from mspp_dagster.errors import RefusedError
from mspp_dagster.model.schema.access import WITHHELD
from mspp_dagster.project import json_results
from mspp_dagster.project.project import Project
from mspp_dagster.work.running.reports import RunReport

FAILED, REFUSED = 422, 409
_LOOK_SECONDS, _QUIET_SECONDS = 0.2, 10.0

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the result.")]

routes = Calls("Tasks")


@dataclass(frozen=True)
class TaskResult:
    """What a task of the API ends with."""

    document: Any = None
    status: int = 200
    caveats: Sequence[str] = ()
    warnings: Sequence[str] = ()
    report: RunReport | None = None
    """For the console's page of the task."""
    file: Path | None = None
    """The answer, within `scratch`, if it is a file. A document is moved there once its rows are read."""
    scratch: Scratch | None = None
    is_download: bool = False

    def kept(self) -> "TaskResult":
        """This result with its document written to a file.

        Rows can only be read while the task's project is open, and may be too many to hold.
        """
        scratch = self.scratch or Scratch()
        path = self.file or scratch.place("result.json")
        if self.file is None:
            with path.open("wb") as file:
                file.writelines(pieces(self.document))
        scratch.expire_with(path)
        return replace(self, document=None, file=path, scratch=scratch)


def reported(
    visit: RequestContext, report: RunReport, document: Any = None, refusable: bool = False
) -> TaskResult:
    """With the status that stands for the command's exit code. `document` is by default the report's."""
    if not visit.may(Right.RECORDS):
        report = replace(
            report, failed=[replace(failure, error=WITHHELD) for failure in report.failed], warnings=[]
        )
    warnings = [*report.warnings]
    if document is not None:
        warnings += [
            f"{failure.process} {failure.period_label} failed: {failure.error}" for failure in report.failed
        ]
        warnings += [f"{wait.process} {wait.period_label} waits: {wait.reason}" for wait in report.waiting]
    if report.undelivered:
        warnings.append(f"Messages that could not be delivered: {report.undelivered:,}.")
    status = (
        FAILED if report.failed else REFUSED if (report.waiting or report.condemned) and refusable else 200
    )
    return TaskResult(
        json_results.report(report) if document is None else document, status, (), warnings, report
    )


def at_once(outcome: TaskResult) -> Response:
    return answer(outcome.document, outcome.caveats, outcome.warnings, outcome.status)


class _Awaited(Response):
    """The result if it comes in time, else the task. Waiting holds no thread."""

    def __init__(self, visit: RequestContext, task: BackgroundTask, seconds: float) -> None:
        super().__init__()
        self._visit, self._task, self._seconds = visit, task, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        task, pause = self._task, 0.005
        with anyio.move_on_after(self._seconds):
            while not task.over.is_set():
                await anyio.sleep(pause := min(pause * 1.3, _LOOK_SECONDS))
        if self._seconds and task.over.is_set():
            response = _result(self._visit, task)
        else:
            response = answer(_document(self._visit, task), status=202)
        response.headers["Location"] = f"/api/tasks/{task.id}"
        await response(scope, receive, send)


def _result(visit: RequestContext, task: BackgroundTask) -> Response:
    if task.error:
        raise task.error
    if task.state == "stopped":
        raise RefusedError("The task was stopped. What had finished is kept.")
    if not isinstance(done := task.result, TaskResult):  # It was started on a page.
        report = getattr(done, "report", done)
        return at_once(reported(visit, report) if isinstance(report, RunReport) else TaskResult({}))
    if done.file is None or done.scratch is None or not done.file.exists():
        raise HTTPException(410, "A large result is kept for an hour, and this one is gone.")
    return told(
        WholeFile(done.file, done.scratch, done.status, done.is_download), done.caveats, done.warnings
    )


class TaskStarter:
    """Starts a call's work as a background task, and waits for it as long as the request's `wait` says."""

    def __init__(self, visit: Visit, wait: Wait = 0) -> None:
        self._visit, self._wait = visit, wait

    def __call__(
        self, title: str, work: Callable[[Project], TaskResult], uploads: Scratch | None = None
    ) -> Response:
        def perform(project: Project) -> TaskResult:
            with uploads.used_up() if uploads else nullcontext():
                return work(project).kept()

        return _Awaited(self._visit, self._visit.start(title, perform), self._wait)


Start = Annotated[TaskStarter, Depends()]


def _document(visit: RequestContext, task: BackgroundTask) -> shapes.Task:
    state, error, sees = task.state, task.error, visit.may(Right.RECORDS)
    return shapes.Task(
        *(task.id, task.title, task.actor.name, task.created, state, task.total, task.settled),
        running=[
            shapes.Step(name, share, text if sees else "")
            for name, (share, text) in dict(task.running).items()
        ],
        error=None if error is None else visit.visitor.text_of(error),
        result=f"/api/tasks/{task.id}/result",
    )


@routes.get("/tasks", Right.VIEW, gives=list[shapes.Task])
def tasks(visit: Visit) -> Response:
    """Your latest tasks, newest first."""
    return answer(
        [
            _document(visit, task)
            for task in visit.server_state.tasks.all()
            if task.actor.name == visit.actor.name
        ]
    )


@routes.get("/tasks/{task}", rights.FOLLOW_TASK, gives=shapes.Task)
def one_task(visit: Visit, task: str) -> Response:
    """A task's state and progress. `done` says that it has a result, which may still list failures."""
    return answer(_document(visit, visit.own_task(task)))


@routes.get("/tasks/{task}/result", Right.VIEW)
def result(visit: Visit, task: str, wait: Wait = 0) -> Response:
    """What the call answers with `wait`. It is 202 while the task goes on."""
    return _Awaited(visit, visit.own_task(task), wait or 0.001)


@routes.get("/tasks/{task}/events", Right.VIEW, response_class=StreamingResponse)
def events(visit: Visit, task: str, last_event_id: Annotated[int, Header()] = 0) -> Response:
    """Server-sent events: `progress` and at last `end` with the task, and `log` for those who see records."""
    followed = visit.own_task(task)

    def spelled(event: str, document: object, number: str = "") -> Iterator[bytes]:
        yield f"event: {event}\n{number}data: ".encode() + b"".join(pieces(document)) + b"\n"

    async def stream() -> AsyncIterator[bytes]:
        line, shown, sent = last_event_id, None, 0.0
        while True:
            is_over, news = followed.over.is_set(), list[bytes]()
            for line, text in followed.log_after(line) if visit.may(Right.RECORDS) else ():  # noqa: B020
                news += spelled("log", {"line": text}, f"id: {line}\n")
            document = _document(visit, followed)
            if is_over or document != shown or time.monotonic() - sent > _QUIET_SECONDS:
                news += spelled("end" if is_over else "progress", shown := document)
            if news:
                sent = time.monotonic()
                yield b"".join(news)
            if is_over:
                return
            await anyio.sleep(_LOOK_SECONDS)

    return StreamingResponse(stream(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@routes.post("/tasks/{task}/stop", rights.STOP_TASK, gives=shapes.Task)
def stop(visit: Visit, task: str) -> Response:
    """Stop a task of yours as Ctrl-C would. What has finished is kept."""
    found = visit.own_task(task)
    found.must_stop = True
    return answer(_document(visit, found))
