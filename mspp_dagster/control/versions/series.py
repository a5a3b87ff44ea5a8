"""One figure of a dataset across periods, beside the same figure a year before and as last released."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from mspp_dagster.control.approvals.releases import Release, read_releases
from mspp_dagster.control.approvals.way_out import Audience, Kind, WayOut
from mspp_dagster.control.versions.browsing import approved_only, present_choice
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.engines.rows import Rows
from mspp_dagster.engines.series import (
    NOT_SUMMABLE,
    Figure,
    FigureChoice,
    VersionScan,
    first_match,
    listed_values,
    read_figures,
    scan_of,
)
from mspp_dagster.engines.sums import MOST_CODES, Summing
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.model.periods.period import Period, label, parse_period
from mspp_dagster.storage.store import Store
from mspp_dagster.work.journal.history import History, Version

ROW_COUNT = "*"
"""Asked for in place of a column, it gives the number of rows."""
MOST_PERIODS = 36
MOST_ROWS_READ, MOST_ROWS_SUMMED = 20_000_000, 1_000_000
"""A series has fewer periods where more would take more rows than these. It always has the chosen one."""


@dataclass(frozen=True)
class SeriesVersion:
    """The version that gives a figure, with what speaks against it."""

    version: Version | None
    objections: Sequence[Kind] = ()
    absence: str = ""
    """Why there is no version."""


@dataclass(frozen=True)
class SeriesPeriod:
    """One period of a series, with the three versions whose figures are compared."""

    period: str
    present: SeriesVersion
    year_before: SeriesVersion
    released: SeriesVersion
    release: str | None

    @property
    def versions(self) -> list[Version]:
        return [side.version for side in (self.present, self.year_before, self.released) if side.version]


@dataclass(frozen=True)
class SeriesSources:
    """All that a series may be read from, for one audience. It holds no figure."""

    dataset: Dataset
    periods: list[SeriesPeriod]
    """The nearest to the chosen period first."""
    store: Store
    summing: Summing


@dataclass(frozen=True)
class SeriesPoint:
    """The figures of one period."""

    sources: SeriesPeriod
    present: Figure
    year_before: Figure
    released: Figure

    @property
    def yearly_change(self) -> float | None:
        """The change since the year before, as a share of that figure's size."""
        if self.present.value is None or not self.year_before.value:
            return None
        before = float(self.year_before.value)
        return (float(self.present.value) - before) / abs(before)

    @property
    def is_revised(self) -> bool:
        """Whether the figure differs from the released one."""
        sides = self.sources.present.version, self.sources.released.version
        if None in sides or sides[0] == sides[1]:
            return False
        return self.present.value != self.released.value


@dataclass(frozen=True)
class FigureSeries:
    """One figure across periods, and the other figures that could be chosen."""

    choice: FigureChoice
    points: list[SeriesPoint] = field(default_factory=list)
    """Earliest first. Empty if no period has data."""
    columns: list[str] = field(default_factory=list)
    key_values: dict[str, list[str] | None] = field(default_factory=dict)
    """The values of each key column. None where they are too many to list."""
    is_sum: bool = False
    is_shortened: bool = False
    """Whether periods were left out for their size."""

    @property
    def lacks_a_key_value(self) -> bool:
        """Whether several rows match in some period, and picking more of the key could leave one."""
        is_open = None in self.choice.key.values()
        return is_open and any(point.present.remark.endswith(NOT_SUMMABLE) for point in self.points)


def year_before(period: Period) -> Period | None:
    """The period of the same name in the year before. A 53rd week or a 29 February may have none."""
    try:
        return parse_period(f"{period.year - 1}{label(period)[4:]}")
    except ValueError:
        return None


def series_periods(
    dataset: Dataset, chosen: Period, history: History, way_out: WayOut, audience: Audience
) -> list[SeriesPeriod]:
    """The periods around the chosen one, nearest first, with the versions that the audience may see."""
    own = list(dataset.periods or ())
    # A later period counts as five times as far, so that most of the series leads up to the chosen one.
    nearest = sorted(
        own, key=lambda period: max(chosen.ordinal - period.ordinal, 5 * (period.ordinal - chosen.ordinal))
    )[:MOST_PERIODS]
    stored = history.versions(dataset.name)
    with history.repository.reading() as connection:
        latest = {release.period: release for release in read_releases(connection, dataset=dataset.name)}

    def present(period: Period | None) -> SeriesVersion:
        if period is None or period not in (dataset.periods or ()):
            return SeriesVersion(None)
        collection = Collection(dataset.name, label(period))
        if way_out.version_in_place(collection) is None:
            return SeriesVersion(None, absence="no data yet")
        if audience is Audience.OUTSIDERS and not approved_only(way_out, stored[collection]):
            return SeriesVersion(None, absence="not approved")
        choice = present_choice(way_out, stored, [collection], None, audience, ())
        return _unless_pruned(choice.versions[0], [objection.kind for objection in choice.find_objections()])

    def released(release: Release | None) -> SeriesVersion:
        if release is None:
            return SeriesVersion(None)
        version = stored[release.collection][release.version - 1]
        if audience is Audience.OUTSIDERS and not approved_only(way_out, [version]):
            return SeriesVersion(None, absence="not approved")
        return _unless_pruned(version, [])

    sides = {period: present(period) for period in {*nearest, *map(year_before, nearest)}}
    periods = []
    for period in nearest:
        release = latest.get(label(period))
        name = release.release if release else None
        periods.append(
            SeriesPeriod(label(period), sides[period], sides[year_before(period)], released(release), name)
        )
    return periods


