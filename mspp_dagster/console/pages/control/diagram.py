"""A period's collections and processes, as a diagram and as a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from textwrap import wrap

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
_LETTERS_IN_A_LINE, _LINE_HEIGHT = 19, 17
_UPLOAD_HEIGHT = 26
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
        number: (_WIDTH, _step_height(step)) for number, step in enumerate(drawing.steps)
    }
    notes = {group: _period_note(group, choice.chosen) for group in drawing.groups}
    for group, status in drawing.groups.items():
        dataset = model.datasets[status.dataset]
        sizes[group] = _WIDTH, _group_height(f"{dataset.title or dataset.name} {notes[group]}", status)
    for group in drawing.groups:
        if model.datasets[group[0].dataset].file and visit.may(Right.RUN):
            width, height = sizes[group]
            sizes[group] = width, height + _UPLOAD_HEIGHT
    return visit.page(
        "control/diagram.html",
        model=model,
        choice=choice,
        around=around,
        steps=ListPage.of(steps, page, 25),
        drawing=drawing,
        notes=notes,
        layout=lay_out(sizes, drawing.edges),
        is_large=len(steps) > _ALL_DRAWN,
    )


def _added_height(title: str) -> int:
    """The room that a title takes beyond its first line."""
    return _LINE_HEIGHT * max(0, len(wrap(title, _LETTERS_IN_A_LINE, break_on_hyphens=False)) - 1)


def _step_height(step: ProcessStep) -> int:
    return {"done": 66, "idle": 66, "ready": 66, "open": 132}.get(step.state, 118) + _added_height(step.title)


def _group_height(title: str, status: Status) -> int:
    """With a line for each badge. Only "current" and an acceptance are short enough to share one."""
    badges = (
        status.acceptance != "none" and status.timeliness != CURRENT,
        status.held_back,
        status.overdue,
        status.quality != "none",
        status.absent,
    )
    lines = sum(map(bool, badges)) + (2 if status.condemned else 0) + (1 if status.waived else 0)
    return 68 + 22 * lines + _added_height(title)


def _period_note(group: Group, chosen: str) -> str:
    """What a box says after its title: its periods, unless that is the chosen one."""
    if len(group) > 1:
        return f"{len(group)} periods"
    return "" if group[0].period == chosen else group[0].period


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
