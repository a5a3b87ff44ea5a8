"""Drafts a file's dataset, proves that the file loads under it, and saves it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from mspp_dagster.control.adding.arguments import locate
from mspp_dagster.control.adding.columns import codes_or_figures, declarations, has_same_columns
from mspp_dagster.control.adding.model_file import ModelText, save_dataset
from mspp_dagster.control.adding.naming import dataset_name, file_pattern, periods_entry
from mspp_dagster.control.adding.preview import FirstRows, preview
from mspp_dagster.control.adding.series import Series, find_series
from mspp_dagster.errors import DataError, UsageError
from mspp_dagster.formats.readers import InputFile
from mspp_dagster.model.definitions import Dataset
from mspp_dagster.model.periods.period import Span, parse_period
from mspp_dagster.model.resolution.datasets import resolve_periods
from mspp_dagster.model.schema.read_entry import ReadEntry
from mspp_dagster.model.yaml.spelling import as_typed, block


@dataclass(frozen=True)
class Addition:
    """The entry that was drafted for a file's dataset, with a first look at the file's rows."""

    dataset: str
    file: str
    period: str | None
    """Of this file."""
    files: int
    """How many files of the series are there, this one included."""
    columns: dict[str, str | None]
    """Every column, with its type if that is declared."""
    rows: int
    first_rows: FirstRows
    suggested_key: list[str]
    entry: str
    """As YAML."""
    written: bool
    warnings: list[str]


def add(
    root: Path,
    file: Path,
    name: str | None,
    period: str | None,
    read: Mapping[str, object],
    columns: Mapping[str, str],
    dry_run: bool,
) -> Addition:
    """Draft the entry of a file's dataset, check that the file loads under it, and save it unless `dry_run`.

    Without a `name` or a `period`, each is taken from the file's name.
    """
    path, text = locate(root, file), ModelText(root)
    today = datetime.now(ZoneInfo(text.model.settings.timezone)).date()
    default = None
    with suppress(ValueError):  # A default such as {frequency: year} is completed by each dataset.
        default = resolve_periods(None, text.default_periods, today, text.model.files)
    series, warnings = _series(root / path, period, default, today)
    name = dataset_name(root / path, series) if name is None else name
    periods = periods_entry(series.files, default, text.default_periods, today) if series else "none"
    outline = {"periods": periods, "file": file_pattern(path, series), "read": as_typed(read)}

    def drafted(declared: Mapping[str, str]) -> tuple[dict[str, Any], Dataset]:
        entry = {key: value for key, value in (outline | {"columns": dict(declared)}).items() if value}
        return entry, text.with_dataset(name, entry)[1].datasets[name]

    entry, dataset = drafted(columns)
    try:
        seen = preview(_delivery(root, path, dataset))
    except DataError as error:
        raise DataError(f"{error}\n{_advice(str(error))}") from None
    others = [path.with_name(other) for other in series.first_and_last_files] if series else []
    beside = []
    for other in others:
        with suppress(DataError):  # Reported below, under the entry as it is written.
            beside.append(preview(_delivery(root, other, dataset)))
    warnings += seen.remarks
    in_doubt = codes_or_figures(seen, beside)
    # Declared columns steer the reader, so they are written only once the file has loaded under them.
    for declared in declarations(seen, beside, dataset.shape.columns):
        with suppress(DataError):
            trial = drafted(declared)
            again = preview(_delivery(root, path, trial[1]))
            if (again.rows, list(again.types)) == (seen.rows, list(seen.types)):
                (entry, dataset), seen = trial, again
                break
    warnings += [
        f"{column} may hold codes, such as 10.2 and 10.20, so it has no declared type. Declare it as text or "
        f"as number, like --column {column}=text."
        for column in in_doubt
        if column not in dataset.shape.columns
    ]
    if series and dataset.periods:
        warnings += _about_periods(dataset.periods, series)
    if not all(has_same_columns(seen, other) for other in beside):
        warnings.append("The files of the series differ in their columns. Only shared ones are declared.")
    for other in others:
        try:
            preview(_delivery(root, other, dataset))
        except DataError as error:
            warnings.append(f"Another file of the series will not load under this entry: {error}")
    if text.problems:
        warnings.append("The model had errors before this. mspp validate lists those that remain.")
    if not dry_run:
        save_dataset(root, name, entry)
    return Addition(
        name,
        path.as_posix(),
        str(series.period) if series else None,
        len(series.files) if series else 1,
        {column: dataset.shape.columns.get(column) for column in seen.types},
        seen.rows,
        seen.first_rows,
        seen.key,
        "\n".join(block({name: entry})),
        not dry_run,
        warnings,
    )


def _series(
    path: Path, period: str | None, default: Span | None, today: date
) -> tuple[Series | None, list[str]]:
    if period is not None and str(period).lower() == "none":
        return None, []
    try:
        wanted = None if period is None else parse_period(str(period))
    except ValueError as error:
        raise UsageError(str(error)) from None
    return find_series(path.name, [other.name for other in path.parent.iterdir()], today, default, wanted)


def _delivery(root: Path, path: Path, dataset: Dataset) -> InputFile:
    return InputFile(root / path, path.as_posix(), dataset.shape, dataset.options)


def _advice(refusal: str) -> str:
    """What to add to a reader's refusal: the options of `mspp add` that can mend it.

    The reader speaks of keys in the model, and this dataset is not there yet.
    """
    named = [key for key in ReadEntry.key_names() if re.search(rf"`{key}[`:]", refusal)]
    lines = ["Nothing was added."]
    if named:
        lines.append(f"  Give the option like this: {' or '.join(f'--read {key}=VALUE' for key in named)}")
    else:
        lines.append(f"  --read OPTION=VALUE says how to read the file: {', '.join(ReadEntry.key_names())}.")
    if "eclare" in refusal:
        lines.append("  Declare a column like this: --column NAME=text")
    return "\n".join(lines)


def _about_periods(span: Span, series: Series) -> list[str]:
    warnings = []
    if (absent := len(span) - len(series.files)) > len(series.files):
        warnings.append(f"{absent:,} of the periods {span} have no file, and will be waited for.")
    if not span.grows:
        warnings.append(f"The periods end at {span.last}. A later file is loaded once `to` is moved.")
    return warnings
