"""A store that several machines share. Each reads and writes local copies, as the engines need files."""

import secrets
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from blake3 import blake3

from mspp_dagster.errors import RefusedError, StorageError
from mspp_dagster.model.schema.cluster import StoreEntry
from mspp_dagster.storage.backends import FolderBackend, StoredFile
from mspp_dagster.storage.files.checksums import checksum, stamp_of
from mspp_dagster.storage.files.durability import PARTIAL, make_final, sync_folder
from mspp_dagster.storage.files.permissions import close_to_others
from mspp_dagster.storage.home import Home
from mspp_dagster.storage.shared.bucket import Bucket
from mspp_dagster.storage.shared.cache import Cache
from mspp_dagster.storage.shared.mutex import advisory_lock
from mspp_dagster.storage.store import DATA, PAIRED, STATE_FOLDER, Content, Store, backend_name

_HOME = "home.json"


class SharedFolder(FolderBackend):
    """The backend for a folder that several machines mount.

    An empty mount point must not pass for a store whose files are gone, nor be written to.
    """

    def files(self, prefix: str) -> Iterator[StoredFile]:
        self._check(prefix)
        return super().files(prefix)

    def get(self, name: str, target: Path) -> bool:
        self._check(name)
        return super().get(name, target)

    def put(self, name: str, source: Path) -> None:
        self._check(name)
        super().put(name, source)

    def _check(self, name: str) -> None:
        if name.startswith(DATA) and not (self._folder / DATA).is_dir():
            raise StorageError(f"The store {self} has no folder {DATA}. Check that it is mounted.")

    def prepare(self) -> None:
        """Create the data folder in a new store. The store's own folder must exist already."""
        if not self._folder.is_dir():
            raise StorageError(f"The store {self} is not a folder. Create it, or check that it is mounted.")
        try:
            (self._folder / DATA).mkdir(exist_ok=True)
            sync_folder(self._folder)
        except OSError as error:
            raise StorageError(f"The store {self} cannot be used: {error.strerror}.") from None


