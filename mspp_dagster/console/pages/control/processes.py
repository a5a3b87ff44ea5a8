"""One process in a period: its runs, its buttons and, for an approval, what is being approved."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console.pages.control.collections import Field
from mspp_dagster.console.pages.control.periods import choose_of
from mspp_dagster.console.pages.control.shown import ShownChange, ShownRows
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.approvals.way_out import WayOut
from mspp_dagster.control.intake.seen import delivery_mark
from mspp_dagster.control.status.collection_status import Status, read_statuses
from mspp_dagster.control.status.steps import ProcessSteps
from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.selection import find_process, periods_of
from mspp_dagster.project.project import Project
from mspp_dagster.project.session import Session
from mspp_dagster.storage.opening import open_store
from mspp_dagster.work.journal.entry_text import describe
from mspp_dagster.work.running.reports import RunReport

routes = Routes()

_REVIEWED, _ROWS = 6, 16
_COMPARED_AT_ONCE = 500_000


@dataclass(frozen=True)
class Review:
    """What an approver sees of one collection."""

    status: Status
    since: int | None = None
    """The version that it is compared with: the last approved one, else the one before."""
    was_approved: bool = False
    change: ShownChange | None = None
    rows: ShownRows | None = None


def _standing(name: str, period: str, project: Project) -> dict[str, Any]:
    session = project.session()
    model, board = session.model, session.board
    item = session.plan.item(find_process(model, name), period_of(period))
    step = ProcessSteps(session.plan, board, session.history, project.actor).of(item)
    involved = list(dict.fromkeys([*step.targets, *item.inputs]))
    judged = []
    if item.process.kind == "virtual":
        behind = [
            collection for target in step.targets[:_REVIEWED] for collection in _with_sources(session, target)
        ]
        judged = [collection for collection in dict.fromkeys(behind) if model.assessments(collection)][:20]
    way_out = WayOut(model, board)
    doubts = [doubt for target in step.targets[:_REVIEWED] for doubt in way_out.doubts(target)]
    return {
        "step": step,
        "delivery": delivery_mark([item]) if item.process.loads else None,
        "statuses": read_statuses(model, board, involved[:40]),
        "seen": [
            f"{collection.dataset}/{collection.period}/{board.version(collection) or 0}"
            for collection in involved
        ],
        "doubts": [doubt for doubt in doubts if doubt not in step.reasons],
        "quality": [
            row
            for collection in judged
            for row in project.dq.report(collection.dataset, collection.period or None)
        ],
    }


def _with_sources(session: Session, collection: Collection) -> list[Collection]:
    writer = session.plan.writer(collection)
    return [collection, *(writer.inputs if writer else ())]


def _review(visit: Visit, status: Status) -> Review:
    """Of the very version that the form will name, whatever has happened since it was looked up."""
    project, name, version = visit.project, status.dataset, status.version
    if version is None or not visit.may(Right.RECORDS):  # A viewer gets nothing before its approval.
        return Review(status)
    model, versions = project.model(), project.versions(name, status.period)
    store, earlier = (
        open_store(model),
        [stored for stored in versions if stored.version < version and not stored.pruned],
    )
    approved = [stored for stored in earlier if "acceptance" in stored.statuses]
    content, engine = (
        next(stored for stored in versions if stored.version == version).content,
        project.reader(store),
    )
    rows = ShownRows.of(Rows(engine, engine.select(Table.of(store, [("", content)]))), _ROWS, content.rows)
    if not earlier:
        return Review(status, rows=rows)
    since, change = (approved or earlier)[-1].version, None
    if content.rows <= _COMPARED_AT_ONCE:
        (diff,) = project.diff(name, status.period, old=since, new=version)
        change = ShownChange.of_diff(diff, project.session(), _ROWS)
    return Review(status, since, bool(approved), change, rows)


@routes.get("/processes/{name}", Right.VIEW)
def process(visit: Visit, name: str, period: str = "") -> Response:
    definition = find_process(visit.project.model(), name)
    choice = choose_of(name, definition.periods, period)
    found = visit.remembered(
        ("process", name, choice.chosen, visit.actor.name), partial(_standing, name, choice.chosen)
    )
    targets = (
        found["statuses"][: min(len(found["step"].targets), _REVIEWED)]
        if definition.kind == "virtual"
        else []
    )
    history = visit.project.session().history
    return visit.page(
        "control/process.html",
        choice=choice,
        reviews=[_review(visit, status) for status in targets],
        runs=history.runs(name, choice.chosen, 5)[::-1],
        events=history.events(processes=[name], periods=[choice.chosen], last=20)[::-1],
        describe=describe,
        **found,
    )


@routes.post("/processes/{name}/approve", Right.APPROVE)
def approve(
    visit: Visit,
    name: str,
    seen: Field,
    period: Field = "",
    comment: Annotated[str, Form(max_length=4000)] = "",
    back: Field = "/",
) -> Response:
    definition = find_process(visit.project.model(), name)
    if definition.kind != "virtual":
        raise UsageError(f"{name} is not an approval.")
    try:
        parts = (entry.split("/") for entry in seen.split())
        versions = {Collection(dataset, label): int(version) or None for dataset, label, version in parts}
    except ValueError:
        raise UsageError("The form is damaged. Open the page again.") from None
    item = visit.project.session().plan.item(definition, periods_of(definition, period or None)[-1])
    if not versions.keys() >= {*item.inputs, *(change.collection for change in item.on_result(0))}:
        raise UsageError("The approval concerns other data than was shown. Open its page again.")
    run = partial(
        Project.run, process=name, period=item.period or None, comment=comment.strip(), seen=versions
    )
    return visit.follow(visit.start(f"{definition.title or name} {period}".rstrip(), run), back)


@routes.post("/processes/{name}/{verb}", Right.RUN)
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
    definition, when = find_process(visit.project.model(), name), period or None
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


@routes.post("/update", Right.RUN)
def update(visit: Visit, dataset: Field = "", period: Field = "", back: Field = "/") -> Response:
    datasets, title = [dataset] if dataset else [], " ".join(filter(None, ["Update", dataset, period]))
    return visit.follow(
        visit.start(title, lambda project: project.update(*datasets, period=period or None)), back
    )
