"""The analysis view: one subject, from its dimensions down to the records that fail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Query
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.forms.fields import Text
from mspp_dagster.console.outcomes import for_period
from mspp_dagster.console.pages.quality.trends import trend_chart
from mspp_dagster.console.pages.quality.views import NO_PERIOD, SPANS, View
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.console.tasks import Wording
from mspp_dagster.dq.assessment.waivers import Waiver
from mspp_dagster.dq.reports import drilling
from mspp_dagster.dq.reports.reporting import Assessed
from mspp_dagster.dq.reports.subject_status import SubjectStatus
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.quality_analysis import Failing, Point
from mspp_dagster.work.confirming import Facts

routes = Routes()

_ROWS, _SLICES, _RULES = 20, 10, 15


@dataclass(frozen=True)
class AnalysisFindings:
    """What an assessment shows within the view: its dimensions, rules and scopes, and the trend."""

    assessed: Assessed
    readings: list[drilling.DimensionReading]
    chosen: drilling.DimensionReading
    rules: list[drilling.RuleCount]
    scopes: list[str]
    slices: list[drilling.ScopeValue]
    points: list[Point]


@dataclass(frozen=True)
class Analysis:
    """All that a subject's page shows."""

    subject: Subject
    view: View
    """With its defaults filled in."""
    periods: list[str]
    subject_status: SubjectStatus
    waiver: Waiver | None
    waiver_facts: Facts
    error: str | None
    """Of the last assessment, if it failed. It may quote records."""
    findings: AnalysisFindings | None


def _period(project: Project, subject: Subject, periods: list[str], asked: str) -> str:
    """By default the latest. A link for a quarter leads to the latest of its months."""
    if not any(periods) and subject.periods is None:
        return ""
    if asked == NO_PERIOD or (asked and asked in periods):
        return asked
    [[latest]] = project.dq.overview(subject.name, period=asked or None)
    return latest.period or asked


def _analysis(project: Project, view: View) -> Analysis:
    dq = project.dq
    subject = dq.subject(view.name)
    periods = dq.periods(subject.name)
    view = replace(view, name=subject.name, period=_period(project, subject, periods, view.period))
    subject_status = dq.standing(subject.name, view.when, view.context)
    waiver = next(iter(dq.waivers(subject.name, view.when)), None)
    facts = dq.waiver_facts(subject.name, view.when) if view.when in periods else {}
    drill = dq.drill(subject.name, view.when, view.focus) if view.when in periods else None
    has_failed = drill and drill.assessed.assessment.outcome.failure
    runs = project.log(f"assess {subject.name}", view.when or None) if has_failed else []
    error = next((run.error for run in runs if run.error), None)
    if drill is None:
        return Analysis(subject, view, periods, subject_status, waiver, facts, error, None)
    chosen = drill.chosen
    view = replace(
        view,
        dimension=chosen.dimension,
        rule=drill.rule or "",
        by=drill.by or "",
        within=tuple(drill.within.items()),
    )
    alike = [period for period in periods if bool(period) == bool(view.when)]
    if view.when not in (recent := alike[-view.last :]):
        recent = alike[: alike.index(view.when) + 1][-view.last :]
    points = dq.trend(subject.name, recent, view.focus, view.last)
    findings = AnalysisFindings(
        drill.assessed, drill.readings, chosen, drill.rules(), drill.scopes, drill.slices(), points
    )
    return Analysis(subject, view, periods, subject_status, waiver, facts, error, findings)


def _failing(visit: Visit, view: View, page: int, search: bool) -> Failing:
    def ask(project: Project) -> Failing:
        part = range((page - 1) * _ROWS, page * _ROWS)
        return project.dq.failing(view.name, view.rule, view.when, dict(view.within), part, search=search)

    # A search reads all the data, and nobody else must wait for that.
    return ask(visit.project) if search else visit.remembered(("quality records", view, page), ask)


def _key_of(failing: Failing, row: Sequence[str | None]) -> dict[str, list[str]]:
    values = dict(zip(failing.sample.columns, row, strict=True))
    return {f"key.{name}": [values[name] or ""] for name in failing.key}


@routes.get("/quality/subject", rights.QUALITY_REPORT)
def subject(
    visit: Visit,
    name: str,
    page: Annotated[int, Query(ge=1, le=10**9)] = 1,
    scope_page: int = 1,
    rule_page: int = 1,
    search: bool = False,
    q: str = "",
) -> Response:
    asked = View.of(name, visit.request.query_params)
    found = visit.remembered(("quality subject", asked), lambda project: _analysis(project, asked))
    view, findings = found.view, found.findings
    values = {"of": found, "view": view, "subject": found.subject, "spans": SPANS}
    if findings is None:
        return visit.page("quality/subject.html", **values)
    zone = ZoneInfo(visit.server_state.model.settings.timezone)
    labels = [point.period or f"{point.time.astimezone(zone):%Y-%m-%d %H:%M:%S}" for point in findings.points]
    matching = [part for part in findings.slices if q.strip().casefold() in (part.value or "").casefold()]
    rule = next((candidate for candidate in findings.rules if candidate.name == view.rule), None)
    has_rows = rule and rule.tally and rule.tally.failed and visit.may(Right.RECORDS)
    failing = _failing(visit, view, page, search) if has_rows else None
    return visit.page(
        "quality/subject.html",
        **values,
        chart=trend_chart(findings.points, labels, findings.chosen.bands, view.period),
        labels=labels,
        rule=rule,
        rules=ListPage.of(findings.rules, rule_page, _RULES),
        slices=ListPage.of(matching, scope_page, _SLICES),
        q=q,
        failing=failing,
        key_of=_key_of,
        records=failing and ListPage(failing.sample.rows, page, _ROWS, failing.listed),
    )


@routes.post("/quality/assess", rights.ASSESS)
def assess(
    visit: Visit,
    name: Text,
    period: Text = "",
    back: Text = "/quality",
) -> Response:
    task = visit.start(
        f"Assess {name} {period}".rstrip(),
        lambda project: project.dq.assess(name, public_period(period)),
        Wording(f"The assessment of {for_period(name, period)}", is_one_run=True),
    )
    return visit.follow(task, back)
