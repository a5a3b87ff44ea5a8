"""The copies of the repository in `.mspp/backups/`, made before each restore and migration.

They hold no stored file. Each lists those that it needs, which stay in the store until the copy is deleted.
"""

import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.errors import StorageError, UsageError
from mspp_dagster.storage.copies.backup_files import BackupReader, new_backup
from mspp_dagster.storage.copies.snapshots import take_snapshot
from mspp_dagster.storage.files.durability import sync_folder
from mspp_dagster.storage.store import STATE_FOLDER
from mspp_dagster.storage.warehouse_tables import workflow_files

BACKUPS = "backups"


def keep_repository(
    connection: sa.Connection, folder: Path, occasion: str, needs: Iterable[str] = ()
) -> Path:
    """Write a copy of the repository into the state folder, and return its path.

    The copy needs the stored files in `needs`, and always those of events.
    """
    created = datetime.now(UTC)
    path = folder / BACKUPS / f"{created:%Y%m%dT%H%M%S%fZ}-{occasion}.zip"
    needed = set(needs)
    if sa.inspect(connection).has_table(workflow_files.name):
        needed.update(connection.scalars(sa.select(workflow_files.c.path)))
    try:
        path.parent.mkdir(exist_ok=True)
        sync_folder(folder)
        with tempfile.TemporaryDirectory(dir=folder) as scratch, new_backup(path, group_reads=True) as backup:
            take_snapshot(connection, snapshot := Path(scratch) / "snapshot.db")
            backup.finish(snapshot, created, sorted(needed))
    except OSError as error:
        raise StorageError(
            f"The repository must be backed up first, and {path} cannot be written: {error.strerror}. "
            "Nothing was changed."
        ) from error
    return path


def needed_files(root: Path) -> dict[str, Path]:
    """The stored files that a project's copies need, each with the latest copy that does."""
    found: dict[str, Path] = {}
    for path in sorted((root / STATE_FOLDER / BACKUPS).glob("*.zip")):
        try:
            with suppress(FileNotFoundError):
                found |= dict.fromkeys(_needs(path, path.stat().st_mtime_ns), path)
        except OSError as error:
            raise StorageError(f"{path} cannot be read: {error.strerror}. No file was removed.") from None
    return found


@lru_cache(maxsize=32)
def _needs(path: Path, _modified: int) -> list[str]:
    with suppress(UsageError), closing(BackupReader(path)) as backup:
        return backup.manifest.needs
    return []