def _unless_pruned(version: Version, objections: list[Kind]) -> SeriesVersion:
    if version.pruned:
        return SeriesVersion(None, absence="pruned")
    return SeriesVersion(version, list(dict.fromkeys(objections)))


def read_series(
    engine: Engine, sources: SeriesSources, column: str | None, asked: Mapping[str, str]
) -> FigureSeries:
    """The series of one column for the asked values of the key. An empty value takes every row.

    Without a column, or a value for some part of the key, it chooses one that gives a figure.
    """
    scans: dict[tuple[Collection, int], VersionScan] = {}

    def scan(version: Version) -> VersionScan:
        if _identity(version) not in scans:
            sources.store.require_intact(version.content, version.collection)
            scans[_identity(version)] = scan_of(engine, Table.of(sources.store, [("", version.content)]))
        return scans[_identity(version)]

    # Not the nearest version alone: a wrong delivery may lack a column, or have text in it.
    with_data = (period.present.version for period in sources.periods if period.present.version)
    samples = [scan(version) for version in islice(with_data, 3)]
    if not samples:
        return FigureSeries(FigureChoice(None, {}))
    columns, key = _columns_and_key(engine, sources, samples)
    key_values = {name: listed_values(engine, samples[0], name) for name in key}
    column = _chosen_column(sources, columns, key_values, column)
    choice = FigureChoice(column, _chosen_key(engine, sources, samples[0], column, key_values, asked))

    is_sum, of_records = choice.is_sum(sources.summing), _holds_records(sources, key)
    periods = _affordable(sources.periods, MOST_ROWS_SUMMED if is_sum and not of_records else MOST_ROWS_READ)
    versions = {_identity(version): version for period in periods for version in period.versions}
    found = read_figures(
        engine, [scan(version) for version in versions.values()], choice, sources.summing, of_records
    )
    figures = dict(zip(versions, found, strict=True))

    def figure(side: SeriesVersion) -> Figure:
        return figures[_identity(side.version)] if side.version else Figure(None, side.absence)

    points = [
        SeriesPoint(period, figure(period.present), figure(period.year_before), figure(period.released))
        for period in sorted(periods, key=lambda period: period.period)
    ]
    return FigureSeries(choice, points, columns, key_values, is_sum, len(periods) < len(sources.periods))


def _identity(version: Version) -> tuple[Collection, int]:
    return version.collection, version.version


def _holds_records(sources: SeriesSources, key: Sequence[str]) -> bool:
    """Whether the key is one column that names records, and so has no codes that are totals of others."""
    if len(key) != 1 or len(sources.dataset.shape.key) != 1 or key[0].lower() in sources.summing.hierarchies:
        return False
    return any(version.rows > MOST_CODES for period in sources.periods for version in period.versions)


def _columns_and_key(
    engine: Engine, sources: SeriesSources, samples: Sequence[VersionScan]
) -> tuple[list[str], list[str]]:
    """The columns of figures, and those that tell rows apart: the key, or else all that hold no figures."""
    spelled = {
        name.lower(): name for sample in reversed(samples) for name in Rows(engine, sample.select).columns
    }
    numbers = {name for sample in samples for name, form in sample.types.items() if is_number(form)}
    figures = numbers - sources.summing.labels
    key = [name.lower() for name in sources.dataset.shape.key] or [
        name for name in samples[0].types if name not in figures
    ]
    return (
        [spelling for name, spelling in spelled.items() if name in figures and name not in key],
        [spelled[name] for name in key if name in samples[0].types],
    )


def _chosen_column(
    sources: SeriesSources, columns: list[str], key_values: Mapping[str, list[str] | None], asked: str | None
) -> str | None:
    if asked == ROW_COUNT:
        return None
    if asked:
        if asked not in columns:
            raise UsageError(
                f'{sources.dataset.name} has no column of numbers "{asked}".{suggest(asked, columns)}'
            )
        return asked
    if None in key_values.values():  # These are records, and one of them says nothing about a period.
        return None
    return next(iter(columns), None)


def _chosen_key(
    engine: Engine,
    sources: SeriesSources,
    sample: VersionScan,
    column: str | None,
    key_values: Mapping[str, list[str] | None],
    asked: Mapping[str, str],
) -> dict[str, str | None]:
    """The asked values. The others stay open if rows can be added up, and are else those of the first row."""
    key = {name: asked.get(name) or None for name in key_values}
    if column is None or column.lower() in sources.summing.columns:
        return key
    # A column with one value needs no choice, and may hold the period itself.
    unasked = [
        name for name, values in key_values.items() if name not in asked and (values is None or values[1:])
    ]
    picked = FigureChoice(column, key).picked
    return key | first_match(engine, sample, unasked, picked) if unasked else key


def _affordable(periods: Iterable[SeriesPeriod], most_rows: int) -> list[SeriesPeriod]:
    """The first periods whose versions have no more rows than this in all, and at least one with data."""
    kept: list[SeriesPeriod] = []
    rows: dict[tuple[Collection, int], int] = {}
    for period in periods:
        more = rows | {_identity(version): version.rows for version in period.versions}
        if rows and sum(more.values()) > most_rows:
            break
        kept.append(period)
        rows = more
    return kept
