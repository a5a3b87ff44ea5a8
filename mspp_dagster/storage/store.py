"""The immutable Parquet files, in the state folder. `shared/` keeps them elsewhere."""

import copy
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.errors import DataError, StorageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.storage.backends import Backend, FolderBackend, StoredFile
from mspp_dagster.storage.files.checksums import LARGE, checksum, stamp_of
from mspp_dagster.storage.files.durability import make_final, sync_folder
from mspp_dagster.storage.files.permissions import close_to_others
from mspp_dagster.storage.home import Home

STATE_FOLDER = ".mspp"
DATA = "data"
PAIRED = "repository-"
"""The prefix of the empty file that ties a store to a repository, whose identity follows."""
MAX_COPY = 20_000_000
PROJECT_VARIABLE, STATE_VARIABLE = "MSPP_PROJECT", "MSPP_WORKER_STATE"

COPIES = "used.files"
"""The store's folder for copies of the scripts and other files that processes used."""


@dataclass(frozen=True, slots=True)
class Content:
    """The data of one version: its stored files, and how many rows they hold."""

    files: dict[str, str]
    """Paths within the store, each with its checksum."""
    rows: int


def state_folder(root: Path) -> Path:
    """The folder of what this machine keeps for a project, usually `.mspp`.

    A worker has one of its own, outside the shared project.
    """
    own = os.environ.get(STATE_VARIABLE)
    return Path(own) if own and os.environ.get(PROJECT_VARIABLE) == str(root) else root / STATE_FOLDER