class SharedStore(Store):
    """A store in a mounted folder or a bucket, which this machine reads and writes through its cache."""

    is_shared = True

    def __init__(self, root: Path, entry: StoreEntry, database: str | None) -> None:
        super().__init__(root)
        # A worker has shown that it sees the server's folder, whatever its own mount calls that.
        self._may_write = self.folder != root / STATE_FOLDER
        self._database = database
        self._backend = SharedFolder((root / entry.folder).resolve()) if entry.folder else Bucket(entry)
        self._close_data_to_others()
        place = blake3(str(self._backend).encode()).hexdigest(8)
        self.data = self._stored_data = self.folder / "cache" / f"store-{place}"
        self._cache = Cache(self.data, entry.cache)
        self._known_names: set[str] = set()
        with self._explaining_cache_errors():
            self.data.mkdir(parents=True, exist_ok=True)

    def is_paired(self, identity: str) -> bool:
        """Whether the store goes with this repository.

        Once seen, it is remembered here, so that a status needs no word with the store.
        """
        seen = self._stored_data / (PAIRED + identity)
        if not seen.exists() and super().is_paired(identity):
            seen.touch()
        return seen.exists()

    def prepare_for(self, identities: Set[str]) -> None:
        owners = {file.name.removeprefix(PAIRED) for file in self._backend.files(PAIRED)}
        if owners and owners.isdisjoint(identities):
            raise StorageError(
                f"The store {self} belongs to another repository. Check settings.repository, "
                "or give this project a folder of its own there."
            )
        if isinstance(self._backend, SharedFolder):
            self._backend.prepare()
            self._close_data_to_others()

    def _close_data_to_others(self) -> None:
        """Keep other accounts out of the data folder alone.

        The folder that the settings name is the user's own, and may hold other things too.
        """
        if isinstance(self._backend, SharedFolder):
            close_to_others(Path(str(self._backend)) / DATA, self.root)

    def pair(self, identity: str) -> None:
        with self._explaining_cache_errors(), TemporaryDirectory(dir=self.folder) as folder:
            (empty := Path(folder) / "empty").touch()
            self._backend.put(PAIRED + identity, empty)

    def claim_for(self, home: Home, take_over: bool = False) -> None:
        if take_over or not self._backend.has(_HOME):
            with self._explaining_cache_errors(), TemporaryDirectory(dir=self.folder) as folder:
                (path := Path(folder) / _HOME).write_text(home.as_json(), "utf-8")
                self._backend.put(_HOME, path)

    def home(self) -> Home | None:
        """The folder that may write to the store, if one has been recorded.

        The store has a record of its own, since two repositories with one history could both name it.
        """
        with self._explaining_cache_errors(), TemporaryDirectory(dir=self.folder) as folder:
            is_there = self._backend.get(_HOME, path := Path(folder) / _HOME)
            return Home.from_json(path.read_text("utf-8")) if is_there else None

    def require_home(self) -> None:
        if not self._may_write:
            if home := self.home():
                home.require_at(self.root, f"the store {self}")
            self._may_write = True

    @contextmanager
    def lock(self, name: str, wait: bool = True) -> Iterator[bool]:
        with super().lock(name, wait) as is_first_here:
            if is_first_here and self._database is not None and not self._is_throwaway:
                with advisory_lock(self._database, name, wait) as is_first:
                    yield is_first
            else:
                yield is_first_here

    @contextmanager
    def fetch(self, name: str) -> Iterator[Path | None]:
        with TemporaryDirectory(prefix="fetch-", dir=self.folder) as folder:
            path = Path(folder) / Path(name).name
            yield path if self._backend.get(backend_name(name), path) else None

    def put(self, name: str, source: Path) -> None:
        self.require_home()
        super().put(name, source)
        self._cache.drop(self._stored_data / name)

    def touch(self, name: str) -> None:
        self.require_home()
        super().touch(name)

    def remove(self, name: str) -> None:
        self.require_home()
        super().remove(name)
        self._cache.drop(self._stored_data / name)

    def paths(self, content: Content) -> list[Path]:
        """The local paths of a version's files, downloading those that the cache lacks.

        A file that the store has lost or damaged gets a path with nothing there.
        """
        for name, digest in content.files.items():
            if (path := self._path(name)).is_relative_to(self._stored_data):
                with self._explaining_cache_errors():
                    path.parent.mkdir(exist_ok=True)
                    self._cache.note_use(path)
                    if not path.exists():
                        self._download(name, digest)
        return super().paths(content)

    def is_intact(self, content: Content, afresh: bool = False) -> bool:
        if not afresh and super().is_intact(content):
            return True
        # A damaged local copy says nothing about the store.
        with self._explaining_cache_errors():
            stored = (
                file
                for file in content.files.items()
                if self._path(file[0]).is_relative_to(self._stored_data)
            )
            return all(self._download(*file) for file in stored) and super().is_intact(content)

    def keep_cached(self, contents: Iterable[Content]) -> None:
        for name in (name for content in contents for name in content.files):
            with suppress(OSError):
                if (self._stored_data / name).exists():
                    self._cache.note_use(self._stored_data / name)

    def _download(self, name: str, digest: str) -> bool:
        path = self._stored_data / name
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name(secrets.token_hex(8) + PARTIAL)
        try:
            if not self._backend.get(backend_name(name), partial) or checksum(partial) != digest:
                self._cache.drop(path)
                return False
            make_final(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        self._verified[path] = stamp_of(path.stat()), digest
        self._cache.add(path)
        return True

    def _send_to_backend(self, name: str) -> None:
        if not self._is_throwaway:
            self.require_home()
            self._backend.put(backend_name(name), self.data / name)
            self._cache.add(self.data / name)

    def _has(self, name: str) -> bool:
        if name not in self._known_names and (self._is_throwaway or self._backend.has(backend_name(name))):
            self._known_names.add(name)
        return name in self._known_names

    def _remove_uncommitted(self, name: str) -> None:
        if self._is_throwaway:
            super()._remove_uncommitted(name)
        else:
            self._cache.drop(self.data / name)
            with suppress(StorageError, RefusedError):  # Nothing names it, so mspp prune will take it.
                self.remove(name)

    @contextmanager
    def _explaining_cache_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"The cache in {self.folder} cannot be used: {error.strerror}.") from None
