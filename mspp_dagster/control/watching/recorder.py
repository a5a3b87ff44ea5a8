"""Records what one run looks at and what it writes, and from that tells its inputs from its own files."""

import contextlib
import fnmatch
import glob
import hashlib
import json
import os
import re
import stat
import tempfile
import time
import zoneinfo
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mspp_dagster.control.watching.code_strings import DATA_FILE
from mspp_dagster.errors import DataError
from mspp_dagster.storage.files.checksums import stamp_of
from mspp_dagster.storage.store import STATE_FOLDER, state_folder

FILE, FOLDER, MISSING = "file", "folder", "missing"

_SYSTEM = (
    "/proc",
    "/sys",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/hostname",
    "/etc/machine-id",
    "/etc/os-release",
    *zoneinfo.TZPATH,
)
_AMBIENT = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|SHLVL|_|(OLD)?PWD|TERM|COLUMNS|LINES|NO_COLOR|DISPLAY|HOSTNAME|TZ|LANG(UAGE)?"
    r"|TMP|TEMP|TMPDIR|VIRTUAL_ENV|LD_LIBRARY_PATH|(?i:(https?|no)_proxy)|INVOCATION_ID|JOURNAL_STREAM"
    r"|USERNAME|USERPROFILE|COMPUTERNAME|(LOCAL)?APPDATA|SYSTEMROOT"
    r"|(LC_|XDG_|SSH_|CONDA_|DAGSTER_|CELERY_|SYSTEMD_|PYTHON).*"
    r"|MSPP_(IN_|OUT_|PERIOD|PROJECT|WORKER_|DAGSTER_).*"
)
"""Variables that describe the session or the machine, and so differ between the commands of one project."""
_CLOCK_LAG_NS = 10_000_000
"""A file's times come from a clock that ticks more coarsely."""


@dataclass
class Seen:
    """A run's inputs. Files are named from the project's folder, unless they were given by a full path."""

    files: dict[str, str] = field(default_factory=dict)
    """Each with its stamp when it was read."""
    unsure: set[str] = field(default_factory=set)
    """Files that changed while it ran, most likely because it wrote them unseen."""
    doubtful: set[str] = field(default_factory=set)
    """Files that changed, came or went while it ran, with no sign that it wrote them."""
    presence: dict[str, str] = field(default_factory=dict)
    """What was found under each name: `FILE`, `FOLDER` or `MISSING`."""
    listings: dict[tuple[str, ...], str] = field(default_factory=dict)
    """A pattern and then the names to ignore, with the digest of what it matched."""
    variables: dict[str, str | None] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    """The top-level names of the installed modules that it used."""


