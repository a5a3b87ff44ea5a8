"""A series as it was: in a release, or at a time. And what was revised between two such states."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

from mspp_dagster.control.approvals.releases import read_releases
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.movements import NO_FIGURES, hold, largest, movements
from mspp_dagster.engines.rows import Rows
from mspp_dagster.engines.sums import Summing
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.formats.exports import export_table
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.model.selection import Periods, is_selected
from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.storage.store import Store
from mspp_dagster.work.journal.history import History, Version

Vintage = dict[Collection, Version]


def released(history: History, dataset: str, periods: Periods, release: str) -> Vintage:
    """The version of each selected period that has this release, whether the model still has the period or
    not.
    """
    with history.repository.reading() as connection:
        labels = read_releases(connection, dataset=dataset)
    if release not in (names := dict.fromkeys(labelled.release for labelled in labels)):
        raise UsageError(
            f'{dataset} has no release "{release}".{suggest(release, names) or " mspp releases lists them."}'
        )
    stored, numbers = (
        history.versions(dataset),
        {labelled.collection: labelled.version for labelled in labels if labelled.release == release},
    )
    if not (
        found := {
            collection: stored[collection][number - 1]
            for collection, number in numbers.items()
            if is_selected(collection.period, periods)
        }
    ):
        raise UsageError(f"{Collection(dataset, str(periods))} was not released as {release}.")
    return found


def as_of(history: History, dataset: str, periods: Periods, moment: datetime) -> Vintage:
    """The version that was in place at a moment, for each selected period that had data by then."""
    stored = history.versions(dataset)
    asked = sorted(collection for collection in stored if is_selected(collection.period, periods))
    if not (
        found := {
            collection: version
            for collection in asked
            for version in stored[collection]
            if version.created <= moment
        }
    ):
        raise UsageError(
            f"{Collection(dataset, str(periods or ''))} had no data at {moment.isoformat(' ', 'seconds')}."
        )
    return found


def parse_moment(model: Model, given: str | date) -> datetime:
    """The instant that a user's date or time means.

    A day alone is its end. Without an offset, it is in the project's time zone.
    """
    text = given.strip() if isinstance(given, str) else given.isoformat()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f'"{text}" is not a time. Write one like 2024-05-01, 2024-05-01T10:30 or 2024-05-01T08:30Z.'
        ) from None
    with suppress(ValueError):
        moment = datetime.combine(date.fromisoformat(text), time.max)
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(model.settings.timezone))


@dataclass(frozen=True)
class Revisions:
    """The figures that changed between two states of a series, and the changes in their totals."""

    figures: Rows
    """`_period`, the key, `column`, `before`, `after`, `change` and `percent`."""
    totals: Rows
    """The same for the sum of each column that can be summed."""
    is_complete: bool
    """Whether every figure of the periods that both sides have could be compared."""
    notes: list[str]
    caveats: list[str]
    """Why the present data, if it is one side, may not leave."""
    model: Model

    @property
    def largest(self) -> Rows:
        """The figures that changed most."""
        return largest(self.figures)

    def export(self, path: str | Path, stale: bool = False) -> list[str]:
        """Write the figures to a file, and return warnings about it.

        If there are caveats, that takes `stale`.
        """
        return export_table(self.model, self.figures, Path(path), self.caveats, stale)


def revisions(
    model: Model,
    engine: Engine,
    store: Store,
    dataset: Dataset,
    summing: Summing,
    old: Vintage,
    new: Vintage,
    unmoved_too: bool,
    caveats: list[str],
) -> Revisions:
    """Compare two vintages figure by figure, in the periods that both have.

    With `unmoved_too`, the figures that did not change are listed as well.
    """
    if not (both := [candidate for candidate in old if candidate in new]):
        raise UsageError(f"No period of {dataset.name} is on both sides. mspp releases lists them.")
    notes, gaps = [], []
    if lone := sorted(candidate.period for candidate in old.keys() ^ new.keys()):
        notes.append(f"Left out, for being on one side only: {_some(lone)}.")
    alike: dict[object, list[Collection]] = {}
    for collection in (
        candidate for candidate in both if unmoved_too or old[candidate].version != new[candidate].version
    ):
        for side in (old, new):
            store.require_intact(side[collection].content, collection)
        with explained():
            tables = (Table.of(store, [("", side[collection].content)]) for side in (old, new))
            alike.setdefault(str([engine.columns(engine.select(table)) for table in tables]), []).append(
                collection
            )
    figures, totals = [], []
    for group in alike.values():
        series = bool(group[0].period)
        before, after = (
            Table.of(store, [(member.period, side[member].content) for member in group], series)
            for side in (old, new)
        )
        moved = movements(engine, before, after, dataset.shape.key, summing, unmoved_too)
        figures.append(moved.figures)
        totals.append(moved.totals)
        where = f"{dataset.name} {_some([member.period for member in group])}".rstrip()
        if moved.key is None:
            gaps.append(f"Nothing tells the records of {where} apart, so none is compared. Give it a key.")
        if moved.left_out:
            gaps.append(f"In {where}, these columns are on one side only: {_some(moved.left_out)}.")
    return Revisions(
        _stacked(engine, figures), _stacked(engine, totals), not gaps, notes + gaps, caveats, model
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")


def _stacked(engine: Engine, selects: list[str]) -> Rows:
    union = (
        " UNION ALL BY NAME ".join(f"({select})" for select in selects if select != NO_FIGURES) or NO_FIGURES
    )
    rows = Rows(engine, hold(engine, union))
    return (
        Rows(engine, f"{rows.sql} ORDER BY {PERIOD_COLUMN}, rowid") if PERIOD_COLUMN in rows.columns else rows
    )
