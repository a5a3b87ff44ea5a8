"""A repository whose histories have yet to follow a `renamed_from`, read as if they had."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.errors import StorageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.repository import SQLITE_FILE, Repository
from mspp_dagster.storage.schema import journal
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.renames.following import (
    RENAMED,
    due_renames,
    follow_renames,
    has_due_renames,
    move_history,
    refuse_outdated,
)
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.builds import read_counters
from mspp_dagster.work.journal.maintenance import CHANGED_MEANWHILE, RESTORED


def as_renamed(model: Model, repository: Repository, actor: Actor) -> Repository:
    """The repository under the model's names. It writes nothing: a rename waits for the first write.

    Raises ModelError for a model from before a rename.
    """
    if not has_due_renames(model, repository):
        return repository
    return PendingRenames(model, repository, actor)


class _RenamedCopy:
    """A scratch copy of a repository, with the histories moved. It is removed once nobody refers to it."""

    def __init__(self, model: Model, source: sa.Connection) -> None:
        from mspp_dagster.storage.copies.snapshots import take_snapshot

        self.basis = _basis(model, source)
        self.last_entry = source.scalar(sa.select(sa.func.max(journal.c.id))) or 0
        renames = due_renames(source, model)
        self.names = {old: dataset.name for old, dataset in renames}
        scratch = Store(model.root).scratch("renamed").parent
        scratch.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="renamed-", dir=scratch))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        take_snapshot(source, folder / SQLITE_FILE)
        self.repository = Repository(folder)
        weakref.finalize(self, self.repository.close)
        with self.repository.writing() as connection:
            for old, dataset in renames:
                move_history(connection, model, old, dataset)
            refuse_outdated(connection, model)


def _basis(model: Model, connection: sa.Connection) -> tuple[int, list[tuple[str, str]]]:
    """All that decides what the copy holds."""
    renames = [(old, dataset.name) for old, dataset in due_renames(connection, model)]
    return read_counters(connection)[0], renames


_latest_copies = weakref.WeakKeyDictionary[Repository, _RenamedCopy]()
_copying = threading.Lock()


class PendingRenames(Repository):
    """Reads from a renamed copy until its first write, which moves the histories in the stored repository.

    So no verb has to say whether it writes, and none that only reads can move a history.
    """

    def __init__(self, model: Model, stored: Repository, actor: Actor) -> None:
        vars(self).update(vars(stored))
        self._model, self._stored, self._actor = model, stored, actor
        with _copying, stored.reading() as connection:
            copy = _latest_copies.get(stored)
            if copy is None or copy.basis != _basis(model, connection):
                copy = _latest_copies[stored] = _RenamedCopy(model, connection)
        self._copy: _RenamedCopy | None = copy
        self.names = copy.names
        """The new name for each earlier one."""

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        copy = self._copy
        with (copy.repository if copy else self._stored).reading() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        self.follow()
        with self._stored.writing() as connection:
            yield connection

    def follow(self) -> None:
        """Move the histories for good, unless another command has just done so."""
        if (copy := self._copy) is None:
            return
        follow_renames(self._model, self._stored, self._actor)
        upheavals = sa.select(journal.c.dataset).where(
            journal.c.id > copy.last_entry, journal.c.event.in_([RENAMED, RESTORED])
        )
        with self._stored.reading() as connection:
            # After a restore or another rename, what was read from the copy is no base to write on.
            if list(connection.scalars(upheavals.order_by(journal.c.id))) != [*copy.names.values()]:
                raise StorageError(CHANGED_MEANWHILE)
        self._copy = None
        _latest_copies.pop(self._stored, None)
