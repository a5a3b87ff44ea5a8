"""The file of a backup: a zip that is laid out like a project's folder, with a list of checksums."""

import os
import re
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Annotated, Literal

import sqlalchemy as sa
from blake3 import blake3
from pydantic import AwareDatetime, BaseModel, StringConstraints, ValidationError

from mspp_dagster.errors import StorageError, UsageError
from mspp_dagster.storage import schema
from mspp_dagster.storage.copies.snapshots import adopt_snapshot, open_snapshot
from mspp_dagster.storage.files.durability import sync_folder
from mspp_dagster.storage.store import STATE_FOLDER

REPOSITORY = f"{STATE_FOLDER}/repository.db"
DATA = f"{STATE_FOLDER}/data/"
"""The prefix of the members that are files of the store."""

_MANIFEST = "mspp-backup.json"
_MOST_MANIFEST_BYTES = 1 << 29
_PARTIAL = ".mspp-backup.partial"
_BLOCK = 1 << 20
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OverflowError)


class BackupManifest(BaseModel):
    """The table of contents of a backup: which repository it is of, when it was made, and its checksums."""

    layout: Literal[1] = 1
    created: AwareDatetime
    identity: str
    revision: int
    checksums: dict[str, Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]]
    """The checksum of every member but the manifest."""
    needs: list[str] = []
    """Stored files that it does not hold, and that must stay in the store for its sake."""


def is_inside(name: str) -> bool:
    """Whether a path stays within the folder that it is joined to, on any system."""
    return all(part.strip(". ") and not re.search(r"[\\:\x00-\x1f]", part) for part in name.split("/"))


def _copy_and_hash(source: IO[bytes], target: IO[bytes]) -> str:
    """Copy a stream, and return the checksum of its bytes."""
    digest = blake3()
    while block := source.read(_BLOCK):
        digest.update(block)
        target.write(block)
    return digest.hexdigest()


class BackupWriter:
    """A backup that is being written, one member at a time. `new_backup` gives one."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._checksums: dict[str, str] = {}

    def add(self, name: str, source: IO[bytes], digest: str = "", mode: int = 0o644) -> bool:
        """Write a member, and return whether its checksum starts with `digest`.

        If not, the manifest leaves it out, and so it is no part of the backup.
        """
        member = zipfile.ZipInfo(name, datetime.now(UTC).timetuple()[:6])
        member.external_attr = (0o100000 | mode) << 16
        # Parquet is compressed already.
        member.compress_type = zipfile.ZIP_STORED if name.startswith(DATA) else zipfile.ZIP_DEFLATED
        with self._archive.open(member, "w", force_zip64=True) as target:
            found = _copy_and_hash(source, target)
        if found.startswith(digest):
            self._checksums[name] = found
        return found.startswith(digest)

    def finish(self, snapshot: Path, created: datetime, needs: Sequence[str] = ()) -> None:
        """Write the last two members: the snapshot of the repository, and the manifest."""
        with open_snapshot(snapshot) as connection:
            state = connection.execute(sa.select(schema.state.c.identity, schema.state.c.revision)).one()
        with snapshot.open("rb") as source:
            self.add(REPOSITORY, source, mode=0o600)
        manifest = BackupManifest(
            created=created, checksums=self._checksums, needs=list(needs), **state._asdict()
        )
        self._archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1), zipfile.ZIP_DEFLATED)


@contextmanager
def new_backup(path: Path, group_reads: bool = False) -> Iterator[BackupWriter]:
    """A writer for a new backup at this path.

    The file gets its name only when it is whole and durable. By default only its owner can read it.
    """
    for left in path.parent.glob(f".*{_PARTIAL}"):  # By a backup that was killed.
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > 86400:
                left.unlink()
    descriptor, name = tempfile.mkstemp(_PARTIAL, ".", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                yield BackupWriter(archive)
            file.flush()
            if group_reads:
                Path(name).chmod(0o640)
            os.fsync(descriptor)
        Path(name).replace(path)
        sync_folder(path.parent)
    finally:
        Path(name).unlink(missing_ok=True)


class BackupReader:
    """A backup that is open for reading.

    Nothing in the file is trusted. No name from it is ever used to unpack: the caller gives each path.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise UsageError(f"There is no file {path}.")
        try:
            self._archive = zipfile.ZipFile(path)
        except _BROKEN:
            raise UsageError(f"{path} is not a backup, or was cut short. Nothing was changed.") from None
        try:
            with self._member(_MANIFEST, _MOST_MANIFEST_BYTES) as source:
                text = source.read()
            self.manifest = BackupManifest.model_validate_json(text)
        except (StorageError, ValidationError):
            self.close()
            raise UsageError(
                f"{path} is not a backup that this release can read. Nothing was changed."
            ) from None

    def close(self) -> None:
        """Close the zip file. The manifest can still be read afterwards."""
        self._archive.close()

    def damaged(self, cause: str) -> StorageError:
        """The error to raise when this backup turns out to be damaged."""
        return StorageError(f"The backup {self.path} is damaged: {cause}. Use another backup.")

    def permissions(self, name: str) -> int:
        """The permission bits that a member had when it was backed up."""
        return self._archive.getinfo(name).external_attr >> 16 & 0o777

    def unpack(self, name: str, path: Path | None) -> None:
        """Write a member to `path`, and raise StorageError unless it has its checksum.

        Without a path, it only checks.
        """
        room = None if path is None else shutil.disk_usage(path.parent).free
        with self._member(name, room) as source, Path(path or os.devnull).open("wb") as target:
            if _copy_and_hash(source, target) != self.manifest.checksums.get(name):
                raise self.damaged(f"{name} does not match its checksum")

    def unpack_repository(self, scratch: Path) -> Path:
        """Unpack the repository into a scratch folder.

        Returns its checked snapshot, in the present format.
        """
        self.unpack(REPOSITORY, foreign := scratch / "foreign.db")
        adopt_snapshot(foreign, snapshot := scratch / "snapshot.db", f"The repository in {self.path}")
        foreign.unlink()
        return snapshot

    @contextmanager
    def _member(self, name: str, room: int | None) -> Iterator[IO[bytes]]:
        try:
            member = self._archive.getinfo(name)
            is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if not is_usual or member.header_offset < 0:
                raise ValueError(name)
            # zipfile gives no more than the size that is declared.
            if room is not None and member.file_size > room:
                raise StorageError(
                    f"{name} in {self.path} takes {member.file_size:,} bytes: there is no room."
                )
            with self._archive.open(member) as source:
                yield source
        except _BROKEN as error:
            raise self.damaged(f"{name} is missing or cannot be read") from error
