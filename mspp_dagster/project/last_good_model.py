"""The model that unattended work runs on, through a broken edit."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import inspect_model, load_model
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.project.session import validate
from mspp_dagster.storage.repository import has_sqlite_history
from mspp_dagster.storage.store import STATE_FOLDER, Store, state_folder

_SETTINGS_BLOCK = re.compile(rb"^settings:.*\n?(?:(?:[ \t#].*)?\r?\n)*(?:[ \t].*)?", re.MULTILINE)


def working_model(root: Path) -> tuple[Model, list[Problem]]:
    """The model on disk or, with what is wrong with that, the last one that was right.

    Building with the older model is safe: each build records its recipe, so it turns out of date
    when the edit is mended. Raises ModelError if the model has never been right.
    """
    kept, last_good = _recorded_model(root)
    if last_good is not None and last_good.is_as_on_disk():
        return load_model(last_good), []
    files = ModelFiles(root)
    problems = validate(files).errors
    if problems and last_good is None:
        raise ModelError(problems)
    if not problems and state_folder(root) == kept.parent:
        # The model may hold a password, so the copy is for its owner alone.
        descriptor, name = tempfile.mkstemp(dir=kept.parent, suffix=".partial")
        with os.fdopen(descriptor, "w") as file:
            file.write(files.record())
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(kept)
    return load_model(last_good if problems and last_good else files), problems


def record_if_good(root: Path) -> None:
    """Record the model on disk as the last good one, unless it has errors or cannot be read."""
    with suppress(ModelError, OSError):
        working_model(root)


class GoodModelRecorder:
    """Keeps the last good model up with edits of the files, in a server that has no Dagster to do that."""

    def __init__(self, model: Model) -> None:
        self._files = model.files

    def follow(self) -> None:
        """Look once at the model's files, and record them if they have changed and are right."""
        if self._files.is_as_on_disk():
            return
        # Broken files are remembered too, so that they are checked only once.
        self._files = ModelFiles(self._files.root)
        with suppress(OSError):
            if not validate(self._files).errors:
                record_if_good(self._files.root)


def last_good_model(root: Path) -> Model | None:
    """The last model that a server, unattended work or the editor found right. None if there is none."""
    files = _recorded_model(root)[1]
    with suppress(ModelError):
        return load_model(files) if files else None
    return None


def settings_only(files: ModelFiles) -> Model | None:
    """A model with these files' settings and nothing else. None if the settings themselves are wrong."""
    from mspp_dagster.model.yaml.document import read_document
    from mspp_dagster.model.yaml.spelling import as_typed, flow

    def text_of_settings() -> bytes:
        with suppress(ModelError):
            top, _ = read_document(files, MODEL_FILE, [])
            if isinstance(top, dict):
                return flow(as_typed({"settings": top.get("settings")})).encode()
        # The file is not YAML, but its block of settings may be.
        content = files.find(MODEL_FILE) or b""
        if block := _SETTINGS_BLOCK.search(content):
            return block[0]
        return content if b"settings" in content else b"{}"

    with suppress(ModelError, OSError):
        return load_model(files.replaced(MODEL_FILE, text_of_settings()))
    return None


def storage_model(root: Path) -> Model:
    """A model that says where the repository and the store are, whatever else is wrong with the files."""
    files = ModelFiles(root)
    try:
        return load_model(files)
    except ModelError:
        model = settings_only(files)
        # Settings that name no database may just be misspelt.
        if model is None or not (model.settings.repository or has_sqlite_history(root / STATE_FOLDER)):
            model = last_good_model(root)
        if model is None:
            raise
        return model


def _recorded_model(root: Path) -> tuple[Path, ModelFiles | None]:
    """The path of the last good model's record, and its files if there is one.

    A worker reads the server's. One of its own could be older, and would undo what the others built.
    """
    Store(root)
    path = root / STATE_FOLDER / "last-good-model.json"
    return path, ModelFiles(root, path.read_text()) if path.exists() else None


def edited_processes(last_good: Model) -> set[str]:
    """The processes that the broken model on disk defines otherwise, as far as it can be read."""

    def recipe(plan: Plan, name: str) -> str | None:
        process = plan.model.processes.get(name)
        try:
            return (
                plan.item(process, None if process.periods is None else process.periods.first).recipe.digest
                if process
                else None
            )
        except ModelError:
            return None

    try:
        on_disk, _ = inspect_model(ModelFiles(last_good.root))
    except ModelError:
        return set()
    old, new = Plan(last_good), Plan(on_disk)
    return {name for name in last_good.processes if recipe(old, name) != recipe(new, name)}
