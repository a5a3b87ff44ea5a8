"""Looking at stored data: the present version, an old one, or the difference between two."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mspp_dagster.control.approvals.way_out import Audience, Objection, WayOut
from mspp_dagster.control.versions.summing import summing_of
from mspp_dagster.engines.differences import Differences, compare
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.movements import movements
from mspp_dagster.engines.paging import Window, page_of
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.formats.exports import (
    FOR_OUTSIDERS,
    SDMX_VERSIONS,
    Structure,
    choose_format,
    export,
    refuse_project_file,
)
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.storage.store import Store
from mspp_dagster.work.items import command
from mspp_dagster.work.journal.history import History, Version

if TYPE_CHECKING:
    import pandas as pd

Stored = Mapping[Collection, list[Version]]

_NAMED = 24


@dataclass(frozen=True)
class Data:
    """Rows of one or more periods, and whether they can be relied on."""

    rows: Rows
    versions: list[Version]
    model: Model
    store: Store
    structure: Structure
    objections: list[Objection]
    """What spoke against these versions, and about periods without one, when they were looked up."""
    warnings: list[str]
    """What stops nothing, but its reader should know."""
    audience: Audience
    ask_again: Callable[[], list[Objection]]
    """Gives the objections as they are now."""

    @property
    def caveats(self) -> list[str]:
        """Why the rows are not the current and sound data of all that was asked for. Empty when they are."""
        return [objection.reason for objection in self.objections if objection.stops(self.audience)]

    @property
    def doubts(self) -> list[str]:
        """What else its reader should know, such as a quality that is not normal, or an absent source."""
        passing = (objection for objection in self.objections if not objection.stops(self.audience))
        return [objection.reason for objection in passing if objection.kind != "unapproved"] + self.warnings

    @property
    def unapproved(self) -> list[str]:
        """A sentence that names the periods which still need their approval, if there are any."""
        return _naming_unapproved(self.objections)

    @property
    def caveat_summary(self) -> str:
        """The first three caveats as one sentence, with the number of the others."""
        return _summary(self.caveats)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return sum(version.rows for version in self.versions)

    def page(self, window: Window) -> tuple[Rows, int]:
        """Some of the rows, and how many pass the window's filters."""
        contents = [(version.period_label, version.content) for version in self.versions]
        table = Table.of(self.store, contents, with_period=PERIOD_COLUMN in self.rows.columns)
        return page_of(self.rows.engine, table, window)

    def to_pandas(self) -> "pd.DataFrame":
        """All the rows as a pandas frame."""
        return self.rows.to_pandas()

    def export(
        self,
        path: str | Path,
        stale: bool = False,
        *,
        draft: bool = False,
        format: str | None = None,
        dataflow: str | None = None,
        dimensions: Sequence[str] = (),
        measure: str | None = None,
        time: str | None = None,
    ) -> list[str]:
        """Write a file, and return warnings about it. A file cannot say that it is stale: that takes `stale`.

        `format` is csv, xlsx, parquet, json, sdmx-csv or sdmx-csv-1, by default as the name ends. One that is
        meant for outsiders takes `draft` for what is not approved. The last arguments describe SDMX.
        """
        form = choose_format(Path(path), format)
        dimensions = [dimensions] if isinstance(dimensions, str) else dimensions
        if form not in SDMX_VERSIONS and (dataflow or dimensions or measure or time):
            raise UsageError("--dataflow, --dimension, --measure and --time need --format sdmx-csv.")
        audience = Audience.OUTSIDERS if form in FOR_OUTSIDERS else self.audience
        objections = self.ask_again()
        stopping = [objection for objection in objections if objection.stops(audience)]
        unsound = [objection.reason for objection in stopping if objection.kind != "unapproved"]
        if unsound and not stale:
            raise UsageError(f"{_summary(unsound)} Nothing was written: add --stale to export it anyway.")
        for sentence in _naming_unapproved(stopping):
            if self.audience is Audience.OUTSIDERS:
                raise RefusedError(f"{sentence} Nothing was written.")
            if not draft:
                raise UsageError(
                    f"{sentence} Nothing was written, since {form} is meant for outsiders: "
                    "approve it first, or add --draft."
                )
        for version in self.versions:
            self.store.require_intact(version.content, version.collection)
        refuse_project_file(self.model, Path(path))
        chosen = replace(self.structure, dataflow=dataflow, dimensions=dimensions, measure=measure, time=time)
        return [*export(self.rows, Path(path), form, chosen), *_naming_unapproved(objections)]


