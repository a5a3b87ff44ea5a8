"""Brings a backup back. Its files go into the store first, and one transaction then swaps the rows."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.errors import RefusedError, StorageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage import schema
from mspp_dagster.storage.copies.backup_files import BackupReader, keep_repository
from mspp_dagster.storage.copies.snapshots import open_snapshot, replace_rows
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.contents import Contents, Damage
from mspp_dagster.upkeep.moving import is_blank, left_behind, retire, set_aside_if_unusable
from mspp_dagster.upkeep.unpacking import NOT_HELD, Unpacked, held_files, holds, put_back
from mspp_dagster.upkeep.verifying import damaged_files, wanted_files
from mspp_dagster.work.epochs import RESTORED, journal_entry, note_upkeep, require_idle, start_epoch
from mspp_dagster.work.items import Actor


@dataclass
class Restored:
    created: datetime
    """When the backup was made."""
    repository: bool = False
    """Whether the repository now is the backup's."""
    files: int = 0
    """How many the store lacked."""
    model_files: list[str] = field(default_factory=list)
    replaced: Path | None = None
    """Where the repository that was there before is kept."""
    warnings: list[str] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)
    """What the backup could not mend."""


def restore_files(backup: BackupReader, repository: Repository, store: Store, scratch: Path) -> Restored:
    """Only what the repository names, and only with the checksum that it has there."""
    with repository.reading() as connection:
        files = wanted_files(Contents(connection), held_files(backup))
    restored = Restored(backup.manifest.created)
    store.prepare_for({repository.identity})
    for damage in damaged_files(store, files):
        name = str(damage.file)
        try:
            if is_held := holds(backup, name, files[name]):
                put_back(backup, name, store, scratch)
                restored.files += 1
        except StorageError as error:
            restored.damage.append(Damage(damage.what, str(error), name))
        if not is_held:
            restored.damage.append(Damage(damage.what, f"{damage.problem}, and is not in the backup", name))
    repository.pair_with(store)
    return restored


def restore(
    unpacked: Unpacked, model: Model, store: Store, scratch: Path, actor: Actor, replace: bool
) -> Restored:
    backup, setting = unpacked.backup, model.settings.repository
    restored = Restored(
        backup.manifest.created, True, warnings=unpacked.settle(model), damage=unpacked.damage
    )
    if setting is None:
        restored.replaced = set_aside_if_unusable(store.folder, replace)
    with ExitStack() as stack:
        target = stack.enter_context(closing(Repository(store.folder, setting, paired=False)))
        local = left_behind(store.folder) if setting is not None else None
        present = [target, stack.enter_context(closing(local))] if local else [target]
        for repository in present:
            with repository.reading() as connection:
                _check_loss(connection, unpacked, replace)
        store.prepare_for({backup.manifest.identity, target.identity})
        for damage in damaged_files(store, unpacked.files):
            if holds(backup, name := str(damage.file), unpacked.files[name]):
                put_back(backup, name, store, scratch)
                restored.files += 1
            else:
                restored.damage.append(Damage(damage.what, NOT_HELD, name))
        if local:
            leaving = stack.enter_context(local.writing())
            restored.replaced = _keep_present(leaving, unpacked, store, replace)
        with open_snapshot(unpacked.snapshot) as source, target.writing() as connection:
            restored.replaced = _keep_present(connection, unpacked, store, replace) or restored.replaced
            last_entry = connection.scalar(sa.select(sa.func.max(schema.journal.c.id))) or 0
            replace_rows(source, connection)
            start_epoch(connection)
            # Those who follow the journal must not see its numbers go back.
            note_upkeep(
                connection, journal_entry(actor, RESTORED, {"made": restored.created.isoformat()}), last_entry
            )
            target.identity = str(connection.scalar(sa.select(schema.state.c.identity)))
            target.pair_with(store)
        if local:
            retire(leaving)
    return restored


def _check_loss(connection: sa.Connection, unpacked: Unpacked, replace: bool, own_writes: int = 0) -> bool:
    """Whether the repository holds anything that the backup does not."""
    manifest, path = unpacked.backup.manifest, unpacked.backup.path
    identity, revision = connection.execute(sa.select(schema.state.c.identity, schema.state.c.revision)).one()
    require_idle(connection)
    if is_blank(connection):
        return False
    for name, file in Contents(connection).files.items():
        if unpacked.files.get(name, file).checksum != file.checksum:
            raise RefusedError(
                f"{path} has another {name} than this project. Restore it into an empty folder."
            )
    is_ours = identity == manifest.identity
    if not replace and not (is_ours and revision - own_writes == manifest.revision):
        mend = f"\n  To mend only damaged files: mspp restore {path} --files"
        raise RefusedError(
            f"The repository {'has changed since' if is_ours else 'holds another history than'} the "
            f"backup of "
            f"{manifest.created:%Y-%m-%d %H:%M} UTC. Nothing was changed.{mend * is_ours}\n"
            f"  To go back to the backup all the same: mspp restore {path} --replace"
        )
    return True


def _keep_present(connection: sa.Connection, unpacked: Unpacked, store: Store, replace: bool) -> Path | None:
    """Asked again, now that nobody else can write."""
    if _check_loss(connection, unpacked, replace, own_writes=1):
        return keep_repository(connection, store.folder, "before-restore")
    return None
