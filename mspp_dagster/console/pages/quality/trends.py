"""A dimension's values over time, drawn over its bands."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from markupsafe import Markup

from mspp_dagster.console.charts import STATE_COLOURS, chart
from mspp_dagster.model.quality.bands import Bands
from mspp_dagster.model.statuses import severity
from mspp_dagster.project.verbs.quality_analysis import Point

_SHAPES = {"normal": "circle", "warning": "triangle-up", "undefined": "diamond", "critical": "square"}
_LABELS = 12
_FAR = 1e300


def zones(bands: Bands, values: Sequence[float]) -> list[tuple[float, float, str]]:
    """The stretches of the axis, each with the state that a value in it has.

    The axis covers the values, and the edges at which the state changes. A band that reaches far beyond
    them, like a critical one down to 0, is cut.
    """
    edges = sorted({edge for band in bands.bands for edge in (band.low, band.high)})
    stretches = list(pairwise([edges[0] - 1, *edges, edges[-1] + 1]))
    states = [bands.assess((low + high) / 2) for low, high in stretches]
    turns = [
        float(edge)
        for edge, (below, above) in zip(edges, pairwise(states), strict=True)
        if not below == bands.assess(edge) == above
    ]
    low, high = min([*values, *turns]), max([*values, *turns])
    margin = (high - low) * 0.15 or abs(high) * 0.02 or 0.02
    cuts = [low - margin, *turns, high + margin]
    above = {float(edge): state for edge, state in zip(edges, states[1:], strict=True)}
    return [(start, end, above[start] if start in turns else states[0]) for start, end in pairwise(cuts)]


def trend_chart(points: Sequence[Point], labels: Sequence[str], bands: Bands, chosen: str | None) -> Markup:
    """A chart of a dimension's values over its bands, which is empty if there is no value to draw."""
    rows: list[dict[str, Any]] = [
        {
            "when": label,
            "value": None
            if point.reading.value is None
            else max(-_FAR, min(float(point.reading.value), _FAR)),
            "state": point.reading.state,
            "stale": "" if point.current else "out of date",
            "size": 150 if point.period == chosen and chosen else 70 if len(points) <= 40 else 24,
            "tip": f"{label}: {point.reading.text}, {point.reading.state}"
            + ("" if point.current else ", out of date"),
        }
        for point, label in zip(points, labels, strict=True)
    ]
    if not (values := [row["value"] for row in rows if row["value"] is not None]):
        return Markup()
    stretches = zones(bands, values)
    bottom, top = stretches[0][0], stretches[-1][1]
    scale = {"domain": [bottom, top], "nice": False, "zero": False}
    axis = {"labelAngle": 0, "values": labels[::-1][:: -(-len(labels) // _LABELS)], "labelOverlap": True}
    x = {"field": "when", "type": "ordinal", "sort": None, "title": None, "axis": axis}
    y = {"field": "value", "type": "quantitative", "scale": scale, "title": None, "axis": {"grid": False}}
    states = sorted({row["state"] for row in rows} | {state for *_, state in stretches}, key=severity)

    def by_state(look: dict[str, str]) -> dict[str, Any]:
        shown = {"domain": states, "range": [look[state] for state in states]}
        return {"field": "state", "type": "nominal", "scale": shown, "legend": None}

    colour, tip = by_state(STATE_COLOURS), {"field": "tip"}
    behind = [{"value": low, "high": high, "state": state} for low, high, state in stretches]
    named = [
        {"value": (low + high) / 2, "state": state}
        for low, high, state in stretches
        if high - low > (top - bottom) / 20
    ]
    layers = [
        {
            "data": {"values": behind},
            "mark": {"type": "rect", "opacity": 0.12, "aria": False},
            "encoding": {"y": y, "y2": {"field": "high"}, "color": colour},
        },
        {
            "data": {"values": named},
            "mark": {"type": "text", "x": "width", "dx": 8, "align": "left", "fontSize": 12, "aria": False},
            "encoding": {"y": y, "text": {"field": "state"}, "color": colour},
        },
        {
            "mark": {
                "type": "line",
                "color": "#39435a",
                "invalid": "break-paths-show-domains",
                "aria": False,
            },
            "encoding": {"x": x, "y": y},
        },
        {
            "mark": {"type": "point", "filled": True, "opacity": 1},
            "encoding": {
                "x": x,
                "y": y,
                "color": colour,
                "shape": by_state(_SHAPES),
                "description": tip,
                "size": {"field": "size", "type": "quantitative", "scale": None},
            },
        },
        {
            "mark": {"type": "text", "dy": 16, "fontSize": 11, "color": "#182030", "aria": False},
            "encoding": {"x": x, "y": y, "text": {"field": "stale"}},
        },
    ]
    specification = {"width": 1150, "height": 200, "data": {"values": rows}, "layer": layers}
    return chart(
        specification, f"The {points[0].reading.dimension} over its bands. The table below has the values."
    )
