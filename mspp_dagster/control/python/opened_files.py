"""Notes which of the project's files a function reads, so that a change to one is not missed."""

import os
import sys
from pathlib import Path
from typing import Any

from mspp_dagster.control.python.call import Call
from mspp_dagster.control.python.importing import is_library, library_folders
from mspp_dagster.errors import DataError
from mspp_dagster.storage.store import STATE_FOLDER, checksum, stamp_of


class OpenedFiles:
    """It sees what is opened through Python, and not what a library opens in native code."""

    def __init__(self, call: Call) -> None:
        self._root = call.root
        self._known = [*library_folders(call.root), call.root / STATE_FOLDER, *call.uses, *call.sources]
        self._read: dict[Path, str] = {}
        self._written: set[Path] = set()
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], str | Path) or str(arguments[0]).endswith(".pyc"):
            return
        path = Path(os.path.abspath(arguments[0]))  # noqa: PTH100 (a link in the project may lead out of it)
        if not path.is_relative_to(self._root) or is_library(path.resolve(), self._known):
            return
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        elif path.is_file():
            self._read.setdefault(path, stamp_of(path.stat()))

    def digests(self) -> dict[str, str]:
        """A file that the function also wrote or removed is its own scratch, not an input."""
        found = {}
        for path in [path for path in self._read if path not in self._written and path.is_file()]:
            name = path.relative_to(self._root).as_posix()
            found[name] = checksum(path)
            if stamp_of(path.stat()) != self._read[path]:
                raise DataError(f"{name} changed while it was being read. Try again once it is complete.")
        return found
