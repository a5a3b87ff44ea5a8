"""The files that an export must not overwrite."""

from fnmatch import fnmatchcase
from pathlib import Path

from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.file_names import file_name
from mspp_dagster.model.periods import each_period
from mspp_dagster.storage.store import STATE_FOLDER


def refuse_project_file(model: Model, path: Path) -> None:
    if _is_part_of(model, path.resolve()):
        raise UsageError(f"{path} is part of the project, or one of its deliveries. Name another file.")


def _is_part_of(model: Model, path: Path) -> bool:
    """Only what exists can be lost."""
    delivered = (
        (model.root / file_name(dataset.file, period)).resolve().as_posix().replace("[", "[[]")
        for dataset in model.datasets.values()
        if dataset.file
        for period in each_period(dataset.periods)
    )
    return path.exists() and (
        path.is_relative_to(model.root / STATE_FOLDER)
        or (path.is_relative_to(model.root) and path.suffix in (".yaml", ".yml", ".sql", ".py"))
        or any(fnmatchcase(path.as_posix(), pattern) for pattern in delivered)
    )
