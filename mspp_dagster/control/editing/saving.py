"""Whether a draft of a model file may be saved, and saving it whole or not at all."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from mspp_dagster.errors import Problem, UsageError
from mspp_dagster.storage.files.durability import replacing
from mspp_dagster.storage.store import Store

# Line numbers and suggestions move with an edit, and the error is still the old one.
_INCIDENTAL = re.compile(r"(?::|line )\d+| (?:Did you mean|Choose from).*")


def new_problems(before: Sequence[Problem], after: Sequence[Problem]) -> list[Problem]:
    """The problems that an edit brought. One that has only moved to another line is not new."""
    known, counts = Counter(map(_without_position, before)), Counter(map(_without_position, after))
    return [
        problem for problem in after if counts[_without_position(problem)] > known[_without_position(problem)]
    ]


def _without_position(problem: Problem) -> tuple[str, str]:
    return problem.file, _INCIDENTAL.sub("", problem.message)


def model_lock(root: Path) -> FileLock:
    """The lock to hold from reading a model file until its edit is saved."""
    return FileLock(Store(root).folder / "model.lock")


def write_file(root: Path, name: str, content: bytes) -> None:
    """Replace a model file whole or not at all, keeping its permissions. The caller holds the lock."""
    # Through a link, so that it stays one.
    path = (root / name).resolve()
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise UsageError(f"{name} is read-only. Nothing was changed.")
    with replacing(path) as partial, partial.open("wb") as file:
        if path.exists():
            shutil.copymode(path, partial)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
