"""Notes which of the project's files a function reads, so that a change to one is not missed."""

import ast
import os
import re
import sys
from pathlib import Path
from typing import Any

from mspp_dagster.control.python.call import Call
from mspp_dagster.control.python.importing import is_library, library_folders
from mspp_dagster.errors import DataError
from mspp_dagster.storage.files.checksums import checksum, stamp_of
from mspp_dagster.storage.store import state_folder


class OpenedFiles:
    """It sees what is opened through Python. What a library opens in native code, it knows only by its name.

    So a file also counts if a string in the code names it, and the call leaves it as it was.
    """

    def __init__(self, call: Call) -> None:
        self._root = call.root
        self._known = [*library_folders(call.root), state_folder(call.root), *call.uses, *call.sources]
        self._read: dict[Path, str] = {}
        self._written: set[Path] = set()
        named = (Path(os.path.abspath(name)) for text in call.sources.values() for name in _names_in(text))  # noqa: PTH100
        self._named = {
            path: stamp_of(path.stat())
            for path in named
            if self._is_data(path) and os.path.isfile(path)  # noqa: PTH113 (it may be too long for a name)
        }
        sys.addaudithook(self._note)

    def _is_data(self, path: Path) -> bool:
        return path.is_relative_to(self._root) and not is_library(Path(os.path.realpath(path)), self._known)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], str | Path) or str(arguments[0]).endswith(".pyc"):
            return
        path = Path(os.path.abspath(arguments[0]))  # noqa: PTH100 (a link in the project may lead out of it)
        if not self._is_data(path):
            return
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        elif path.is_file():
            self._read.setdefault(path, stamp_of(path.stat()))

    def digests(self) -> dict[str, str]:
        """A file that the function also wrote or removed is its own scratch, not an input."""
        found = {}
        for path, stamp in self._named.items():
            if path.is_file() and stamp_of(path.stat()) == stamp:
                self._read.setdefault(path, stamp)
        for path in [path for path in self._read if path not in self._written and path.is_file()]:
            name = path.relative_to(self._root).as_posix()
            found[name] = checksum(path)
            if stamp_of(path.stat()) != self._read[path]:
                raise DataError(f"{name} changed while it was being read. Try again once it is complete.")
        return found


def _names_in(source: str) -> set[str]:
    """Its strings that look like a file's name, also those quoted within a query."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return set()  # Importing it reports that.
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {
        name
        for text in texts
        for name in re.split("['\"]", text)
        if re.fullmatch(r"[^\0\n]{1,200}\.\w{1,8}", name)
    }
