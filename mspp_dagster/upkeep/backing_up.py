"""Writes a backup while work goes on. Files never change, so one view of the repository decides it all."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.errors import Problem, StorageError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.copies.backup_files import DATA, BackupReader, BackupWriter, new_backup
from mspp_dagster.storage.copies.snapshots import open_snapshot, take_snapshot
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.contents import Damage, NamedFile, RepositoryContents
from mspp_dagster.upkeep.model_files import ModelInspector, add_model, opened_by_builds
from mspp_dagster.upkeep.verifying import ALTERED, MISSING, damaged_rows, wanted_files
from mspp_dagster.work.journal.builds import read_counters
from mspp_dagster.work.running.leases import now


@dataclass(frozen=True)
class Backup:
    """A backup that was written: its file, what it holds, and what it had to leave out."""

    file: Path
    created: datetime
    bytes: int
    files: int
    """How many files of the store it holds."""
    model_files: list[str]
    left_out: list[str]
    """Files of the model that lie outside the project's folder."""
    damage: list[Damage]
    """What was damaged in the project already. Such a file is not in the backup."""
    model_errors: list[Problem]
    """What is wrong with the model's files, which are in the backup as they are on disk."""


def back_up(
    model: Model, repository: Repository, store: Store, path: Path, inspector: ModelInspector
) -> Backup:
    """Write the repository, the store and the model to one zip.

    `model` need only say where things are stored.
    """
    _check_target(path, repository, store)
    with TemporaryDirectory(prefix="backup-", dir=store.folder) as scratch, new_backup(path) as backup:
        snapshot, added, lost = Path(scratch) / "snapshot.db", set[str](), dict[str, Damage]()
        while True:
            snapshot.unlink(missing_ok=True)
            with repository.reading() as connection:
                take_snapshot(connection, snapshot)
            created = now()
            with open_snapshot(snapshot) as connection:
                contents = RepositoryContents(connection)
                damage = damaged_rows(connection, contents)
                opened = opened_by_builds(connection)
            files = wanted_files(contents, (file.name for file in store.files()))
            # A file that was pruned or retired meanwhile is no damage: a later view does not name it.
            untried = {name: file for name, file in files.items() if name not in added and name not in lost}
            newly_lost = {str(fault.file): fault for fault in _add_files(backup, store, untried)}
            added |= untried.keys() - newly_lost.keys()
            lost |= newly_lost
            if not newly_lost:
                break
        damage += [fault for name, fault in lost.items() if name in files]
        if damage and path.exists():
            raise StorageError(
                f"The project is damaged ({damage[0]}), so the earlier backup {path} was left as it is.\n"
                "  Next: mspp verify"
            )
        found = add_model(backup, model.root, path, opened, inspector)
        backup.finish(snapshot, created)
    return Backup(
        path, created, path.stat().st_size, len(added), found.held, found.left_out, damage, found.errors
    )


def _check_target(path: Path, repository: Repository, store: Store) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"{path} must be a file in a folder that exists, such as backup.zip.")
    if path.resolve().is_relative_to(store.data):
        raise UsageError(f"{path} is inside the store. Put the backup on another disk.")
    if not path.exists():
        return
    with suppress(UsageError), closing(BackupReader(path)) as earlier, repository.reading() as connection:
        is_older = earlier.manifest.revision <= read_counters(connection)[0]
        if earlier.manifest.identity == repository.identity and is_older:
            return
    raise UsageError(f"{path} exists, and is not an earlier backup of this project. Choose another name.")


def _add_files(backup: BackupWriter, store: Store, files: Mapping[str, NamedFile]) -> Iterator[Damage]:
    for name, file in files.items():
        with store.fetch(name) as path, ExitStack() as stack:
            try:
                source = stack.enter_context(path.open("rb")) if path else None
            except FileNotFoundError:
                source = None
            if source is None:
                yield Damage(file.owner, MISSING, name)
            elif not backup.add(DATA + name, source, file.checksum, 0o444):
                yield Damage(file.owner, ALTERED, name)
