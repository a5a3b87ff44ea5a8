"""How well one dataset links to another, and the query behind that."""

from collections.abc import Callable, Iterable
from typing import Annotated, Literal

from fastapi import Form, Query
from pydantic import BaseModel, ConfigDict
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.linkage import figures
from mspp_dagster.console.pages.linkage.surveys import Values, values_from_rates, way_of
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.console.tasks import Wording
from mspp_dagster.errors import DataError, UsageError
from mspp_dagster.linkage.reports.maps import read_map
from mspp_dagster.linkage.reports.rates import Rate
from mspp_dagster.model.linkage.pairs import Pair
from mspp_dagster.model.periods.period import Period, each_period, has_period, label, public_period
from mspp_dagster.project.verbs.for_console.linkage_survey import LinkageBrowser, PairRates, last_year
from mspp_dagster.project.verbs.linkage import periods_of_pair

routes = Routes()

_NEARBY = 200
_ORDERS: dict[str, Callable[[Rate], tuple[bool, float]]] = {
    "value": lambda _rate: (False, 0),
    "rate": lambda rate: (rate.rate is None, rate.rate or 0),
    "total": lambda rate: (rate.total is None, -float(rate.total or 0)),
}


class PairRequest(BaseModel):
    """What the address of a pair's page asks to see."""

    model_config = ConfigDict(frozen=True)

    left: str
    right: str
    period: str = ""
    way: str = ""
    weight: str = ""
    stratum: str = ""
    value: str = ""
    """Of the stratum, to follow over time."""
    level: int = 0
    search: str = ""
    order: Literal["value", "rate", "total"] = "value"
    page: int = 1


def _named(concept: str | None, column: str | None) -> str:
    return f"{concept}" if column in (None, concept) else f"{concept} ({column})"


def _weight(aggregate: str | None, measure: str | None, column: str | None) -> str:
    return f"{aggregate} of {_named(measure, column)}" if measure else ""


def _chosen(wanted: str, options: Iterable[str], what: str) -> str:
    """By default the first."""
    known = list(options)
    if wanted and wanted not in known:
        raise UsageError(f'This pair has no {what} "{wanted}". Open it again from the Linkage page.')
    return wanted or next(iter(known), "")


def _period(browser: LinkageBrowser, pair: Pair, wanted: str) -> Period | None:
    """By default the last that has rates."""
    if wanted and pair.periods is not None:
        return periods_of_pair(pair, wanted)[-1]
    computed = browser.computed([(pair.left, pair.right)])[pair.left, pair.right]
    if not (periods := computed or each_period(pair.periods)):
        raise UsageError(f"{pair.left} has no period yet, so there are no rates.")
    return periods[-1]


def pair_in_period(visit: RequestContext, left: str, right: str, period: str) -> Values:
    """The values that the tabs of a pair share: its period, and whether the view is the protected one."""

    def ask(browser: LinkageBrowser) -> Values:
        return {"period": label(_period(browser, browser.pairs.find(left, right), period))}

    return values_from_rates(visit, ("period", left, right, period), ask)


