"""What a command may read. A program cannot be watched, so this goes by what its scripts name."""

import contextlib
import glob
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from mspp_dagster.control.python.importing import library_folders
from mspp_dagster.control.watching.code_strings import DATA_FILE, FILE_NAME, CodeStrings
from mspp_dagster.control.watching.packages import PYTHON
from mspp_dagster.control.watching.recorder import FILE, FOLDER, Recorder, Seen, presence_of
from mspp_dagster.control.watching.script_writes import FIELD, is_visibly_written
from mspp_dagster.model.byte_order_marks import MARK_CHARACTER
from mspp_dagster.model.periods.period import Period

_SCRIPTS = {".py", ".r", ".rmd", ".qmd", ".sh", ".bash", ".sql", ".do", ".sas", ".sps", ".jl", ".pl", ".rb"}
_SCRIPTS |= {".js", ".awk", ".ps1", ".bat", ".cmd"}
_LARGEST_SCRIPT = 2_000_000
_COMMENT = re.compile(r"(?m)^\s*(#|-- |//).*$")
_QUOTED = re.compile(r"""(?="([^"\n]{1,300})"|'([^'\n]{1,300})')""")
_WORD = re.compile(r"""[^\s"'`=<>|;&(),]{1,300}""")
_JOINED = re.compile(
    r"""(?=["']([\w./-]+)["']\s*[,+](?:[^"'\n]|"\w+"|'\w+'){1,80}?[,+]\s*["']([\w-]*\.\w+)["'])"""
)
"""A name in pieces, as in `paste0("rates_", year, ".csv")`."""
_VARIABLE = re.compile(r"""(?:environ(?:\.get)?|getenv|ENV)\s*[\[({]\s*["'](\w+)["']""")
_SHELL_VARIABLE = re.compile(r"\$\{?([A-Z][A-Z0-9_]*)\b")
_SHELLS = re.compile(r"\b(ba|da|z|k)?sh\b")


class ScriptReads:
    """The files and variables that a command's scripts name.

    Make it before the command starts, so that it can tell which files change during the run.
    """

    def __init__(
        self, root: Path, arguments: Sequence[str], used: Iterable[str], period: Period | None
    ) -> None:
        """`used` are the files that the recipe has already."""
        known = [root / name for name in used]
        excluded = [*library_folders(root), *root.glob("*venv"), *known]
        self._recorder = Recorder(root, excluded, lambda: root)
        program = Path(shutil.which(root / arguments[0] if "/" in arguments[0] else arguments[0]) or "")
        self._is_this_python = program.parent == Path(sys.executable).parent and "python" in program.name
        self._recorder.started_program()
        self._search = ScriptSearch(root, self._recorder, period)
        self._search.search(arguments, known, root)

    def seen(self) -> Seen:
        """What the command may have read.

        Call it once the command has ended. The packages of another interpreter or language are not known
        here.
        """
        seen = self._recorder.seen()
        seen.doubtful = self._search.doubtful(seen)
        seen.modules = {PYTHON, *self._search.installed_imports()} if self._is_this_python else set()
        return seen


class ScriptSearch:
    """Tells a recorder the files and variables that the scripts of a program name."""

    def __init__(self, root: Path, recorder: Recorder, period: Period | None) -> None:
        self._root, self._recorder, self._period = root, recorder, period
        self._scanned: set[Path] = set()
        self._code: list[str] = []
        self._imports: set[str] = set()

    def search(self, arguments: Sequence[str], files: Iterable[Path], folder: Path) -> None:
        """Search the code among the arguments, and the scripts among `files`. `folder` is where it runs."""
        for before, text in pairwise(arguments):
            if before in ("-c", "-e") and text not in self._code:
                self._scan(text, folder, "python" in arguments[0], bool(_SHELLS.search(arguments[0])))
        for path in files:
            self._scan_file(path)

    def doubtful(self, seen: Seen, other_code: Iterable[str] = ()) -> set[str]:
        """The files that changed during the run, and that none of its code visibly writes."""
        code = [*self._code, *other_code]
        return {name for name in self._recorder.changed_unseen(seen) if not is_visibly_written(name, code)}

    def installed_imports(self) -> set[str]:
        """The top-level modules that the Python scripts import, other than the project's own."""
        own = {path.stem for path in self._scanned} | {path.parent.name for path in self._scanned}
        return self._imports - own

    def _scan_file(self, path: Path) -> None:
        path = Path(os.path.normpath(path))
        if path in self._scanned or not self._recorder.is_inside(str(path)):
            return
        self._scanned.add(path)
        with contextlib.suppress(OSError), path.open("rb") as file:
            first = file.readline(200).decode(errors="replace")
            interpreter = first if first.startswith("#!") else ""
            if interpreter or path.suffix.lower() in _SCRIPTS:
                text = first + file.read(_LARGEST_SCRIPT).decode(errors="replace")
                is_python = path.suffix == ".py" or "python" in interpreter
                self._scan(text, path.parent, is_python, bool(_SHELLS.search(f"{path.suffix} {interpreter}")))

    def _scan(self, text: str, folder: Path, is_python: bool, is_shell: bool) -> None:
        code = _COMMENT.sub("", text)
        self._code.append(code)
        if is_python:
            strings = CodeStrings.of([text.removeprefix(MARK_CHARACTER)])
            self._imports |= strings.imports
            names = strings.pieces() | {f"{module}.py" for module in strings.imports}
        else:
            names = {first or second for first, second in _QUOTED.findall(code)} | set(_WORD.findall(code))
        names |= {f"{start}{{}}{end}" for start, end in _JOINED.findall(code)}
        for name in (*_VARIABLE.findall(code), *(_SHELL_VARIABLE.findall(code) if is_shell else ())):
            self._recorder.variable(name)
        names = {
            filled
            for name in names
            if 0 < len(name) <= 300 and "\0" not in name
            for filled in self._filled(name)
        }
        homes = {self._root, folder}
        # As in file.path("tables", "rates.csv").
        named = {home / name for home in homes for name in names if re.fullmatch(r"\w[\w/ -]*", name)}
        folders = {path for path in named if presence_of(path) == FOLDER}
        for name in names:
            for home in homes | folders if FILE_NAME.fullmatch(name) else homes:
                self._take(home, name)

    def _filled(self, name: str) -> Iterator[str]:
        """A field in a name, as in `rates_{year}.csv`, most likely stands for the period or its year.

        Where no such file is there, it may stand for anything.
        """
        yield name
        if not FIELD.search(name):
            return
        values = (self._period, self._period.year) if self._period else ()
        filled = [FIELD.sub(str(value), name) for value in values]
        yield from filled
        has_stem = re.search(r"\w", FIELD.sub("", name).rpartition(".")[0]) is not None
        if (
            has_stem
            and not FIELD.match(name)
            and FILE not in (presence_of(self._root / text) for text in filled)
        ):
            yield FIELD.sub("*", name)

    def _take(self, home: Path, name: str) -> None:
        path, recorder = home / name, self._recorder
        is_data = DATA_FILE.fullmatch(name) is not None and not FIELD.search(name)
        # Outside the project a script also names programs, and upgrading those is no edit.
        if not (is_data or recorder.is_inside(str(path))):
            return
        given = str(home.relative_to(self._root) / name)
        if presence_of(path) == FILE:
            recorder.read(given, may_write=True)
            if recorder.counts(given):
                self._scan_file(path)
        elif is_data and (glob.has_magic(name) or " " not in name):
            recorder.read_all(given, may_write=True)
