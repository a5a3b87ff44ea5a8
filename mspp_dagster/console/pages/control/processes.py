"""One process in a period: its runs, its buttons and, for an approval, what is being approved."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.outcomes import StatedResult, for_period
from mspp_dagster.console.pages.control.collections import Field
from mspp_dagster.console.pages.control.periods import choose_of
from mspp_dagster.console.pages.control.shown import ShownChange, ShownRows
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.console.tasks import Wording
from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.selection import find_process
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console import approvals, process_control
from mspp_dagster.work.journal.entry_text import describe
from mspp_dagster.work.running.reports import RunReport

routes = Routes()

_ROWS, _MOST_NAMED = 16, 4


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
        facts=details.facts,
        reviews=[_review(visit.project, status) for status in targets],
        runs=runs[::-1],
        events=events[::-1],
        describe=describe,
    )


@routes.post("/processes/{name}/approve", rights.APPROVE)
def approve(
    visit: Visit,
    name: str,
    period: Field = "",
    comment: Annotated[str, Form(max_length=4000)] = "",
    back: Field = "/",
) -> Response:
    definition, shown = approvals.find_approval(visit.project.model(), name), visit.form.shown
    if shown is None:
        raise UsageError("The form is damaged. Open the page again.")
    title = definition.title or name

    def give(project: Project) -> StatedResult | RunReport:
        given = approvals.approve(project, name, public_period(period), shown, comment.strip())
        sentences = [_stated(effect, collections) for effect, collections in given.effects.items()]
        return StatedResult(" ".join(sentences), given.report) if sentences else given.report

    wording = Wording(for_period(f'The approval "{title}"', period), is_one_run=True)
    task = visit.start(f"{title} {period}".rstrip(), give, wording)
    visit.raise_refusal(task)
    # Raised, so that the review comes back as it is now, with the comment.
    if task.over.is_set() and (outcome := visit.outcome(task)).is_refusal:
        raise RefusedError(f"{outcome.sentence} {outcome.error}".rstrip())
    return visit.follow(task, back)


def _stated(effect: str, collections: list[Collection]) -> str:
    """A sentence such as "The balance for 2015-Q3 is approved."."""
    names = [f"the {for_period(*collection)}" for collection in collections[:_MOST_NAMED]]
    if len(collections) > _MOST_NAMED:
        names.append(f"{len(collections) - _MOST_NAMED:,} more")
    listed = f"{', '.join(names[:-1])} and {names[-1]} are" if names[1:] else f"{names[0]} is"
    return f"T{listed[1:]} {effect}."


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
    what = for_period(f'"{definition.title or name}"', period)
    with_result = f", with the result {result}" if result else ""
    act, done = {
        "run": (f"Running {what}", f"{what} has run."),
        "start": (f"Starting {what}", f"{what} is started. Its data stays locked until it is finished."),
        "finish": (f"Finishing {what}", f"{what} is finished{with_result}."),
        "cancel": (f"Cancelling {what}", f"{what} is cancelled. Its data stays as it was."),
    }[verb]
    return visit.follow(visit.start(title, work, Wording(act, done, is_one_run=True)), back)


@routes.post("/update", rights.UPDATE)
def update(visit: Visit, dataset: Field = "", period: Field = "", back: Field = "/") -> Response:
    datasets, title = [dataset] if dataset else [], " ".join(filter(None, ["Update", dataset, period]))
    what = for_period(dataset or "everything", period)
    updated = for_period(f"The {dataset}" if dataset else "Everything", period)
    wording = Wording(f"The update of {what}", f"{updated} is up to date.")
    task = visit.start(
        title, lambda project: project.update(*datasets, period=public_period(period)), wording
    )
    return visit.follow(task, back)