def _view(browser: LinkageBrowser, asked: PairRequest) -> Values:
    pair = browser.pairs.find(asked.left, asked.right)
    period, periods = _period(browser, pair, asked.period), each_period(pair.periods)
    links = [link for link in pair.links if link.right_column or not browser.protected] or pair.links
    ways = {way_of(link): link.identifier for link in links}
    weights = [
        _weight(each, measure.concept, measure.column)
        for measure in pair.measures
        for each in measure.aggregates
    ]
    strata = {_named(candidate.concept, candidate.column): candidate for candidate in pair.strata}
    way, weight = _chosen(asked.way, ways, "way to link"), _chosen(asked.weight, ["", *weights], "weight")
    stratum = strata.get(stratum_name := _chosen(asked.stratum, strata, "stratum"))

    def told(rate: Rate) -> tuple[str, str]:
        return (
            way_of(rate),
            _weight(rate.aggregate, rate.measure, rate.measure_column),
        )

    def overall(reading: PairRates) -> Rate | None:
        return next(
            (rate for rate in reading.rates if not rate.stratum and told(rate) == (way, weight)), None
        )

    def cells(reading: PairRates) -> list[Rate]:
        return [
            rate
            for rate in reading.rates
            if stratum
            and rate.stratum == stratum.concept
            and (rate.stratum_column == stratum.column or not pair.is_of_table)
            and told(rate) == (way, weight)
        ]

    def followed(reading: PairRates) -> Rate | None:
        return next((cell for cell in cells(reading) if cell.stratum_value == asked.value), None)

    by = [stratum.concept] if stratum else []
    (reading,) = browser.readings(pair, [period], by)
    history = browser.readings(pair, last_year(pair, period), by if asked.value else []) if period else []
    every, at = cells(reading), periods.index(period)
    shown = [cell for cell in every if asked.level in (0, cell.level)]
    found = [cell for cell in shown if asked.search.casefold() in (cell.stratum_value or "").casefold()]
    reverse = browser.pairs.all.get((pair.right, pair.left))
    return {
        "periods": [
            label(nearby) for nearby in reversed(periods[max(0, at - _NEARBY) : at + _NEARBY]) if nearby
        ],
        "has_reverse": reverse is not None,
        "has_same_periods": reverse is not None and has_period(reverse.periods, period),
        "is_of_tables": {pair.left, pair.right} <= browser.pairs.model.datasets.keys(),
        "ways": list(ways),
        "way": way,
        "identifier": ways[way],
        "weights": weights,
        "strata": list(strata),
        "stratum": stratum_name,
        "concept": stratum and browser.pairs.semantics.concepts[stratum.concept],
        "reading": reading,
        "rate": overall(reading),
        "overall": [(*told(rate), rate) for rate in reading.rates if not rate.stratum],
        "history": [(past, overall(past), followed(past)) for past in history],
        "levels": sorted({cell.level for cell in every if cell.level}),
        "shown": tuple(shown),
        "cells": ListPage.of(sorted(found, key=_ORDERS[asked.order]), asked.page, 25),
    }


@routes.get("/linkage/pair", rights.LINKAGE_REPORT)
def pair(visit: Visit, asked: Annotated[PairRequest, Query()]) -> Response:
    found = values_from_rates(visit, asked, lambda browser: _view(browser, asked))
    areas, fault = None, ""
    if found["concept"] and found["concept"].map and found["shown"]:
        try:
            areas = read_map(visit.project.root, found["concept"])
        except DataError as error:
            fault = str(error)
    names = {area.value: area.name for area in areas.areas} if areas else {}
    drawn = {
        "series": figures.series(found["history"], asked.value),
        "bars": figures.bars(found["shown"], names),
        "map": areas and figures.choropleth(areas, found["shown"], bool(asked.level)),
    }
    return visit.page(
        "linkage/pair.html", **found, asked=asked, names=names, drawn=drawn, areas=areas, fault=fault
    )


@routes.get("/linkage/sql", rights.LINKAGE_SQL)
def sql(
    visit: Visit,
    left: str,
    right: str,
    period: str = "",
    dialect: str = "duckdb",
    gives: Literal["rates", "rows"] = "rates",
    reads: Literal["files", "tables"] = "files",
) -> Response:
    found = pair_in_period(visit, left, right, period)
    text = visit.project.linkage.sql(
        left,
        right,
        public_period(found["period"]),
        dialect=dialect,
        rows=gives == "rows",
        tables=reads == "tables",
    )
    return visit.page(
        "linkage/sql.html",
        **found,
        left=left,
        right=right,
        dialect=dialect,
        gives=gives,
        reads=reads,
        text=text,
    )


@routes.post("/linkage/compute", rights.COMPUTE_LINKAGE)
def compute(
    visit: Visit,
    back: Annotated[str, Form()] = "/linkage",
    left: Annotated[str, Form()] = "",
    right: Annotated[str, Form()] = "",
) -> Response:
    title = f"Link {left} to {right}" if left and right else "Compute the linkage rates"
    return visit.follow(
        visit.start(
            title,
            lambda project: project.linkage.compute(left or None, right or None),
            Wording("Computing the linkage rates", "The linkage rates are computed."),
        ),
        back,
    )
