"""A pair's charts. Each draws only the rates that it is given, and none if they have no figure."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from textwrap import wrap
from typing import Any

from markupsafe import Markup

from mspp_dagster.console.charts import ACCENT, chart
from mspp_dagster.console.rendering import percent
from mspp_dagster.linkage.reports.maps import Map
from mspp_dagster.linkage.reports.rates import Rate
from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.project.verbs.for_console.linkage_survey import PairRates

_BARS = 16
_LABELLED = 30
_LETTERS_IN_A_LINE = 24
_RATE = {"field": "rate", "type": "quantitative", "title": None}
_AXIS = {"format": ".2~%", "tickCount": 5}
_TOLD = {"description": {"field": "told"}}
_INK = "#182030"


def _called(value: str | None, name: str | None) -> str:
    return " ".join(filter(None, (value, name)))


def _point(name: str, rate: Rate | None) -> dict[str, Any]:
    share = None if rate is None else rate.rate
    text = "no figure" if share is None else percent(share)
    if rate is not None and rate.timeliness != CURRENT:
        text += " (not current)"
    return {"name": name, "rate": share, "text": text, "told": f"{name}: {text}"}


def series(history: Sequence[tuple[PairRates, Rate | None, Rate | None]], value: str) -> Markup | None:
    """A line chart of the rate in each period. A period without a figure is a gap in the line."""
    names = ["overall", f"only {value}"] if value else ["overall"]
    points = [
        _point(str(reading.period), rate)
        | {"line": line, "state": "current" if reading.timeliness in (None, CURRENT) else "not current"}
        for reading, *rates in history
        for line, rate in zip(names, rates, strict=False)
    ]
    if all(point["rate"] is None for point in points):
        return None
    is_stale = any(point["state"] != "current" for point in points)
    legend = {"orient": "top", "title": None}
    lines = {"field": "line", "sort": None, "legend": legend if value else None}
    shapes = {"domain": ["current", "not current"], "range": ["circle", "cross"]}
    specification = {
        "width": 560,
        "height": 190,
        "data": {"values": points},
        "encoding": {
            "x": {
                "field": "name",
                "type": "ordinal",
                "title": None,
                "scale": {"domain": [reading.period for reading, _, _ in history]},
                "axis": {"labelAngle": 0, "labelOverlap": "parity", "labelSeparation": 8, "ticks": False},
            },
            "y": _RATE | {"scale": {"zero": False, "padding": 12, "nice": False}, "axis": _AXIS},
            "color": lines,
        },
        "layer": [
            {"mark": {"type": "line", "aria": False}, "encoding": {"strokeDash": lines | {"legend": None}}},
            {
                "mark": {
                    "type": "point",
                    "filled": True,
                    "opacity": 1,
                    "size": 70 if len(history) < 60 else 14,
                },
                "encoding": _TOLD
                | {"shape": {"field": "state", "scale": shapes, "legend": legend if is_stale else None}},
            },
        ],
    }
    return chart(specification, "The rate in each period. The table under it has the figures.")


def bars(cells: Sequence[Rate], names: Mapping[str | None, str | None]) -> Markup | None:
    """A bar chart of the lowest rates."""
    lowest = sorted((cell for cell in cells if cell.rate is not None), key=lambda cell: cell.rate or 0)[
        :_BARS
    ]
    points = [
        _point(
            _called(cell.stratum_value, names.get(cell.stratum_value)) if cell.stratum_value else "(empty)",
            cell,
        )
        for cell in lowest
    ]
    if not points:
        return None
    # A long name takes several lines, which leaves room for the bars on a phone.
    for point in points:
        point["name"] = "\n".join(wrap(point["name"], _LETTERS_IN_A_LINE))
    lines = max(point["name"].count("\n") + 1 for point in points)
    names_axis = {
        "ticks": False,
        "labelPadding": 6,
        "labelLimit": 0,
        "labelExpr": r"split(datum.value, '\n')",
    }
    specification = {
        "width": 430,
        "padding": {"left": 5, "top": 5, "bottom": 5, "right": 24},
        "height": {"step": 9 + 14 * lines},
        "data": {"values": points},
        "encoding": {
            "y": {"field": "name", "sort": None, "title": None, "axis": names_axis},
            "x": _RATE | {"stack": None, "axis": _AXIS, "scale": {"domain": {"unionWith": [0, 1]}}},
        },
        "layer": [
            {"mark": {"type": "bar", "cornerRadiusEnd": 3, "height": {"band": 0.75}}, "encoding": _TOLD},
            {
                "mark": {"type": "text", "align": "left", "dx": 5, "fontSize": 12, "color": _INK},
                "encoding": {"text": {"field": "text"}},
            },
        ],
    }
    return chart(specification, "The lowest rates, as bars. The table under them has every figure.")


@lru_cache(maxsize=32)
def choropleth(areas: Map, cells: tuple[Rate, ...], is_one_level: bool) -> Markup | None:
    """A map of the rates.

    Small areas lie on large ones. At one level of a hierarchy, those of the others lie beneath.
    """
    rates = {
        cell.stratum_value: cell for cell in cells if cell.stratum_value is not None and cell.rate is not None
    }
    ordered = sorted(areas.areas, key=lambda area: (is_one_level and area.value in rates, -area.size))
    features = [
        _point(_called(area.value, area.name), rates.get(area.value or ""))
        | {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": area.rings}}
        | {"x": area.middle[0], "y": area.middle[1], "value": area.value}
        for area in ordered
        if area.rings
    ]
    if all(feature["rate"] is None for feature in features):
        return None
    scale = min(470 / max(areas.width, 1), 380 / max(areas.height, 1))
    colour = _RATE | {
        "scale": {"range": ["#f1f5fe", "#7da2ee" if len(features) <= _LABELLED else ACCENT]},
        "legend": {"format": ".1%", "gradientLength": 140},
        "condition": {"test": "datum.rate === null", "value": "#d5d8de"},
    }
    layers: list[dict[str, Any]] = [
        {
            "mark": {"type": "geoshape", "stroke": "#5f6b80", "strokeWidth": 0.5, "invalid": "show"},
            "encoding": _TOLD | {"color": colour},
        }
    ]
    if len(features) <= _LABELLED:
        layers.append(
            {
                "transform": [{"calculate": "[datum.value, datum.text]", "as": "label"}],
                "mark": {"type": "text", "fontSize": 11, "color": _INK, "dy": -6, "limit": 120},
                "encoding": {
                    "longitude": {"field": "x"},
                    "latitude": {"field": "y"},
                    "text": {"field": "label"},
                },
            }
        )
    specification = {
        "width": round(areas.width * scale),
        "height": round(areas.height * scale),
        "projection": {"type": "identity", "scale": scale, "translate": [0, 0]},
        "data": {"values": features},
        "layer": layers,
    }
    return chart(specification, "The rates on a map. The table under it has every figure.")
