"""Charts: a Vega-Lite specification drawn on the server, as SVG that needs no script."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from lxml import etree
from markupsafe import Markup

from mspp_dagster.console.chart_process import as_svg

ACCENT = "#2456c4"
STATE_COLOURS = {"normal": "#1a7f4b", "warning": "#b97a00", "undefined": "#6b7280", "critical": "#c22f2f"}

_SVG = "{http://www.w3.org/2000/svg}"
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_TEXT = {"labelColor": "#4b5565", "titleColor": "#4b5565", "labelFontSize": 12, "titleFontSize": 12}
_FOR_PHONES = {"width": 320, "autosize": {"type": "fit-x", "contains": "padding"}}
_LOOK = {
    "background": "transparent",
    "font": "sans-serif",
    "view": {"stroke": None},
    "mark": {"color": ACCENT},
    "axis": {**_TEXT, "gridColor": "#e9ecf1", "domainColor": "#c9cfd9", "tickColor": "#c9cfd9"},
    "legend": _TEXT,
    "range": {"category": [ACCENT, "#e07b1a", "#12897f", "#8a4fc7", "#c2407a", "#6b7280", "#8a6d1f"]},
}


def chart(specification: Mapping[str, Any], description: str) -> Markup:
    """A specification drawn as SVG for a page: as wide as it says, and again for a phone.

    Users' text belongs in `data.values` only: a field's name or an expression is code to Vega.

    A mark's `description` channel, by default its values, becomes its tooltip. The `href` channel is not
    drawn, so put links in a table beside the chart.
    """
    variants = {"chart": specification}
    # A map's projection has a scale of its own, so it cannot be drawn narrower.
    if "projection" not in specification:
        variants["chart for-phones"] = {**specification, **_FOR_PHONES}
    try:
        drawings = [
            _drawn(json.dumps(_printable({"config": _LOOK, **variant}), allow_nan=False), classes)
            for classes, variant in variants.items()
        ]
    except LookupError:
        return Markup('<p class="empty">The chart "{}" could not be drawn.</p>').format(description)
    figure = Markup('<figure class="scroll" tabindex="0" role="img" aria-label="{}">{}</figure>')
    return figure.format(description, Markup().join(drawings))


def _printable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _printable(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable, value))
    return _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value


@lru_cache(maxsize=256)
def _drawn(specification: str, classes: str) -> Markup:
    if (text := as_svg(specification)) is None:
        raise LookupError  # Which is not cached.
    svg = etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False, huge_tree=True))
    for element in svg.iter(f"{_SVG}*"):
        element.attrib.pop("style", "")
    for element in svg.iter(f"{_SVG}path", f"{_SVG}line"):
        if label := element.get("aria-label"):
            etree.SubElement(element, f"{_SVG}title").text = label
    svg.set("class", classes)
    return Markup(etree.tostring(svg, encoding="unicode"))
