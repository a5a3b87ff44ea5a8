"""Calls about which datasets link, and how well."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from fastapi import Form, UploadFile
from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.api import shapes
from mspp_dagster.console.api.answers import answer
from mspp_dagster.console.api.calls import AnyName, Body, Calls, Commas, Name, Period, split
from mspp_dagster.console.api.running import titled
from mspp_dagster.console.api.tasks import Start, TaskResult, reported
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.project import json_results
from mspp_dagster.project.project import Project

routes = Calls("Linkage")


@routes.get("/linkage/pairs", rights.LINKAGE_REPORT, gives=shapes.Rows)
def pairs(visit: Visit, dataset: AnyName = None) -> Response:
    """The datasets that share an identifier."""
    return answer(visit.project.linkage.pairs(dataset))


@routes.get("/linkage/report", rights.LINKAGE_REPORT, gives=shapes.Rows)
def report(
    visit: Visit,
    by: Commas,
    left: AnyName = None,
    right: AnyName = None,
    period: Period = None,
    protected: bool = False,
) -> Response:
    """The stored rates, overall and `by` strata: all, or `none`.

    Without `records`, they are always protected.
    """
    strata = [name for name in split(by) if name != "none"] if by else None
    rates = visit.project.linkage.report(left, right, period, by=strata, protected=protected)
    return answer(rates, rates.caveats)


class Compute(Body):
    left: AnyName = None
    right: AnyName = None
    period: Period = None
    force: bool = Field(default=False, description="Compute current rates too.")


@routes.post("/linkage/compute", rights.COMPUTE_LINKAGE, gives=shapes.Rows)
def compute(visit: Visit, start: Start, body: Compute | None = None) -> Response:
    """Compute the rates that are not current, after what they need upstream. Then report."""
    asked = body or Compute()

    def work(project: Project) -> TaskResult:
        done = project.linkage.compute(asked.left, asked.right, asked.period, force=asked.force)
        rates = project.linkage.report(asked.left, asked.right, asked.period)
        return replace(reported(visit, done, rates), caveats=rates.caveats)

    return start(titled("Link", asked.left, asked.right, asked.period), work)


@routes.get("/linkage/sql", rights.LINKAGE_SQL)
def sql(
    visit: Visit,
    left: Name,
    right: Name,
    period: Period = None,
    dialect: Name = "duckdb",
    identifier: AnyName = None,
    rows: bool = False,
    period_column: Name = PERIOD_COLUMN,
) -> Response:
    """The join that gives the rates, or the joined `rows`. It names tables, and never the server's files."""
    text = visit.project.linkage.sql(
        left,
        right,
        period,
        dialect=dialect,
        identifier=identifier,
        rows=rows,
        tables=True,
        period_column=period_column,
    )
    return answer(json_results.linkage_sql(left, right, dialect, text))


class Explain(Body):
    left: Name
    right: Name
    period: Period = None
    identifier: AnyName = None


@routes.post("/linkage/explain", rights.EXPLAIN_LINKAGE)
def explain(start: Start, body: Explain) -> Response:
    """Why rows do not link, what each repair would gain, and routes through a third dataset."""

    def work(project: Project) -> TaskResult:
        found = project.linkage.explain(body.left, body.right, body.period, identifier=body.identifier)
        return TaskResult(found, caveats=found.caveats)

    return start(titled("Explain", body.left, body.right, body.period), work)


class Suggest(Body):
    datasets: list[Name] = Field(default=[], description="By default all.")


@routes.post("/linkage/suggest", Right.RECORDS, gives=shapes.Rows)
def suggest(start: Start, body: Suggest | None = None) -> Response:
    """Propose identifiers among columns without a concept."""
    datasets = body.datasets if body else []
    return start("Look for identifiers", lambda project: TaskResult(project.linkage.suggest(*datasets)))


class Smcube(Body):
    file: list[UploadFile] = Field(min_length=1, description="Once for each CSV file of the export.")
    cube: list[Name] = Field(default=[], description="Only these cubes.")


@routes.post("/linkage/import-smcube", Right.EDIT, large=True)
def import_smcube(start: Start, body: Annotated[Smcube, Form()]) -> Response:
    """Which cubes of an SMCube export link. Only the command writes them out as datasets."""
    scratch = Scratch()
    (folder := scratch.folder / "export").mkdir()
    for path in (Path(scratch.keep(upload)) for upload in body.file):
        path.replace(folder / path.name)
    return start(
        "Read an SMCube export",
        lambda project: TaskResult(project.linkage.import_smcube(folder, cubes=body.cube)),
        scratch,
    )