def _summary(reasons: Sequence[str]) -> str:
    more = f", and {len(reasons) - 3:,} more" if len(reasons) > 3 else ""
    return f"{'; '.join(reasons[:3])}{more}."


def _naming_unapproved(objections: Sequence[Objection]) -> list[str]:
    found = [objection.collection for objection in objections if objection.kind == "unapproved"]
    if not found:
        return []
    periods = ", ".join(collection.period for collection in found[:_NAMED])
    more = f" and {len(found) - _NAMED:,} more" if len(found) > _NAMED else ""
    return [
        f"{Collection(found[0].dataset, periods)}{more} {'is' if len(found) == 1 else 'are'} not approved."
    ]


@dataclass(frozen=True)
class Diff:
    """The differences between two versions of one collection."""

    dataset: str
    period: str | None
    old: Version
    new: Version
    differences: Differences

    def figures(self, model: Model, history: History, store: Store) -> tuple[Rows, Rows]:
        """The numbers that moved, record by record and as the total of each column that can be summed."""
        engine = self.differences.added.engine
        before, after = (Table.of(store, [("", version.content)]) for version in (self.old, self.new))
        summing = summing_of(model, self.dataset, history, store, engine)
        moved = movements(engine, before, after, model.datasets[self.dataset].shape.key, summing)
        return Rows(engine, moved.figures), Rows(engine, moved.totals)


class VersionChoice(NamedTuple):
    """The versions to hand out, and how they are to be judged."""

    versions: list[Version]
    find_objections: Callable[[], list[Objection]]
    warnings: list[str]


def present_choice(
    way_out: WayOut,
    stored: Stored,
    asked: Sequence[Collection],
    version: int | None,
    audience: Audience,
    beyond: Sequence[str],
) -> VersionChoice:
    """The choice of the versions in place, or of a numbered one. `beyond` says which asked periods the
    dataset lacks.

    An outsider gets the latest approved version instead, and nothing of a period that has none.
    """
    if version is not None and len(asked) != 1:
        raise UsageError("Versions are numbered per period. Name one period with -p.")
    chosen: dict[Collection, Version | None] = {}
    warnings, withheld = [], []
    for collection in asked:
        present = way_out.version_in_place(collection)
        if present is None:
            chosen[collection] = None
            continue
        candidates = [_numbered(stored, collection, version)] if version else stored[collection][:present]
        if audience is Audience.OUTSIDERS:
            candidates = approved_only(way_out, candidates)
        if not candidates:
            withheld.append(Objection("unapproved", collection, f"{collection} is not approved"))
            continue
        chosen[collection] = candidates[-1]
        if candidates[-1].version == present:
            warnings += way_out.warnings(collection)
    if not (versions := [found for found in chosen.values() if found]):
        refuse_withheld(withheld)
        subject = (
            asked[0] if len(asked) == 1 else Collection(asked[0].dataset if asked else "The dataset", "")
        )
        raise UsageError(f"{subject} has no data yet.\n  Next: {command('why', *subject)}")
    warnings += [f"{sentence.rstrip('.')}, and so left out" for sentence in _naming_unapproved(withheld)]
    missing = [Objection("stale", Collection(asked[0].dataset, ""), reason) for reason in beyond]

    def find_objections() -> list[Objection]:
        return missing + [found for pair in chosen.items() for found in way_out.objections(*pair)]

    return VersionChoice(versions, find_objections, warnings)


