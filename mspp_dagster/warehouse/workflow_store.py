"""All that is stored for one workflow: its files, its offsets and its totals, which commit together."""

import json
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from mspp_dagster.errors import StorageError
from mspp_dagster.storage.files.fingerprints import Fingerprints
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Content, Store
from mspp_dagster.storage.warehouse_tables import workflow_files, workflow_offsets, workflows
from mspp_dagster.work.items import Notice
from mspp_dagster.work.notifications.queueing import queue_notices
from mspp_dagster.work.running.leases import now

_GRACE_SECONDS = 3600
"""How long a file outlives its name, for those who are still reading it."""


class WorkflowFile(NamedTuple):
    """One stored Parquet file of a relation."""

    relation: str
    path: str
    checksum: str
    rows: int


class WorkflowStore:
    """One workflow's files, offsets and state, as of one commit.

    Changes to it are seen by nobody else until `commit`.
    """

    def __init__(self, repository: Repository, store: Store, workflow: str) -> None:
        self.repository, self.store, self.workflow = repository, store, workflow
        self._fingerprints = Fingerprints(store.folder)
        with repository.reading() as connection:
            row = connection.execute(sa.select(workflows).where(workflows.c.name == workflow)).first()
            files = sa.select(*(workflow_files.c[name] for name in WorkflowFile._fields))
            found = connection.execute(files.where(workflow_files.c.workflow == workflow))
            self.files = sorted(WorkflowFile(*file_row) for file_row in found)
            offsets = sa.select(workflow_offsets.c.name, workflow_offsets.c.position)
            self._offsets = dict(
                connection.execute(offsets.where(workflow_offsets.c.workflow == workflow)).all()
            )
        self.key: int = row.key if row else 0
        self.batch: int = row.batch if row else 0
        self.loaded: datetime | None = row.loaded if row else None
        self.offsets: dict[str, Any] = {}
        self._named, self._state = set(self.files), row.state if row else "{}"
        self.roll_back()

    @cached_property
    def state(self) -> dict[str, Any]:
        """The totals and the other state that commits with the files.

        Read on use: with a thousand tasks, its totals take a tenth of a second.
        """
        return dict(json.loads(self._state))

    @property
    def scratch(self) -> Path:
        """The scratch folder, which is for the holder of the workflow's lock."""
        return _scratch(self.store, self.workflow)

    def of(self, relation: str) -> list[WorkflowFile]:
        """The files of a relation."""
        return [file for file in self.files if file.relation == relation]

    def rows(self, relation: str) -> int:
        """How many rows a relation has in all its files."""
        return sum(file.rows for file in self.of(relation))

    def path(self, file: WorkflowFile) -> Path:
        """Where a file is. Raises StorageError if it is missing or no longer matches its checksum."""
        content = Content({file.path: file.checksum}, file.rows)
        (path,) = self.store.paths(content)
        found = self._fingerprints.of(path)
        if (found is None or found.digest != file.checksum) and not self.store.is_intact(content):
            raise StorageError(
                f"The stored file {file.path} is missing or no longer matches its checksum. Restore it from "
                f"a backup, or run mspp events reset {self.workflow} and load the events again."
            )
        return path

    def new_file(self) -> Path:
        """An unused path in the scratch folder."""
        descriptor, name = tempfile.mkstemp(".parquet", dir=self.scratch)
        os.close(descriptor)
        Path(name).unlink()  # Only the name is wanted: its writer gives it the usual permissions.
        return Path(name)

    def keep(self, relation: str, path: Path, rows: int) -> None:
        """Move a finished file into the store, as part of a relation."""
        ((name, checksum),) = self.store.keep(path, f"events.{self.workflow}", rows).files.items()
        self.files.append(WorkflowFile(relation, name, checksum, rows))

    def drop(self, files: Sequence[WorkflowFile]) -> None:
        """Take files out of their relations. They stay on disk for now."""
        self.files = [file for file in self.files if file not in files]

    def clear(self) -> None:
        """Forget all files, offsets and totals."""
        self.files, self.offsets = [], {}
        self.state = {"reset": self.batch}

    def roll_back(self) -> None:
        """Undo every change since the last commit."""
        self.files = sorted(self._named)
        vars(self).pop("state", None)
        self.offsets = {name: json.loads(text) for name, text in self._offsets.items()}

    def commit(self, notices: Sequence[Notice] = (), is_load: bool = True) -> None:
        """Record the files, offsets and state in one transaction, with these notices, if anything has
        changed.
        """
        offsets = {name: json.dumps(position) for name, position in self.offsets.items()}
        state, files = json.dumps(self.state), set(self.files)
        if (files, state, offsets) == (self._named, self._state, self._offsets):
            return
        retired = self._named - files
        for file in retired:
            with suppress(StorageError):
                self.store.touch(file.path)
        # Taken before the commit: a load that stalls after it knows nothing of the files named since.
        long_ago = time.time() - _GRACE_SECONDS
        loaded = now() if is_load else self.loaded
        with self.repository.writing() as connection:
            self._advance(connection, loaded=loaded, state=state)
            gone = [{"relation": file.relation, "path": file.path} for file in retired]
            self._replace(
                connection, workflow_files, gone, [added._asdict() for added in files - self._named]
            )
            self._replace(
                connection,
                workflow_offsets,
                [{"name": name} for name, _ in self._offsets.items() - offsets.items()],
                [{"name": name, "position": text} for name, text in offsets.items() - self._offsets.items()],
            )
            queue_notices(connection, notices, now())
        self.batch, self.loaded = self.batch + 1, loaded
        self._named, self._state, self._offsets = files, state, offsets
        if retired:
            self._sweep(long_ago)

    def _advance(self, connection: sa.Connection, **values: Any) -> None:
        this = workflows.c.name == self.workflow
        if (connection.scalar(sa.select(workflows.c.batch).where(this)) or 0) != self.batch:
            raise StorageError(
                f"Another load of {self.workflow} got in between, so this one kept nothing. Run it again."
            )
        if self.batch:
            connection.execute(sa.update(workflows).where(this).values(batch=self.batch + 1, **values))
        else:
            self.key = (connection.scalar(sa.select(sa.func.max(workflows.c.key))) or 0) + 1
            connection.execute(
                sa.insert(workflows).values(name=self.workflow, key=self.key, batch=1, **values)
            )

    def _replace(
        self, connection: sa.Connection, table: sa.Table, old: list[dict[str, Any]], new: list[dict[str, Any]]
    ) -> None:
        if old:
            same = (table.c[name] == sa.bindparam(name) for name in old[0])
            connection.execute(sa.delete(table).where(table.c.workflow == self.workflow, *same), old)
        if new:
            connection.execute(sa.insert(table).values(workflow=self.workflow), new)

    def _sweep(self, long_ago: float) -> None:
        """Remove what was merged away, or left by a load that died, long enough ago."""
        from mspp_dagster.storage.copies.undo_copies import needed_files

        with suppress(StorageError):
            named = {file.path for file in self.files} | needed_files(self.store.root).keys()
            for file in self.store.files(f"events.{self.workflow}"):
                if file.name not in named and file.modified < long_ago:
                    self.store.remove(file.name)


def _scratch(store: Store, workflow: str) -> Path:
    return store.scratch(f"events.{workflow}")


@contextmanager
def workflow_lock(store: Store, workflow: str) -> Iterator[None]:
    """Hold a workflow's lock and a clean scratch folder, so that its loads wait for each other.

    Where locks fail, `commit` still admits only one.
    """
    scratch = _scratch(store, workflow)
    scratch.parent.mkdir(exist_ok=True)
    with store.lock(f"events.{workflow}"):
        store.remove_scratch(scratch.name)
        scratch.mkdir()
        try:
            yield
        finally:
            store.remove_scratch(scratch.name)


def is_taken(store: Store, workflow: str) -> bool:
    """Whether somebody holds a workflow's lock just now."""
    with store.lock(f"events.{workflow}", wait=False) as is_free:
        return not is_free
