"""Tells what the project's own code asks for from what a library does for itself, by the call stack."""

import inspect
import os
import sys
import threading
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from types import FrameType

_PASS_THROUGH_MODULES = {"os", "posixpath", "ntpath", "collections.abc", "_collections_abc"}
"""Modules that only pass a look-up in the environment on."""
_MOST_ITEMS = 10_000


class Callers:
    """Tells from the asking thread's call stack whether the project's own code is behind a call."""

    def __init__(self, sources: Collection[Path]) -> None:
        self._sources = sources
        self._is_own_file: dict[str, bool] = {}

    def is_direct(self) -> bool:
        """Whether the project's code is the caller, with no library between."""
        frame = next((frame for frame in _stack() if _module(frame) not in _PASS_THROUGH_MODULES), None)
        return frame is not None and self._is_own(frame)

    def is_within_own_call(self) -> bool:
        """Whether the project's code is behind this call, through any libraries.

        Importing one does not count.
        """
        return self._own_call() is not None

    def is_globbing(self) -> bool:
        """Whether this call is part of a search by pattern, which lists folders on its way."""
        _, libraries = self._own_call() or (None, [])
        return any(
            _module(frame) == "glob" or frame.f_code.co_name in ("glob", "rglob") for frame in libraries
        )

    def asked_for(self, given: str, anywhere: bool = False) -> bool:
        """Whether the project's code uses the path, or gave it or its folder to the library that does.

        With `anywhere`, holding the path in a variable is enough, as when an object got it earlier.
        """
        call = self._own_call()
        if call is None:
            return False
        own, libraries = call
        if own is None or not libraries:
            return True
        path = Path(os.path.abspath(given))  # noqa: PTH100
        if not {path, *path.parents[:-1]}.isdisjoint(_paths_in(_arguments(libraries[-1]))):
            return True
        return anywhere and path in _paths_in(
            [*own.f_locals.values(), *own.f_globals.values(), own.f_code.co_consts]
        )

    def _own_call(self) -> tuple[FrameType | None, list[FrameType]] | None:
        """The nearest frame of the project's code, and those of libraries that it is waiting for.

        None while a library is being imported. A pool's worker has no such frame, yet works for the project.
        """
        libraries: list[FrameType] = []
        for frame in _stack():
            if self._is_own(frame):
                return frame, libraries
            if _module(frame).startswith(("importlib._bootstrap", "_frozen_importlib")):
                return None
            if _module(frame) == "multiprocessing.process":  # The frames beyond are from before a fork.
                return None, libraries
            libraries.append(frame)
        return None if threading.current_thread() is threading.main_thread() else (None, libraries)

    def _is_own(self, frame: FrameType) -> bool:
        file = str(frame.f_globals.get("__file__"))
        if file not in self._is_own_file:
            self._is_own_file[file] = Path(os.path.realpath(file)) in self._sources
        return self._is_own_file[file]


def _stack() -> Iterator[FrameType]:
    """The frames of the call stack, the innermost first, without those that do the watching."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not _module(frame).startswith("mspp_dagster.control.python."):
            yield frame
        frame = frame.f_back


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _arguments(frame: FrameType) -> list[object]:
    names, rest, keywords, values = inspect.getargvalues(frame)
    return [values.get(name) for name in (*names, rest, keywords) if name]


def _paths_in(values: Iterable[object]) -> Iterator[Path]:
    for value in values:
        items = (
            value.values()
            if isinstance(value, dict)
            else value
            if isinstance(value, list | tuple | set)
            else [value]
        )
        for item in islice(items, _MOST_ITEMS):
            if (text := path_text(item)) is not None:
                yield Path(os.path.abspath(text))  # noqa: PTH100


def path_text(value: object) -> str | None:
    """The local path that a value stands for, if it can be one."""
    if not isinstance(value, str | os.PathLike):
        return None
    text = os.fsdecode(value).removeprefix("file://")
    if not 0 < len(text) < 4096 or any(sign in text for sign in ("\0", "\n", "://")):
        return None
    return os.path.expanduser(text)  # noqa: PTH111 (it must not fail for a name such as ~$book.xlsx)
