"""Moves a repository from SQLite to PostgreSQL, and sees to it that only one of the two is used."""

import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage import handover, schema
from mspp_dagster.storage.copies.snapshots import replace_rows
from mspp_dagster.storage.copies.undo_copies import BACKUPS
from mspp_dagster.storage.files.durability import sync_folder
from mspp_dagster.storage.opening import note_shared_home, require_home
from mspp_dagster.storage.repository import SQLITE_FILE, Repository, has_sqlite_history
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.moving_data import move_data
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.entries import journal_entry
from mspp_dagster.work.journal.maintenance import note_upkeep, require_idle
from mspp_dagster.work.running.leases import now

UNUSABLE = "-unusable.db"
"""Ends the name of an SQLite file that a restore has set aside."""


@dataclass(frozen=True)
class Moved:
    """What a move carried over: rows to PostgreSQL, and files to a shared store."""

    rows: dict[str, int]
    """How many rows, by table. Empty if the repository was where the settings say already."""
    files: int = 0
    """How many went to a shared store."""


def _counts(connection: sa.Connection) -> dict[str, int]:
    count = sa.select(sa.func.count())
    return {
        name: connection.scalar(count.select_from(table)) or 0
        for name, table in schema.metadata.tables.items()
    }


def is_blank(connection: sa.Connection) -> bool:
    """Whether a repository holds nothing but the one row that it is created with."""
    return sum(_counts(connection).values()) <= 1


def left_behind(folder: Path) -> Repository | None:
    """The SQLite repository of a project whose settings now name PostgreSQL."""
    return Repository(folder) if has_sqlite_history(folder) else None


def move(model: Model, store: Store, actor: Actor) -> Moved:
    """Move whatever has not been moved yet. After a kill at any point, it can be run again."""
    setting = model.settings.repository
    _require_home(model, store)
    files = move_data(model, store) if store.is_shared else None
    if files is not None and (setting is None or not has_sqlite_history(store.folder)):
        return Moved({}, files)
    if setting is None:
        if store.is_shared:
            return Moved({})
        raise UsageError(
            "First name an empty database in settings.repository: postgresql://user@host/database."
        )
    if (local := left_behind(store.folder)) is None:
        with closing(Repository(store.folder, setting, paired=False)) as remote:
            if store.is_paired(remote.identity):
                return Moved({})
        raise UsageError(
            f"There is nothing to move: {store.folder / SQLITE_FILE} is empty, or was moved elsewhere."
        )
    with (
        closing(local),
        closing(Repository(store.folder, setting, paired=False, moving=True)) as remote,
        handing_over(local, remote) as (source, target),
    ):
        require_idle(source)
        if not is_blank(target) and not holds_unfinished_move(target, {local.identity}):
            raise RefusedError(
                "The database in settings.repository holds a repository already. Name an empty one. "
                "Nothing was changed."
            )
        rows = _counts(source)
        replace_rows(source, target)
        note_shared_home(model, target)
        note_upkeep(target, journal_entry(actor, "moved", {}))
        remote.identity = local.identity
        remote.pair_with(store)
    return Moved(rows, files or 0)


def _require_home(model: Model, store: Store) -> None:
    """What a copy moved into would be the original's, or look as if it were."""
    if model.settings.repository is None and not store.is_shared:
        return
    database = None if has_sqlite_history(store.folder) else model.settings.repository
    with closing(Repository(store.folder, database, paired=False)) as repository:
        require_home(model, repository, "the repository and the store")
    store.require_home()


@contextmanager
def handing_over(local: Repository, remote: Repository) -> Iterator[tuple[sa.Connection, sa.Connection]]:
    """A writing transaction on each. Afterwards, or after a kill, exactly one of the two can be used."""
    with local.writing() as source:
        with remote.writing() as target:
            yield source, target
            marker = handover.mark_unfinished(target)
        handover.retire(source, marker)
    with remote.bookkeeping() as target:
        handover.remove_marker(target, marker)


def holds_unfinished_move(connection: sa.Connection, identities: Container[str]) -> bool:
    """Whether it has only what a move of one of these repositories left when it was cut short."""
    identity = connection.scalar(sa.select(schema.state.c.identity))
    return handover.unfinished_marker(connection) is not None and identity in identities


def set_aside(folder: Path) -> Path:
    """Move the SQLite file out of the way. Returns where it is now."""
    path, aside = folder / SQLITE_FILE, folder / BACKUPS / f"{now():%Y%m%dT%H%M%S%fZ}{UNUSABLE}"
    aside.parent.mkdir(exist_ok=True)
    for suffix in ("-wal", "-shm", ""):  # A log that stayed would be played into the new file.
        if (part := path.with_name(path.name + suffix)).exists():
            part.replace(aside.with_name(aside.name + suffix))
    for changed in (aside.parent, folder):
        sync_folder(changed)
    return aside


def unusable_because(folder: Path) -> str | None:
    """Why the folder's SQLite file cannot take a backup's rows, as the end of a sentence."""
    if not (path := folder / SQLITE_FILE).exists():
        return None
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            if database.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                return "is damaged"
            is_moved = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'mspp_moved'").fetchone()
            return "was moved to PostgreSQL" if is_moved else None
    except sqlite3.DatabaseError as error:
        is_damaged = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        return "is damaged" if is_damaged else None
