"""Calls that ask where the time goes."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import answer, download
from mspp_dagster.console.api.calls import AnyName, AnyNumber, Calls, Commas, Name, Number, split
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.texts import pairs
from mspp_dagster.warehouse.report import Report, left_out

Where = Annotated[
    list[str], Query(default_factory=list, description="Like month=2024-03, once for each level.")
]
SQL_SECONDS = 300.0

routes = Calls("Events out")


def _conditions(visit: RequestContext, where: list[str], by: list[str] | None = None) -> dict[str, str]:
    conditions = pairs("where", where, "month=2024-03")
    for level in [*conditions, *(by or ())]:
        visit.need(rights.right_to_level(level))
    return conditions


def _about(visit: RequestContext, workflow: str | None, found: object) -> Response:
    return answer(found, visit.project.events.warnings(workflow), visit.protection_warnings)


@routes.get("/events/report", rights.WORKFLOW_REPORT, gives=Report)
def report(visit: Visit, workflow: Name) -> Response:
    """Instances, variants, tasks and the task graph."""
    found = visit.project.events.report(workflow)
    return answer(found, [*found.warnings, *left_out(found)], visit.protection_warnings)


@routes.get("/events/measures", rights.MEASURES, gives=shapes.Rows)
def measures(
    visit: Visit, by: Commas, where: Where, workflow: AnyName = None, rollup: bool = False
) -> Response:
    """Counts, durations, waiting and rework.

    Levels other than task, phase, state and times take `records`.
    """
    conditions = _conditions(visit, where, levels := split(by))
    return _about(
        visit, workflow, visit.project.events.measures(workflow, by=levels, where=conditions, rollup=rollup)
    )


@routes.get("/events/variants", Right.VIEW, gives=shapes.Rows)
def variants(visit: Visit, workflow: Name, where: Where, limit: Number = 10) -> Response:
    """The commonest sequences of tasks. Their times, and `where`, take `records`."""
    return _about(
        visit, workflow, visit.project.events.variants(workflow, where=_conditions(visit, where), limit=limit)
    )


@routes.get("/events/slas", rights.SLAS, gives=shapes.Rows)
def slas(visit: Visit, workflow: Name, limit: Number = 10) -> Response:
    """How each SLA stands now. Its latest breaches are listed for those who see records."""
    listed = limit if visit.may(Right.RECORDS) else 0
    return _about(visit, workflow, visit.project.events.slas(workflow, limit=listed))


@routes.get("/events/slowest", rights.SLOWEST, gives=shapes.Rows)
def slowest(visit: Visit, workflow: Name, where: Where, limit: Number = 10) -> Response:
    """The instances that have taken longest."""
    return _about(
        visit, workflow, visit.project.events.slowest(workflow, where=_conditions(visit, where), limit=limit)
    )


@routes.get("/events/strays", Right.RECORDS, gives=shapes.Rows)
def strays(visit: Visit, workflow: Name, where: Where) -> Response:
    """The instances that leave the declared flow, and where they first do."""
    return _about(visit, workflow, visit.project.events.strays(workflow, where=_conditions(visit, where)))


@routes.get("/events/timeline", rights.TIMELINE)
def timeline(visit: Visit, workflow: Name, instance: Name) -> Response:
    """One instance, step by step."""
    return _about(visit, workflow, visit.project.events.timeline(workflow, instance))


@routes.get("/events/rejects", rights.REJECTS, gives=shapes.Rows)
def rejects(visit: Visit, workflow: Name, limit: AnyNumber = None) -> Response:
    """The events that are kept aside, with the reasons."""
    return answer(visit.project.events.rejects(workflow, limit=limit))


def _until_sent() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


@routes.get("/events/sql", Right.RECORDS, gives=shapes.Rows)
def sql(visit: Visit, query: Name, stack: Annotated[ExitStack, Depends(_until_sent)]) -> Response:
    """One query on the star schema, in DuckDB's dialect. It can read only stored data, for five minutes."""
    rows = visit.project.events.sql(query)
    stack.callback(rows.engine.close)
    return _about(visit, None, replace(rows, seconds=SQL_SECONDS))


@routes.get("/events/export", Right.RECORDS)
def export(visit: Visit, workflow: Name, gzip: bool = False) -> Response:
    """The events as XES, for process mining tools."""
    events = visit.project.events
    name = f"{workflow}.xes.gz" if gzip else f"{workflow}.xes"
    return download(name, lambda path: events.export(workflow, path), events.warnings(workflow))


@routes.get("/events/why", rights.CRITICAL_PATH)
def why(visit: Visit, period: Name, dataset: AnyName = None, latest: bool = False) -> Response:
    """Why a period took as long as it did: its critical path."""
    return answer(visit.project.events.why(period, dataset, latest=latest))


@routes.get("/events/explain", Right.EDIT)
def explain(visit: Visit, workflow: Name, mapping: AnyName = None) -> Response:
    """The logical mappings, and their SQL for DuckDB and PostgreSQL."""
    return answer(visit.project.events.explain(workflow, mapping))
