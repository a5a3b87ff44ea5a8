"""Which datasets link, and how well: all of them, and one."""

from collections.abc import Sequence
from typing import NamedTuple

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.linkage.graph import integrability_graph
from mspp_dagster.console.pages.linkage.surveys import Values, values_from_rates, way_of
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Routes
from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.linkage.reports.rates import Rate
from mspp_dagster.model import selection
from mspp_dagster.model.periods.period import label, public_period
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console.linkage_survey import LinkageBrowser, PairRates, end_of

routes = Routes()

_SIDE = 10
"""Of the heat map."""
_PERIODS = 400


class Cell(NamedTuple):
    """A pair's linkage rate, by the first of its ways to link."""

    reading: PairRates
    rate: Rate | None
    ways: int
    way: str | None
    """Where there is a choice."""


def _cell(reading: PairRates, identifier: str | None = None) -> Cell:
    rates = [rate for rate in reading.rates if rate.measure is None and identifier in (None, rate.identifier)]
    way = way_of(rates[0]) if rates and (identifier or len(rates) > 1) else None
    return Cell(reading, rates[0] if rates else None, len(rates), way)


@routes.get("/linkage", rights.LINKAGE_REPORT)
def overview(
    visit: Visit, search: str = "", identifier: str = "", period: str = "", page: int = 1, across: int = 1
) -> Response:
    def ask(browser: LinkageBrowser) -> Values:
        held, asked = browser.identifiers(), selection.asked_span(public_period(period))
        names = [
            name
            for name, identifiers in held.items()
            if search.casefold() in name.casefold() and (not identifier or identifier in identifiers)
        ]
        lefts = ListPage.of(names, page, _SIDE)
        shared = browser.shared(lefts.rows, identifier or None)
        partners = {right for _, right in shared}
        rights = ListPage.of([name for name in held if name in partners], across, _SIDE)
        shared = {pair: identifiers for pair, identifiers in shared.items() if pair[1] in rights.rows}
        computed = browser.computed(shared)
        readings = browser.latest(computed, asked.last if asked else None)
        periods = sorted(
            {computed_period for some in computed.values() for computed_period in some if computed_period},
            key=end_of,
            reverse=True,
        )
        return {
            "identifiers": list(browser.pairs.index),
            "periods": list(dict.fromkeys(filter(None, [*map(label, periods[:_PERIODS]), period]))),
            "lefts": lefts,
            "rights": rights,
            "shared": shared,
            "cells": {pair: _cell(reading, identifier or None) for pair, reading in readings.items()},
        }

    found = values_from_rates(visit, (search, identifier, period, page, across), ask)
    graph = integrability_graph(found["lefts"].rows, found["shared"])
    return visit.page(
        "linkage/overview.html", **found, graph=graph, search=search, identifier=identifier, period=period
    )


@routes.get("/linkage/dataset", rights.LINKAGE_REPORT)
def dataset(visit: Visit, name: str, page: int = 1) -> Response:
    def ask(browser: LinkageBrowser) -> Values:
        browser.pairs.check_name(name)
        model, semantics = browser.pairs.model, browser.pairs.semantics
        shared = browser.shared([name])
        partners = ListPage.of([right for _, right in shared], page, 20)
        both = [pair for other in partners.rows for pair in ((name, other), (other, name))]
        tables = semantics.settings.tables.get(name, [name])
        return {
            "dataset": model.datasets.get(name),
            "tables": tables,
            "meanings": [meaning for table in tables for meaning in _meanings(browser, table)],
            "partners": partners,
            "shared": shared,
            "cells": {
                pair: _cell(reading) for pair, reading in browser.latest(browser.computed(both)).items()
            },
        }

    found = values_from_rates(visit, ("dataset", name, page), ask)
    status = found["dataset"] and visit.remembered(
        ("linkage volume", name), lambda project: _latest(project, name)
    )
    return visit.page("linkage/dataset.html", **found, name=name, status=status)


def _meanings(browser: LinkageBrowser, table: str) -> Sequence[tuple[str, str, str, str, str]]:
    """The table, the column, the role, the concept and what the model says of them."""
    semantics, notes = browser.pairs.semantics, browser.pairs.model.datasets[table].column_notes
    if (profile := semantics.profiles.get(table)) is None:
        return []
    named = [
        *((key.label, "identifier", key.identifier) for key in profile.keys),
        *((stratum.column, "stratum", stratum.concept) for stratum in profile.strata),
        *((measure.column, "measure", measure.concept) for measure in profile.measures),
    ]
    return [
        *(
            (table, *meaning, notes.get(meaning[0]) or semantics.concepts[meaning[2]].description)
            for meaning in named
        ),
        *(
            (table, column, role.replace("_", " "), "", notes.get(column, ""))
            for role, column in profile.timing._asdict().items()
            if column
        ),
    ]


def _latest(project: Project, name: str) -> Status | None:
    """Of the last collection that has a version."""
    return next((status for status in reversed(project.status(name)) if status.version), None)
