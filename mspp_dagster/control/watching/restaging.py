"""Lays out around a replay what its build found on disk and what the store has no copy of."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mspp_dagster.control.watching.notes import LISTING, PRESENCE, PRIVATE_FILE, path_of, subject_of
from mspp_dagster.control.watching.recorder import FILE, FOLDER, digest_of_names, names_matching, presence_of

_OF_PATHS = (PRIVATE_FILE, PRESENCE, LISTING)


def nested_root(folder: Path, notes: Mapping[str, str]) -> Path:
    """A new folder for the replay, so deep in `folder` that a name such as `../rates.csv` stays in that."""
    depth = max(
        (path_of(note).split("/").count("..") for note in notes if note.startswith(_OF_PATHS)), default=0
    )
    root = folder.joinpath(*["replay"] * depth)
    root.mkdir(parents=True, exist_ok=True)
    return root


def restage(home: Path, root: Path, notes: Mapping[str, str]) -> None:
    """Links today's private files into `root`, and puts empty files for those that the build only saw.

    `home` is the project's folder. What has a full path is used where it is.
    """
    linked, seen = [], {}
    for note, value in notes.items():
        if note.startswith(PRIVATE_FILE):
            linked.append(path_of(note))
        elif note.startswith(PRESENCE):
            seen[path_of(note)] = value
        elif note.startswith(LISTING):
            names = names_matching(home, json.loads(subject_of(note)))
            if digest_of_names(names) == value:
                seen |= {name: presence_of(home / name) for name in names}
            if not any(
                sign in (folder := path_of(note).rpartition("/")[0].removesuffix("/**")) for sign in "*?["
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
