"""Calls that look after the project: adding a dataset, backup, verify and prune."""

import re
from typing import Annotated

from fastapi import Form, UploadFile
from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console.api.calls import AnyName, Body, Calls, Name
from mspp_dagster.console.api.tasks import FAILED, Start, TaskResult
from mspp_dagster.console.authentication import ForbiddenError
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.control.adding.arguments import column_types, read_options
from mspp_dagster.errors import UsageError
from mspp_dagster.model.reads import NAME
from mspp_dagster.model.schema.values import Duration
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console.uploads import add_upload
from mspp_dagster.project.verbs.upkeep import KEPT_BY_DEFAULT
from mspp_dagster.work.running.leases import now

routes = Calls("Upkeep")


class Add(Body):
    name: Name = Field(description="The dataset's.")
    file: UploadFile
    period: AnyName = Field(default=None, description="The period that the file's name spells, or none.")
    read: list[str] = Field(default=[], description="Like encoding=windows-1250, once for each option.")
    column: list[str] = Field(default=[], description="Like region=text, once for each column.")
    dry_run: bool = Field(default=False, description="Preview, and keep nothing.")


@routes.post("/add", Right.EDIT, large=True)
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


@routes.post("/backup", Right.EDIT)
def backup(visit: Visit, start: Start) -> Response:
    """Its result is the backup, a zip: with 422 if the project has damage.

    It is for the role `admin` alone.
    """
    if visit.actor.roles is not None:
        raise ForbiddenError(
            "A backup holds every record, setting and password hash. It takes the role admin."
        )

    def work(project: Project) -> TaskResult:
        path = (scratch := Scratch()).place(f"backup-{now():%Y%m%dT%H%M%SZ}.zip")
        made = project.backup(path)
        warnings = [f"Damaged: {fault}" for fault in made.damage]
        warnings += [f"{name} is not in the backup." for name in made.left_out]
        warnings += [f"The model is in the backup with this error: {error}" for error in made.model_errors]
        status = FAILED if made.damage else 200
        return TaskResult(status=status, warnings=warnings, file=path, scratch=scratch, is_download=True)

    return start("Back up", work)


@routes.post("/verify", Right.RUN)
def verify(start: Start) -> Response:
    """Check every stored file against its checksum, and every reference: 422 if there is damage."""

    def work(project: Project) -> TaskResult:
        found = project.verify()
        return TaskResult(found, 200 if found.ok else FAILED)

    return start("Verify", work)


class Prune(Body):
    datasets: list[Name] = Field(default=[], description="By default all that are in the model.")
    older_than: Duration | None = Field(
        default=None, description="Spare what was in place within this time. By default 30d."
    )
    unnamed: bool = Field(default=False, description="Also files that the repository does not know.")
    dry_run: bool = Field(default=False, description="Only say what would go.")


@routes.post("/prune", Right.EDIT)
def prune(start: Start, body: Prune) -> Response:
    """Free the space of replaced versions that were never accepted or released, nor went into one."""
    age = KEPT_BY_DEFAULT if body.older_than is None else body.older_than
    return start(
        "Prune",
        lambda project: TaskResult(
            project.prune(*body.datasets, older_than=age, unnamed=body.unnamed, dry_run=body.dry_run)
        ),
    )
