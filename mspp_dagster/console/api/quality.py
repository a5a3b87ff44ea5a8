"""Calls that assess, and read what assessments say."""

from dataclasses import replace

from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import answer, download, require_current
from mspp_dagster.console.api.browsing import Format, file_name
from mspp_dagster.console.api.calls import (
    AnyName,
    AnyNumber,
    Body,
    Calls,
    Commas,
    Everything,
    Name,
    Number,
    Period,
    Reason,
    Stale,
    split,
)
from mspp_dagster.console.api.running import OfDataset, titled
from mspp_dagster.console.api.tasks import Start, TaskResult, reported
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.dq.actions.fired import Fired
from mspp_dagster.dq.assessment.waivers import Waiver
from mspp_dagster.dq.reports.reporting import Counted, Measured
from mspp_dagster.project import json_results
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.quality_exchange import SubjectInfo

routes = Calls("Quality")


@routes.get("/dq/subjects", Right.VIEW, gives=list[SubjectInfo])
def subjects(visit: Visit) -> Response:
    """The subjects: those of the model, and those that were imported."""
    return answer(visit.project.dq.subjects())


class Assess(Body):
    subject: AnyName = None
    period: Period = None
    force: bool = Field(default=False, description="Run the rules even if nothing changed.")


@routes.post("/dq/assess", rights.ASSESS, gives=list[Measured])
def assess(visit: Visit, start: Start, body: Assess | None = None) -> Response:
    """Judge the data that is in place, where it or the rules have changed. Then report."""
    asked = body or Assess()

    def work(project: Project) -> TaskResult:
        done = project.dq.assess(asked.subject, asked.period, force=asked.force)
        rows = project.dq.report(asked.subject, asked.period)
        return replace(reported(visit, done, rows), caveats=rows.caveats)

    return start(titled("Assess", asked.subject, asked.period), work)


@routes.get("/dq/report", rights.QUALITY_REPORT, gives=list[Measured])
def report(
    visit: Visit, by: Commas, subject: AnyName = None, period: Period = None, history: bool = False
) -> Response:
    """The latest value and state of each dimension, overall or `by` scopes."""
    rows = visit.project.dq.report(subject, period, by=split(by), history=history)
    return answer(rows, rows.caveats, visit.protection_warnings)


@routes.get("/dq/report/file", Right.RECORDS)
def report_file(visit: Visit, subject: AnyName = None, period: Period = None) -> Response:
    """The latest assessments as one HTML file, with their worst scopes and some violating rows."""
    return download("quality.html", lambda path: visit.project.dq.write_report(path, subject, period))


@routes.get("/dq/rules", rights.QUALITY_REPORT, gives=list[Counted])
def rules(visit: Visit, subject: Name, by: Commas, period: Period = None) -> Response:
    """The rows that each rule judged, and those that failed."""
    rows = visit.project.dq.rules(subject, period, by=split(by))
    return answer(rows, rows.caveats, visit.protection_warnings)


@routes.get("/dq/violations", Right.RECORDS, gives=shapes.Rows)
def violations(
    visit: Visit, subject: Name, rule: Name, period: Period = None, stale: Stale = False, form: Format = None
) -> Response:
    """The rows that fail a rule. As a file, they can be edited and sent to `/api/correct/file`."""
    found = visit.project.dq.violations(subject, rule, period)
    require_current(found.caveats, stale)
    cut = [f"{len(found):,} of {found.failed:,} violations are kept."] if found.failed > len(found) else []
    if form is None:
        return answer(found.rows, found.caveats, cut)
    name = file_name(form, subject, rule, period, "not-current" if found.caveats else None)
    return download(name, lambda path: [*cut, *found.export(path, stale)], found.caveats)


@routes.get("/dq/actions", Right.VIEW, gives=list[Fired])
def actions(visit: Visit) -> Response:
    """The actions that have fired, oldest first."""
    return answer(visit.project.dq.actions())


@routes.get("/dq/alerts", rights.SEE_ALERTS, gives=list[Fired])
def alerts(visit: Visit, everything: Everything = False) -> Response:
    """The alerts that nobody has acknowledged, or all."""
    return answer(visit.project.dq.alerts(everything))


class Acknowledge(Body):
    alerts: list[Number] = Field(min_length=1)
    note: str = Field(default="", description="For the journal.")


@routes.post("/dq/ack", rights.ACKNOWLEDGE, gives=list[Fired])
def acknowledge(visit: Visit, body: Acknowledge) -> Response:
    """Acknowledge alerts."""
    verbs = visit.project.dq
    verbs.acknowledge(*body.alerts, note=body.note)
    return answer([alert for alert in verbs.alerts(everything=True) if alert.id in body.alerts])


class Waive(Body):
    subject: Name
    period: Period = None
    reason: Reason
    withdraw: bool = Field(default=False, description="Take the waiver back.")
    version: AnyNumber = Field(default=None, description="Waive only if this is still the version in place.")


@routes.post("/dq/waive", rights.WAIVE, gives=list[Waiver])
def waive(visit: Visit, body: Waive) -> Response:
    """Let one version through in spite of its assessment, in your name."""
    return answer(
        visit.project.dq.waive(
            body.subject, body.period, reason=body.reason, withdraw=body.withdraw, version=body.version
        )
    )


@routes.post("/dq/suggest", Right.RECORDS)
def suggest(start: Start, body: OfDataset) -> Response:
    """Profile a collection, and propose subjects for the model."""
    return start(
        titled("Profile", body.dataset, body.period),
        lambda project: TaskResult(json_results.proposed(project.dq.suggest(body.dataset, body.period))),
    )
