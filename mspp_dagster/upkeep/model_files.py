"""The model's files in a backup: all that decide a recipe, as they are on disk."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from mspp_dagster.control.processes.code_checks import every_item
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.dq.assessment.methods import AssessmentMethods
from mspp_dagster.errors import ModelError, Problem, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import inspect_model
from mspp_dagster.model.periods.period import each_period
from mspp_dagster.storage.copies.backup_files import BackupReader, BackupWriter, is_inside
from mspp_dagster.storage.store import STATE_FOLDER
from mspp_dagster.work.journal.builds import read_heads

_OF_DAGSTER = ("dagster.yaml", "workspace.yaml")
_LAST_GOOD = f"{STATE_FOLDER}/last-good-model/"
_CODE = (".yaml", ".yml", ".sql", ".jinja", ".py", ".r", ".sh", ".sas", ".do")


class ModelInspector(NamedTuple):
    """What a backup must ask of the project, in case the model on disk is broken."""

    errors_of: Callable[[Model, Iterable[Problem]], list[Problem]]
    """Gives all of a model's errors, with those that were found while it was read."""
    last_good_model: Callable[[Path], Model | None]


class ModelInBackup(NamedTuple):
    """The model's files that a backup holds, those that it leaves out, and the model's errors."""

    held: list[str]
    left_out: list[str]
    errors: list[Problem]


def add_model(
    backup: BackupWriter, root: Path, earlier: Path, opened: Iterable[str], inspector: ModelInspector
) -> ModelInBackup:
    """Add the model's files to a backup, even if the model is broken.

    `earlier` is the backup that this one replaces, if any. `opened` are files that builds read.
    """
    files, names = ModelFiles(root), {*_OF_DAGSTER, *opened}
    try:
        model, problems = inspect_model(files)
    except ModelError as error:
        errors = error.problems
    else:
        errors = inspector.errors_of(model, problems)
        names.update(_used_by(model))
    if errors:
        # An error can hide which files the model uses, so take all that it may.
        names.update(_code_in(root), _held_by(earlier))
        if last_good := inspector.last_good_model(root):
            _add_last_good(backup, last_good.files)
            names.update(_used_by(last_good), last_good.files.names())
    read = {name: content for name in files.names() if (content := files.find(name)) is not None}
    found = sorted({*read, *(name for name in names if (root / name).is_file())})
    inside = {plain: name for name in found if is_model_file(plain := Path(name).as_posix())}
    for plain, name in inside.items():
        path = root / name
        with io.BytesIO(read[name]) if name in read else path.open("rb") as source:
            backup.add(plain, source, mode=path.stat().st_mode & 0o777 if path.exists() else 0o600)
    left_out = [name for name in found if Path(name).as_posix() not in inside]
    return ModelInBackup(sorted(inside), left_out, errors)


def opened_by_builds(connection: sa.Connection) -> set[str]:
    """The project's files that the latest builds turned out to read. Without them, those would be due."""
    opened = set[str]()
    for _, head in read_heads(connection, -1):
        with suppress(ValueError, AttributeError):  # A damaged row is reported as such.
            opened.update(head.notes.project_files())
    return opened


def is_model_file(member: str) -> bool:
    """Whether a backup's member may be a file of the model.

    Hidden folders stay out: those of the state, of Git and of an environment are no part of a model.
    """
    return is_inside(member) and not any(part.startswith(".") for part in member.split("/"))


def _used_by(model: Model) -> set[str]:
    """The files that a model uses without reading them. Those that it reads are then in `model.files`."""
    used, plan, methods = set[str](), Plan(model), AssessmentMethods(model)
    using = (process for process in model.processes.values() if process.uses)
    others = (plan.item(process, period) for process in using for period in each_period(process.periods))
    for item in (*every_item(plan), *others):
        with suppress(ModelError):
            used.update(item.method.used)
    for subject in model.subjects.values():
        for period in each_period(subject.periods):
            with suppress(ModelError):
                methods.of(subject, period)
    concepts = model.semantics.concepts.values() if model.semantics else ()
    return used | {concept.map for concept in concepts if concept.map}


def _code_in(root: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        if "pyvenv.cfg" in names or "conda-meta" in inner:  # It is a Python environment.
            inner.clear()
            continue
        inner[:] = filter(is_model_file, inner)
        for name in names:
            path = Path(folder, name)
            if path.suffix.lower() in _CODE and is_model_file(name) and os.access(path, os.R_OK):
                yield path.relative_to(root).as_posix()


def _held_by(earlier: Path) -> list[str]:
    with suppress(UsageError), closing(BackupReader(earlier)) as backup:
        return list(filter(is_model_file, backup.manifest.checksums))
    return []


def _add_last_good(backup: BackupWriter, files: ModelFiles) -> None:
    """For a person to unzip. A restore leaves it out, or the server would run code that nobody has read."""
    for plain, name in {Path(name).as_posix(): name for name in files.names()}.items():
        if is_model_file(plain) and (content := files.find(name)) is not None:
            backup.add(_LAST_GOOD + plain, io.BytesIO(content), mode=0o600)
