"""A lock for every machine of a project, held in its PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import sqlalchemy as sa
from blake3 import blake3
from sqlalchemy.exc import DBAPIError

from mspp_dagster.errors import StorageError
from mspp_dagster.storage.background import in_background
from mspp_dagster.storage.repository import postgres_url

SILENCE_SECONDS = 60
"""The database takes the lock from a holder that has been silent for this long."""


@contextmanager
def advisory_lock(setting: str, name: str, wait: bool) -> Iterator[bool]:
    """Hold the lock of this name for the block, and yield whether it was got.

    A frozen holder loses it unawares, so it only spares wasted work.
    """
    engine = sa.create_engine(
        postgres_url(setting), poolclass=sa.NullPool, connect_args={"connect_timeout": 15}
    )
    key = int.from_bytes(blake3(name.encode()).digest(8), signed=True)

    with _explained(name):
        connection = engine.connect()
    with closing(connection):
        try:
            with _explained(name):
                connection.exec_driver_sql(
                    f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'"
                )
                take = sa.func.pg_advisory_xact_lock if wait else sa.func.pg_try_advisory_xact_lock
                is_held = connection.scalar(sa.select(take(key))) is not False
            with in_background(lambda done: _keep_alive(connection, done)):
                yield is_held
        finally:
            with suppress(DBAPIError):
                connection.rollback()


def _keep_alive(connection: sa.Connection, done: threading.Event) -> None:
    with suppress(DBAPIError):
        while not done.wait(SILENCE_SECONDS / 6):
            connection.exec_driver_sql("SELECT 1")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        raise StorageError(f"The repository cannot give the lock {name}: {cause}") from None
