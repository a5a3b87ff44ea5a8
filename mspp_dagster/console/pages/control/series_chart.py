"""The chart of a figure across periods, with the year before and the latest release."""

from typing import Any

from markupsafe import Markup

from mspp_dagster.console.charts import ACCENT, STATE_COLOURS, chart
from mspp_dagster.console.rendering import number
from mspp_dagster.control.approvals.way_out import Kind
from mspp_dagster.control.versions.series import FigureSeries, SeriesVersion
from mspp_dagster.engines.series import Figure

OBJECTIONS: dict[Kind, tuple[str, str]] = {
    "stale": ("out_of_date", "not current"),
    "condemned": ("condemned", "built on a condemned source"),
    "quality": ("critical", "quality not acceptable"),
    "unapproved": ("", "not approved"),
}
"""The badge and the words for each kind of objection."""

_PRESENT, _YEAR_BEFORE, _RELEASED = "Figure", "A year before", "Latest release"
_STALE, _UNFIT = "Not current", "Not fit to use"
_LOOKS = {
    _PRESENT: (ACCENT, "circle"),
    _YEAR_BEFORE: ("#6b7280", "square"),
    _RELEASED: ("#b85c00", "diamond"),
    _STALE: (STATE_COLOURS["critical"], "cross"),
    _UNFIT: (STATE_COLOURS["critical"], "triangle-down"),
}
_FARTHEST = 1e300
"""Vega cannot scale an axis that goes beyond it."""


def series_title(series: FigureSeries) -> str:
    """What the figure is, such as "Sum of births, sex F"."""
    column = series.choice.column or "Number of rows"
    picked = (f"{name} {value}" for name, value in series.choice.picked.items())
    return ", ".join([f"Sum of {column}" if series.is_sum else column, *picked])


def _mark(period: str, line: str, side: SeriesVersion, figure: Figure) -> dict[str, Any]:
    look = line
    if "stale" in side.objections:
        look = _STALE
    elif {"condemned", "quality"} & set(side.objections):
        look = _UNFIT
    remarks = [figure.remark, *(OBJECTIONS[kind][1] for kind in side.objections)]
    is_drawn = figure.value is not None and abs(float(figure.value)) < _FARTHEST
    return {
        "period": period,
        "line": line,
        "look": look,
        "value": float(figure.value or 0) if is_drawn else None,
        # A release that equals the figure shows around it.
        "size": {_RELEASED: 260, _PRESENT: 70, _YEAR_BEFORE: 36}[line] * (1 if look == line else 2),
        "tip": ", ".join(filter(None, [f"{period}, {line.lower()}: {number(figure.value)}", *remarks])),
    }


def series_chart(series: FigureSeries) -> Markup | None:
    """The chart, or None without a figure to draw. A period without one is a gap in its line."""
    marks = [
        _mark(point.sources.period, line, side, figure)
        for point in series.points
        for line, side, figure in (
            (_RELEASED, point.sources.released, point.released),
            (_YEAR_BEFORE, point.sources.year_before, point.year_before),
            (_PRESENT, point.sources.present, point.present),
        )
    ]
    if not (drawn := [mark for mark in marks if mark["value"] is not None]):
        return None
    looks = [look for look in _LOOKS if any(mark["look"] == look for mark in drawn)]
    legend = {"orient": "top", "title": None, "columns": 2, "symbolOpacity": 1}

    def by_look(part: int) -> dict[str, Any]:
        scale = {"domain": looks, "range": [_LOOKS[look][part] for look in looks]}
        return {"field": "look", "type": "nominal", "scale": scale, "legend": legend}

    def line(name: str, dashes: list[int]) -> dict[str, Any]:
        style = {"color": _LOOKS[name][0], "strokeDash": dashes, "invalid": "break-paths-show-domains"}
        return {
            "data": {"values": [mark for mark in marks if mark["line"] == name]},
            "mark": {"type": "line", "aria": False, **style},
        }

    points = {
        "data": {"values": drawn},
        "mark": {"type": "point", "filled": True, "opacity": 1, "stroke": "#fff", "strokeWidth": 1},
        "encoding": {
            "color": by_look(0),
            "shape": by_look(1),
            "size": {"field": "size", "type": "quantitative", "scale": None},
            "description": {"field": "tip"},
        },
    }
    is_whole = all(mark["value"].is_integer() for mark in drawn)
    specification = {
        "width": 1050,
        "height": 260,
        "encoding": {
            "x": {
                "field": "period",
                "type": "ordinal",
                "title": None,
                "scale": {"domain": [point.sources.period for point in series.points]},
                "axis": {"labelAngle": 0, "labelOverlap": "greedy", "labelSeparation": 10},
            },
            "y": {
                "field": "value",
                "type": "quantitative",
                "title": None,
                "scale": {"zero": False, "padding": 14},
                "axis": {"tickCount": 6, "format": ",.12~r"} | ({"tickMinStep": 1} if is_whole else {}),
            },
        },
        "layer": [line(_YEAR_BEFORE, [5, 4]), line(_PRESENT, [1, 0]), points],
    }
    return chart(
        specification, f"{series_title(series)}, in each period. The table under it has the figures."
    )
