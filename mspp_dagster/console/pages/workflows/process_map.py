"""The task graph, cut down to what can be read."""

import heapq
import math
import textwrap
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

from mspp_dagster.console.graphs import GraphLayout, lay_out
from mspp_dagster.warehouse.report import Edge, Report, Task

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


@dataclass(frozen=True)
class ProcessMap:
    """A workflow's tasks and transitions, laid out for a page."""

    layout: GraphLayout[str]
    nodes: dict[str, TaskNode]
    edges: list[tuple[Edge, float]]
    """With the width of each line."""
    slowest: Edge | None
    """The transition that takes the most time in all."""


def executions(task: Task) -> int:
    return task.completed + task.open + task.aborted


def times(edge: Edge) -> int:
    """How often a transition happened. One whose count is withheld is drawn as the rarest."""
    return edge.count or 0


def _width(text: str) -> float:
    return sum(7.9 if letter.islower() or letter == " " else 10.2 for letter in text)


def _chosen(report: Report, wanted: Set[str], detail: Detail) -> list[Task]:
    """From the commonest task, or the `wanted` ones, along the commonest transitions."""
    tasks = {task.task: task for task in sorted(report.tasks, key=executions, reverse=True)}
    neighbours = defaultdict[str, list[tuple[float, str]]](list)
    for edge in report.edges:
        neighbours[edge.source].append((-times(edge), edge.target))
        neighbours[edge.target].append((-times(edge), edge.source))
    ranked = enumerate(name for name in tasks if not wanted or name in wanted)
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
    return [task for task in found if executions(task) >= detail.rarest * executions(found[0])]


def process_map(report: Report, wanted: Set[str], detail: Detail) -> ProcessMap:
    tasks = _chosen(report, wanted, detail)
    longest = max((task.mean_seconds or 0 for task in tasks), default=0) or 1
    nodes = {
        task.task: TaskNode(
            task,
            textwrap.wrap(task.task, _LETTERS, max_lines=2, placeholder="…") or [""],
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
    sizes = {
        name: (max(130, 24 + max(map(_width, node.lines))), 34 + 17 * len(node.lines))
        for name, node in nodes.items()
    }
    ends, labels = [(edge.source, edge.target) for edge in edges], [(58.0, 30.0)] * len(edges)
    layout = lay_out(sizes, ends, labels, "LR", gap=24)
    if layout.width > _WIDEST:
        layout = lay_out(sizes, ends, labels, "TB", gap=24)
    return ProcessMap(
        layout,
        nodes,
        [(edge, round(1 + 3 * math.sqrt(times(edge) / (times(edges[0]) or 1)), 1)) for edge in edges],
        max(
            (edge for edge in edges if edge.mean_seconds),
            key=lambda edge: times(edge) * (edge.mean_seconds or 0),
            default=None,
        ),
    )
