"""Checks every stored file against its checksum, and every reference between rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from mspp_dagster.errors import StorageError
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.contents import Damage, NamedFile, RepositoryContents, self_named
from mspp_dagster.upkeep.references import broken_references, malformed_rows

MISSING = "its file is missing"
ALTERED = "its file no longer matches its checksum"


@dataclass(frozen=True)
class Verification:
    """What a check of all stored files and rows found."""

    ok: bool
    damage: list[Damage]
    files: int
    versions: int
    pruned: int
    """How many of the versions have no data any more."""
    unnamed: list[str]
    """Files that nothing refers to, such as those of a run that is under way or died. They do no harm."""


def verification(
    contents: RepositoryContents, files: int, damage: list[Damage], unnamed: Iterable[str]
) -> Verification:
    """The result of a check, with the counts of versions filled in."""
    pruned = sum(not version.files for version in contents.versions.values())
    return Verification(not damage, damage, files, len(contents.versions), pruned, sorted(unnamed))


def damaged_rows(connection: sa.Connection, contents: RepositoryContents) -> list[Damage]:
    """The malformed rows or, if there is none, those with a broken reference."""
    return malformed_rows(connection, contents) or list(broken_references(connection, contents))


def wanted_files(contents: RepositoryContents, present: Iterable[str]) -> dict[str, NamedFile]:
    """The files to keep: those that rows name, and those present whose name is their checksum."""
    return {name: file for name in present if (file := self_named(name))} | contents.files


def damaged_files(store: Store, files: Mapping[str, NamedFile]) -> Iterator[Damage]:
    """Those of these files that the store lacks, cannot read, or has with another checksum."""
    for name, file in files.items():
        try:
            with store.fetch(name) as path:
                found = checksum(path) if path else None
        except FileNotFoundError:
            found = None
        except OSError as error:
            yield Damage(file.owner, f"its file cannot be read: {error.strerror}", name)
            continue
        if found is None or not found.startswith(file.checksum):
            yield Damage(file.owner, MISSING if found is None else ALTERED, name)


def verify(repository: Repository, store: Store) -> Verification:
    """Check a project's repository, the references between its rows, and every file that it needs."""
    present = [file.name for file in store.files()]
    try:
        with repository.reading() as connection:
            pages = (
                connection.exec_driver_sql("PRAGMA integrity_check").scalar()
                if repository.is_sqlite
                else "ok"
            )
            if pages != "ok":
                damage = [Damage("the repository", f"its file is damaged: {' '.join(str(pages).split())}")]
                return Verification(False, damage, 0, 0, 0, [])
            contents = RepositoryContents(connection)
            damage = damaged_rows(connection, contents)
    except ValueError as error:
        raise StorageError(f"The repository holds a value that cannot be read: {error}") from error
    files = wanted_files(contents, present)
    if lost := list(damaged_files(store, files)):
        # A load or a prune may have retired some since.
        with repository.reading() as connection:
            named = wanted_files(RepositoryContents(connection), present)
        damage += [fault for fault in lost if fault.file in named]
    return verification(contents, len(files), damage, set(present) - files.keys())
