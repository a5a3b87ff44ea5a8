"""Calls with which people amend what is delivered."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Form, UploadFile
from pydantic import Field, StrictBool, StrictInt, StrictStr
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import answer
from mspp_dagster.console.api.calls import AnyName, AnyNumber, Body, Calls, Everything, Number, Period, Reason
from mspp_dagster.console.api.running import OfDataset, titled
from mspp_dagster.console.api.tasks import Start, TaskResult, reported
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.project import json_results
from mspp_dagster.project.json_report import Work
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.corrections import Corrected

Cells = dict[str, StrictStr | StrictInt | StrictBool | None]
"""No floats, since parsing one can round it."""

routes = Calls("Corrections")


def _correcting(
    visit: RequestContext, verb: Callable[[Project], Corrected]
) -> Callable[[Project], TaskResult]:
    def work(project: Project) -> TaskResult:
        done = verb(project)
        return reported(visit, done.report, json_results.corrections(done.corrections))

    return work


@routes.get("/corrections", rights.SEE_CORRECTIONS, gives=shapes.Rows)
def corrections(
    visit: Visit, dataset: AnyName = None, period: Period = None, everything: Everything = False
) -> Response:
    """The corrections that are in force or in conflict, or all."""
    return answer(json_results.corrections(visit.project.corrections(dataset, period, everything=everything)))


class Correct(OfDataset):
    key: Cells
    set: Cells = Field(description="The new values. Send a decimal as text. null empties one.")
    reason: Reason
    version: AnyNumber = Field(default=None, description="Refuse if the data has changed since this version.")


@routes.post("/correct", rights.CORRECT, gives=shapes.Rows)
def correct(visit: Visit, start: Start, body: Correct) -> Response:
    """Change a keyed record, on the record. It also takes `records`."""

    def verb(project: Project) -> Corrected:
        return project.correct(
            body.dataset, body.period, key=body.key, values=body.set, reason=body.reason, version=body.version
        )

    return start(titled("Correct", body.dataset, body.period), _correcting(visit, verb))


class CorrectFrom(OfDataset):
    file: UploadFile = Field(description="Rows that were exported, edited and sent back.")
    version: int | None = Field(default=None, description="The one exported, if the file has no _version.")
    reason: Reason


@routes.post("/correct/file", rights.CORRECT, large=True, gives=shapes.Rows)
def correct_from(visit: Visit, start: Start, body: Annotated[CorrectFrom, Form()]) -> Response:
    """Take the edited cells of a workbook or a CSV file as corrections. It also takes `records`."""
    file = (scratch := Scratch()).keep(body.file)
    work = _correcting(
        visit,
        lambda project: project.correct_from(
            body.dataset, file, body.period, reason=body.reason, version=body.version
        ),
    )
    return start(titled("Correct", body.dataset, body.period), work, scratch)


class Withdraw(Body):
    corrections: list[Number] = Field(min_length=1)
    reason: Reason


@routes.post("/withdraw", rights.WITHDRAW_CORRECTION, gives=shapes.Rows)
def withdraw(visit: Visit, start: Start, body: Withdraw) -> Response:
    """Take corrections back, so that the delivered values stand. It also takes `records`."""
    work = _correcting(visit, lambda project: project.withdraw(*body.corrections, reason=body.reason))
    return start("Withdraw corrections", work)


class Skip(OfDataset):
    reason: Reason
    withdraw: bool = Field(default=False, description="Wait for the delivery after all.")


@routes.post("/skip", rights.SKIP, gives=Work)
def skip(visit: Visit, start: Start, body: Skip) -> Response:
    """Record that nothing will come for a period."""

    def work(project: Project) -> TaskResult:
        return reported(
            visit, project.skip(body.dataset, body.period, reason=body.reason, withdraw=body.withdraw)
        )

    return start(titled("Skip", body.dataset, body.period), work)
