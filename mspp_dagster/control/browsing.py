"""Looking at stored data: the present version, an old one, or the difference between two."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mspp_dagster.control.doubts import Doubts
from mspp_dagster.control.plan import Plan
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.storage.differences import Differences, compare
from mspp_dagster.storage.engine import Engine, Table, explained
from mspp_dagster.storage.exports import SDMX_VERSIONS, Structure, choose_format, export, refuse_project_file
from mspp_dagster.storage.movements import movements
from mspp_dagster.storage.paging import Window, page_of
from mspp_dagster.storage.rows import Rows
from mspp_dagster.storage.store import Store
from mspp_dagster.work.board import Board
from mspp_dagster.work.history import Version
from mspp_dagster.work.items import command

if TYPE_CHECKING:
    import pandas as pd

Stored = Mapping[Collection, list[Version]]


@dataclass(frozen=True)
class Data:
    """Rows of one or more periods, and whether they can be relied on."""

    rows: Rows
    versions: list[Version]
    caveats: list[str]
    """Why the rows are not the current data of all that was asked for. Empty when they are."""
    model: Model
    store: Store
    structure: Structure
    doubts: list[str]
    """What else its reader should know, such as a quality that would stop a process."""

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return sum(version.rows for version in self.versions)

    def page(self, window: Window) -> tuple[Rows, int]:
        """Some of the rows, and how many pass the window's filters."""
        contents = [(one.period or "", one.content) for one in self.versions]
        table = Table.of(self.store, contents, with_period=PERIOD_COLUMN in self.rows.columns)
        return page_of(self.rows.engine, table, window)

    def to_pandas(self) -> "pd.DataFrame":
        return self.rows.to_pandas()

    def export(
        self,
        path: str | Path,
        stale: bool = False,
        *,
        format: str | None = None,
        dataflow: str | None = None,
        dimensions: Sequence[str] = (),
        measure: str | None = None,
        time: str | None = None,
    ) -> list[str]:
        """Write a file, and return warnings about it. A file cannot say that it is stale: that takes `stale`.

        `format` is csv, xlsx, parquet, json, sdmx-csv or sdmx-csv-1, by default as the name ends.
        The arguments after it describe SDMX observations.
        """
        form = choose_format(Path(path), format)
        dimensions = [dimensions] if isinstance(dimensions, str) else dimensions
        if form not in SDMX_VERSIONS and (dataflow or dimensions or measure or time):
            raise UsageError("--dataflow, --dimension, --measure and --time need --format sdmx-csv.")
        if self.caveats and not stale:
            raise UsageError(f"{self.caveat_summary} Nothing was written: add --stale to export it anyway.")
        for version in self.versions:
            self.store.require_intact(version.content, Collection(version.dataset, version.period or ""))
        refuse_project_file(self.model, Path(path))
        chosen = replace(self.structure, dataflow=dataflow, dimensions=dimensions, measure=measure, time=time)
        return export(self.rows, Path(path), form, chosen)

    @property
    def caveat_summary(self) -> str:
        more = f", and {len(self.caveats) - 3} more periods are not current" if len(self.caveats) > 3 else ""
        return f"{'; '.join(self.caveats[:3])}{more}."


@dataclass(frozen=True)
class Diff:
    dataset: str
    period: str | None
    old: Version
    new: Version
    differences: Differences

    def figures(self, store: Store, key: Sequence[str]) -> tuple[Rows, Rows]:
        """The numbers that moved, record by record and as the total of each column."""
        engine = self.differences.added.engine
        before, after = (Table.of(store, [("", one.content)]) for one in (self.old, self.new))
        moved = movements(engine, before, after, key)
        return Rows(engine, moved.figures), Rows(engine, moved.totals)


def show(
    engine: Engine,
    store: Store,
    plan: Plan,
    board: Board,
    stored: Stored,
    asked: Sequence[Collection],
    version: int | None,
    series: bool,
    beyond: Sequence[str],
) -> Data:
    """With `series`, the rows get the column `_period`. `beyond` are caveats that are known already."""
    if version is not None and len(asked) != 1:
        raise UsageError("Versions are numbered per period. Name one period with -p.")
    versions, caveats, doubts, doubter = [], list(beyond), [], Doubts(plan, board)
    for collection in asked:
        present = board.version(collection)
        if present is None:
            caveats.append(f"{collection} has no data yet")
            continue
        versions.append(_numbered(stored, collection, present if version is None else version))
        if version not in (None, present):
            caveats.append(f"version {version} of {collection} is not current: version {present} replaced it")
        elif not board.is_current([collection]):
            state = board.verdict(collection).timeliness.replace("_", " ")
            caveats.append(f"{collection} is not current: it is {state}")
        elif board.verdict(collection).held_back and not board.heads[collection].is_archival:
            doubts.append(f"{collection} is pinned to a source of which there is a newer version")
        if version in (None, present):
            doubts += [doubt.reason for doubt in doubter.about(collection)]
    if not versions:
        subject = (
            asked[0] if len(asked) == 1 else Collection(asked[0].dataset if asked else "The dataset", "")
        )
        raise UsageError(f"{subject} has no data yet.\n  Next: {command('why', *subject)}")
    return data_of(engine, store, plan.model, versions, series, caveats, doubts)


def data_of(
    engine: Engine,
    store: Store,
    model: Model,
    versions: list[Version],
    series: bool,
    caveats: list[str],
    doubts: list[str],
) -> Data:
    table = _checked_table(store, versions, series)
    dataset = model.datasets[versions[0].dataset]
    structure = Structure(model.name, dataset.name, dataset.shape.key, None if series else versions[0].period)
    with explained():
        return Data(Rows(engine, engine.select(table)), versions, caveats, model, store, structure, doubts)


def diff(
    engine: Engine,
    store: Store,
    dataset: Dataset,
    stored: Stored,
    asked: Sequence[Collection],
    old: int | None,
    new: int | None,
) -> list[Diff]:
    """By default the latest two versions of each collection that has more than one."""
    if (old is not None or new is not None) and len(asked) != 1:
        raise UsageError("Versions are numbered per period. Name one period with -p.")
    found = []
    for collection in asked:
        last = len(stored.get(collection, ())) if new is None else new
        if old is None and new is None and last < 2:
            continue
        after = _numbered(stored, collection, last)
        before = _numbered(stored, collection, last - 1 if old is None else old)
        tables = (_checked_table(store, [one]) for one in (before, after))
        differences = compare(engine, next(tables), next(tables), dataset.shape.key)
        found.append(Diff(dataset.name, collection.period or None, before, after, differences))
    return found


def _checked_table(store: Store, versions: Sequence[Version], series: bool = False) -> Table:
    """A flipped bit can leave a Parquet file readable, with another number in it."""
    for one in versions:
        store.require_intact(one.content, Collection(one.dataset, one.period or ""))
    return Table.of(store, [(one.period or "", one.content) for one in versions], with_period=series)


def _numbered(stored: Stored, collection: Collection, number: int) -> Version:
    versions = stored.get(collection, [])
    for version in versions:
        if version.version == number:
            return version
    has = f"Its latest is {versions[-1].version}." if versions else "It has no data yet."
    raise UsageError(f"{collection} has no version {number}. {has}")
