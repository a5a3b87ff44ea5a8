"""One process in a period: its runs, its buttons and, for an approval, what is being approved."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.control.collections import Field
from mspp_dagster.console.pages.control.periods import choose_of
from mspp_dagster.console.pages.control.shown import ShownChange, ShownRows
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.selection import find_process
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console import approvals, process_control
from mspp_dagster.work.journal.entry_text import describe
from mspp_dagster.work.running.reports import RunReport

routes = Routes()

_ROWS = 16


@dataclass(frozen=True)
class Review:
    """What an approver sees of one collection."""

    status: Status
    since: int | None = None
    """The version that it is compared with: the last approved one, else the one before."""
    was_approved: bool = False
    change: ShownChange | None = None
    rows: ShownRows | None = None


def _review(project: Project, status: Status) -> Review:
    found = approvals.review(project, status)
    if found is None:
        return Review(status)
    change = ShownChange.of_diff(found.diff, project, _ROWS) if found.diff else None
    rows = ShownRows.of(found.rows, _ROWS, found.row_count)
    return Review(status, found.since, found.was_approved, change, rows)


@routes.get("/processes/{name}", Right.VIEW)
def process(visit: Visit, name: str, period: str = "") -> Response:
    definition = find_process(visit.project.model(), name)
    choice = choose_of(name, definition.periods, period)
    details = visit.remembered(
        ("process", name, choice.chosen, visit.actor.name),
        lambda project: process_control.process_details(project, name, choice.chosen),
    )
    targets = []
    if definition.kind == "virtual":
        targets = details.statuses[: min(len(details.step.targets), process_control.REVIEWED)]
    runs, events = process_control.process_past(visit.project, name, choice.chosen)
    return visit.page(
        "control/process.html",
        choice=choice,
        step=details.step,
        delivery=details.delivery,
        statuses=details.statuses,
        doubts=details.doubts,
        quality=details.quality,
        seen=[
            f"{collection.dataset}/{collection.period}/{version or 0}"
            for collection, version in details.versions.items()
        ],
        reviews=[_review(visit.project, status) for status in targets],
        runs=runs[::-1],
        events=events[::-1],
        describe=describe,
    )


@routes.post("/processes/{name}/approve", rights.APPROVE)
def approve(
    visit: Visit,
    name: str,
    seen: Field,
    period: Field = "",
    comment: Annotated[str, Form(max_length=4000)] = "",
    back: Field = "/",
) -> Response:
    definition = find_process(visit.project.model(), name)
    try:
        parts = (entry.split("/") for entry in seen.split())
        versions = {Collection(dataset, label): int(version) or None for dataset, label, version in parts}
    except ValueError:
        raise UsageError("The form is damaged. Open the page again.") from None
    when = approvals.reviewed_period(visit.project, name, public_period(period), versions)
    run = partial(Project.run, process=name, period=when, comment=comment.strip(), seen=versions)
    return visit.follow(visit.start(f"{definition.title or name} {period}".rstrip(), run), back)


@routes.post("/processes/{name}/{verb}", rights.RUN_PROCESS)
def act(
    visit: Visit,
    name: str,
    verb: Literal["run", "start", "finish", "cancel"],
    period: Field = "",
    result: Annotated[int, Form()] = 0,
    force: Annotated[bool, Form()] = False,
    delivery: Field = "",
    back: Field = "/",
) -> Response:
    definition, when = find_process(visit.project.model(), name), public_period(period)
    if definition.kind == "virtual":
        raise UsageError(f"{name} is an approval. Give it on its own page.")

    seen = delivery if force and delivery else None

    def work(project: Project) -> RunReport:
        if verb == "run":
            return project.run(name, when, force=force, delivery=seen)
        if verb == "finish":
            return project.finish(name, when, result=result, force=force, delivery=seen)
        return (project.start if verb == "start" else project.cancel)(name, when)

    title = f"{verb.capitalize()} {definition.title or name} {period}".rstrip()
    return visit.follow(visit.start(title, work), back)


@routes.post("/update", rights.UPDATE)
def update(visit: Visit, dataset: Field = "", period: Field = "", back: Field = "/") -> Response:
    datasets, title = [dataset] if dataset else [], " ".join(filter(None, ["Update", dataset, period]))
    return visit.follow(
        visit.start(title, lambda project: project.update(*datasets, period=public_period(period))), back
    )
