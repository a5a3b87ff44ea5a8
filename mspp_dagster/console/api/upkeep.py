"""Calls that look after what is stored: backup, verify, prune and adopt."""

from pydantic import Field
from starlette.responses import Response

from mspp_dagster.console.api.answers import answer
from mspp_dagster.console.api.calls import Body, Calls, Name
from mspp_dagster.console.api.tasks import FAILED, Start, TaskResult
from mspp_dagster.console.authentication import ForbiddenError
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.console.scratch import Scratch
from mspp_dagster.model.schema.values import Duration
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.upkeep import KEPT_BY_DEFAULT, Adopted
from mspp_dagster.work.running.leases import now

routes = Calls("Upkeep")


@routes.post("/backup", Right.EDIT)
def backup(visit: Visit, start: Start) -> Response:
    """Its result is the backup, a zip: with 422 if the project has damage.

    It is for the role `admin` alone.
    """
    if not visit.visitor.is_admin:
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


@routes.post("/adopt", Right.EDIT, gives=Adopted, topic="Running")
def adopt(visit: Visit) -> Response:
    """Make the server's folder the project's home."""
    return answer(visit.project.adopt())
