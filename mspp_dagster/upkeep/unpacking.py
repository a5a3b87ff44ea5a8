"""A backup, checked before anything is taken from it."""

import json
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.control.processes.publications import CHANNEL
from mspp_dagster.errors import RefusedError, StorageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.quality.actions import REPORT
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.storage.copies.backup_files import DATA, BackupReader, is_inside
from mspp_dagster.storage.copies.snapshots import open_snapshot
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.files.durability import sync_file, sync_folder
from mspp_dagster.storage.schema import outbox
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.contents import Damage, NamedFile, RepositoryContents
from mspp_dagster.upkeep.model_files import is_model_file
from mspp_dagster.upkeep.present_state import PresentState
from mspp_dagster.upkeep.references import broken_references, malformed_rows
from mspp_dagster.upkeep.verifying import Verification, verification, wanted_files
from mspp_dagster.work.journal.maintenance import end_held_runs
from mspp_dagster.work.notifications.outbox import IS_UNDELIVERED

NOT_HELD = "its file is not in the backup"


class Unpacked:
    """The backup's repository in a scratch folder, in the present format."""

    def __init__(self, backup: BackupReader, scratch: Path) -> None:
        self.backup, self._scratch = backup, scratch
        self.snapshot = backup.unpack_repository(scratch)
        with open_snapshot(self.snapshot) as connection:
            self.contents = RepositoryContents(connection)
            if malformed := malformed_rows(connection, self.contents):
                raise backup.damaged(str(malformed[0]))
            self.damage = list(broken_references(connection, self.contents))
            self.state = PresentState.read(connection)
        self.files = wanted_files(self.contents, held_files(backup))

    def verify(self) -> Verification:
        """Check that the backup has every file that its rows name, and that each member has its checksum."""
        damage = list(self.damage)
        for name, file in self.files.items():
            if not holds(self.backup, name, file):
                damage.append(Damage(file.owner, NOT_HELD, name))
        for member in self.backup.manifest.checksums:
            try:
                self.backup.unpack(member, None)
            except StorageError:
                name = member.removeprefix(DATA)
                owner = self.files[name].owner if name in self.files else member
                damage.append(Damage(owner, "its file in the backup does not match its checksum", name))
        return verification(self.contents, len(self.files), damage, ())

    def settle(self, model: Model) -> list[str]:
        """End what was under way when the backup was made. Returns warnings."""
        with open_snapshot(self.snapshot) as connection:
            end_held_runs(connection, "It was under way when the backup was made.")
            connection.execute(sa.update(outbox).values(holder=None, lease_until=None))
            waiting = connection.execute(sa.select(outbox).where(IS_UNDELIVERED)).all()
            strange = [message for message in waiting if not _is_expected(model, message)]
            for message in strange:
                held = {"channel": f"held {message.channel}", "error": "The model does not write there."}
                connection.execute(sa.update(outbox).where(outbox.c.id == message.id).values(held))
        warnings = [
            f"Nothing will be sent to {unsent.recipient}: the model does not write there."
            for unsent in strange
        ]
        if count := sum(message.ended is None and message not in strange for message in waiting):
            warnings.append(
                f"The next update sends what waits in the outbox: {count:,}. mspp outbox lists it."
            )
        known = {
            name for dataset in model.datasets.values() for name in (dataset.name, *dataset.renamed_from)
        }
        stored = {key.dataset for key in self.contents.versions if self.contents.is_stored(key)}
        return warnings + [
            f"The backup has {name}, which the model lacks. If it was renamed since, give the new dataset "
            f"renamed_from: {name} before the next update."
            for name in sorted(stored - known)
        ]


def _is_expected(model: Model, message: sa.Row[tuple[object, ...]]) -> bool:
    """A waiting message is an order to write somewhere, and must not choose the place."""
    if message.channel == REPORT:
        folder, _, name = message.recipient.partition("/")
        return folder == "reports" and is_inside(name) and "/" not in name and name.endswith(".html")
    if message.channel == CHANNEL:
        order = json.loads(message.body).items()
        return any(
            process.publish and process.publish.model_dump().items() <= order
            for process in model.processes.values()
        )
    return True


def held_files(backup: BackupReader) -> Iterator[str]:
    """The names in the store of the stored files that a backup holds."""
    return (name.removeprefix(DATA) for name in backup.manifest.checksums if name.startswith(DATA))


def holds(backup: BackupReader, name: str, file: NamedFile) -> bool:
    """Whether a backup lists this stored file with the checksum that it must have."""
    return backup.manifest.checksums.get(DATA + name, "").startswith(file.checksum)


def put_back(backup: BackupReader, name: str, store: Store, scratch: Path) -> None:
    """Copy one stored file from a backup into the store, having checked its checksum."""
    backup.unpack(DATA + name, path := scratch / "file")
    store.put(name, path)


def unpack_model(backup: BackupReader, root: Path, scratch: Path) -> list[str]:
    """Write a backup's model into a folder without one, and return its files' names.

    No file is replaced, and mspp.yaml comes last.
    """
    names = sorted(filter(is_model_file, backup.manifest.checksums), key=lambda name: name == MODEL_FILE)
    if MODEL_FILE not in names:
        raise RefusedError(f"{backup.path} holds no model. Restore it in the project's own folder.")
    # Among other files, a stranger's could pass for one of the user's own programs.
    own = {name.partition("/")[0] for name in names}
    for path in root.iterdir():
        if path.name not in own and not path.name.startswith(".") and path.resolve() != backup.path.resolve():
            raise RefusedError(
                f"{root} holds {path.name}, and no {MODEL_FILE}. Restore into an empty folder."
            )
    new = {}
    for number, name in enumerate(names):
        backup.unpack(name, unpacked := scratch / f"model.{number}")
        path = root / name
        if not path.resolve().is_relative_to(root) or (
            path.exists() and not (path.is_file() and checksum(path) == backup.manifest.checksums[name])
        ):
            raise RefusedError(f"{path} is in the way of the backup's model. Restore into an empty folder.")
        new[name] = unpacked
    for name, unpacked in new.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        sync_file(unpacked)
        # A file that only its owner could read may hold a password.
        usual, recorded = unpacked.stat().st_mode & 0o777, backup.permissions(name)
        unpacked.chmod((usual & (recorded | 0o600)) | (recorded & 0o100))
        sync_folder(unpacked.replace(root / name).parent)
    return sorted(names)
