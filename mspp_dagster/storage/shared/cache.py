"""This machine's copies of a shared store's files. Any number of processes may use it at once."""

import time
from contextlib import suppress
from pathlib import Path

IN_USE_SECONDS = 600
"""A file that was asked for this recently may be about to be opened, and stays whatever the limit."""

_ABANDONED_SECONDS = 7 * 86400
_USED = ".used"


class Cache:
    """A folder of local copies, kept near a limit in bytes by dropping those unused the longest.

    A file with a `.used` marker beside it is in the store too. One without is still being written. The time
    of use is on the marker, since touching the file would make it look changed.
    """

    def __init__(self, folder: Path, limit: int) -> None:
        self._folder = folder
        self._limit = limit
        self._added = 0

    def note_use(self, path: Path) -> None:
        """Note that a copy is in use now, which keeps it for at least `IN_USE_SECONDS`."""
        _use_marker(path).touch()

    def add(self, path: Path) -> None:
        """Count a new copy of a file that the store has, and now and then trim the cache."""
        self.note_use(path)
        self._added += path.stat().st_size
        # Looking at every file is slow, so it is done once a minute, or when much has come in.
        looked = self._folder / "trimmed"
        if self._added > self._limit / 20 or not looked.exists() or time.time() - looked.stat().st_mtime > 60:
            self._added = 0
            looked.touch()
            self.trim()

    def drop(self, path: Path) -> None:
        """Delete a copy and its marker. Neither need exist."""
        path.unlink(missing_ok=True)
        _use_marker(path).unlink(missing_ok=True)

    def trim(self) -> None:
        """Drop the copies that have gone unused the longest, and what dead runs left half written."""
        copies = []
        for path in self._folder.glob("*/*"):
            with suppress(OSError):
                if path.suffix == _USED:
                    continue
                if _use_marker(path).exists():
                    copies.append((_use_marker(path).stat().st_mtime, path.stat().st_size, path))
                elif _age(path) > _ABANDONED_SECONDS:
                    path.unlink()
        excess = sum(size for _, size, _ in copies) - self._limit
        for _, size, path in sorted(copies):
            with suppress(OSError):
                if excess > 0 and _age(_use_marker(path)) > IN_USE_SECONDS:
                    self.drop(path)
                    excess -= size


def _use_marker(path: Path) -> Path:
    return path.with_name(path.name + _USED)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
