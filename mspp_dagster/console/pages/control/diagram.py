"""A period's collections and processes, as a diagram and as a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from starlette.responses import Response

from mspp_dagster.console.graphs import lay_out
from mspp_dagster.console.pages.control.periods import choose
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.control.status.steps import ProcessStep
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.selection import find_dataset
from mspp_dagster.model.statuses import CURRENT, OUT_OF_DATE
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console import process_control

routes = Routes()

_ALL_DRAWN, _NEAR_DRAWN = 24, 10
_WIDTH = 196
_URGENCY = ["failed", "running", "open", "ready", "blocked", "done", "idle"]

Group = tuple[Collection, ...]
"""One box: a collection, or the several periods of a dataset that one process reads."""


@dataclass(frozen=True)
class Drawing:
    """The nodes and edges of a period's diagram."""

    steps: list[ProcessStep]
    groups: dict[Group, Status]
    """With the status of the least timely."""
    edges: list[tuple[Group | int, Group | int]]
    """A step goes by its number."""


@routes.get("/control", Right.VIEW)
def diagram(visit: Visit, period: str = "", around: str = "", page: int = 1) -> Response:
    model = visit.project.model()
    choice = choose((dataset.periods for dataset in model.datasets.values()), period)
    around = around and find_dataset(model, around.strip()).name
    steps, drawing = visit.remembered(
        ("diagram", choice.chosen, around), partial(_draw, choice.chosen, around)
    )
    sizes: dict[Group | int, tuple[float, float]] = {
        number: (_WIDTH, _height(step)) for number, step in enumerate(drawing.steps)
    }
    sizes |= {group: (_WIDTH, 92 if _has_flags(status) else 68) for group, status in drawing.groups.items()}
    return visit.page(
        "control/diagram.html",
        model=model,
        choice=choice,
        around=around,
        steps=ListPage.of(steps, page, 25),
        drawing=drawing,
        layout=lay_out(sizes, drawing.edges),
        is_large=len(steps) > _ALL_DRAWN,
    )


def _height(step: ProcessStep) -> int:
    return {"done": 66, "idle": 66, "ready": 66, "open": 132}.get(step.state, 118)


def _has_flags(status: Status) -> bool:
    flags = (
        status.acceptance != "none",
        status.held_back,
        status.overdue,
        status.quality != "none",
        status.absent,
    )
    return sum(map(bool, flags)) > (status.quality == "none")


def _draw(period: str, around: str, project: Project) -> tuple[list[ProcessStep], Drawing]:
    """Every step of the period, most urgent first, and those that fit in a picture."""
    steps = process_control.period_steps(project, period)
    by_urgency = sorted(steps, key=lambda candidate: _URGENCY.index(candidate.state))
    drawn = [candidate for candidate in steps if candidate.state != "idle" or candidate.is_allowed]
    if around or len(drawn) > _ALL_DRAWN:
        drawn = _near(
            drawn,
            around
            or next(
                (collection.dataset for step in by_urgency for collection in (*step.targets, *step.inputs)),
                "",
            ),
        )

    edges: list[tuple[Group | int, Group | int]] = []
    for number, step in enumerate(drawn):
        sources = [*step.inputs, *(() if step.process.writes else step.targets)]
        edges += [(group, number) for group in _groups(sources, period)]
        edges += [(number, (target,)) for target in step.targets if step.process.writes]
    groups = {}
    for group in (end for edge in edges for end in edge if isinstance(end, tuple)):
        statuses = process_control.statuses_of(project, group)
        groups[group] = max(
            statuses, key=lambda status: (status.timeliness == OUT_OF_DATE, status.timeliness != CURRENT)
        )
    return by_urgency, Drawing(drawn, groups, edges)


def _groups(sources: Sequence[Collection], period: str) -> list[Group]:
    grouped: dict[tuple[str, bool], list[Collection]] = {}
    for source in dict.fromkeys(sources):
        grouped.setdefault((source.dataset, source.period == period), []).append(source)
    return [tuple(group) for group in grouped.values()]


def _near(steps: Sequence[ProcessStep], dataset: str) -> list[ProcessStep]:
    """The nearest to a dataset, upstream and down."""
    touching: dict[str, list[int]] = {}
    names = [
        dict.fromkeys(collection.dataset for collection in (*step.targets, *step.inputs)) for step in steps
    ]
    for number, own in enumerate(names):
        for name in own:
            touching.setdefault(name, []).append(number)
    found: dict[int, None] = {}
    pending = [dataset]
    for name in pending:
        for number in touching.pop(name, ()):
            if len(found) < _NEAR_DRAWN and number not in found:
                found[number] = None
                pending += names[number]
    return [steps[number] for number in sorted(found)]
