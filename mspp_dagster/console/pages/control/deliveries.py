"""Uploading a delivery: it is tried first, and put in place only once its effects have been seen."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Form, UploadFile
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.control.collections import Field, place_of
from mspp_dagster.console.pages.control.shown import ShownChange
from mspp_dagster.console.rendering import ListPage, url
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.console.scratch import Scratch, Upload
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console.process_control import writer_step
from mspp_dagster.project.verbs.for_console.uploads import load_delivery
from mspp_dagster.project.verbs.running import Delivery
from mspp_dagster.work.running.reports import RunReport

routes = Routes()


@dataclass(frozen=True)
class UploadPreview:
    """An uploaded file that has been tried and not yet delivered, with what it would change."""

    collection: Collection
    scratch: Scratch
    upload: Upload
    sent_as: str
    delivery: Delivery
    change: ShownChange | None


@routes.get("/datasets/{name}/deliver", rights.DELIVER)
def ask(visit: Visit, name: str, period: str = "", tried: str = "", page: int = 1) -> Response:
    place, task = place_of(visit, name, period), visit.own_task(tried) if tried else None
    preview = task and task.result
    if preview is not None and not (
        isinstance(preview, UploadPreview) and preview.collection == place.collection
    ):
        raise UsageError("That upload was for something else.")
    impact = ListPage.of(preview.delivery.impact if preview else [], page, 25)
    writer = visit.remembered(
        ("writer", place.collection), lambda project: writer_step(project, place.collection)
    )
    return visit.page(
        "control/deliver.html", place=place, task=task, preview=preview, impact=impact, writer=writer
    )


@routes.post("/datasets/{name}/deliver", rights.DELIVER, large=True)
def try_out(visit: Visit, name: str, file: UploadFile, period: Field = "") -> Response:
    collection, scratch, sent_as = place_of(visit, name, period).collection, Scratch(), file.filename or ""
    upload = scratch.keep(file)
    scratch.expire_with(upload.path)

    def preview(project: Project) -> UploadPreview:
        found = project.deliver(
            name, collection.public_period, file=upload, sent_as=sent_as, dry_run=True, force=True
        )
        moves = (move for move in found.trial.moves if move.collection == collection)
        change = next((ShownChange.of_move(move, 10) for move in moves if move.version), None)
        return UploadPreview(collection, scratch, upload, sent_as, found, change)

    task = visit.start(f"Try {sent_as[:100]}", preview)
    task.over.wait(2)
    return visit.redirect(url(f"/datasets/{name}/deliver", period=period, tried=task.id))


@routes.post("/deliveries/{task}", rights.DELIVER)
def deliver(visit: Visit, task: str, force: Annotated[bool, Form()] = False) -> Response:
    preview = visit.own_task(task).result
    if not isinstance(preview, UploadPreview) or not preview.scratch.remove.alive:
        raise UsageError("That file was delivered already, was refused, or waited too long. Upload it again.")
    name, period = preview.collection

    def put(project: Project) -> RunReport | str:
        found = project.deliver(
            name,
            public_period(period),
            file=preview.upload,
            sent_as=preview.sent_as,
            force=force,
            seen=preview.delivery.accepted,
        )
        preview.scratch.remove()
        outcome = load_delivery(project, preview.collection, found)
        if isinstance(outcome, RunReport):
            return outcome
        return f"{found.file} is in place. It is loaded when {outcome.title} is finished."

    return visit.follow(visit.start(f"Deliver {preview.collection}", put), url("/control", period=period))