class Recorder:
    """Collects the reads, the writes and the look-ups of one run."""

    def __init__(
        self,
        root: Path,
        excluded: Iterable[Path],
        working_folder: Callable[[], Path],
        forks_file: int | None = None,
    ) -> None:
        """Nothing under `excluded` counts. Forked processes report through the descriptor `forks_file`."""
        self._root = root
        state = (root / STATE_FOLDER, state_folder(root))
        self._excluded = tuple(f"{path}{os.sep}" for path in (*excluded, *state, *_SYSTEM))
        self._working_folder = working_folder
        self._environment = dict(os.environ)
        self._began = time.time_ns() - _CLOCK_LAG_NS
        self._pid, self._forks_file = os.getpid(), forks_file
        self._events: dict[str, dict[str, Any]] = defaultdict(dict)
        """By kind and name, the first of each."""

    def counts(self, given: str) -> bool:
        """Whether a path may be data, and is not installed code, the system's or the product's own."""
        path = self._given_path(given)
        return not (
            f"{path}{os.sep}".startswith(self._excluded)
            or f"{os.path.realpath(path)}{os.sep}".startswith(self._excluded)
        )

    def is_inside(self, given: str) -> bool:
        """Whether a path lies in the project's folder, without following links."""
        return self._given_path(given).is_relative_to(self._root)

    def read(self, given: str, may_write: bool = False) -> None:
        """Record that the run reads a file.

        `may_write` is for a file that the run may as well write unseen, such as a database.
        """
        if self.counts(given):
            self._read(self._name(given), may_write)

    def read_all(self, given: str, may_write: bool = False) -> None:
        """Record that the run reads a file, all the files in a folder, or those that match a pattern."""
        found = presence_of(self._given_path(given))
        if found == FILE or (found == MISSING and not glob.has_magic(given)):
            self.read(given, may_write)
            return
        for name in self.list_names(f"{glob.escape(given)}/**/*" if found == FOLDER else given):
            if self.counts(str(self._root / name)):
                self._read(name, may_write)

    def _read(self, name: str, may_write: bool) -> None:
        self._note("presence", name, found := presence_of(self._root / name))
        if may_write and found == MISSING:
            self._note("may be made", name, True)
        elif found == FILE:
            status = (self._root / name).stat()
            self._note(
                "read or written" if may_write else "read", name, [stamp_of(status), status.st_ctime_ns]
            )

    def look_for(self, given: str) -> None:
        """Record that the run asks whether a path exists, and what is there."""
        path = self._given_path(given)
        if self.counts(given) and not self._root.is_relative_to(path):
            self._note("presence", self._name(given), presence_of(path))

    def list_names(self, given: str) -> list[str]:
        """Record that the run lists what a pattern matches, and return the names as they first were."""
        if not self.counts(given) or given == f"{tempfile.gettempdir()}/*":
            return []
        pattern = self._name(given)
        if pattern not in self._events["listing"]:
            self._note("listing", pattern, names_matching(self._root, [pattern]))
        return list(self._events["listing"][pattern])

    def wrote(self, given: str, with_contents: bool = False) -> None:
        """Record that the run wrote, made, moved or removed a path.

        `with_contents` is for a folder that is the run's own throughout.
        """
        self._note("own folder" if with_contents else "written", str(self._given_path(given)), True)

    def started_program(self) -> None:
        """Record that the run starts a program, whose writes can be told only by the times of files."""
        self._note("program", "", True)

    def variable(self, name: str) -> None:
        """Record that the run reads an environment variable, unless that only describes the session.

        A name that ends in `*` stands for all that begin so.
        """
        if not _AMBIENT.fullmatch(name):
            self._note("variable", name, True)

    def seen(self) -> Seen:
        """The run's inputs, without its own files.

        Raises DataError if a file of the project was changed by another while the run read it.
        """
        self._read_fork_events()
        seen = Seen(variables={name: value_of(name, self._environment) for name in self._events["variable"]})
        own_patterns = []
        for pattern, names in self._events["listing"].items():
            if not self._is_in_own_folder(pattern):
                ignored = self._own_patterns(pattern)
                kept = [name for name in _without(names, ignored) if not self._is_own(name)]
                seen.listings[pattern, *ignored] = digest_of_names(kept)
                own_patterns += ignored
        files = self._events["read or written"] | self._events["read"]
        for name, (stamp, changed_at) in files.items():
            now = _stamp(self._root / name)
            if self._was_written(name) or (name not in self._events["read"] and _matches(name, own_patterns)):
                continue
            if (
                now is None
                or (self._may_be_by_program(changed_at) and not self._is_untouched(name))
                or (now != stamp and name not in self._events["read"])
            ):
                seen.unsure.add(name)
            elif now != stamp and not is_outside(name):
                raise DataError(f"{name} changed while it was being read. Try again once it is complete.")
            else:
                seen.files[name] = stamp
        for name, found in self._events["presence"].items():
            may_be_own = self._events["program"] or name in self._events["may be made"]
            written_unseen = may_be_own and presence_of(self._root / name) != found
            is_own = name in files or written_unseen or self._was_written(name)
            if name in seen.files or not (is_own or (found == MISSING and self._may_be_secret(name))):
                seen.presence[name] = found
        return seen

    def changed_unseen(self, seen: Seen) -> set[str]:
        """The files that `seen` leaves out because they changed, came or went during the run."""
        looked_for = self._events["presence"].items()
        listed = (
            name for pattern in self._events["listing"] for name in names_matching(self._root, [pattern])
        )
        changed = {
            *seen.unsure,
            *(name for name, found in looked_for if presence_of(self._root / name) != found),
            *(name for name in listed if self._is_own(name) and presence_of(self._root / name) == FILE),
        }
        return {name for name in changed if name not in seen.presence and not self._was_written(name)}

    def _own_patterns(self, pattern: str) -> list[str]:
        """Patterns for what the run wrote among a listing, and what it writes for other periods or times.

        If it also reads files that are named like its own, those are data, so only its own name is left out.
        """
        own = [name for name in names_matching(self._root, [pattern]) if self._is_own(name)]
        inputs = [name for name in self._events["read"] if not self._is_own(name)] if own else []
        alike = {name: pattern_for_similar_names(name) for name in own}
        of_data = {wide for wide in set(alike.values()) if fnmatch.filter(inputs, wide)}
        return sorted({glob.escape(name) if wide in of_data else wide for name, wide in alike.items()})

    def _may_be_secret(self, name: str) -> bool:
        """Whether a missing name is a variable's value and no path, as when code takes a key or its file."""
        values = (self._environment.get(variable) for variable in self._events["variable"])
        if not any(value and self._name(value) == name for value in values) or DATA_FILE.fullmatch(name):
            return False
        return "/" not in name or presence_of((self._root / name).parent) != FOLDER

    def _is_own(self, name: str) -> bool:
        if self._was_written(name):
            return True
        if self._is_untouched(name):
            return False
        with contextlib.suppress(OSError):
            return bool(self._events["program"]) and self._may_be_by_program(
                (self._root / name).stat().st_ctime_ns
            )
        return False

    def _is_untouched(self, name: str) -> bool:
        """Whether a file that the run might have written is known to be as it was before."""
        before = self._events["read or written"].get(name)
        return before is not None and before[0] == _stamp(self._root / name)

    def _may_be_by_program(self, changed_at: int) -> bool:
        """Whether a change at this time may be the work of a program that the run started.

        What another program writes cannot be seen, except by the time.
        """
        return bool(self._events["program"]) and changed_at >= self._began

    def _was_written(self, name: str) -> bool:
        return os.path.normpath(self._root / name) in self._events["written"] or self._is_in_own_folder(name)

    def _is_in_own_folder(self, name: str) -> bool:
        path, folders = Path(os.path.normpath(self._root / name)), self._events["own folder"]
        return bool(folders) and any(str(folder) in folders for folder in (path, *path.parents))

    def _given_path(self, given: str) -> Path:
        """The full path. Links are not followed, since one in the project may lead out of it."""
        return Path(os.path.normpath(self._working_folder() / given))

    def _name(self, given: str) -> str:
        """The name under which a path is recorded.

        A relative path stays relative, so that it moves with the project.
        """
        path = self._given_path(given)
        if path.is_relative_to(self._root) or not Path(given).is_absolute():
            return Path(os.path.relpath(path, self._root)).as_posix()
        return path.as_posix()

    def _note(self, kind: str, name: str, value: object) -> None:
        if name not in self._events[kind]:
            self._events[kind][name] = value
            if self._forks_file is not None and os.getpid() != self._pid:
                os.write(self._forks_file, f"{json.dumps([kind, name, value])}\n".encode())

    def _read_fork_events(self) -> None:
        if self._forks_file is not None:
            with open(self._forks_file, "rb", closefd=False) as file:
                file.seek(0)
                for kind, name, value in map(json.loads, file):
                    self._events[kind].setdefault(name, value)


