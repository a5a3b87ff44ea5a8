"""Uploading a delivery: it is tried first, and put in place only once its effects have been seen."""

import threading
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from fastapi import Form, UploadFile
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.outcomes import StatedResult, for_period
from mspp_dagster.console.pages.control.collections import Field, place_of
from mspp_dagster.console.pages.control.shown import ShownChange
from mspp_dagster.console.rendering import ListPage, url
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.console.scratch import Scratch, Upload
from mspp_dagster.console.tasks import BackgroundTask, Wording
from mspp_dagster.errors import DataError, MsppError, RefusedError, UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console.process_control import writer_step
from mspp_dagster.project.verbs.for_console.uploads import TriedUpload, load_delivery, try_upload
from mspp_dagster.project.verbs.running import Delivery
from mspp_dagster.work.confirming import ChangedError
from mspp_dagster.work.running.reports import RunReport

routes = Routes()

_BRIEF_SECONDS = 2


@dataclass(frozen=True)
class SentFile:
    """An uploaded file, with the collection that it is for and the sender's name for it."""

    collection: Collection
    scratch: Scratch
    upload: Upload
    name: str


@dataclass(eq=False)
class UploadPreview:
    """An uploaded file that has been tried, with what it would change and what has become of it since."""

    file: SentFile
    tried: TriedUpload
    change: ShownChange | None
    overtaken_by: list[str]
    """What had changed since an earlier preview of the file, which was therefore refused."""
    delivering: BackgroundTask | None = None
    """The latest task that was to deliver it. Its result is a new preview if this one was overtaken."""
    is_delivered: bool = False
    turn: threading.Lock = field(default_factory=threading.Lock)


@routes.get("/datasets/{name}/deliver", rights.DELIVER)
def ask(visit: Visit, name: str, period: str = "", tried: str = "", page: int = 1) -> Response:
    place, task = place_of(visit, name, period), visit.own_task(tried) if tried else None
    preview = task and task.result
    if preview is not None and not (
        isinstance(preview, UploadPreview) and preview.file.collection == place.collection
    ):
        raise UsageError("That upload was for something else.")
    while preview and preview.delivering and isinstance(preview.delivering.result, UploadPreview):
        task, preview = preview.delivering, preview.delivering.result
    impact = ListPage.of(preview.tried.delivery.impact if preview else [], page, 25)
    writer = visit.remembered(
        ("writer", place.collection), lambda project: writer_step(project, place.collection)
    )
    return visit.page(
        "control/deliver.html", place=place, task=task, preview=preview, impact=impact, writer=writer
    )


@routes.post("/datasets/{name}/deliver", rights.DELIVER, large=True)
def try_out(visit: Visit, name: str, file: UploadFile, period: Field = "") -> Response:
    collection, scratch = place_of(visit, name, period).collection, Scratch()
    sent = SentFile(collection, scratch, scratch.keep(file), file.filename or "")
    scratch.expire_with(sent.upload.path)
    wording = Wording(f"The file {sent.name[:100]}")
    task = visit.start(f"Try {sent.name[:100]}", partial(_preview, sent, []), wording)
    task.over.wait(_BRIEF_SECONDS)
    return visit.redirect(_preview_address(collection, task))


@routes.post("/deliveries/{task}", rights.DELIVER)
def deliver(visit: Visit, task: str, force: Annotated[bool, Form()] = False) -> Response:
    tried = visit.own_task(task)
    preview = tried.result
    if not isinstance(preview, UploadPreview):
        raise UsageError("That file was refused, or is still being tried. Upload it again.")
    sent = preview.file
    # One preview may be open in several tabs, each with a form of its own.
    with preview.turn:
        delivering = preview.delivering
        if delivering is None or (delivering.state in ("failed", "stopped") and not preview.is_delivered):
            if not sent.scratch.remove.alive:
                raise UsageError(f"{sent.name} has waited too long, and is gone. Upload it again.")
            preview.delivering = delivering = visit.start(
                f"Deliver {sent.collection}",
                partial(_deliver, preview, force),
                Wording(f"The delivery of {sent.name[:100]}"),
            )
    delivering.over.wait(_BRIEF_SECONDS)
    if preview.is_delivered:
        return visit.follow(delivering, url("/control", period=sent.collection.period))
    # Not in place, or not yet. The preview's page follows the task, and shows a refusal.
    return visit.redirect(_preview_address(sent.collection, tried))


def _preview_address(collection: Collection, task: BackgroundTask) -> str:
    return url(f"/datasets/{collection.dataset}/deliver", period=collection.period, tried=task.id)


def _preview(sent: SentFile, overtaken_by: list[str], project: Project) -> UploadPreview:
    tried = try_upload(project, sent.collection, sent.upload, sent.name)
    moves = (move for move in tried.delivery.trial.moves if move.collection == sent.collection)
    change = next((ShownChange.of_move(move, 10) for move in moves if move.version), None)
    return UploadPreview(sent, tried, change, overtaken_by)


def _deliver(preview: UploadPreview, force: bool, project: Project) -> StatedResult | UploadPreview:
    """Deliver and load the file, or try it afresh if it would replace something else than was shown."""
    sent = preview.file
    try:
        delivery = project.deliver(
            sent.collection.dataset,
            sent.collection.public_period,
            file=sent.upload,
            sent_as=sent.name,
            force=force,
            seen=preview.tried.delivery.accepted,
            replacing=preview.tried.in_place,
        )
    except ChangedError as changed:
        try:
            return _preview(sent, changed.differences, project)
        except (DataError, RefusedError) as error:
            raise type(error)("\n".join([*changed.differences, str(error)])) from None
    preview.is_delivered = True
    sent.scratch.remove()
    return _load(sent, delivery, project)


def _load(sent: SentFile, delivery: Delivery, project: Project) -> StatedResult:
    delivered = f"{sent.name} is delivered as the {for_period(*sent.collection)}"
    try:
        loaded = load_delivery(project, sent.collection, delivery)
    except MsppError as error:  # The file is in place, so this is no refusal of the delivery.
        return StatedResult(f"{delivered}, but could not be loaded.", RunReport(warnings=[str(error)]))
    if not isinstance(loaded, RunReport):
        return StatedResult(f"{delivered}. It is loaded when {loaded.title} is finished.")
    if loaded.failed or loaded.waiting:
        return StatedResult(f"{delivered}, but not all that follows from it could be done.", loaded)
    return StatedResult(f"{delivered}.", loaded)
