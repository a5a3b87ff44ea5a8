"""Fingerprints of files outside the store: deliveries, and whatever a process `uses`."""

import contextlib
import hashlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from mspp_dagster.storage.files.checksums import checksum, stamp_of
from mspp_dagster.storage.files.open_files import OpenFiles

T = TypeVar("T")
_FileStatus = tuple[int, int, int, int] | None

_LARGE = 8_000_000
_TICK_NS, _COARSE_TICK_NS = 100_000_000, 3_000_000_000
"""A time longer than a tick of a file system's clock, within which a second write would go unseen."""


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """A file as it was seen: the checksum of its bytes, and the stamp that shows any later write."""

    digest: str
    stamp: str


class Fingerprints:
    """The fingerprints of the files that one plan looks at. It hashes each once, so make one per plan.

    A large file's hash is also kept on disk under its inode's change time. Unlike the modification time, no
    program can set that back. Windows has no such time, so there every file is read.
    """

    def __init__(self, state_folder: Path) -> None:
        self._cache = state_folder / "cache"
        self._seen: dict[Path, Fingerprint | None] = {}
        self._statuses: dict[bytes, _FileStatus] = {}
        """What `stat` said at first, in the form that is quickest to ask again thousands of times."""
        self._to_read_again: set[Path] = set()
        """The files that could change without `stat` showing it."""
        self._observations: list[tuple[Callable[[], object], object]] = []
        self._open_files = OpenFiles()
        self._writers: dict[Path, str | None] = {}

    def of(self, path: Path) -> Fingerprint | None:
        """A file's fingerprint as it was when first asked for. None when there is no such file."""
        if path not in self._seen:
            name = os.fsencode(path)
            self._statuses[name] = _file_status(name)
            self._seen[path] = self._take(path)
        return self._seen[path]

    def observe(self, look: Callable[[], T]) -> T:
        """Call `look` and return its answer, which is remembered so that `are_as_seen` covers it.

        It is for any other look at the disk or the clock that decides a status.
        """
        self._observations.append((look, found := look()))
        return found

    def are_as_seen(self) -> bool:
        """Whether every answer given so far still holds. It reads only files that were new at the time."""
        to_read_again, self._to_read_again = self._to_read_again, set()
        if not all(map(self.is_unchanged, to_read_again)):
            return False
        if list(map(_file_status, self._statuses)) != list(self._statuses.values()):
            return False
        return all(look() == found for look, found in self._observations)

    def is_unchanged(self, path: Path) -> bool:
        """Whether nothing has touched the file since `of` first saw it."""
        return self._take(path) == self.of(path)

    def is_settled(self, path: Path, quiet: timedelta) -> bool:
        """Whether a file has been left alone for `quiet`, and no program here has it open for writing."""
        try:
            status = path.stat()
        except OSError:
            return False
        # A copy can be given any modification time, but not a change time.
        touched = status.st_ctime if os.name == "posix" else status.st_mtime
        return time.time() - touched >= quiet.total_seconds() and self.writer_of(path) is None

    def writer_of(self, path: Path) -> str | None:
        """The program that has the file open for writing, as far as can be seen."""
        if path not in self._writers:
            self._writers[path] = writer = self._open_files.writer_of(path)
            if writer is not None:  # Closing a file leaves no sign on it.
                self._observations.append((lambda: OpenFiles().writer_of(path), writer))
        return self._writers[path]

    def _take(self, path: Path) -> Fingerprint | None:
        try:
            status = path.stat()
            stamp = stamp_of(status)
            # A time in whole hundredths of a second suggests a file system such as FAT.
            tick = _TICK_NS if status.st_ctime_ns % 10_000_000 else _COARSE_TICK_NS
            settled = time.time_ns() - status.st_ctime_ns > tick
            if not settled or os.name != "posix":
                self._to_read_again.add(path)
            if status.st_size < _LARGE or os.name != "posix" or not settled:
                return Fingerprint(checksum(path), stamp)
            return Fingerprint(self._remembered(path, stamp), stamp)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self._to_read_again.add(path)
            # Differs from every digest, so the file is due and its load reports the cause.
            return Fingerprint(f"unreadable: {error.strerror}", "")

    def _remembered(self, path: Path, stamp: str) -> str:
        note = self._cache / hashlib.sha256(os.fsencode(path)).hexdigest()
        with contextlib.suppress(OSError):
            digest, _, noted = note.read_text().partition(" ")
            if noted == stamp:
                return digest
        digest = checksum(path)
        with contextlib.suppress(OSError):
            self._cache.mkdir(exist_ok=True)
            note.write_text(f"{digest} {stamp}")
        return digest


def _file_status(name: bytes) -> _FileStatus:
    try:
        status = os.stat(name)  # noqa: PTH116 (a Path costs as much as the call)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
