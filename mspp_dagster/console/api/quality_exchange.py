"""DQME messages and definition workbooks, in and out."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import Form, UploadFile
from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import download, require_current
from mspp_dagster.console.api.browsing import file_name
from mspp_dagster.console.api.calls import (
    AnyName,
    AnyNumber,
    Body,
    Calls,
    Commas,
    Name,
    Repeated,
    Stale,
    split,
)
from mspp_dagster.console.api.tasks import Start, TaskResult, reported
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.project.project import Project

routes = Calls("Quality exchange")


class Import(Body):
    file: list[UploadFile] = Field(
        min_length=1, description="Repeat it for several: all are stored, or none."
    )
    period: AnyName = Field(default=None, description="For a message that names none.")
    subject: AnyName = Field(default=None, description="What dbt's tests are about.")


@routes.post("/dq/import", rights.SEND_IN_MESSAGES, large=True, gives=shapes.Rows)
def import_files(visit: Visit, start: Start, body: Annotated[Import, Form()]) -> Response:
    """Take DQME messages, a definition workbook or dbt's results, and assess them.

    A message that changes a definition also takes `edit`: it carries SQL, and decides what is let through.
    """
    scratch = Scratch()
    files = [scratch.keep(upload) for upload in body.file]

    def work(project: Project) -> TaskResult:
        done = project.dq.import_files(
            *files, period=body.period, subject=body.subject, before_defining=lambda: visit.need(Right.EDIT)
        )
        return reported(visit, done.report, done.messages)

    return start("Import quality messages", work, scratch)


@routes.get("/dq/export", Right.VIEW)
def export(
    visit: Visit,
    subject: Name,
    by: Commas,
    message: Literal["definition", "evaluations", "measurements"] = "definition",
    period: AnyName = None,
    version: AnyNumber = None,
    stale: Stale = False,
) -> Response:
    """One DQME message, by default about the latest period. Evaluations take `records`."""
    if message == "evaluations":
        visit.need(Right.RECORDS)
    verbs, caveats = visit.project.dq, list[str]()

    def found_stale(caveat: str) -> None:
        caveats.append(caveat)
        require_current(caveats, stale)

    def write(path: Path) -> None:
        with path.open("wb") as file:
            verbs.export(file, subject, message, period, by=split(by), version=version, stale=found_stale)

    return download(file_name("xml", subject, message, period), write, caveats)


@routes.get("/dq/workbook", Right.VIEW)
def workbook(visit: Visit, subject: Repeated, template: bool = False) -> Response:
    """Definitions as a workbook that `/api/dq/import` reads back, or an empty one to fill in."""
    verbs = visit.project.dq
    return download("definitions.xlsx", lambda path: verbs.write_workbook(path, *subject, template=template))