def past_choice(
    way_out: WayOut, versions: list[Version], audience: Audience, warnings: list[str]
) -> VersionChoice:
    """The choice of the versions that were in place at some time.

    That they have since been replaced is no objection.
    """
    if audience is Audience.OUTSIDERS:
        approved = approved_only(way_out, versions)
        kept = {version.collection for version in approved}
        withheld = [
            Objection("unapproved", version.collection, "")
            for version in versions
            if version.collection not in kept
        ]
        if not (versions := approved):
            refuse_withheld(withheld)
        warnings = warnings + [
            f"{text.rstrip('.')}, and so left out" for text in _naming_unapproved(withheld)
        ]

    def find_objections() -> list[Objection]:
        found = (
            objection for version in versions for objection in way_out.objections(version.collection, version)
        )
        return [objection for objection in found if objection.kind != "stale"]

    return VersionChoice(versions, find_objections, warnings)


def approved_only(way_out: WayOut, versions: Sequence[Version]) -> list[Version]:
    """Those of the versions that have their approval, or need none."""
    return [version for version in versions if way_out.is_approved(version.collection, version)]


def refuse_withheld(withheld: Sequence[Objection]) -> None:
    """Raise RefusedError naming the periods that were withheld as not approved, if there are any."""
    for sentence in _naming_unapproved(withheld):
        raise RefusedError(f"{sentence} Until then, seeing it takes the right records.")


def data_of(
    engine: Engine,
    store: Store,
    model: Model,
    choice: VersionChoice,
    series: bool,
    audience: Audience,
    catch_up: Callable[[], None],
) -> Data:
    """The rows of the chosen versions, whose files are checked first, with what speaks against them.

    With `series`, the rows get the column `_period`. `catch_up` brings the way out's board up to date.
    """
    versions = choice.versions
    table = _checked_table(store, versions, series)
    dataset = model.datasets[versions[0].dataset]
    structure = Structure(model.name, dataset.name, dataset.shape.key, None if series else versions[0].period)

    def ask_again() -> list[Objection]:
        catch_up()
        return choice.find_objections()

    with explained():
        rows = Rows(engine, engine.select(table))
    return Data(
        rows,
        versions,
        model,
        store,
        structure,
        choice.find_objections(),
        choice.warnings,
        audience,
        ask_again,
    )


def diff(
    engine: Engine,
    store: Store,
    dataset: Dataset,
    stored: Stored,
    asked: Sequence[Collection],
    old: int | None,
    new: int | None,
) -> list[Diff]:
    """The differences between two versions of each collection.

    By default these are the latest two, of each collection that has more than one.
    """
    if (old is not None or new is not None) and len(asked) != 1:
        raise UsageError("Versions are numbered per period. Name one period with -p.")
    found = []
    for collection in asked:
        numbers = [version.version for version in stored.get(collection, ())]
        if old is None and new is None and len(numbers) < 2:
            continue
        after = _numbered(stored, collection, max(numbers, default=0) if new is None else new)
        previous = max((number for number in numbers if number < after.version), default=0)
        before = _numbered(stored, collection, previous if old is None else old)
        tables = (_checked_table(store, [version]) for version in (before, after))
        differences = compare(engine, next(tables), next(tables), dataset.shape.key)
        found.append(Diff(dataset.name, collection.public_period, before, after, differences))
    return found


def _checked_table(store: Store, versions: Sequence[Version], series: bool = False) -> Table:
    """The versions as one table, once their checksums are verified.

    A flipped bit can leave a Parquet file readable, with another number in it.
    """
    for shown in versions:
        store.require_intact(shown.content, shown.collection)
    return Table.of(store, [(member.period_label, member.content) for member in versions], with_period=series)


def _numbered(stored: Stored, collection: Collection, number: int) -> Version:
    versions = stored.get(collection, [])
    for version in versions:
        if version.version == number:
            return version
    has = f"Its latest is {versions[-1].version}." if versions else "It has no data yet."
    raise UsageError(f"{collection} has no version {number}. {has}")
