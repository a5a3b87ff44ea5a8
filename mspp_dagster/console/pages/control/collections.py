"""One collection: its statuses, its versions and its lineage."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console.pages.control.periods import PeriodChoice, choose_of
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.status.collection_status import Status, read_statuses
from mspp_dagster.control.status.steps import ProcessSteps
from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.model.periods.period import each_period, has_period, period_of
from mspp_dagster.model.selection import find_dataset
from mspp_dagster.project.project import Project

routes = Routes()

Field = Annotated[str, Form()]

_LISTED = 15


@dataclass(frozen=True)
class CollectionHeader:
    """What each page of a collection has at its top."""

    dataset: Dataset
    choice: PeriodChoice
    collection: Collection
    status: Status

    @property
    def period(self) -> str | None:
        return self.collection.period or None


def place_of(visit: Visit, name: str, period: str) -> CollectionHeader:
    dataset = find_dataset(visit.project.model(), name)
    choice = choose_of(name, dataset.periods, period)
    collection = Collection(name, choice.chosen)
    (status,) = visit.remembered(("status", collection), partial(_statuses, [collection]))
    return CollectionHeader(dataset, choice, collection, status)


def _statuses(collections: list[Collection], project: Project) -> list[Status]:
    session = project.session()
    return read_statuses(session.model, session.board, collections)


def _without_error(reason: str) -> str:
    what, failed, _ = reason.partition(" failed: ")
    return f"{what} failed" if failed else reason


def _surroundings(collection: Collection, project: Project) -> dict[str, Any]:
    session, when = project.session(), period_of(collection.period)
    model, plan, board = session.model, session.plan, session.board
    writer, steps = plan.writer(collection), ProcessSteps(plan, board, session.history)
    readers = []
    for process in model.processes.values():
        reads = [setting.read for setting in process.settings] + list(process.reads)
        if reads := [read for read in reads if read.dataset == collection.dataset]:
            is_plain = process.frequency == (when and when.frequency) and not any(
                read.offset for read in reads
            )
            if is_plain:
                periods = [when] if has_period(process.periods, when) else []
            else:
                periods = list(each_period(process.periods))
            readers += [
                plan.item(process, period)
                for period in periods
                if any(collection in model.collections(read, period) for read in reads)
            ]
    (why,) = project.why(collection.dataset, collection.period or None)
    sources = list(writer.inputs) if writer else []
    is_judged = bool(model.assessments(collection))
    return {
        # A failure can quote records, and its step shows it to those who may see them.
        "causes": [
            (link, [_without_error(reason) for reason in link.reasons]) for link in why.causes[:_LISTED]
        ],
        "doubts": why.doubts,
        "writer": writer and steps.of(writer),
        "can_repin": writer is not None and bool(board.passed_pins(writer)),
        "sources": ListPage(_statuses(sources[-_LISTED:], project), 1, _LISTED, len(sources)),
        "readers": ListPage([steps.of(reader) for reader in readers[-_LISTED:]], 1, _LISTED, len(readers)),
        "quality": project.dq.report(collection.dataset, collection.period or None) if is_judged else [],
        "versions": project.versions(collection.dataset, collection.period or None)[::-1],
        "releases": project.releases(collection.dataset, collection.period or None),
    }


@routes.get("/datasets/{name}", Right.VIEW)
def overview(visit: Visit, name: str, period: str = "", page: int = 1) -> Response:
    place = place_of(visit, name, period)
    asked = "collection", place.collection, visit.actor.name  # A reason can name who lacks a role.
    found = visit.remembered(asked, partial(_surroundings, place.collection))
    versions = ListPage.of(found["versions"], page, 10)
    return visit.page("control/collection.html", place=place, **found | {"versions": versions})


@routes.post("/datasets/{name}/repin", Right.RUN)
def repin(visit: Visit, name: str, period: Field = "", back: Field = "/") -> Response:
    visit.project.repin(name, period or None)
    return visit.redirect(back, "It takes the present versions at the next update.")


@routes.post("/datasets/{name}/skip", Right.RUN)
def skip(visit: Visit, name: str, reason: Field, period: Field = "", back: Field = "/") -> Response:
    title = f"Skip {Collection(name, period)}"
    return visit.follow(
        visit.start(title, lambda project: project.skip(name, period or None, reason=reason)), back
    )
