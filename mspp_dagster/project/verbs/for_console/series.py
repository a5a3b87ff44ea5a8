"""The questions behind a dataset's chart: which versions may be shown, and their figures."""

from collections.abc import Mapping

from mspp_dagster.control.versions.series import FigureSeries, SeriesSources, read_series, series_periods
from mspp_dagster.control.versions.summing import summing_of
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.selection import find_dataset
from mspp_dagster.project.project import Project


def series_sources(project: Project, around: Collection) -> SeriesSources:
    """The versions that the actor may see in the periods around a collection. It reads none of their rows."""
    session = project.session()
    dataset, chosen = find_dataset(session.model, around.dataset), period_of(around.period)
    if chosen is None:
        raise UsageError(f"{dataset.name} has no periods, so there is nothing to chart.")
    periods = series_periods(dataset, chosen, session.history, session.way_out, session.audience)
    engine = project.reader(session.store)
    summing = summing_of(session.model, dataset.name, session.history, session.store, engine)
    return SeriesSources(dataset, periods, session.store, summing)


def figure_series(
    project: Project, sources: SeriesSources, column: str | None, key: Mapping[str, str]
) -> FigureSeries:
    """One column's figures in those versions, for some values of the key."""
    return read_series(project.reader(sources.store), sources, column, key)
