"""The task graph, cut down to what can be read."""

import heapq
import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from mspp_dagster.console.graphs import GraphLayout, lay_out
from mspp_dagster.warehouse.report import Edge, Report, Task

if TYPE_CHECKING:
    from mspp_dagster.warehouse.analysis.instances import Boundaries

_LETTERS = 30
_FEW = 12
_WIDEST = 1320


class Detail(NamedTuple):
    """How many tasks and transitions a process map shows."""

    tasks: int
    rarest: float
    """The least share of the commonest task's executions that a task needs, if there are many."""
    transitions: int
    """Beside the commonest into and out of each task."""


class TaskNode(NamedTuple):
    """A task's box on the process map."""

    task: Task
    lines: list[str]
    executions: int
    shade: int
    """From 0 to 3, by its mean time beside the longest."""


class Terminal(Enum):
    """One of the two marks on a process map that are no task."""

    START = "Start"
    END = "End"


class TerminalEdge(NamedTuple):
    """An arrow from the start mark to a task, or from a task to the end mark."""

    terminal: Terminal
    task: str
    instances: int | None
    """None where it is withheld from a viewer."""

    @property
    def ends(self) -> tuple[str | Terminal, str | Terminal]:
        """Its source and its target."""
        return (self.terminal, self.task) if self.terminal is Terminal.START else (self.task, self.terminal)


@dataclass(frozen=True)
class ProcessMap:
    """A workflow's tasks and transitions, laid out for a page."""

    layout: GraphLayout[str | Terminal]
    """Its arrows are those of `edges`, then those of `terminal_edges`."""
    nodes: dict[str, TaskNode]
    edges: list[tuple[Edge, float]]
    """With the width of each line."""
    terminal_edges: list[TerminalEdge]
    slowest: Edge | None
    """The transition that takes the most time in all."""


def executions(task: Task) -> int:
    return task.completed + task.open + task.aborted


def times(edge: Edge) -> int:
    """How often a transition happened. One whose count is withheld is drawn as the rarest."""
    return edge.count or 0


def _width(text: str) -> float:
    return sum(7.9 if letter.islower() or letter == " " else 10.2 for letter in text)


def _chosen(report: Report, start: str | None, wanted: Set[str], detail: Detail) -> list[Task]:
    """From the commonest start, or the `wanted` ones, along the commonest transitions."""
    tasks = {task.task: task for task in sorted(report.tasks, key=executions, reverse=True)}
    neighbours = defaultdict[str, list[tuple[float, str]]](list)
    for edge in report.edges:
        neighbours[edge.source].append((-times(edge), edge.target))
        neighbours[edge.target].append((-times(edge), edge.source))
    candidates = (name for name in tasks if not wanted or name in wanted)
    ranked = enumerate(sorted(candidates, key=lambda name: name != start))
    # A wanted task comes before any neighbour, and an unconnected one after all of them.
    head_start = 2**52 if wanted else 0
    coming: list[tuple[float, str]] = [(rank - head_start, name) for rank, name in ranked]
    chosen: dict[str, Task] = {}
    while coming and len(chosen) < detail.tasks:
        if (name := heapq.heappop(coming)[1]) not in chosen:
            chosen[name] = tasks[name]
            for neighbour in neighbours[name] if not wanted or name in wanted else ():
                heapq.heappush(coming, neighbour)
    found = sorted(chosen.values(), key=executions, reverse=True)
    if wanted or len(found) <= _FEW:
        return found
    fewest = detail.rarest * executions(found[0])
    return [task for task in found if executions(task) >= fewest or task.task == start]


def _terminal_edges(boundaries: "Boundaries", shown: Set[str], detail: Detail) -> list[TerminalEdge]:
    """The arrows of the marks, the commonest of each first, without those that are rare beside it."""
    found = []
    for terminal, tasks in ((Terminal.START, boundaries.first), (Terminal.END, boundaries.last)):
        fewest = detail.rarest * max(filter(None, tasks.values()), default=0)
        found += [
            TerminalEdge(terminal, task, count)
            for task, count in tasks.items()
            if task in shown and (count is None or count >= fewest)
        ]
    return found


def _in_flow_order(names: Sequence[str], edges: Sequence[Edge]) -> list[str]:
    """The tasks as a walk finds them that begins at the first name, and takes the commonest way on.

    Graphviz breaks cycles by a walk in the order of its nodes, so the main path is then never turned back.
    """
    found: list[str] = []
    coming = list(reversed(names))
    while coming:
        if (name := coming.pop()) not in found:
            found.append(name)
            coming += [edge.target for edge in reversed(edges) if edge.source == name]
    return found


def process_map(
    report: Report, boundaries: "Boundaries | None", wanted: Set[str], detail: Detail
) -> ProcessMap:
    """The map of a workflow's main tasks, or of those around the `wanted` ones."""
    tasks = _chosen(report, next(iter(boundaries.first), None) if boundaries else None, wanted, detail)
    longest = max((task.mean_seconds or 0 for task in tasks), default=0) or 1
    nodes = {
        task.task: TaskNode(
            task,
            textwrap.wrap(task.task, _LETTERS, max_lines=8, placeholder="…") or [""],
            executions(task),
            round(3 * (task.mean_seconds or 0) / longest),
        )
        for task in tasks
    }
    among = sorted(
        (edge for edge in report.edges if edge.source in nodes and edge.target in nodes),
        key=lambda edge: -times(edge),
    )
    onward = [edge for edge in reversed(among) if edge.source != edge.target]
    # The commonest way into each task, and out of it, so that none stands alone.
    kept = {
        *{edge.source: edge for edge in onward}.values(),
        *{edge.target: edge for edge in onward}.values(),
    }
    kept.update(among[: detail.transitions])
    edges = [edge for edge in among if edge in kept]
    terminal_edges = _terminal_edges(boundaries, nodes.keys(), detail) if boundaries else []
    starts = [edge.task for edge in terminal_edges if edge.terminal is Terminal.START]
    sizes: dict[str | Terminal, tuple[float, float]] = {edge.terminal: (60, 30) for edge in terminal_edges}
    for name in _in_flow_order([*starts, *nodes], edges):
        lines = nodes[name].lines
        sizes[name] = max(130, 24 + max(map(_width, lines))), 34 + 17 * len(lines)
    ends = [*((edge.source, edge.target) for edge in edges), *(edge.ends for edge in terminal_edges)]
    labels = [(58.0, 30.0)] * len(edges) + [(44.0, 16.0)] * len(terminal_edges)
    layout = lay_out(sizes, ends, labels, "LR", gap=24)
    if layout.width > _WIDEST:
        layout = lay_out(sizes, ends, labels, "TB", gap=24)
    return ProcessMap(
        layout,
        nodes,
        [(edge, round(1 + 3 * math.sqrt(times(edge) / (times(edges[0]) or 1)), 1)) for edge in edges],
        terminal_edges,
        max(
            (edge for edge in edges if edge.mean_seconds),
            key=lambda edge: times(edge) * (edge.mean_seconds or 0),
            default=None,
        ),
    )
