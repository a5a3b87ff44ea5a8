"""Frees the space of versions that nothing needs. Their rows stay, so the history has no holes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from mspp_dagster.errors import StorageError, UsageError, suggest
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import heads, journal, runs, versions
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.contents import RepositoryContents, VersionKey
from mspp_dagster.upkeep.keeping import kept_versions
from mspp_dagster.upkeep.sweeping import Sweep, sweep_scratch
from mspp_dagster.upkeep.verifying import damaged_rows
from mspp_dagster.work.items import Actor, Item
from mspp_dagster.work.journal.builds import read_counters
from mspp_dagster.work.journal.entries import journal_entry
from mspp_dagster.work.journal.maintenance import require_same_epoch
from mspp_dagster.work.running.leases import now


@dataclass(frozen=True)
class PrunedVersion:
    """A version whose data a prune removes, or would remove."""

    dataset: str
    period: str | None
    version: int


@dataclass(frozen=True)
class KeptVersion(PrunedVersion):
    """A version that a prune must keep, with the reason."""

    reason: str


@dataclass(frozen=True)
class Pruning:
    """What a prune removed or would remove, and what it left."""

    pruned: list[PrunedVersion]
    kept: list[KeptVersion]
    """Those that are not in place, or no longer in the model, and must stay all the same."""
    files: int
    bytes: int
    removed_datasets: list[str]
    """They are no longer in the model, and keep their data until they are named."""
    unnamed: int
    """Files that the repository knows nothing of, and that were left."""
    dry_run: bool
    recent: int
    """Versions that stay only because they were in place within `older_than`, or are behind one that was."""
    for_undoing: dict[str, int]
    """By copy in `.mspp/backups/`, how many files stay until it is deleted."""


@dataclass(frozen=True)
class PruneTarget:
    """The parts of a project that a prune works on."""

    model: Model
    repository: Repository
    store: Store
    writer: Callable[[Collection], Item | None]
    """Gives the work item that writes a collection, if the model still has one."""
    actor: Actor


class _Choice:
    """The versions that a prune takes and those that it keeps, decided on one view of the repository."""

    def __init__(
        self, connection: sa.Connection, target: PruneTarget, named: Sequence[str], older_than: timedelta
    ) -> None:
        self.revision = read_counters(connection)[0]
        self.contents = contents = RepositoryContents(connection)
        if damage := damaged_rows(connection, contents):
            raise StorageError(
                f"The repository is damaged ({damage[0]}), so nothing was pruned.\n  Next: mspp verify"
            )
        declared, stored = target.model.datasets.keys(), {key.dataset for key in contents.versions}
        for name in set(named) - stored - declared:
            raise UsageError(f'"{name}" is not a dataset.{suggest(name, sorted(stored | declared))}')
        build_keys = map(Collection._make, connection.execute(sa.select(heads.c.dataset, heads.c.period)))
        judging = {
            collection.dataset
            for collection in build_keys
            if ":" in collection.dataset and target.writer(collection)
        }
        left = stored - declared - set(named)
        kept = kept_versions(connection, contents, {*declared, *judging, *left})
        young = self._young(connection, older_than)
        asked = sorted(key for key in contents.versions if contents.is_stored(key))
        self.removed = sorted({key.dataset for key in asked} & left)
        asked = [key for key in asked if key.dataset in (named or declared)]
        self.pruned = [key for key in asked if key not in kept and key not in young]
        self.recent = sum(key not in kept and key in young for key in asked)
        self.kept = [
            KeptVersion(key.dataset, key.collection.public_period, key.version, f"it {kept[key].text}")
            for key in asked
            if key in kept
            and (key.dataset not in declared or key._replace(version=key.version + 1) in contents.versions)
        ]

    def _young(self, connection: sa.Connection, age: timedelta) -> set[VersionKey]:
        """Those that were in place within that time, and all that they were built from."""
        if not age:
            return set()
        since = now() - min(age, timedelta(days=36500))
        made = sa.select(versions.c.dataset, versions.c.period, versions.c.version)
        recent = made.join_from(versions, runs, runs.c.id == versions.c.run).where(runs.c.ended > since)
        found = [VersionKey(*row) for row in connection.execute(recent)]
        found += [key._replace(version=key.version - 1) for key in found]
        # Nothing tells when a dataset left the model, so its last version may have been in place just now.
        latest = sa.select(heads.c.dataset, heads.c.period, heads.c.version).where(
            heads.c.version.is_not(None)
        )
        found += map(VersionKey._make, connection.execute(latest))
        young = set(found)
        for key in found:
            if key in self.contents.versions:
                sources = set(self.contents.runs[self.contents.versions[key].run].sources) - young
                young |= sources
                found += sources
        return young


def prune(
    target: PruneTarget, named: Sequence[str], older_than: timedelta, unnamed: bool, dry_run: bool
) -> Pruning:
    """Remove the data of the versions that nothing needs or, in a dry run, only say which those are."""
    repository, store = target.repository, target.store
    present = store.files()  # Before the view, so that the view knows the run of each.
    # A version that has been replaced and that nothing needs cannot come to be needed: no lock for this.
    with repository.reading() as connection:
        choice = _Choice(connection, target, named, older_than)
    if choice.pruned and not dry_run:
        with repository.writing() as connection:
            require_same_epoch(choice.revision, revision := read_counters(connection)[0])
            if revision != choice.revision + 1 and not set(named) <= target.model.datasets.keys():
                choice = _Choice(connection, target, named, older_than)
            _forget(connection, target, choice, revision)
    sweep = Sweep(repository, store, present, unnamed, choice.pruned if dry_run else ())
    removed = sweep.files if dry_run else sweep.remove()
    if not dry_run:
        sweep_scratch(store)
    return Pruning(
        [PrunedVersion(key.dataset, key.collection.public_period, key.version) for key in choice.pruned],
        choice.kept,
        len(removed),
        sum(file.size for file in removed),
        choice.removed,
        sweep.left,
        dry_run,
        choice.recent,
        {str(path): count for path, count in sweep.for_undoing.items()},
    )


def _forget(connection: sa.Connection, target: PruneTarget, choice: _Choice, revision: int) -> None:
    keys, entries = [], []
    for key in choice.pruned:
        keys.append({f"at_{name}": value for name, value in key._asdict().items()})
        detail = {"version": key.version, "files": choice.contents.versions[key].files}
        entries.append(journal_entry(target.actor, "pruned", detail, key.collection))
    if keys:
        this = (column == sa.bindparam(f"at_{column.name}") for column in versions.primary_key)
        connection.execute(sa.update(versions).where(*this).values(files="{}"), keys)
        connection.execute(sa.insert(journal), entries)
    for name in {key.dataset for key in choice.pruned} - target.model.datasets.keys():
        connection.execute(sa.update(heads).filter_by(dataset=name).values(revision=revision))
