"""Tries a new dataset on `mspp.yaml` in memory, and saves it only if nothing else has changed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mspp_dagster.control.editing.saving import model_lock, new_problems, write_file
from mspp_dagster.errors import UsageError
from mspp_dagster.model.byte_order_marks import TextEncoding
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import inspect_model
from mspp_dagster.model.yaml.document import read_document
from mspp_dagster.model.yaml.reading import MODEL_FILE, read_entries
from mspp_dagster.model.yaml.rewriting import LayoutError, rewritten
from mspp_dagster.model.yaml.spelling import block


class ModelText:
    """The model file as it is now. Raises ModelError if it is too broken to be added to."""

    def __init__(self, root: Path) -> None:
        self._files = ModelFiles(root)
        self._content = self._files.find(MODEL_FILE) or b""
        files = self._files.replaced(MODEL_FILE, self._content)
        if read_document(files, MODEL_FILE, [])[0] is None:
            files = files.replaced(MODEL_FILE, b"{}")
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
        model, problems = inspect_model(self._files.replaced(MODEL_FILE, content))
        new = [problem.message for problem in new_problems(self.problems, problems)]
        if not new and name not in model.datasets:
            new = [str(problem) for problem in self.problems]
        if new:
            raise UsageError("\n".join([*new, "Nothing was added."]))
        return content, model

    def _inserted(self, name: str, entry: Mapping[str, Any]) -> bytes:
        spelling = TextEncoding.of(self._content)
        try:
            return spelling.encode(rewritten(spelling.decode(self._content), ("datasets", name), entry))
        except LayoutError:
            advice = (
                f"{MODEL_FILE} is laid out in a way that cannot be added to safely. Put this under datasets:"
            )
            raise UsageError("\n".join([advice, *block({name: entry}, indent=2)])) from None


def save_dataset(root: Path, name: str, entry: Mapping[str, Any]) -> None:
    """Add the dataset to `mspp.yaml`, under the model's lock.

    Raises UsageError if that would bring a new error.
    """
    with model_lock(root):
        # Read again, since the model may have been edited while the data was read.
        write_file(root, MODEL_FILE, ModelText(root).with_dataset(name, entry)[0])
