"""The files that an export must not overwrite."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.periods.file_names import argument, file_name
from mspp_dagster.model.periods.period import each_period
from mspp_dagster.storage.store import STATE_FOLDER


def refuse_project_file(model: Model, path: Path) -> None:
    if _is_part_of(model, path.resolve()):
        raise UsageError(f"{path} is part of the project, or one of its deliveries. Name another file.")


def _is_part_of(model: Model, path: Path) -> bool:
    """Only what exists can be lost."""
    # The ** of a pattern may stand for no folder at all, and fnmatch's * already crosses folders.
    paths = ((model.root / name.replace("**/", "*")).resolve() for name in _inputs(model))
    patterns = (candidate.as_posix().replace("[", "[[]").lower() for candidate in paths)
    return path.exists() and (
        path.is_relative_to(model.root / STATE_FOLDER)
        or (path.is_relative_to(model.root) and path.suffix in (".yaml", ".yml", ".sql", ".py"))
        or any(fnmatchcase(path.as_posix().lower(), pattern) for pattern in patterns)
    )


def _inputs(model: Model) -> Iterator[str]:
    """The names and patterns of the files that the project reads."""
    yield from model.files.names()
    for dataset in model.datasets.values():
        if dataset.file:
            yield from (file_name(dataset.file, period) for period in each_period(dataset.periods))
    for process in model.processes.values():
        for period in each_period(process.periods) if process.uses or process.command else ():
            for used in (file_name(pattern, period) for pattern in process.uses):
                yield from (used, f"{used}/*")
            for text in (argument(word, period) for word in process.command if "*" not in word):
                yield from (text, text.partition("=")[2])
    for workflow in model.workflows.values():
        for source in workflow.entry.sources.values():
            yield from filter(None, [source.file, source.follow])
