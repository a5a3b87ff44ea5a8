"""Calls for getting a project going: validate, schema and add."""

import re
from typing import Annotated

from fastapi import Form, UploadFile
from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console.api.answers import answer
from mspp_dagster.console.api.calls import AnyName, Body, Calls, Name
from mspp_dagster.console.api.tasks import Start, TaskResult
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.control.adding.arguments import column_types, read_options
from mspp_dagster.errors import UsageError
from mspp_dagster.model.reads import NAME
from mspp_dagster.model.schema.model_file import json_schema
from mspp_dagster.project import json_results
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console.uploads import add_upload

routes = Calls("Asking")


@routes.get("/validate", Right.EDIT, gives=json_results.Validation)
def validate(visit: Visit) -> Response:
    """Every error in the model, its queries and its Python code."""
    return answer(json_results.validation(visit.project.validate()))


@routes.get("/schema", Right.VIEW)
def schema() -> Response:
    """The JSON Schema of a model file."""
    return answer(json_schema())


class Add(Body):
    name: Name = Field(description="The dataset's.")
    file: UploadFile
    period: AnyName = Field(default=None, description="The period that the file's name spells, or none.")
    read: list[str] = Field(default=[], description="Like encoding=windows-1250, once for each option.")
    column: list[str] = Field(default=[], description="Like region=text, once for each column.")
    dry_run: bool = Field(default=False, description="Preview, and keep nothing.")


@routes.post("/add", Right.EDIT, large=True, topic="Upkeep")
def add(start: Start, body: Annotated[Add, Form()]) -> Response:
    """Preview a file, keep it in the new folder `deliveries/NAME`, and write its dataset into the model."""
    if not re.fullmatch(NAME, body.name) or len(body.name) > 100:
        raise UsageError(f'"{body.name}" cannot name a dataset. Use ASCII letters, digits and underscores.')
    options, columns = read_options(body.read), column_types(body.column)
    file = (scratch := Scratch()).keep(body.file)

    def work(project: Project) -> TaskResult:
        added = add_upload(project, file.path, body.name, body.period, options, columns, body.dry_run)
        return TaskResult(added)

    return start(f"Add {body.name}", work, scratch)
