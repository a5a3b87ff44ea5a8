"""Lays out around a replay what its build found on disk and what the store has no copy of."""

import os
from contextlib import suppress
from pathlib import Path

from mspp_dagster.control.watching.recorder import FILE, FOLDER, digest_of_names, names_matching, presence_of
from mspp_dagster.work.journal.notes import BuildNotes, WatchedKind

_OF_PATHS = (WatchedKind.PRIVATE_FILE, WatchedKind.PRESENCE, WatchedKind.LISTING)


def nested_root(folder: Path, notes: BuildNotes) -> Path:
    """A new folder for the replay, so deep in `folder` that a name such as `../rates.csv` stays in that."""
    paths = (watched.path for watched in notes.watched() if watched.kind in _OF_PATHS)
    depth = max((path.split("/").count("..") for path in paths), default=0)
    root = folder.joinpath(*["replay"] * depth)
    root.mkdir(parents=True, exist_ok=True)
    return root


def restage(home: Path, root: Path, notes: BuildNotes) -> None:
    """Links today's private files into `root`, and puts empty files for those that the build only saw.

    `home` is the project's folder. What has a full path is used where it is.
    """
    linked, seen = [], {}
    for watched, value in notes.watched().items():
        if watched.kind is WatchedKind.PRIVATE_FILE:
            linked.append(watched.path)
        elif watched.kind is WatchedKind.PRESENCE:
            seen[watched.path] = value
        elif watched.kind is WatchedKind.LISTING:
            names = names_matching(home, watched.parts)
            if digest_of_names(names) == value:
                seen |= {name: presence_of(home / name) for name in names}
            if not any(
                sign in (folder := watched.path.rpartition("/")[0].removesuffix("/**")) for sign in "*?["
            ):
                seen.setdefault(folder, presence_of(home / folder))
    for name, found in (seen | dict.fromkeys(linked, FILE)).items():
        path = Path(os.path.normpath(root / name))
        if Path(name).is_absolute() or found not in (FILE, FOLDER) or os.path.lexists(path):
            continue
        if not path.parent.resolve().is_relative_to(_top(root, name)):
            continue  # It is behind a link to the real project, such as that to its virtual environment.
        with suppress(OSError):  # The replay then fails, and says what it misses.
            path.parent.mkdir(parents=True, exist_ok=True)
            if name in linked:
                path.symlink_to(os.path.normpath(home / name))
            elif found == FOLDER:
                path.mkdir()
            else:
                path.touch()


def _top(root: Path, name: str) -> Path:
    """The folder that a name climbs to."""
    return root.parents[depth - 1] if (depth := name.split("/").count("..")) else root
