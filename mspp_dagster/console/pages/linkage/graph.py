"""The integrability graph: datasets, joined by the identifiers that they share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mspp_dagster.console.graphs import GraphLayout, lay_out
from mspp_dagster.project.verbs.for_console.linkage_survey import Names

_MOST_EDGES = 15


class GraphNode(NamedTuple):
    """A dataset, or an identifier that is drawn as a node."""

    name: str
    is_dataset: bool = True


class GraphEdge(NamedTuple):
    """A line between two nodes, with its label."""

    source: GraphNode
    target: GraphNode
    text: str = ""


class Graph(NamedTuple):
    """The integrability graph, laid out for a page."""

    layout: GraphLayout[GraphNode]
    edges: list[GraphEdge]
    has_hubs: bool
    """With a line for each pair it would be a tangle, so each identifier is drawn once, as a node."""


def integrability_graph(datasets: Sequence[str], shared: Mapping[Names, Sequence[str]]) -> Graph:
    pairs: dict[Names, Sequence[str]] = {}
    for (left, right), identifiers in shared.items():
        if (right, left) not in pairs:
            pairs[left, right] = identifiers
    edges = [
        GraphEdge(GraphNode(left), GraphNode(right), ", ".join(some)) for (left, right), some in pairs.items()
    ]
    if has_hubs := len(edges) > _MOST_EDGES:
        names = list(dict.fromkeys(name for pair in pairs for name in pair))
        spokes = dict.fromkeys(
            (name, table) for pair, some in pairs.items() for name in pair for table in some
        )
        # Half of the datasets stand on either side of the identifiers.
        edges = [
            GraphEdge(GraphNode(name), GraphNode(table, False))
            if 2 * names.index(name) < len(names)
            else GraphEdge(GraphNode(table, False), GraphNode(name))
            for name, table in spokes
        ]
    nodes = [*map(GraphNode, datasets), *(node for edge in edges for node in edge[:2])]
    layout = lay_out(
        {node: (_width(node.name) + 28, 30 if has_hubs else 40) for node in nodes},
        [edge[:2] for edge in edges],
        [(_width(edge.text), 24) if edge.text else None for edge in edges],
        gap=90 if has_hubs else 44,
    )
    return Graph(layout, edges, has_hubs)


def _width(text: str) -> float:
    return 8.2 * len(text)
