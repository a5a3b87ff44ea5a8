"""The task graph, cut down to what can be read."""

import heapq
import math
import textwrap
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

from mspp_dagster.console.graphs import Layout, lay_out
from mspp_dagster.warehouse.report import Edge, Report, Task

_LETTERS = 30
_FEW = 12
_WIDEST = 1320


class Detail(NamedTuple):
    tasks: int
    rarest: float
    """The least share of the commonest task's executions that a task needs, if there are many."""
    transitions: int
    """Beside the commonest into and out of each task."""


class Node(NamedTuple):
    task: Task
    lines: list[str]
    executions: int
    shade: int
    """From 0 to 3, by its mean time beside the longest."""


@dataclass(frozen=True)
class ProcessMap:
    layout: Layout[str]
    nodes: dict[str, Node]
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
    tasks = {one.task: one for one in sorted(report.tasks, key=executions, reverse=True)}
    neighbours = defaultdict[str, list[tuple[float, str]]](list)
    for edge in report.edges:
        neighbours[edge.source].append((-times(edge), edge.target))
        neighbours[edge.target].append((-times(edge), edge.source))
    ranked = enumerate(name for name in tasks if not wanted or name in wanted)
    # A wanted task comes before any neighbour, and an unconnected one after all of them.
    coming: list[tuple[float, str]] = [(rank - 2**52 * bool(wanted), name) for rank, name in ranked]
    chosen: dict[str, Task] = {}
    while coming and len(chosen) < detail.tasks:
        if (name := heapq.heappop(coming)[1]) not in chosen:
            chosen[name] = tasks[name]
            for one in neighbours[name] if not wanted or name in wanted else ():
                heapq.heappush(coming, one)
    found = sorted(chosen.values(), key=executions, reverse=True)
    if wanted or len(found) <= _FEW:
        return found
    return [one for one in found if executions(one) >= detail.rarest * executions(found[0])]


def process_map(report: Report, wanted: Set[str], detail: Detail) -> ProcessMap:
    tasks = _chosen(report, wanted, detail)
    longest = max((one.mean_seconds or 0 for one in tasks), default=0) or 1
    nodes = {
        one.task: Node(
            one,
            textwrap.wrap(one.task, _LETTERS, max_lines=2, placeholder="…") or [""],
            executions(one),
            round(3 * (one.mean_seconds or 0) / longest),
        )
        for one in tasks
    }
    among = sorted(
        (one for one in report.edges if one.source in nodes and one.target in nodes),
        key=lambda one: -times(one),
    )
    onward = [one for one in reversed(among) if one.source != one.target]
    # The commonest way into each task, and out of it, so that none stands alone.
    kept = {*{one.source: one for one in onward}.values(), *{one.target: one for one in onward}.values()}
    kept.update(among[: detail.transitions])
    edges = [one for one in among if one in kept]
    sizes = {
        name: (max(130, 24 + max(map(_width, one.lines))), 34 + 17 * len(one.lines))
        for name, one in nodes.items()
    }
    ends, labels = [(one.source, one.target) for one in edges], [(58.0, 30.0)] * len(edges)
    layout = lay_out(sizes, ends, labels, "LR", gap=24)
    if layout.width > _WIDEST:
        layout = lay_out(sizes, ends, labels, "TB", gap=24)
    return ProcessMap(
        layout,
        nodes,
        [(one, round(1 + 3 * math.sqrt(times(one) / (times(edges[0]) or 1)), 1)) for one in edges],
        max(
            (one for one in edges if one.mean_seconds),
            key=lambda one: times(one) * (one.mean_seconds or 0),
            default=None,
        ),
    )
