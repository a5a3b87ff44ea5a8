"""The database that holds statuses, runs and the journal: SQLite or PostgreSQL."""

import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from mspp_dagster.errors import RefusedError, StorageError
from mspp_dagster.storage import handover, linkage_tables, schema, warehouse_tables  # noqa: F401 (they add to the schema)
from mspp_dagster.storage.format_versions import (
    MOVED,
    MOVING,
    create_tables,
    format_table,
    migrate,
    require_known,
    stored_format,
)
from mspp_dagster.storage.home import read_home
from mspp_dagster.storage.store import PAIRED, Store

_WAIT_SECONDS = 120

SQLITE_FILE = "repository.db"

_STORED_FORMAT = sa.select(format_table.c.version_num)
_NEXT_REVISION = sa.update(schema.state).values(revision=schema.state.c.revision + 1)


def postgres_url(setting: str) -> sa.URL:
    """The URL in `settings.repository`, with the driver set. It refuses any database but PostgreSQL."""
    try:
        url = sa.make_url(setting)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        # The value stays out of the message: it may hold a password.
        raise StorageError(
            "settings.repository must look like postgresql://user:password@host/database. "
            "Leave it out for SQLite in .mspp/."
        )
    # Dagster works with this driver only, and a plain URL would pick another.
    return url.set(drivername="postgresql+psycopg2")


