"""One collection: its statuses, its versions and its lineage."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.outcomes import StatedResult, for_period
from mspp_dagster.console.pages.control.periods import PeriodChoice, choose_of
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.console.tasks import Wording
from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.selection import find_dataset
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console import process_control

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
        return self.collection.public_period


def place_of(visit: Visit, name: str, period: str) -> CollectionHeader:
    dataset = find_dataset(visit.project.model(), name)
    choice = choose_of(name, dataset.periods, period)
    collection = Collection(name, choice.chosen)
    (status,) = visit.remembered(
        ("status", collection), partial(process_control.statuses_of, collections=[collection])
    )
    return CollectionHeader(dataset, choice, collection, status)


def _without_error(reason: str) -> str:
    what, failed, _ = reason.partition(" failed: ")
    return f"{what} failed" if failed else reason


def _surroundings(collection: Collection, project: Project) -> dict[str, Any]:
    lineage = process_control.lineage(project, collection, _LISTED)
    (why,) = project.why(collection.dataset, collection.public_period)
    return {
        # A failure can quote records, and its step shows it to those who may see them.
        "causes": [
            (link, [_without_error(reason) for reason in link.reasons]) for link in why.causes[:_LISTED]
        ],
        "doubts": why.doubts,
        "writer": lineage.writer,
        "can_repin": lineage.can_repin,
        "sources": ListPage(lineage.sources, 1, _LISTED, lineage.source_count),
        "readers": ListPage(lineage.readers, 1, _LISTED, lineage.reader_count),
        "quality": project.dq.report(collection.dataset, collection.public_period)
        if lineage.is_assessed
        else [],
        "versions": project.versions(collection.dataset, collection.public_period)[::-1],
        "releases": project.releases(collection.dataset, collection.public_period),
    }


@routes.get("/datasets/{name}", rights.VERSIONS)
def overview(visit: Visit, name: str, period: str = "", page: int = 1) -> Response:
    place = place_of(visit, name, period)
    asked = "collection", place.collection, visit.actor.name  # A reason can name who lacks a role.
    found = visit.remembered(asked, partial(_surroundings, place.collection))
    versions = ListPage.of(found["versions"], page, 10)
    return visit.page("control/collection.html", place=place, **found | {"versions": versions})


@routes.post("/datasets/{name}/repin", rights.REPIN)
def repin(visit: Visit, name: str, period: Field = "", back: Field = "/") -> Response:
    visit.project.repin(name, public_period(period))
    return visit.redirect(
        back, f"The {for_period(name, period)} takes the present versions at the next update."
    )


@routes.post("/datasets/{name}/skip", rights.SKIP)
def skip(visit: Visit, name: str, reason: Field, period: Field = "", back: Field = "/") -> Response:
    what = for_period(name, period)

    def record(project: Project) -> StatedResult:
        report = project.skip(name, public_period(period), reason=reason)
        return StatedResult(f"It is recorded that nothing will come as the {what}.", report)

    task = visit.start(f"Skip {Collection(name, period)}", record, Wording(f"Skipping the {what}"))
    visit.raise_refusal(task)
    return visit.follow(task, back)
