"""The database that holds statuses, runs and the journal: SQLite or PostgreSQL."""

import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from mspp_dagster.errors import StorageError
from mspp_dagster.storage import linkage_tables, schema, warehouse_tables  # noqa: F401 (they add to the schema)

_WAIT_SECONDS = 120

_format = sa.Table(
    schema.FORMAT_TABLE, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)
_NEXT_REVISION = sa.update(schema.state).values(revision=schema.state.c.revision + 1)


def postgres_url(setting: str) -> sa.URL:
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
    def __init__(self, folder: Path, setting: str | None = None) -> None:
        """`folder` is the project's state folder. It holds the database unless `setting` names one."""
        self.is_sqlite = setting is None
        if setting is None:
            url = sa.URL.create("sqlite", database=str(folder / "repository.db"))
            self._engine = sa.create_engine(url, connect_args={"timeout": _WAIT_SECONDS})
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        else:
            url = postgres_url(setting)
            self._engine = sa.create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 15})
            sa.event.listen(self._engine, "connect", _prepare_postgres)
        self._name = url.database if setting is None else f"{url.database} on {url.host or 'this machine'}"
        try:
            self.identity = self._open()
            if setting is not None:
                self._pair_with(folder)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A consistent view. It neither waits for writers nor makes them wait."""
        begin = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """The one writing transaction at a time, in any process on any machine. Keep it short."""
        with self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else None) as connection:
            connection.execute(_NEXT_REVISION)
            yield connection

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

    def _open(self) -> str:
        with self.reading() as connection:
            if _stored_format(connection) == schema.FORMAT:
                return _identity(connection)
        only_one = "BEGIN IMMEDIATE" if self.is_sqlite else "SELECT pg_advisory_xact_lock(1836281968)"
        with self._transaction(only_one) as connection:
            stored = _stored_format(connection)
            if stored is None:
                # Importing Alembic costs more than a whole small update. A test holds the two ways equal.
                schema.metadata.create_all(connection)
                _format.create(connection)
                connection.execute(sa.insert(_format).values(version_num=schema.FORMAT))
                connection.execute(
                    sa.insert(schema.state).values(identity=uuid.uuid4().hex, revision=0, last_run=0)
                )
            elif stored > schema.FORMAT:
                raise StorageError(
                    f"The repository {self._name} has format {stored}, from a newer release than this one "
                    f"(format {schema.FORMAT}). Upgrade mspp-dagster. Nothing was changed."
                )
            elif stored < schema.FORMAT:
                migrate(connection)
            return _identity(connection)

    def _pair_with(self, folder: Path) -> None:
        """Refuse a database whose versions are in another project's store."""
        marker = folder / f"repository-{self.identity}"
        if marker.exists():
            return
        with self.reading() as connection:
            used = connection.execute(sa.select(schema.runs.c.id).limit(1)).first()
        if used and not marker.exists():
            raise StorageError(
                f"The repository {self._name} describes data that is not in {folder}. "
                "Give each project a database of its own, or bring this project's .mspp folder along."
            )
        marker.touch()


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "mspp_dagster.storage:migrations")
    command.upgrade(config, "head")


def _stored_format(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(schema.FORMAT_TABLE):
        return None
    return str(connection.scalar(sa.select(_format.c.version_num)))


def _identity(connection: sa.Connection) -> str:
    return str(connection.scalar(sa.select(schema.state.c.identity)))


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # The driver would not begin a transaction for reads or DDL.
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
