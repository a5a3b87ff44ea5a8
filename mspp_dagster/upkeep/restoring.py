"""Brings a backup back. Its files go into the store first, and one transaction then swaps the rows."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.control.approvals.releases import Release
from mspp_dagster.errors import RefusedError, StorageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage import handover, schema
from mspp_dagster.storage.copies.backup_files import BackupReader
from mspp_dagster.storage.copies.snapshots import open_snapshot, replace_rows
from mspp_dagster.storage.copies.undo_copies import BACKUPS, keep_repository
from mspp_dagster.storage.home import ADOPT, Home, write_home
from mspp_dagster.storage.opening import guard_writes, present_destinations, shares_storage
from mspp_dagster.storage.repository import SQLITE_FILE, Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.storage.used_copies import record_copies
from mspp_dagster.texts import counted
from mspp_dagster.upkeep.contents import Damage, RepositoryContents
from mspp_dagster.upkeep.homes import home_after_restore
from mspp_dagster.upkeep.moving import (
    UNUSABLE,
    handing_over,
    holds_unfinished_move,
    is_blank,
    left_behind,
    set_aside,
    unusable_because,
)
from mspp_dagster.upkeep.present_state import PresentState, keep_accounts, lost_releases
from mspp_dagster.upkeep.unpacking import NOT_HELD, Unpacked, held_files, holds, put_back
from mspp_dagster.upkeep.verifying import damaged_files, wanted_files
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.entries import journal_entry
from mspp_dagster.work.journal.maintenance import RESTORED, note_upkeep, require_idle, start_epoch

_LISTED = 20


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to lose."""

    replace: bool
    lose_releases: bool


@dataclass
class Restored:
    """What a restore brought back, what it replaced, and what it could not mend."""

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
    lost_releases: list[Release] = field(default_factory=list)
    users_from_backup: list[str] = field(default_factory=list)
    """Of these users the repository knew nothing later. All others are as they were before the restore."""


def restore_files(backup: BackupReader, repository: Repository, store: Store, scratch: Path) -> Restored:
    """Put the store's missing and damaged files back from a backup.

    It takes only what the repository names, and only with the checksum that it has there.
    """
    with repository.reading() as connection:
        files = wanted_files(RepositoryContents(connection), held_files(backup))
    restored = Restored(backup.manifest.created)
    store.require_home()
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
    unpacked: Unpacked, model: Model, store: Store, scratch: Path, actor: Actor, consent: Consent
) -> Restored:
    """Replace the repository's rows with a backup's, and fill the store.

    It loses only what `consent` allows.
    """
    backup, setting = unpacked.backup, model.settings.repository
    restored = Restored(
        backup.manifest.created, True, warnings=unpacked.settle(model), damage=unpacked.damage
    )
    if setting is None and (fault := unusable_because(store.folder)):
        path = store.folder / SQLITE_FILE
        store.require_home()
        if shares_storage(model) and (damaged := PresentState.salvage(path)) and damaged.home:
            damaged.home.require_at(model.root, "the repository and the store")
        if not consent.replace:
            raise RefusedError(
                f"{path} {fault}. With --replace it is set aside, and the backup takes its place."
            )
        _check_releases(_salvaged([path], unpacked), unpacked, consent)
        restored.replaced = set_aside(store.folder)
    with ExitStack() as stack:
        target = stack.enter_context(closing(Repository(store.folder, setting, paired=False, moving=True)))
        local = left_behind(store.folder) if setting is not None else None
        # What a move of this project left in the database when it was cut short is no loss.
        ours = {local.identity, backup.manifest.identity} if local else set()
        repositories = [target, stack.enter_context(closing(local))] if local else [target]
        for repository in repositories:
            guard_writes(model, repository)
            repository.require_writable()
        before = []
        for repository in repositories:
            with repository.reading() as connection:
                if not holds_unfinished_move(connection, ours) and _check_loss(connection, unpacked, consent):
                    before.append(PresentState.read(connection))
        if before:
            store.require_home()
        store.prepare_for({backup.manifest.identity, target.identity})
        home = home_after_restore(model, store, before or _set_aside_states(store, unpacked), unpacked.state)
        if may_write_store := home.is_at(model.root) or not store.is_shared:
            store.claim_for(home)
        _fill_store(unpacked, store, scratch, may_write_store, restored)
        sides = (
            stack.enter_context(handing_over(local, target))
            if local
            else [stack.enter_context(target.writing())]
        )
        replaced = [side for side in sides if not holds_unfinished_move(side, ours)]
        if marker := handover.unfinished_marker(connection := sides[-1]):
            handover.remove_marker(connection, marker)
        present = []
        for side in replaced:
            # Asked again, now that nobody else can write.
            if _check_loss(side, unpacked, consent, own_writes=1):
                present.append(PresentState.read(side))
                restored.replaced = keep_repository(
                    side, store.folder, "before-restore", RepositoryContents(side).files
                )
        _replace(connection, unpacked, present, store, actor, consent, restored)
        _settle_home(connection, model, home, restored)
        target.identity = unpacked.state.identity
        if may_write_store:
            target.pair_with(store)
    return restored