def is_outside(name: str) -> bool:
    """Whether a recorded name lies outside the project's folder."""
    return Path(name).is_absolute() or name.partition("/")[0] == ".."


def presence_of(path: Path) -> str:
    """What is at a path: `FILE`, `FOLDER`, `MISSING` or "device". One that cannot be reached is missing."""
    try:
        mode = path.stat().st_mode
    except (OSError, ValueError):
        return MISSING
    return FILE if stat.S_ISREG(mode) else FOLDER if stat.S_ISDIR(mode) else "device"


def names_matching(root: Path, listing: Sequence[str]) -> list[str]:
    """What a pattern matches, less the names to ignore that follow it. `*` matches no hidden file."""
    pattern, *ignored = listing
    matches = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 (may be absolute)
    return _without(sorted(Path(name).as_posix() for name in matches if "__pycache__" not in name), ignored)


def digest_of_names(names: Sequence[str]) -> str:
    """The digest of a listing, as its note stores it. The order of the names counts."""
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:32]


def value_of(name: str, environment: Mapping[str, str]) -> str | None:
    """A variable's value, or None if it is not set.

    For a name that ends in `*`, all that begin so, as JSON.
    """
    if not name.endswith("*"):
        return environment.get(name)
    names = sorted(
        other for other in environment if other.startswith(name[:-1]) and not _AMBIENT.fullmatch(other)
    )
    return json.dumps([(other, environment[other]) for other in names]) if names else None


def _without(names: Iterable[str], ignored: Sequence[str]) -> list[str]:
    return [name for name in names if not _matches(name, ignored)]


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def pattern_for_similar_names(name: str) -> str:
    """A pattern for the names that differ from this one only in a date, a count or a random id."""
    folder, slash, last = glob.escape(name).rpartition("/")
    if temporary := re.fullmatch(r"tmp[a-z0-9_]{8}(\..*)?", last):  # As `tempfile` names them.
        return f"{folder}{slash}tmp????????{temporary[1] or ''}"
    parts = re.split(r"([0-9a-f]{8}[0-9a-f-]*|\d)", last)
    return (
        folder
        + slash
        + "".join("[-0-9a-f]" * len(part) if place % 2 else part for place, part in enumerate(parts))
    )


def _stamp(path: Path) -> str | None:
    try:
        return stamp_of(path.stat())
    except OSError:
        return None
