"""Writes a backup while work goes on. Files never change, so one view of the repository decides it all."""

import io
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.control.code_checks import every_item
from mspp_dagster.control.plan import Plan
from mspp_dagster.dq.methods import Methods
from mspp_dagster.errors import ModelError, StorageError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.periods import each_period
from mspp_dagster.storage.copies.backup_files import DATA, BackupReader, BackupWriter, is_inside, new_backup
from mspp_dagster.storage.copies.snapshots import open_snapshot, take_snapshot
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.contents import Contents, Damage, NamedFile
from mspp_dagster.upkeep.verifying import ALTERED, MISSING, damaged_rows, wanted_files
from mspp_dagster.work.holders import now
from mspp_dagster.work.records import read_counters

_OF_DAGSTER = ("dagster.yaml", "workspace.yaml")


@dataclass(frozen=True)
class Backup:
    file: Path
    created: datetime
    bytes: int
    files: int
    """Of the store."""
    model_files: list[str]
    left_out: list[str]
    """Files of the model that lie outside the project's folder."""
    damage: list[Damage]
    """What was damaged in the project already. Such a file is not in the backup."""


def back_up(model: Model, repository: Repository, store: Store, path: Path) -> Backup:
    _check_target(path, repository, store)
    with TemporaryDirectory(prefix="backup-", dir=store.folder) as scratch, new_backup(path) as backup:
        snapshot, added, lost = Path(scratch) / "snapshot.db", set[str](), dict[str, Damage]()
        while True:
            snapshot.unlink(missing_ok=True)
            with repository.reading() as connection:
                take_snapshot(connection, snapshot)
            created = now()
            with open_snapshot(snapshot) as connection:
                contents = Contents(connection)
                damage = damaged_rows(connection, contents)
            files = wanted_files(contents, (file.name for file in store.files()))
            # A file that was pruned or retired meanwhile is no damage: a later view does not name it.
            untried = {name: file for name, file in files.items() if name not in added and name not in lost}
            newly_lost = {str(one.file): one for one in _add_files(backup, store, untried)}
            added |= untried.keys() - newly_lost.keys()
            lost |= newly_lost
            if not newly_lost:
                break
        damage += [one for name, one in lost.items() if name in files]
        if damage and path.exists():
            raise StorageError(
                f"The project is damaged ({damage[0]}), so the earlier backup {path} was left as it is.\n"
                "  Next: mspp verify"
            )
        model_files, left_out = _add_model(backup, model)
        backup.finish(snapshot, created)
    return Backup(path, created, path.stat().st_size, len(added), model_files, left_out, damage)


def _check_target(path: Path, repository: Repository, store: Store) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"{path} must be a file in a folder that exists, such as backup.zip.")
    if path.resolve().is_relative_to(store.data):
        raise UsageError(f"{path} is inside the store. Put the backup on another disk.")
    if not path.exists():
        return
    with suppress(UsageError), closing(BackupReader(path)) as earlier, repository.reading() as connection:
        is_older = earlier.manifest.revision <= read_counters(connection)[0]
        if earlier.manifest.identity == repository.identity and is_older:
            return
    raise UsageError(f"{path} exists, and is not an earlier backup of this project. Choose another name.")


def _add_files(backup: BackupWriter, store: Store, files: Mapping[str, NamedFile]) -> Iterator[Damage]:
    for name, file in files.items():
        with store.fetch(name) as path, ExitStack() as stack:
            try:
                source = stack.enter_context(path.open("rb")) if path else None
            except FileNotFoundError:
                source = None
            if source is None:
                yield Damage(file.owner, MISSING, name)
            elif not backup.add(DATA + name, source, file.checksum, 0o444):
                yield Damage(file.owner, ALTERED, name)


def _add_model(backup: BackupWriter, model: Model) -> tuple[list[str], list[str]]:
    """All that decides a recipe, so that what was current is current in an empty folder too."""
    used, plan, methods = set(_OF_DAGSTER), Plan(model), Methods(model)
    using = (one for one in model.processes.values() if one.uses)
    others = (plan.item(one, period) for one in using for period in each_period(one.periods))
    for item in (*every_item(plan), *others):
        with suppress(ModelError):
            used.update(item.method.used)
    for subject in model.subjects.values():
        for period in each_period(subject.periods):
            with suppress(ModelError):
                methods.of(subject, period)
    if any(workflow.is_mapped for workflow in model.workflows.values()):
        from mspp_dagster.warehouse.mappings.program import mapping_problems

        list(mapping_problems(model))  # For the templates that it reads.
    used.update(one.map for one in (model.semantics.concepts.values() if model.semantics else ()) if one.map)
    read = {name: text for name in model.files.names() if (text := model.files.find(name)) is not None}
    names = sorted({*read, *(name for name in used if (model.root / name).is_file())})
    inside = {name: plain for name in names if is_model_file(plain := Path(name).as_posix())}
    for plain, name in {plain: name for name, plain in inside.items()}.items():
        path = model.root / name
        with io.BytesIO(read[name]) if name in read else path.open("rb") as source:
            backup.add(plain, source, mode=0o755 if path.exists() and path.stat().st_mode & 0o100 else 0o644)
    return sorted(set(inside.values())), [name for name in names if name not in inside]


def is_model_file(member: str) -> bool:
    """Hidden folders stay out: those of the state, of Git and of an environment are no part of a model."""
    return is_inside(member) and not any(part.startswith(".") for part in member.split("/"))
