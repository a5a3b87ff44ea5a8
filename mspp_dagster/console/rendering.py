"""Pages from templates. Everything is escaped unless it is Markup."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import jinja2
from starlette.responses import HTMLResponse

from mspp_dagster.console.forms.fields import form_id, form_shown
from mspp_dagster.texts import counted

T = TypeVar("T")


def url(path: str, /, **parameters: object) -> str:
    """A path with a query. Parameters that are None or empty are left out, and a list repeats its name."""
    given = {name: value for name, value in parameters.items() if value is not None and value != ""}
    return f"{path}?{urlencode(given, doseq=True)}".rstrip("?")


@dataclass(frozen=True)
class ListPage(Generic[T]):
    """One page of a list, for the macro `pager`."""

    rows: Sequence[T]
    page: int
    size: int
    total: int

    @staticmethod
    def of(everything: Sequence[T], page: int, size: int = 50) -> "ListPage[T]":
        page = max(1, min(page, -(-len(everything) // size)))
        return ListPage(everything[(page - 1) * size : page * size], page, size, len(everything))


def number(value: float | Decimal | Fraction | None, digits: int = 4) -> str:
    """A number for a page, with whole numbers in full.

    Others to `digits` places, or more where they would look whole.
    """
    if value is None:
        return "–"  # noqa: RUF001
    if not math.isfinite(value):
        if math.isnan(value):
            return "not a number"
        return "-∞" if value < 0 else "∞"
    if value == int(value):
        return f"{int(value):,}"
    for places in range(digits, 18):
        if "." in (text := f"{float(value):,.{places}f}".rstrip("0").rstrip(".")):
            return text
    return f"{float(value):.{digits}g}" if abs(float(value)) < 1 else text


def percent(share: float | Fraction | None) -> str:
    """A share as a percentage, which is never 100% or 0% for what is not."""
    if share is None or not math.isfinite(share):
        return number(share)
    text = f"{float(share):.1%}"
    return {"100.0%": ">99.9%" if share < 1 else text, "0.0%": "<0.1%" if share else text}.get(text, text)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return number(None)
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if abs(seconds) >= length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s" if abs(seconds) >= 1 else f"{seconds * 1000:.0f} ms"


@jinja2.pass_context
def moment(context: jinja2.runtime.Context, at: datetime | None, seconds: bool = False) -> str:
    """A time for a page, in the project's time zone."""
    zone = ZoneInfo(context["visit"].server_state.model.settings.timezone)
    form = "%Y-%m-%d %H:%M:%S %Z" if seconds else "%Y-%m-%d %H:%M %Z"
    return number(None) if at is None else at.astimezone(zone).strftime(form)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals["url"] = url
TEMPLATES.globals |= {"form_id": form_id, "form_shown": form_shown}
TEMPLATES.filters |= {
    function.__name__: function for function in (number, percent, duration, moment, counted)
}


def render(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    text = TEMPLATES.get_template(template).render(values)
    return HTMLResponse(text.encode(errors="replace"), status)
