"""The repository's record of which files that processes used have a copy in the store.

A recipe names every such file, but not all are copied. Only with this record can a lost copy be noticed.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import used_copies
from mspp_dagster.storage.store import COPIES, Store


def keep_copies(repository: Repository, store: Store, files: Mapping[Path, str]) -> None:
    """Copy these files, each with its checksum, into the store, and record those that are there."""
    if kept := {digest for path, digest in files.items() if store.keep_copy(path, digest)}:
        with repository.reading() as connection:
            is_recorded = kept <= set(connection.scalars(_recorded_among(kept)))
        if not is_recorded:
            with repository.bookkeeping() as connection:
                record_copies(connection, (f"{COPIES}/{digest}" for digest in kept))


def _recorded_among(digests: set[str]) -> sa.Select[tuple[str]]:
    listed: sa.BindParameter[list[str]] = sa.bindparam("digests", sorted(digests), literal_execute=True)
    return sa.select(used_copies.c.digest).where(used_copies.c.digest.in_(listed))


def record_copies(connection: sa.Connection, stored: Iterable[str]) -> None:
    """Record the copies among these names of stored files."""
    parts = (name.partition("/") for name in stored)
    digests = {digest for subfolder, _, digest in parts if subfolder == COPIES and digest.isalnum()}
    if digests and (new := digests.difference(connection.scalars(_recorded_among(digests)))):
        connection.execute(sa.insert(used_copies), [{"digest": digest} for digest in new])
