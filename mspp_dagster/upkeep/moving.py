"""Moves a repository from SQLite to PostgreSQL, and sees to it that only one of the two is used."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.storage import schema
from mspp_dagster.storage.copies.snapshots import replace_rows
from mspp_dagster.storage.files.durability import sync_folder
from mspp_dagster.storage.formats import MOVED, format_table
from mspp_dagster.storage.repository import SQLITE_FILE, Repository, has_sqlite_history
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.moving_data import move_data
from mspp_dagster.work.epochs import journal_entry, note_upkeep, require_idle
from mspp_dagster.work.holders import now
from mspp_dagster.work.items import Actor


@dataclass(frozen=True)
class Moved:
    rows: dict[str, int]
    """By table."""
    files: int = 0
    """How many went to a shared store."""


def _counts(connection: sa.Connection) -> dict[str, int]:
    count = sa.select(sa.func.count())
    return {
        name: connection.scalar(count.select_from(one)) or 0 for name, one in schema.metadata.tables.items()
    }


def is_blank(connection: sa.Connection) -> bool:
    return sum(_counts(connection).values()) <= 1


def left_behind(folder: Path) -> Repository | None:
    """The SQLite repository of a project whose settings now name PostgreSQL."""
    return Repository(folder) if has_sqlite_history(folder) else None


def move(store: Store, setting: str | None, actor: Actor) -> Moved:
    files = move_data(store, setting) if store.is_shared else None
    if files is not None and (setting is None or not has_sqlite_history(store.folder)):
        return Moved({}, files)
    if setting is None:
        raise UsageError(
            "First name an empty database in settings.repository: postgresql://user@host/database."
        )
    if (local := left_behind(store.folder)) is None:
        raise UsageError(
            f"There is nothing to move: {store.folder / SQLITE_FILE} is empty, or was moved before."
        )
    with (
        closing(local),
        closing(Repository(store.folder, setting, paired=False)) as remote,
        local.writing() as source,
    ):
        require_idle(source)
        rows = _counts(source)
        with remote.writing() as target:
            if not is_blank(target):
                raise RefusedError(
                    "The database in settings.repository holds a repository already. Name an empty one. "
                    "Nothing was changed."
                )
            replace_rows(source, target)
            note_upkeep(target, journal_entry(actor, "moved", {}))
            remote.identity = local.identity
            remote.pair_with(store)
        retire(source)
    return Moved(rows, files or 0)


def retire(connection: sa.Connection) -> None:
    """Its rows stay. Nobody can open it, and a server that has it open can no longer write to it."""
    connection.execute(sa.update(format_table).values(version_num=MOVED))
    connection.exec_driver_sql(
        f"CREATE TRIGGER mspp_moved BEFORE UPDATE ON {schema.state.name} "
        "BEGIN SELECT RAISE(ABORT, 'it was moved to PostgreSQL. Start this command or server again.'); END"
    )


def set_aside_if_unusable(folder: Path, allowed: bool) -> Path | None:
    """An SQLite file that is damaged or was moved cannot take a backup's rows."""
    path = folder / SQLITE_FILE
    if not path.exists() or not (fault := _fault(path)):
        return None
    if not allowed:
        raise RefusedError(f"{path} {fault}. With --replace it is set aside, and the backup takes its place.")
    aside = folder / "backups" / f"{now():%Y%m%dT%H%M%S%fZ}-unusable.db"
    aside.parent.mkdir(exist_ok=True)
    for suffix in ("-wal", "-shm", ""):  # A log that stayed would be played into the new file.
        if (part := path.with_name(path.name + suffix)).exists():
            part.replace(aside.with_name(aside.name + suffix))
    for changed in (aside.parent, folder):
        sync_folder(changed)
    return aside


def _fault(path: Path) -> str | None:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            if database.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                return "is damaged"
            is_moved = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'mspp_moved'").fetchone()
            return "was moved to PostgreSQL" if is_moved else None
    except sqlite3.DatabaseError as error:
        is_damaged = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        return "is damaged" if is_damaged else None
