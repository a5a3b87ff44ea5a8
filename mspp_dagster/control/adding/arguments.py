"""What the user gave to `add`, in the forms that a model file has."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from mspp_dagster.errors import UsageError
from mspp_dagster.model.periods.file_names import is_pattern


def locate(root: Path, file: Path) -> Path:
    """The path for the model: relative for a file within the project, so that the folder can be moved."""
    found = [path for path in (root / file, file.absolute()) if path.is_file()]
    if not found:
        problem = "is a folder. Name one file in it" if (root / file).is_dir() else "does not exist"
        raise UsageError(f"{file} {problem}.")
    if not found[0].samefile(found[-1]):
        raise UsageError(f"{file} could be {found[0]} or {found[-1]}. Give the full path.")
    # A link keeps its own name, and a folder that is a link within the project counts as within it.
    real, spelled = found[0].parent.resolve() / found[0].name, Path(os.path.normpath(found[0]))
    paths = [spelled, real] if spelled.is_file() and spelled.samefile(real) else [real]
    path = next((path.relative_to(root) for path in paths if path.is_relative_to(root)), paths[0])
    if is_pattern(str(path)):
        raise UsageError(f"{path} would be taken for a pattern of several files. Rename it without * and ?.")
    if any("\ud800" <= character <= "\udfff" for character in str(path)):
        raise UsageError(f"The name {str(path)!a} is not Unicode text. Rename the file.")
    return path


def read_options(pairs: Sequence[str]) -> dict[str, Any]:
    """The reading options that `--read key=value` gives. A repeated key makes a list, and so do brackets."""
    given: dict[str, list[Any]] = {}
    for pair in pairs:
        key, sign, value = pair.partition("=")
        if not sign:
            raise UsageError(f'--read takes an option and its value, like encoding=latin-1, not "{pair}".')
        given.setdefault(key.strip(), []).append(_structured(value))
    return {key: values[0] if len(values) == 1 else values for key, values in given.items()}


def _structured(value: str) -> Any:
    if value[:1] + value[-1:] not in ("[]", "{}"):
        return value
    try:
        return yaml.load(value, yaml.BaseLoader)
    except yaml.YAMLError:
        raise UsageError(f"{value} is neither a list like [a, b] nor a mapping like {{a: 1}}.") from None


def column_types(pairs: Sequence[str]) -> dict[str, str]:
    """The type of each column that `--column name=type` declares. The name may itself hold an equals sign."""
    for pair in pairs:
        if not pair.rpartition("=")[0]:
            raise UsageError(f'--column takes a column and its type, like region=text, not "{pair}".')
    return {name: form for name, _, form in (pair.rpartition("=") for pair in pairs)}
