"""The named connections of `settings.connections`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from mspp_dagster.errors import RunError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.secrets import passwords_in, redacted
from mspp_dagster.storage.repository import postgres_url

LOST = "The connection was lost"


@dataclass(frozen=True)
class Database:
    """One named connection of the settings, which is opened only when it is used."""

    name: str
    url: str = field(repr=False)
    folder: Path
    """Where a relative path to a SQLite file starts."""
    timezone: str = "UTC"
    """Decides on which day, and so in which period, an instant falls."""

    @staticmethod
    def named(name: str, model: Model) -> "Database":
        return Database(name, model.settings.connections[name], model.root, model.settings.timezone)

    @contextmanager
    def connect(self, autocommit: bool = False) -> Iterator[sa.Connection]:
        """A connection for the block.

        Errors become RunError, without the password. Nothing is committed unless the caller does.
        """
        engine = self._engine(autocommit)
        try:
            try:
                connection = engine.connect()
            except DBAPIError as error:
                raise self._error(f"The connection {self.name} cannot be opened", error.orig) from None
            with connection:
                if is_postgres(connection):
                    settings = (
                        "SELECT set_config('TimeZone', :zone, false), set_config('DateStyle', 'ISO', false), "
                        "set_config('extra_float_digits', '3', false)"
                    )
                    connection.execute(sa.text(settings), {"zone": self.timezone})
                yield connection
        except (DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
            cause: Any = getattr(error, "orig", error)
            lost = getattr(error, "connection_invalidated", False) or engine.dialect.is_disconnect(
                cause, None, None
            )
            raise self._error(
                f"{LOST} to {self.name}" if lost else f"The database {self.name} says", cause
            ) from None
        finally:
            engine.dispose()

    def _engine(self, autocommit: bool) -> sa.Engine:
        options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT"} if autocommit else {}
        try:
            url = sa.make_url(self.url)
            if url.get_backend_name() in ("postgresql", "postgres"):
                url = postgres_url(self.url)
                options["connect_args"] = {"connect_timeout": 15, "client_encoding": "utf8"}
            elif (
                url.get_backend_name() == "sqlite"
                and url.database not in (None, "", ":memory:")
                and "uri" not in url.query
            ):
                url = url.set(database=str(self.folder / str(url.database)))
            return sa.create_engine(url, poolclass=sa.NullPool, **options)
        except ImportError as error:
            raise RunError(f"The connection {self.name} needs the Python package {error.name}.") from None
        except (ArgumentError, ValueError):
            # The value stays out of the message: it may hold a password.
            example = "postgresql://user:password@host/database"
            raise RunError(
                f"The connection {self.name} is not a SQLAlchemy URL, such as {example}."
            ) from None

    def _error(self, opening: str, cause: BaseException | None) -> RunError:
        text = redacted(str(cause), passwords_in(self.url)).strip()
        text = " ".join(line.strip() for line in text.splitlines()[:6])
        return RunError(f"{opening}: {text.rstrip('.')}.")


class Statement:
    """The statement that is under way on a connection, as something that a timeout can interrupt."""

    def __init__(self) -> None:
        self._driver: Any = None

    @contextmanager
    def on(self, connection: sa.Connection, driver: Any = None) -> Iterator[None]:
        """A block whose statements on this connection can be interrupted.

        `driver` is the driver's object that can cancel, where that is not its connection.
        """
        self._driver = driver or connection.connection.driver_connection
        try:
            yield
        finally:
            self._driver = None

    def interrupt(self) -> None:
        cancel = getattr(self._driver, "cancel", None) or getattr(self._driver, "interrupt", None)
        if cancel is not None:
            with suppress(Exception):  # Each driver has its own errors for "nothing to cancel".
                cancel()

    def close(self) -> None:
        pass


def is_postgres(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql"


def split_name(name: str) -> tuple[str | None, str]:
    """A schema, if there is one, and the name within it."""
    schema, _, bare = name.rpartition(".")
    return schema or None, bare
