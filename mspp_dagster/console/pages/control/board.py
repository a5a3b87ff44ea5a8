"""Many collections at once: the board, a period's report, and the journal."""

from collections.abc import Sequence
from functools import partial

from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.pages.control.periods import choose
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.periods.period import has_period, period_of
from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console import process_control
from mspp_dagster.work.journal.entry_text import describe
from mspp_dagster.work.running.leases import now

routes = Routes()

_PERIODS, _DATASETS, _ENTRIES, _REPORTED = 12, 25, 100, 100


def _collections(model: Model, name: str, periods: Sequence[str]) -> list[Collection]:
    span = model.datasets[name].periods
    if span is None:
        return [Collection(name, "")]
    return [Collection(name, period) for period in periods if has_period(span, period_of(period))]


def _rows(
    periods: Sequence[str], search: str, show: str, page: int, project: Project
) -> tuple[ListPage[str], dict[tuple[str, str | None], Status]]:
    model, last = project.model(), period_of(periods[-1]) if periods else None
    names = [
        name
        for name, dataset in model.datasets.items()
        if dataset.frequency in (None, last and last.frequency)
        and search.casefold() in f"{name} {dataset.title} {dataset.group or ''}".casefold()
    ]
    if show == "stale":
        names = [
            name
            for name in names
            if not process_control.are_current(project, _collections(model, name, periods))
        ]
    shown = ListPage.of(names, page, _DATASETS)
    statuses = process_control.statuses_of(
        project, [collection for name in shown.rows for collection in _collections(model, name, periods)]
    )
    return shown, {(status.dataset, status.period): status for status in statuses}


@routes.get("/board", rights.STATUS)
def board(visit: Visit, period: str = "", search: str = "", show: str = "", page: int = 1) -> Response:
    model = visit.project.model()
    choice = choose((dataset.periods for dataset in model.datasets.values()), period)
    end = max(choice.series.index(choice.chosen) + 1, _PERIODS) if choice.chosen else 0
    periods = choice.series[end - _PERIODS : end]
    asked = tuple(periods), search.strip(), show, page
    names, statuses = visit.remembered(("board", asked), partial(_rows, *asked))
    return visit.page(
        "control/board.html",
        model=model,
        choice=choice,
        periods=periods,
        earlier=choice.series[end - _PERIODS - 1] if end > _PERIODS else None,
        later=choice.series[: end + _PERIODS][-1] if end < len(choice.series) else None,
        names=names,
        statuses=statuses,
        search=search,
        show=show,
    )


@routes.get("/report", Right.VIEW)
def report(visit: Visit, period: str = "", page: int = 1) -> Response:
    model = visit.project.model()
    choice = choose((dataset.periods for dataset in model.datasets.values()), period)

    def gather(project: Project) -> dict[str, object]:
        collections = [
            collection for name in model.datasets for collection in _collections(model, name, [choice.chosen])
        ]
        statuses = process_control.statuses_of(project, collections)
        return {
            "statuses": statuses,
            "current": sum(status.timeliness == CURRENT for status in statuses),
            "approved": sum(status.acceptance != "none" for status in statuses),
            "quality": project.dq.report(period=choice.chosen or None) if project.dq.subjects() else [],
            "decisions": process_control.decisions(project, choice.chosen),
        }

    found = visit.remembered(("report", choice.chosen), gather)
    return visit.page(
        "control/report.html",
        model=model,
        choice=choice,
        at=now(),
        describe=describe,
        most=None if page == 0 else _REPORTED,
        **found,
    )


@routes.get("/journal", Right.VIEW)
def journal(visit: Visit, name: str = "", period: str = "", before: int | None = None) -> Response:
    events = visit.project.history(name.strip() or None, period.strip() or None, last=_ENTRIES, before=before)
    older = events[0].id if len(events) == _ENTRIES else None
    return visit.page(
        "control/journal.html", events=events[::-1], older=older, name=name, period=period, describe=describe
    )
