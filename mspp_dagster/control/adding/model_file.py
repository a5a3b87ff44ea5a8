"""Tries a new dataset on `mspp.yaml` in memory, and saves it only if nothing else has changed."""

import codecs
import os
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from mspp_dagster.errors import ModelError, Problem, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.document import read_document
from mspp_dagster.model.editing import block, insertions
from mspp_dagster.model.entries import MODEL_FILE, read_entries
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import inspect_model
from mspp_dagster.storage.store import Store

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Line numbers and suggestions move when a dataset is added, and the error is still the old one.
_INCIDENTAL = re.compile(r"(?::|line )\d+| (?:Did you mean|Choose from).*")


class _Draft(ModelFiles):
    def __init__(self, root: Path, content: bytes) -> None:
        super().__init__(root)
        self._content = content

    def find(self, name: str) -> bytes | None:
        return self._content if name == MODEL_FILE else super().find(name)


class ModelText:
    """The model file as it is now. Raises ModelError if it is too broken to be added to."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._content = ModelFiles(root).find(MODEL_FILE) or b""
        self._data = self._parsed(self._content)
        files = _Draft(root, b"{}" if self._data is None else self._content)
        self.model, self.problems = inspect_model(files)
        entries = read_entries(files, [])
        self._places = {name.lower(): checked.place for name, checked in entries.datasets.items()}
        self.default_periods = entries.top.entry.periods if entries.top.entry else None

    def with_dataset(self, name: str, entry: Mapping[str, Any]) -> tuple[bytes, Model]:
        """The file with the dataset in it, and its model. Raises UsageError if that has a new error."""
        if place := self._places.get(name.lower()):
            raise UsageError(
                f"There is a dataset {place.steps[-1]} already, at {place}. Give another --name."
            )
        content = self._inserted(name, entry)
        model, problems = inspect_model(_Draft(self._root, content))
        known = Counter(map(_gist, self.problems))
        counts = Counter(map(_gist, problems))
        new = [one.message for one in problems if counts[_gist(one)] > known[_gist(one)]]
        if not new and name not in model.datasets:
            new = [str(one) for one in self.problems]
        if new:
            raise UsageError("\n".join([*new, "Nothing was added."]))
        return content, model

    def _inserted(self, name: str, entry: Mapping[str, Any]) -> bytes:
        mark = next((mark for mark in _MARKS if self._content.startswith(mark)), b"")
        encoding, data = _MARKS.get(mark, "utf-8"), self._data or {}
        if isinstance(datasets := data.get("datasets") or {}, dict):
            wanted = data | {"datasets": datasets | {name: entry}}
            for text in insertions(self._content[len(mark) :].decode(encoding), name, entry):
                content = mark + text.encode(encoding)
                with suppress(ModelError):
                    if self._parsed(content) == wanted:
                        return content
        advice = f"{MODEL_FILE} is laid out in a way that cannot be added to safely. Put this under datasets:"
        raise UsageError("\n".join([advice, *block({name: entry}, indent=2)]))

    def _parsed(self, content: bytes) -> Any:
        return read_document(_Draft(self._root, content), MODEL_FILE, [])[0]


def _gist(problem: Problem) -> tuple[str, str]:
    return problem.file, _INCIDENTAL.sub("", problem.message)


def save_dataset(root: Path, name: str, entry: Mapping[str, Any]) -> None:
    # Through a link, so that it stays one.
    path = (root / MODEL_FILE).resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise UsageError(f"{MODEL_FILE} is read-only. Nothing was added: --dry-run prints the entry.")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with FileLock(Store(root).folder / "model.lock"):
        # Read again, since the model may have been edited while the data was read.
        content, _ = ModelText(root).with_dataset(name, entry)
        try:
            with partial.open("wb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
