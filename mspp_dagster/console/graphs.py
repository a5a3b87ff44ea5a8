"""Where the boxes and arrows of a diagram go. Graphviz sees only their sizes, never users' text."""

import math
import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, Literal, NamedTuple, TypeVar

Node = TypeVar("Node", bound=Hashable)
Size = tuple[float, float]

_MARGIN = 8
_ONE_AT_A_TIME = threading.Lock()
"""Graphviz keeps its state in globals."""


class Box(NamedTuple):
    """Where a node is drawn, from its top left corner."""

    x: float
    y: float
    width: float
    height: float


class Arrow(NamedTuple):
    """Where an edge is drawn, in the terms of SVG."""

    path: str
    """For the `d` of a path."""
    head: str
    """For the `points` of a polygon."""
    label: tuple[float, float] | None
    """The middle of the room for its label."""


@dataclass(frozen=True)
class GraphLayout(Generic[Node]):
    """The size of a diagram, and the places of its boxes and arrows."""

    width: float
    height: float
    boxes: dict[Node, Box]
    arrows: list[Arrow]
    """In the order of the edges."""


def lay_out(
    nodes: Mapping[Node, Size],
    edges: Sequence[tuple[Node, Node]],
    labels: Sequence[Size | None] = (),
    direction: Literal["LR", "TB"] = "LR",
    engine: Literal["dot", "neato", "circo"] = "dot",
    gap: float = 36,
) -> GraphLayout[Node]:
    """Place the nodes and edges of a graph.

    Sizes are in pixels, and `labels` go with the edges. Keep to about a hundred nodes.
    """
    numbers = {node: number for number, node in enumerate(nodes)}
    numbered = tuple(
        (numbers[source], numbers[target], labels[index] if labels else None)
        for index, (source, target) in enumerate(edges)
    )
    width, height, boxes, arrows = _laid_out(tuple(nodes.values()), numbered, direction, engine, gap)
    return GraphLayout(width, height, dict(zip(nodes, boxes, strict=True)), arrows)


@lru_cache(maxsize=128)
def _laid_out(
    sizes: tuple[Size, ...],
    edges: tuple[tuple[int, int, Size | None], ...],
    direction: str,
    engine: str,
    gap: float,
) -> tuple[float, float, list[Box], list[Arrow]]:
    import pygraphviz

    if not sizes:
        return 0, 0, [], []
    with _ONE_AT_A_TIME:
        graph = pygraphviz.AGraph(
            directed=True, strict=False, rankdir=direction, ranksep=gap / 72, nodesep=0.22, splines="true"
        )
        graph.graph_attr.update(overlap="scale", nslimit=20, nslimit1=20)
        for number, (wide, high) in enumerate(sizes):
            graph.add_node(number, width=wide / 72, height=high / 72, shape="box", fixedsize="true", label="")
        for index, (source, target, size) in enumerate(edges):
            attributes = {}
            if size:
                cell = f'<TD WIDTH="{size[0]:.0f}" HEIGHT="{size[1]:.0f}"></TD>'
                attributes["label"] = f'<<TABLE BORDER="0"><TR>{cell}</TR></TABLE>>'
            graph.add_edge(source, target, str(index), arrowsize=0.8, **attributes)
        graph.layout(engine)
        left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))
        middles = [graph.get_node(number).attr["pos"] for number in range(len(sizes))]
        lines = [dict(graph.get_edge(*edge[:2], str(index)).attr) for index, edge in enumerate(edges)]
        graph.close()

    def point(text: str) -> tuple[float, float]:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left + _MARGIN, 1), round(top - y + _MARGIN, 1)

    boxes = [
        Box(x - wide / 2, y - high / 2, wide, high)
        for (x, y), (wide, high) in zip(map(point, middles), sizes, strict=True)
    ]
    arrows = [
        _arrow([point(pair) for pair in line["pos"].split()], point(line["lp"]) if line.get("lp") else None)
        for line in lines
    ]
    return right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN, boxes, arrows


def _arrow(points: list[tuple[float, float]], label: tuple[float, float] | None) -> Arrow:
    """Graphviz gives the tip first, then the curve up to the foot of the head."""
    (tip_x, tip_y), first, *rest = points
    foot_x, foot_y = rest[-1]
    angle = math.atan2(tip_y - foot_y, tip_x - foot_x)
    across_x, across_y = -4 * math.sin(angle), 4 * math.cos(angle)
    corners = [(tip_x, tip_y), (foot_x + across_x, foot_y + across_y), (foot_x - across_x, foot_y - across_y)]
    return Arrow(f"M{_listed([first])}C{_listed(rest)}", _listed(corners), label)


def _listed(points: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
