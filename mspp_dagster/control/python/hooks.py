"""Watches a function for what it reads besides its sources, so that a change to that is not missed."""

import contextlib
import functools
import glob
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mspp_dagster.control.python.call import Call
from mspp_dagster.control.python.callers import Callers, path_text
from mspp_dagster.control.python.importing import is_library, library_folders
from mspp_dagster.control.python.libraries import LibraryWatcher
from mspp_dagster.control.python.variables import watch_variables
from mspp_dagster.control.watching.code_strings import DATA_FILE, FILE_NAME, CodeStrings
from mspp_dagster.control.watching.packages import PYTHON
from mspp_dagster.control.watching.recorder import FILE, Recorder, Seen, presence_of
from mspp_dagster.control.watching.scripts import ScriptSearch

_ALWAYS_USED = {PYTHON, "numpy", "pandas", "pyarrow"}
"""They carry the frames to the function and back."""


class Hooks:
    """The hooks into Python and its libraries. They stay in this process, which serves one call."""

    def __init__(self, call: Call) -> None:
        self._libraries = library_folders(call.root)
        own = [*call.uses, *call.sources, *call.reads.values(), *call.writes.values()]
        self._forks_file = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (it lasts as long as the process)
        self._recorder = Recorder(call.root, [*self._libraries, *own], Path.cwd, self._forks_file.fileno())
        self._call = call
        self._scripts = ScriptSearch(call.root, self._recorder, call.period)
        self._callers = Callers(call.sources)
        self._strings = CodeStrings.of(call.sources.values())
        self._preloaded = _top_level_modules()
        self._state = threading.local()
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "sqlite3.connect": functools.partial(self._given_to_library, "open"),
            **dict.fromkeys(("os.listdir", "os.scandir"), self._listed),
            "glob.glob/2": lambda pattern, _, folder, *rest: self._globbed(folder, pattern),
            "pathlib.Path.glob": self._globbed,
            "pathlib.Path.rglob": lambda folder, pattern: self._globbed(folder, f"**/{pattern}"),
            **dict.fromkeys(
                ("os.remove", "os.rmdir", "os.mkdir"), lambda path, *rest: self._wrote([path], rest[-1])
            ),
            "os.rename": lambda source, target, folder, _: self._wrote([source, target], folder),
            **dict.fromkeys(("tempfile.mkdtemp", "shutil.rmtree"), self._owns_folder),
            "subprocess.Popen": self._started_subprocess,
            "os.system": lambda command: self._started_subprocess("sh", ["sh", "-c", command], None),
            "os.posix_spawn": self._started_program,
        }
        # Other native code cannot be watched, so a file also counts if a string names it.
        for name in self._strings.pieces():
            self._take_named_file(name)
        LibraryWatcher(functools.partial(self._handle, self._given_to_library))
        watch_variables(self._recorder, self._callers, self._strings)
        os.stat, os.access = self._probing(os.stat), self._probing(os.access)
        sys.addaudithook(self._on_audit_event)

    def seen(self) -> Seen:
        """What the function has read and which installed modules it used.

        Call it once the function has ended.
        """
        self._state.is_busy = True
        seen = self._recorder.seen()
        seen.doubtful = self._scripts.doubtful(seen, self._call.sources.values())
        used = _top_level_modules() - (self._preloaded - self._strings.imports)
        files = {name: getattr(sys.modules.get(name), "__file__", None) for name in used}
        installed = {
            name
            for name, file in files.items()
            if not file or is_library(Path(file).resolve(), self._libraries)
        }
        seen.modules = installed | _ALWAYS_USED
        return seen

    def _take_named_file(self, name: str) -> None:
        is_named = DATA_FILE.fullmatch(name) or (FILE_NAME.fullmatch(name) and self._recorder.is_inside(name))
        if is_named and not name.endswith(".log") and presence_of(Path(name)) == FILE:
            self._recorder.read(name, may_write=True)

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._handlers:
            self._handle(self._handlers[event], *arguments)

    def _handle(self, handler: Callable[..., None], *arguments: Any) -> None:
        """Call a handler, unless one is already running in this thread.

        Recording looks at files too, which must not be recorded in turn.
        """
        if not getattr(self._state, "is_busy", False):
            self._state.is_busy = True
            try:
                with contextlib.suppress(OSError):  # The function's own call then meets the same error.
                    handler(*arguments)
            finally:
                self._state.is_busy = False

    def _probing(self, original: Callable[..., Any]) -> Any:
        """A wrapper that records which paths `original` is asked about.

        Asking whether a file exists raises no audit event.
        """

        @functools.wraps(original)
        def wrapper(path: Any, *arguments: Any, **keywords: Any) -> Any:
            if keywords.get("dir_fd") is None:
                self._handle(self._probed, path)
            return original(path, *arguments, **keywords)

        wrapper.__module__ = "os"
        for able in (
            os.supports_dir_fd,
            os.supports_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if original in able:
                able.add(wrapper)
        return wrapper

    def _probed(self, given: object) -> None:
        if (path := _path(given)) and self._callers.asked_for(path):
            self._recorder.look_for(path)

    def _opened(self, given: object, mode: object, flags: int) -> None:
        if (path := _path(given)) is None or path.endswith(".pyc") or not self._recorder.counts(path):
            return
        if flags & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC):
            self._recorder.wrote(path)
        elif self._is_input(path):
            self._recorder.read(path, may_write=bool(flags & os.O_RDWR))

    def _is_input(self, path: str) -> bool:
        """Whether a file that is read is an input of the function.

        In the project every file that is read counts, whoever reads it.
        """
        is_projects = self._recorder.is_inside(path) and presence_of(Path(path)) == FILE
        return is_projects or self._callers.asked_for(path, anywhere=True)

    def _given_to_library(self, does: str, given: object) -> None:
        if (path := path_text(given)) is None or path.startswith(":") or not self._recorder.counts(path):
            return
        if does == "write":
            self._recorder.wrote(path, with_contents=True)
        elif does == "open":
            database = path.removeprefix("file:").partition("?")[0]
            # What is not a file may be a connection string, with a password.
            is_file = presence_of(Path(database)) == FILE or (
                DATA_FILE.fullmatch(database) and "=" not in database
            )
            if is_file and self._callers.is_within_own_call():
                self._recorder.read(database, may_write=True)
        elif self._callers.is_within_own_call() if does == "query" else self._is_input(path):
            self._recorder.read_all(path)

    def _listed(self, given: object) -> None:
        path = "." if given is None else _path(given)
        if path and self._callers.asked_for(path) and not self._callers.is_globbing():
            self._recorder.list_names(f"{glob.escape(path)}/*")

    def _globbed(self, folder: object, given: object) -> None:
        base, pattern = _path(folder), _path(given)
        if pattern and self._callers.asked_for(base or pattern):
            self._recorder.list_names(str(Path(glob.escape(base or "."), pattern)))

    def _wrote(self, given: Sequence[object], folder: int | None) -> None:
        """Record paths that were made, moved or removed.

        With a folder's descriptor, as `shutil.rmtree` has, a name does not say where the file is.
        """
        if folder in (None, -1):
            for path in filter(None, map(_path, given)):
                self._recorder.wrote(path)

    def _owns_folder(self, given: object, *rest: object) -> None:
        if path := _path(given):
            self._recorder.wrote(path, with_contents=True)

    def _started_program(self, *arguments: object) -> None:
        if self._callers.is_within_own_call():
            self._recorder.started_program()

    def _started_subprocess(self, program: object, arguments: object, folder: object, *rest: object) -> None:
        """Record a program that the function starts.

        A program cannot be watched, so the files among its arguments count, and what its scripts name.
        """
        if not self._callers.is_within_own_call():
            return
        self._recorder.started_program()
        words = list(filter(None, map(_path, arguments if isinstance(arguments, list | tuple) else ())))
        home, root = _path(folder) or ".", self._call.root
        for name in words[1:]:
            self._take_named_file(str(Path(home, name)))
        # The search names files from the project's folder.
        if self._recorder.is_inside(home) and Path.cwd().samefile(root):
            within = Path(os.path.normpath(root / home))
            files = [within / name for name in words if presence_of(within / name) == FILE]
            self._scripts.search(words, [path for path in files if self._recorder.counts(str(path))], within)


def _path(given: object) -> str | None:
    """The path that an audit event's argument names. None for a file descriptor."""
    path = os.fsdecode(given) if isinstance(given, str | bytes | os.PathLike) else ""
    return path if path and "\0" not in path else None


def _top_level_modules() -> set[str]:
    return {name.partition(".")[0] for name in list(sys.modules)}
