"""A series as it was: in a release, or at a time. And what was revised between two such states."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

from mspp_dagster.control.releases import read_releases
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.storage.engine import Engine, Table
from mspp_dagster.storage.exports import Structure, choose_format, export, refuse_project_file
from mspp_dagster.storage.movements import movements
from mspp_dagster.storage.quoting import literal
from mspp_dagster.storage.rows import Rows
from mspp_dagster.storage.store import Store
from mspp_dagster.work.history import History, Version

Vintage = dict[Collection, Version]


def released(history: History, dataset: str, asked: Sequence[Collection], release: str) -> Vintage:
    """Of the periods that have this release."""
    with history.repository.reading() as connection:
        labels = read_releases(connection, dataset=dataset)
    if release not in (names := dict.fromkeys(one.release for one in labels)):
        raise UsageError(
            f'{dataset} has no release "{release}".{suggest(release, names) or " mspp releases lists them."}'
        )
    stored, numbers = (
        history.versions(dataset),
        {one.collection: one.version for one in labels if one.release == release},
    )
    if not (found := {one: stored[one][numbers[one] - 1] for one in asked if one in numbers}):
        raise UsageError(
            f"{asked[0] if len(asked) == 1 else dataset} was not released as {release} in that period."
        )
    return found


def as_of(history: History, dataset: str, asked: Sequence[Collection], moment: datetime) -> Vintage:
    """Of the periods that had data by then."""
    stored = history.versions(dataset)
    if not (
        found := {
            one: version for one in asked for version in stored.get(one, ()) if version.created <= moment
        }
    ):
        raise UsageError(
            f"{asked[0] if len(asked) == 1 else dataset} had no data at {moment.isoformat(' ', 'seconds')}."
        )
    return found


def parse_moment(model: Model, given: str | date) -> datetime:
    """A day alone is its end. Without an offset, it is in the project's time zone."""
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
    figures: Rows
    """`_period`, the key, `column`, `before`, `after`, `change` and `percent`."""
    totals: Rows
    """The same for each column's sum."""
    notes: list[str]
    caveats: list[str]
    """Why the present data, if it is one side, is not current."""
    model: Model

    def export(self, path: str | Path, stale: bool = False) -> list[str]:
        form = choose_format(Path(path), None)
        if self.caveats and not stale:
            raise UsageError(f"{self.caveats[0]}. Nothing was written: add --stale to export it anyway.")
        refuse_project_file(self.model, Path(path))
        return export(self.figures, Path(path), form, Structure(self.model.name, "", (), None))


def revisions(
    model: Model,
    engine: Engine,
    store: Store,
    dataset: Dataset,
    old: Vintage,
    new: Vintage,
    unmoved_too: bool,
    caveats: list[str],
) -> Revisions:
    if not (both := [one for one in old if one in new]):
        raise UsageError(f"No period of {dataset.name} is on both sides. mspp releases lists them.")
    figures, totals, notes = [], [], []
    if lone := sorted(one.period for one in old.keys() ^ new.keys()):
        notes.append(
            f"Left out, for being on one side only: {', '.join(lone[:8])}{', ...' * (len(lone) > 8)}."
        )
    for collection in both:
        for version in (old[collection], new[collection]):
            store.require_intact(version.content, collection)
        before, after = (Table.of(store, [("", side[collection].content)]) for side in (old, new))
        moved = movements(engine, before, after, dataset.shape.key, unmoved_too)
        period = f"{literal(collection.period)} AS {PERIOD_COLUMN}, " * bool(collection.period)
        figures.append(f"(SELECT {period}* FROM ({moved.figures}))")
        totals.append(f"(SELECT {period}* FROM ({moved.totals}))")
        if moved.key is None:
            notes.append(
                f"Nothing tells the records of {collection} apart, so it has only totals. Give it a key."
            )
    return Revisions(Rows(engine, _stacked(figures)), Rows(engine, _stacked(totals)), notes, caveats, model)


def _stacked(selects: list[str]) -> str:
    """As a balanced tree, since a flat chain of days passes the parser's depth limit."""
    half = len(selects) // 2
    return (
        f"({_stacked(selects[:half])}) UNION ALL BY NAME ({_stacked(selects[half:])})" if half else selects[0]
    )