def _fill_store(unpacked: Unpacked, store: Store, scratch: Path, may_write: bool, restored: Restored) -> None:
    backup = unpacked.backup
    for damage in damaged_files(store, unpacked.files):
        if not holds(backup, name := str(damage.file), unpacked.files[name]):
            restored.damage.append(Damage(damage.what, NOT_HELD, name))
        elif may_write:
            put_back(backup, name, store, scratch)
            restored.files += 1
        else:
            mending = f"To put it back: {ADOPT}, then mspp restore {backup.path} --files"
            restored.damage.append(Damage(damage.what, f"{damage.problem}. {mending}", name))


def _settle_home(connection: sa.Connection, model: Model, home: Home, restored: Restored) -> None:
    write_home(connection, home)
    from_earlier_format = sa.update(schema.state).where(schema.state.c.first_destinations.is_(None))
    connection.execute(from_earlier_format.values(first_destinations=present_destinations(model)))
    if reason := home.why_not(model.root):
        restored.warnings.append(
            f"Nothing will be sent or written outside, since {reason}. If the project lives here now: {ADOPT}"
        )


def _replace(
    connection: sa.Connection,
    unpacked: Unpacked,
    present: list[PresentState],
    store: Store,
    actor: Actor,
    consent: Consent,
    restored: Restored,
) -> None:
    """Give the repository the backup's rows, but for the accounts. `present` is what is being replaced."""
    salvaged = [] if present else _set_aside_states(store, unpacked)
    restored.lost_releases = _check_releases(present + salvaged, unpacked, consent)
    last_entry = connection.scalar(sa.select(sa.func.max(schema.journal.c.id))) or 0
    with open_snapshot(unpacked.snapshot) as source:
        replace_rows(source, connection)
    record_copies(connection, unpacked.files)  # An earlier release did not.
    start_epoch(connection)
    restored.users_from_backup = keep_accounts(connection, present + salvaged, unpacked.state, last_entry)
    if restored.users_from_backup:
        names = ", ".join(restored.users_from_backup)
        restored.warnings.append(
            f"These users and their tokens are as the backup has them: {names}. "
            "Nothing later is known of them, so remove and revoke again what you have since."
        )
    elif any(state.users for state in salvaged):
        restored.warnings.append(
            "Users and tokens come from the file that was set aside. Check: mspp user list"
        )
    detail = {"made": restored.created.isoformat()}
    if restored.lost_releases:
        detail["lost releases"] = "; ".join(map(_named, restored.lost_releases))
        restored.warnings.append(f"These releases are gone: {_listed(restored.lost_releases)}.")
    # Those who follow the journal must not see its numbers go back.
    note_upkeep(connection, journal_entry(actor, RESTORED, detail), last_entry)


def _set_aside_states(store: Store, unpacked: Unpacked) -> list[PresentState]:
    """The latest first."""
    return _salvaged(sorted((store.folder / BACKUPS).glob(f"*{UNUSABLE}"), reverse=True), unpacked)


def _salvaged(paths: Iterable[Path], unpacked: Unpacked) -> list[PresentState]:
    """What unusable SQLite files of this project know that is later than the backup."""
    found, backup = filter(None, map(PresentState.salvage, paths)), unpacked.state
    return [
        state for state in found if state.identity == backup.identity and state.revision > backup.revision
    ]


def _check_loss(connection: sa.Connection, unpacked: Unpacked, consent: Consent, own_writes: int = 0) -> bool:
    """Refuse to lose what was not given up. Returns whether the repository holds anything at all."""
    manifest, path = unpacked.backup.manifest, unpacked.backup.path
    require_idle(connection)
    if is_blank(connection):
        return False
    for name, file in RepositoryContents(connection).files.items():
        if unpacked.files.get(name, file).checksum != file.checksum:
            raise RefusedError(
                f"{path} has another {name} than this project. Restore it into an empty folder."
            )
    state = PresentState.read(connection)
    is_ours = state.identity == manifest.identity
    if not consent.replace and not (is_ours and state.revision - own_writes == manifest.revision):
        relation = "has changed since" if is_ours else "holds another history than"
        made = f"{manifest.created:%Y-%m-%d %H:%M} UTC"
        lines = [f"The repository {relation} the backup of {made}. Nothing was changed."]
        if is_ours:
            lines.append(f"To mend only damaged files: mspp restore {path} --files")
        lines.append(f"To go back to the backup all the same: mspp restore {path} --replace")
        raise RefusedError("\n  ".join(lines))
    _check_releases([state], unpacked, consent)
    return True


def _check_releases(present: Sequence[PresentState], unpacked: Unpacked, consent: Consent) -> list[Release]:
    """The releases that the restore loses.

    It refuses without consent, since their names would be free again for other figures.
    """
    lost = lost_releases(present, unpacked.state)
    if lost and not consent.lose_releases:
        raise RefusedError(
            f"Going back would lose {counted(len(lost), 'release')}: {_listed(lost)}. Nothing was changed.\n"
            f"  Use a later backup or, to go back all the same: mspp restore {unpacked.backup.path} "
            "--replace --lose-releases"
        )
    return lost


def _named(release: Release) -> str:
    return f"{release.release} of {release.collection} (version {release.version}, {release.at:%Y-%m-%d})"


def _listed(releases: Sequence[Release]) -> str:
    listed = "; ".join(map(_named, releases[:_LISTED]))
    return f"{listed}; and {len(releases) - _LISTED:,} more" if len(releases) > _LISTED else listed
