"""Removes files that no row names.

By default a file goes only if the repository can account for it. An empty repository, or one that
went back to a backup, must not make the whole store look like litter.
"""

import json
import re
import shutil
import time
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.storage.backends import StoredFile
from mspp_dagster.storage.copies.undo_copies import needed_files
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import journal, runs
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.contents import RepositoryContents, VersionKey
from mspp_dagster.upkeep.verifying import wanted_files
from mspp_dagster.work.journal.builds import read_counters, read_open_runs
from mspp_dagster.work.journal.maintenance import require_same_epoch

_OF_RUN = re.compile(r"[^./]+/[^./]+\.(\d+)\.([0-9a-f]{8,})\.parquet")
_OWN = re.compile(
    rf"{_OF_RUN.pattern}|[^/]+\.[^/]+/[0-9a-f]{{32,64}}(\.\w+)?|[^/]+/\.?[0-9a-f]{{16}}\.partial"
)
"""The names that a store gives. A shared folder or a bucket may hold other people's files too."""
_GRACE_SECONDS = 3600
"""An import or a load of events stores its files before it names them, and holds no run meanwhile."""
_SCRATCH = ("tmp/*", "tmp?*", "backup-*", "restore-*", "exchange-*", "fetch-*")
_SCRATCH_SECONDS = 7 * 86400
_BATCH = 200


class Sweep:
    """The stored files that nothing needs any more. Making one only lists them, and `remove` deletes them."""

    def __init__(
        self,
        repository: Repository,
        store: Store,
        present: Sequence[StoredFile],
        unnamed: bool,
        as_if_pruned: Iterable[VersionKey],
    ) -> None:
        self._repository, self._store = repository, store
        with repository.reading() as connection:
            self._revision = read_counters(connection)[0]
            contents = RepositoryContents(connection, set(as_if_pruned))
            named = wanted_files(contents, (file.name for file in present))
            spent = contents.spent | _pruned_files(connection)
            ended = sa.select(runs.c.id, runs.c.holder).where(runs.c.state.not_in(["done", "running"]))
            dead = {
                (str(run), json.loads(holder or "{}").get("token"))
                for run, holder in connection.execute(ended)
            }
            running = {str(run.id) for run in read_open_runs(connection)}
        self._named: Container[str] | None = named
        self.files: list[StoredFile] = []
        self.left = 0
        self.for_undoing = Counter[Path]()
        """How many files stay only for the sake of each copy in `.mspp/backups/`."""
        needed = needed_files(store.root)
        for file in (file for file in present if file.name not in named and _OWN.fullmatch(file.name)):
            run = _OF_RUN.fullmatch(file.name)
            if file.name in needed:
                self.for_undoing[needed[file.name]] += 1
            elif file.name in spent or (run and run.groups() in dead):
                self.files.append(file)
            elif (run and run[1] in running) or time.time() - file.modified < _GRACE_SECONDS:
                continue
            elif unnamed:
                self.files.append(file)
            else:
                self.left += 1

    def remove(self) -> list[StoredFile]:
        """Delete the files that are still not needed, and return them.

        It takes a few at a time under the writers' lock, so that no row comes to name one meanwhile.
        """
        removed = []
        for start in range(0, len(self.files), _BATCH):
            with self._repository.writing() as connection:
                require_same_epoch(self._revision, revision := read_counters(connection)[0])
                if revision != self._revision + 1:
                    self._named = None
                self._revision = revision
                for file in self._still_unneeded(connection, self.files[start : start + _BATCH]):
                    self._store.remove(file.name)
                    removed.append(file)
        return removed

    def _still_unneeded(self, connection: sa.Connection, files: list[StoredFile]) -> list[StoredFile]:
        """A file that is named by its checksum comes back under that name when its content does."""
        own = [file for file in files if _OF_RUN.fullmatch(file.name)]
        if own == files or any(run.holder and not run.is_orphan for run in read_open_runs(connection)):
            return own
        if self._named is None:
            self._named = RepositoryContents(connection).files
        shared = set(files).difference(own)
        subfolders = {file.name.partition("/")[0] for file in shared}
        untouched = (
            file for subfolder in subfolders for file in self._store.files(subfolder) if file in shared
        )
        return own + [file for file in untouched if file.name not in self._named]


def _pruned_files(connection: sa.Connection) -> set[str]:
    """A prune that was killed has left some."""
    details = connection.scalars(sa.select(journal.c.detail).where(journal.c.event == "pruned"))
    return {name for detail in details for name in json.loads(detail)["files"]}


def sweep_scratch(store: Store) -> None:
    """Delete the temporary folders of killed commands, once nothing in them has changed for a week."""
    for folder in {folder for pattern in _SCRATCH for folder in store.folder.glob(pattern)}:
        with suppress(OSError):
            touched = max(path.lstat().st_mtime for path in (folder, *folder.rglob("*")))
            if time.time() - touched > _SCRATCH_SECONDS:
                shutil.rmtree(folder)
