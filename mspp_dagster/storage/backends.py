"""Where the store's files are kept: a folder here, or S3-compatible storage in `shared/bucket.py`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from mspp_dagster.errors import StorageError
from mspp_dagster.storage.files.durability import make_final, replacing, sync_folder


class StoredFile(NamedTuple):
    """A file in a listing of the store, with its size in bytes and the time of its last change."""

    name: str
    size: int
    modified: float
    """The time of its last change in seconds since 1970, by the clock of whatever holds the file."""


class Backend(Protocol):
    """A place that keeps files by name, such as `data/births/2014.7.a1.parquet`.

    Every method raises StorageError when the place cannot be reached.
    """

    def files(self, prefix: str) -> Iterator[StoredFile]:
        """The files whose names start with the prefix."""

    def has(self, name: str) -> bool:
        """Whether there is a file of exactly this name."""

    def get(self, name: str, target: Path) -> bool:
        """Copy a file out to `target`. Returns False when there is none."""

    def put(self, name: str, source: Path) -> None:
        """Copy a file in, whole or not at all. It is durable when this returns."""

    def touch(self, name: str) -> None:
        """Make a file count as modified now."""

    def remove(self, name: str) -> None:
        """Delete a file. It need not exist."""


class FolderBackend:
    """A backend that keeps its files in a folder, on a local or a mounted disk."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __str__(self) -> str:
        return str(self._folder)

    def files(self, prefix: str) -> Iterator[StoredFile]:
        """The files whose names start with the prefix, in order. One that vanishes meanwhile is left out."""
        with self._explained():
            yield from self._below(self._folder / prefix.rpartition("/")[0], prefix)

    def _below(self, folder: Path, prefix: str) -> Iterator[StoredFile]:
        for path in sorted(folder.iterdir()) if folder.is_dir() else ():
            name = path.relative_to(self._folder).as_posix()
            if name.startswith(prefix) and path.is_dir():
                yield from self._below(path, prefix)
            elif name.startswith(prefix):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    yield StoredFile(name, status.st_size, status.st_mtime)

    def has(self, name: str) -> bool:
        """Whether the folder has a file of exactly this name."""
        with self._explained():
            return (self._folder / name).is_file()

    def get(self, name: str, target: Path) -> bool:
        """Copy a file out to `target`. Returns False when there is none."""
        with self._explained():
            try:
                shutil.copyfile(self._folder / name, target)
            except FileNotFoundError:
                if not target.parent.is_dir():
                    raise
                return False
        return True

    def put(self, name: str, source: Path) -> None:
        """Copy a file in as read-only, whole or not at all. It is durable when this returns."""
        target = self._folder / name
        with self._explained():
            if not target.parent.is_dir():
                target.parent.mkdir(exist_ok=True)
                sync_folder(target.parent.parent)
            with replacing(target) as partial:
                shutil.copyfile(source, partial)
                make_final(partial)

    def touch(self, name: str) -> None:
        """Set a file's modification time to now."""
        with self._explained():
            os.utime(self._folder / name)

    def remove(self, name: str) -> None:
        """Delete a file. It need not exist."""
        with self._explained():
            (self._folder / name).unlink(missing_ok=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"The store {self} cannot be used: {error.strerror}.") from None
