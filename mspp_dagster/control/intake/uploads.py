"""Putting an uploaded file where its dataset expects it."""

import fnmatch
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection, FileOrigin, Model
from mspp_dagster.model.periods.file_names import file_name, is_pattern
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.selection import Periods, find_dataset, select_collections
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.files.durability import replacing, sync_file, sync_folder
from mspp_dagster.work.running.leases import now

NOT_DELIVERED = "delivery refused after all"
"""The journal's entry for an upload that another file overtook while it was being noted as delivered."""

_REPLACED = ".replaced"
_DATA = re.compile(r"\.(csv|tsv|tab|txt|dat|xls[xm]?|ods|dbf|xml|jsonl?|ndjson|parquet|pq|gz|zip|[0-9]+)")


@dataclass(frozen=True)
class Destination:
    """Where an uploaded file is to be put, and what is loaded from there."""

    file: str
    """From the project's folder."""
    collections: list[Collection]
    """All that are loaded from it: one file may hold many periods."""


def destination(model: Model, name: str, periods: Periods, sent_as: str) -> Destination:
    """Where a file for this dataset and period goes.

    Raises UsageError if it does not fit the dataset. `sent_as` is untrusted. It becomes the file's name only
    where the dataset takes many, by a pattern.
    """
    origin = find_dataset(model, name).origin
    if not isinstance(origin, FileOrigin):
        raise UsageError(f"{name} is not loaded from a file, so nothing can be delivered for it.")
    asked = {
        file_name(origin.pattern, period_of(collection.period))
        for collection in select_collections(model, [name], periods)
    }
    if len(asked) != 1:
        raise UsageError(f"Say which one period of {name} the file is for.")
    (expected,) = asked
    everything = select_collections(model, [name], None)
    collections = [
        collection
        for collection in everything
        if file_name(origin.pattern, period_of(collection.period)) == expected
    ]
    place = Path(expected)
    if not is_pattern(expected):
        if Path(sent_as).suffix.lower() != place.suffix.lower():
            raise UsageError(f"{name} is delivered as {place.name}, and {sent_as} is another kind of file.")
        return Destination(expected, collections)
    if is_pattern(str(place.parent)):
        raise UsageError(f"{name} is read from several folders, {expected}. Put the file in one of them.")
    fits = fnmatch.fnmatchcase(sent_as.lower(), place.name.lower().replace("[", "[[]"))
    if not fits or not re.fullmatch(r"\w[\w .,()+-]{0,150}", sent_as):
        raise UsageError(
            f"A file for {name} needs a plain name that fits {place.name}, and {sent_as} is none."
        )
    if place.with_name(sent_as).as_posix() in model.files.names():
        raise UsageError(f"{sent_as} would be part of the model, and cannot be delivered.")
    # A pattern such as * may reach a script that a process runs, in any language.
    if (not place.suffix or is_pattern(place.suffix)) and not _DATA.fullmatch(Path(sent_as).suffix.lower()):
        raise UsageError(f"{sent_as} could be a program. End its name as a data file's, like .csv or .txt.")
    return Destination(place.with_name(sent_as).as_posix(), collections)


def put_in_place(source: Path, target: Path, before_rename: Callable[[], None] | None = None) -> None:
    """Copy a file to `target`, whole or not at all.

    The file that it replaces is kept in a hidden folder beside it. `before_rename` is called when only the
    rename is left to do, and stops that by raising.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as partial:
        _copy(source, partial)
        if target.is_file() and checksum(target) != checksum(partial):
            (target.parent / _REPLACED).mkdir(exist_ok=True)
            _copy(target, target.parent / _REPLACED / f"{now():%Y%m%dT%H%M%S.%f}_{target.name}")
            sync_folder(target.parent / _REPLACED)
        if before_rename:
            before_rename()


def _copy(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    sync_file(target)