class Repository:
    """A project's open database, which hands out transactions.

    Opening it creates its tables, or backs it up and migrates it, if that is needed.
    """

    def __init__(
        self, folder: Path, setting: str | None = None, paired: bool = True, moving: bool = False
    ) -> None:
        """Open the database.

        `folder` is the project's state folder. It holds the database unless `setting` names one. Without
        `paired`, the database need not be the one that goes with this folder. With `moving`, it may hold a
        move that was cut short, for the caller to replace.
        """
        self.is_sqlite = setting is None
        self._guarded_for: Path | None = None
        if setting is None:
            url = sa.URL.create("sqlite", database=str(folder / SQLITE_FILE))
            self._engine = sa.create_engine(url, connect_args={"timeout": _WAIT_SECONDS})
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        else:
            url = postgres_url(setting)
            self._engine = sa.create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 15})
            sa.event.listen(self._engine, "connect", _prepare_postgres)
        self._name = url.database if setting is None else f"{url.database} on {url.host or 'this machine'}"
        try:
            self.identity = self._open(folder, moving)
            if setting is not None and paired:
                self._require_pair(folder)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the pooled connections to the database."""
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction with a consistent view. It neither waits for writers nor makes them wait."""
        begin = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A writing transaction, which takes the next revision.

        There is one at a time, in any process on any machine, so keep it short.
        """
        with self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else None) as connection:
            connection.execute(_NEXT_REVISION)
            self._require_writer(connection)
            yield connection

    @contextmanager
    def bookkeeping(self) -> Iterator[sa.Connection]:
        """A writing transaction for what is no part of the history.

        It waits for other writers, but takes no revision.
        """
        with self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else None) as connection:
            connection.execute(sa.select(schema.state.c.identity).with_for_update())
            yield connection

    def only_home_writes(self, root: Path | None) -> None:
        """From now on, refuse to write unless this folder is the project's home. None lifts that."""
        self._guarded_for = root

    def require_writable(self) -> None:
        """Refuse a copy of the project before it does work that it could not record."""
        if self._guarded_for is not None:
            with self.reading() as connection:
                self._require_writer(connection)

    def is_writable(self) -> bool:
        """Whether this folder may write to the repository. A copy that shares the original's may not."""
        try:
            self.require_writable()
        except RefusedError:
            return False
        return True

    def _require_writer(self, connection: sa.Connection) -> None:
        if self._guarded_for is not None and (home := read_home(connection)) is not None:
            home.require_at(self._guarded_for, "the repository and the store")

    @contextmanager
    def _transaction(self, begin: str | None) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                if begin:
                    connection.exec_driver_sql(begin)
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise StorageError(f"The repository {self._name} cannot be used: {cause}") from error

    def _open(self, folder: Path, moving: bool) -> str:
        with self.reading() as connection:
            stored = stored_format(connection)
            marker = stored if stored is not None and stored.startswith(MOVING) else None
            is_decided = marker is not None and handover.was_retired_for(folder / SQLITE_FILE, marker)
            if stored == schema.FORMAT or (marker and moving and not is_decided):
                return _identity(connection)
            if not is_decided:
                self._known_format(connection)
        if marker:
            with self._transaction(None) as connection:
                handover.remove_marker(connection, marker)
        only_one = "BEGIN IMMEDIATE" if self.is_sqlite else "SELECT pg_advisory_xact_lock(1836281968)"
        with self._transaction(only_one) as connection:
            stored = self._known_format(connection)
            if stored is None:
                create_tables(connection)
                connection.execute(
                    sa.insert(schema.state).values(identity=uuid.uuid4().hex, revision=0, last_run=0)
                )
            elif stored != schema.FORMAT:
                from mspp_dagster.storage.copies.undo_copies import keep_repository

                if not self.is_sqlite:
                    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                    connection.execute(sa.select(schema.state.c.identity).with_for_update())
                keep_repository(connection, folder, f"format-{stored}")
                migrate(connection)
            return _identity(connection)

    def _known_format(self, connection: sa.Connection) -> str | None:
        stored = stored_format(connection)
        if stored not in (None, schema.FORMAT):
            require_known(str(stored), f"The repository {self._name}")
        return stored

    def pair_with(self, store: Store) -> None:
        """Note that this store has the data that the database describes."""
        if store.is_shared or not self.is_sqlite:
            store.pair(self.identity)

    def was_moved(self) -> bool:
        """Whether this is an SQLite file that a move has retired since it was opened."""
        if not self.is_sqlite:
            return False
        with self._transaction(None) as connection:
            return bool(connection.scalar(_STORED_FORMAT) == MOVED)

    def is_used(self) -> bool:
        """Whether the repository has any run or workflow."""
        with self.reading() as connection:
            return any(
                connection.execute(sa.select(table).limit(1)).first()
                for table in (schema.runs.c.id, warehouse_tables.workflows.c.name)
            )

    def _require_pair(self, folder: Path) -> None:
        """Refuse a database whose versions are in another project's store."""
        marker = folder / (PAIRED + self.identity)
        if marker.exists():
            return
        used = self.is_used()
        if used and not marker.exists():
            raise StorageError(
                f"The repository {self._name} describes data that is not in {folder}. "
                "Give each project a database of its own, or bring this project's .mspp folder along."
            )
        if not used:
            self.require_none_left_in(folder)
        marker.touch()

    def require_none_left_in(self, folder: Path) -> None:
        """Refuse an empty PostgreSQL database that would start afresh beside the project's SQLite history."""
        if not self.is_sqlite and has_sqlite_history(folder):
            raise StorageError(
                f"The repository {self._name} is empty, "
                f"and this project's history is in {folder / SQLITE_FILE}.\n"
                "  Next: mspp move"
            )


def has_sqlite_history(folder: Path) -> bool:
    """Whether the folder has an SQLite repository that has been written to, and was not moved."""
    if not (folder / SQLITE_FILE).exists():
        return False
    query = f"SELECT revision > 0 AND version_num != ? FROM {schema.state.name}, {schema.FORMAT_TABLE}"
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(folder / SQLITE_FILE, _WAIT_SECONDS)) as database,
    ):
        return (1,) in database.execute(query, [MOVED]).fetchall()
    return False


def _identity(connection: sa.Connection) -> str:
    return str(connection.scalar(sa.select(schema.state.c.identity)))


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # The driver would not begin a transaction for reads or DDL.
    with suppress(sqlite3.OperationalError):  # A new file has no such table.
        if connection.execute(
            f"SELECT 1 FROM {schema.FORMAT_TABLE} WHERE version_num > ?", [schema.FORMAT]
        ).fetchall():
            return  # It is about to be refused, and even its journal mode must stay.
    give_up = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # Two processes that create the file at once do not wait for each other here.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = FULL")


def _prepare_postgres(connection: Any, _: object) -> None:
    # A client that freezes in mid-transaction must not stop everyone else for good.
    with connection, connection.cursor() as cursor:
        cursor.execute("SET idle_in_transaction_session_timeout = '60s'")
