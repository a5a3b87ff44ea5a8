"""Calls that run work."""

from dataclasses import replace
from typing import Annotated

from fastapi import Form, UploadFile
from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api.calls import MOST, AnyNumber, Body, Calls, Name, Period
from mspp_dagster.console.api.tasks import Start, TaskResult, at_once, reported
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.errors import UsageError
from mspp_dagster.model.selection import find_process
from mspp_dagster.project import json_results
from mspp_dagster.project.json_report import Work
from mspp_dagster.project.project import Project

routes = Calls("Running")


def titled(verb: str, *names: str | None) -> str:
    return " ".join(filter(None, [verb, *names]))[:200]


class Update(Body):
    datasets: list[Name] = Field(default=[], description="By default all.")
    period: Period = None
    dry_run: bool = Field(default=False, description="Only say what would run.")
    strict: bool = Field(
        default=False, description="Answer 409 if anything is left waiting, or is condemned."
    )


@routes.post("/update", rights.UPDATE, gives=Work)
def update(visit: Visit, start: Start, body: Update | None = None) -> Response:
    """Run all that is due and allowed, with what it needs upstream."""
    asked = body or Update()

    def work(project: Project) -> TaskResult:
        report = project.update(*asked.datasets, period=asked.period, dry_run=asked.dry_run)
        return reported(visit, report, refusable=asked.strict)

    return start(
        titled("Rehearse an update" if asked.dry_run else "Update", *asked.datasets, asked.period), work
    )


class Trial(Body):
    datasets: list[Name] = Field(default=[], description="By default all.")
    period: Period = None
    archived: bool = Field(default=False, description="Rebuild archival collections too.")
    file: list[UploadFile] = Field(default=[], description="Candidate deliveries. `period` is then theirs.")
    file_for: list[Name] = Field(default=[], description="The dataset of each file, in the same order.")


@routes.post("/trial", rights.OperationRights(Right.RUN, with_records=True), large=True)
def trial(visit: Visit, start: Start, body: Annotated[Trial, Form()]) -> Response:
    """`mspp update --trial`: build aside, say what would move, and keep nothing. It also takes `records`."""
    if not len(body.file) == len(body.file_for) == len(set(body.file_for)):
        raise UsageError("Give one file_for with each file, and each dataset once.")
    scratch = Scratch()
    files = dict(zip(body.file_for, map(scratch.keep, body.file), strict=True))

    def work(project: Project) -> TaskResult:
        tried = project.trial(*body.datasets, period=body.period, files=files, archived=body.archived)
        return replace(reported(visit, tried.report), document=json_results.trial(tried))

    return start(titled("Trial", *body.datasets, body.period), work, scratch)


class OfProcess(Body):
    process: Name
    period: Period = None


class Approval(OfProcess):
    comment: str = Field(default="", description="For the journal.")
    version: AnyNumber = Field(
        default=None, description="Approve only if this is still the version in place."
    )


class Running(Approval):
    force: bool = Field(
        default=False, description="Run it even if it is current, and accept a refused delivery."
    )


@routes.post("/run", rights.RUN_PROCESS, gives=Work)
def run(visit: Visit, start: Start, body: Running) -> Response:
    """Run one process. A virtual one is an approval, and also takes the right `approve`."""

    def check(project: Project) -> None:
        if find_process(project.model(), body.process).kind == "virtual":
            visit.need(*rights.APPROVE.all)

    def work(project: Project) -> TaskResult:
        check(project)  # The model may have been edited while the task was queued.
        done = project.run(
            body.process, body.period, force=body.force, comment=body.comment, seen=body.version
        )
        return reported(visit, done, refusable=True)

    check(visit.project)
    return start(titled("Run", body.process, body.period), work)


@routes.post("/approve", rights.APPROVE, gives=Work)
def approve(visit: Visit, body: Approval) -> Response:
    """Run a virtual process."""
    if find_process(visit.project.model(), body.process).kind != "virtual":
        raise UsageError(f"{body.process} is not a virtual process. /api/run runs it.")
    done = visit.project.run(body.process, body.period, comment=body.comment, seen=body.version)
    return at_once(reported(visit, done, refusable=True))


@routes.post("/start", rights.RUN_PROCESS, gives=Work)
def start_process(visit: Visit, body: OfProcess) -> Response:
    """Start a long-term external process, and lock its targets."""
    return at_once(reported(visit, visit.project.start(body.process, body.period), refusable=True))


class Finish(OfProcess):
    result: int = Field(default=0, ge=-MOST, le=MOST, description="The result value, for `on_result`.")
    force: bool = Field(default=False, description="Accept a delivery that looks like an accident.")


@routes.post("/finish", rights.RUN_PROCESS, gives=Work)
def finish(visit: Visit, start: Start, body: Finish) -> Response:
    """Finish an external process, and load its targets' files."""

    def work(project: Project) -> TaskResult:
        report = project.finish(body.process, body.period, result=body.result, force=body.force)
        return reported(visit, report, refusable=True)

    return start(titled("Finish", body.process, body.period), work)


@routes.post("/cancel", rights.RUN_PROCESS, gives=Work)
def cancel(visit: Visit, body: OfProcess) -> Response:
    """Give up an external process. Its targets stay as they were."""
    return at_once(reported(visit, visit.project.cancel(body.process, body.period), refusable=True))


class OfDataset(Body):
    dataset: Name
    period: Period = None


class Deliver(OfDataset):
    file: UploadFile
    dry_run: bool = Field(default=False, description="Only say what it would change.")
    force: bool = Field(default=False, description="Accept a file that looks like an accident.")


@routes.post("/deliver", rights.DELIVER, large=True)
def deliver(visit: Visit, start: Start, body: Annotated[Deliver, Form()]) -> Response:
    """Try a file and, if it loads, put it where its dataset expects it. An update then loads it.

    The answer says what it changes and puts out of date, with a `trial` for those who see records.
    """
    file, sent_as = (scratch := Scratch()).keep(body.file), body.file.filename

    def work(project: Project) -> TaskResult:
        done = project.deliver(
            body.dataset, body.period, file=file, sent_as=sent_as, dry_run=body.dry_run, force=body.force
        )
        return TaskResult(json_results.delivery(done, with_trial=visit.may(Right.RECORDS)))

    return start(titled("Deliver", body.dataset, body.period), work, scratch)