class Store:
    """A project's stored files, in its state folder. `SharedStore` keeps them elsewhere.

    A run writes to a path from `reserve`, and makes the file durable with `seal` and `sync_names`. Only then
    may the repository name it.
    """

    is_shared = False

    def __init__(self, root: Path) -> None:
        """Open the state folder, creating it if needed.

        For stored files use `open_store`: they may be elsewhere.
        """
        self.root = root
        self.folder = state_folder(root)
        self.data = self._stored_data = self.folder / DATA
        self._is_throwaway = False
        self._verified: dict[Path, tuple[str, str]] = {}
        self._made_subfolders: set[str] = set()
        self._backend: Backend = FolderBackend(self.folder)
        if not self.data.is_dir():
            try:
                self.data.mkdir(parents=True, exist_ok=True)
                (self.folder / ".gitignore").write_text("*\n")
                for folder in (self.folder, self.folder.parent):
                    sync_folder(folder)
            except OSError as error:
                raise StorageError(f"The folder {self.folder} cannot be made: {error.strerror}.") from None
        close_to_others(self.folder, root)

    def writing_to(self, folder: Path) -> "Store":
        """A view of the store that writes to this empty folder in the state folder, and reads both."""
        other = copy.copy(self)
        other.data, other._is_throwaway, other._made_subfolders = folder, True, set()
        return other

    def __str__(self) -> str:
        return str(self._backend)

    def is_paired(self, identity: str) -> bool:
        """Whether the store goes with the repository of this identity."""
        return self._backend.has(PAIRED + identity)

    def prepare_for(self, identities: Set[str]) -> None:
        """Make the store ready for its first file.

        A shared store refuses if it is paired with a repository, and with none of these.
        """

    def pair(self, identity: str) -> None:
        """Record that the store goes with the repository of this identity."""
        (self.folder / (PAIRED + identity)).touch()
        sync_folder(self.folder)

    def claim_for(self, home: Home, take_over: bool = False) -> None:
        """Record which folder may write to a shared store, unless one has been recorded."""

    def home(self) -> Home | None:
        """The folder that may write to a shared store, if one has been recorded."""
        return None

    def require_home(self) -> None:
        """Refuse a folder that may not write to a shared store."""

    def files(self, subfolder: str = "") -> list[StoredFile]:
        """The files in the store, or in one of its folders, whether the repository names them or not."""
        found = self._backend.files(f"{DATA}/{subfolder}/" if subfolder else f"{DATA}/")
        return [file._replace(name=file.name.removeprefix(f"{DATA}/")) for file in found]

    @contextmanager
    def fetch(self, name: str) -> Iterator[Path | None]:
        """A file as the store has it now, never a cached copy, to read within the block. None without one."""
        path = self.folder / backend_name(name)
        yield path if path.is_file() else None

    def put(self, name: str, source: Path) -> None:
        """Copy a file into the store under this name, whole or not at all, and durably."""
        self._backend.put(backend_name(name), source)

    def touch(self, name: str) -> None:
        """Make a stored file count as modified now."""
        self._backend.touch(backend_name(name))

    def remove(self, name: str) -> None:
        """Remove a file for good. It need not exist."""
        self._backend.remove(backend_name(name))

    def paths(self, content: Content) -> list[Path]:
        """The local paths at which a version's files can be read. It does not check them."""
        return list(map(self._path, content.files))

    def _path(self, name: str) -> Path:
        is_stored = not self._is_throwaway or not (self.data / name).exists()
        return (self._stored_data if is_stored else self.data) / name

    def is_intact(self, content: Content, afresh: bool = False) -> bool:
        """Whether a version's files still have their checksums.

        One that is untouched since it was last checked is not read again. `afresh` passes over a shared
        store's cache.
        """
        for path, digest in zip(self.paths(content), content.files.values(), strict=True):
            try:
                seen = stamp_of(path.stat()), digest
                if self._verified.get(path) != seen and checksum(path) != digest:
                    return False
            except FileNotFoundError:
                return False
            self._verified[path] = seen
        return True

    def require_intact(
        self, content: Content, what: object, remedy: str = "rebuild it with mspp run --force"
    ) -> None:
        """Raise DataError, naming `what` and the remedy, if a version's file is missing or damaged."""
        if not self.is_intact(content):
            raise DataError(
                f"The stored file of {what} is missing or no longer matches its checksum. "
                f"Restore it from a backup, or {remedy}."
            )

    def keep_cached(self, contents: Iterable[Content]) -> None:
        """Keep these versions' files in a shared store's cache.

        Whoever reads for long calls it every minute.
        """

    @contextmanager
    def lock(self, name: str, wait: bool = True) -> Iterator[bool]:
        """Hold the lock of this name for the block, against everyone else on any machine.

        Yields whether it was got, which can be False only without `wait`.
        """
        from filelock import FileLock, Timeout

        try:
            held = FileLock(self.folder / f"{name}.lock").acquire(blocking=wait)
        except Timeout:
            held = None
        with held or nullcontext():
            yield held is not None

    def scratch(self, holder: str) -> Path:
        """The folder for a holder's temporary files. It goes when the holder ends or is found dead."""
        return self.folder / "tmp" / holder

    def remove_scratch(self, holder: str) -> None:
        """Delete a holder's temporary files, as far as that is possible."""
        shutil.rmtree(self.scratch(holder), ignore_errors=True)

    def reserve(self, collection: Collection, holder: str, run: int) -> Path:
        """The path to which a run writes a collection.

        No other run has this name, and no reader knows it until it is committed.
        """
        self._make_subfolder(collection.dataset)
        return self.data / _file_name(collection, holder, run)

    def _make_subfolder(self, name: str) -> None:
        if name not in self._made_subfolders:
            (self.data / name).mkdir(exist_ok=True)
            sync_folder(self.data)
            self._made_subfolders.add(name)

    def seal(self, path: Path, rows: int) -> Content:
        """Make a written file's bytes durable. The repository may name it after `sync_names`."""
        name = f"{path.parent.name}/{path.name}"
        content = Content({name: self._finish(path)}, rows)
        self._send_to_backend(name)
        return content

    def _finish(self, path: Path) -> str:
        """Make a file read-only and durable, and return its checksum."""
        if path.stat().st_size > LARGE:
            with ThreadPoolExecutor(1) as waiter:  # The sync only waits for the disk.
                synced, digest = waiter.submit(make_final, path), checksum(path)
                synced.result()
        else:
            make_final(path)
            digest = checksum(path)
        self._verified[path] = stamp_of(path.stat()), digest
        return digest

    def _send_to_backend(self, name: str) -> None:
        """Send a finished file to the backend. In the state folder it is there already."""

    def _has(self, name: str) -> bool:
        return self._path(name).exists()

    def _remove_uncommitted(self, name: str) -> None:
        (self.data / name).unlink(missing_ok=True)

    def keep(self, path: Path, subfolder: str, rows: int) -> Content:
        """Move a finished file of a scratch folder into the store, durably, under its checksum.

        It is for results that are no dataset's. The repository may name the file at once.
        """
        assert "." in subfolder, "No dataset may have the folder's name."
        digest = self._finish(path)
        self._make_subfolder(subfolder)
        kept = path.replace(self.data / subfolder / f"{digest[:32]}{path.suffix}")
        sync_folder(kept.parent)
        self._send_to_backend(f"{subfolder}/{kept.name}")
        return Content({f"{subfolder}/{kept.name}": digest}, rows)

    def keep_copy(self, path: Path, digest: str) -> bool:
        """Keep a script or another small file that decided a result, so that the result can be reproduced.

        Returns whether the store has a copy now.
        """
        name = f"{COPIES}/{digest}"
        if digest.isalnum() and self._has(name):
            return True
        if not digest.isalnum() or not path.is_file() or path.stat().st_size > MAX_COPY:
            return False
        self._make_subfolder(COPIES)
        partial = Path(shutil.copyfile(path, self.data / COPIES / f"{secrets.token_hex(8)}.partial"))
        if self._finish(partial) != digest:
            partial.unlink()
            return False
        partial.replace(partial.with_name(digest))
        sync_folder(partial.parent)
        self._send_to_backend(name)
        return True

    def copy_of(self, digest: str) -> Path | None:
        """The path of the kept copy of a used file, by its checksum. None if it is missing or damaged."""
        content = Content({f"{COPIES}/{digest}": digest}, 0)
        return self.paths(content)[0] if digest.isalnum() and self.is_intact(content) else None

    def sync_names(self, collections: Iterable[Collection]) -> None:
        """Make the names of sealed files durable, with one sync for all those of a dataset."""
        for dataset in {collection.dataset for collection in collections}:
            sync_folder(self.data / dataset)

    def discard(self, collections: Iterable[Collection], holder: str, run: int) -> None:
        """Remove what a run wrote, once it is certain that it will not be committed."""
        for collection in collections:
            if ":" not in collection.dataset:
                self._remove_uncommitted(_file_name(collection, holder, run))


@contextmanager
def throwaway_store(store: Store) -> Iterator[Store]:
    """A view of the store for a trial: it reads the same files, and what it writes is gone afterwards."""
    (store.folder / "tmp").mkdir(exist_ok=True)
    with TemporaryDirectory(prefix="aside-", dir=store.folder / "tmp", ignore_cleanup_errors=True) as folder:
        yield store.writing_to(Path(folder))


def backend_name(name: str) -> str:
    """The backend's name for a stored file.

    It refuses a name that leads out of the store, as one from a backup might.
    """
    if "\\" in name or "\0" in name or not {"", ".", ".."}.isdisjoint(name.split("/")):
        raise StorageError(f"{name!r} cannot be the name of a stored file.")
    return f"{DATA}/{name}"


def _file_name(collection: Collection, holder: str, run: int) -> str:
    return f"{collection.dataset}/{collection.period or 'all'}.{run}.{holder}.parquet"
