"""Where a connection leads: its server and database, without anything about logging in."""

import json
import os
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError

from mspp_dagster.model.definitions import Model
from mspp_dagster.model.secrets import passwords_in, redacted
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import state

_LOCATING_OPTIONS = {"host", "hostaddr", "port", "dbname", "database", "service", "options", "odbc_connect"}
"""The options of a URL that can name another server, database or schema."""


def destination_of(model: Model, connection: str) -> str:
    """The server and database that a connection leads to, as text. Empty if its URL cannot be read.

    The text stays the same for another spelling of the database, and when the project's folder is renamed.
    """
    url = _url(model, connection)
    if url is None:
        return ""
    if (file := _sqlite_file(model, url)) is not None:
        is_inside = file.is_relative_to(model.root)
        return f"sqlite:///{(file.relative_to(model.root) if is_inside else file).as_posix()}"
    backend = "postgresql" if url.get_backend_name() == "postgres" else url.get_backend_name()
    port = "" if url.port is None or (backend, url.port) == ("postgresql", 5432) else f":{url.port}"
    options = "".join(
        f" {name}={value}" for name, value in sorted(url.query.items()) if name.lower() in _LOCATING_OPTIONS
    )
    # Only here can a password stand among what is kept.
    options = redacted(options, passwords_in(options))
    return f"{backend}://{(url.host or '').lower()}{port}/{url.database or ''}{options}"


def is_in_project(model: Model, connection: str) -> bool:
    """Whether a connection is to an SQLite file in the project's folder, so that a copy has its own."""
    url = _url(model, connection)
    file = None if url is None else _sqlite_file(model, url)
    return file is not None and file.resolve().is_relative_to(model.root)


def first_destinations(repository: Repository) -> dict[str, str]:
    """Where each connection led when the repository was upgraded to a format that records destinations."""
    with repository.reading() as connection:
        return dict(json.loads(connection.scalar(sa.select(state.c.first_destinations)) or "{}"))


def _url(model: Model, connection: str) -> sa.URL | None:
    try:
        return sa.make_url(model.settings.connections[connection])
    except (ArgumentError, KeyError, ValueError):  # Whoever connects is told what is wrong with it.
        return None


def _sqlite_file(model: Model, url: sa.URL) -> Path | None:
    if url.get_backend_name() != "sqlite" or not url.database or "uri" in url.query:
        return None
    return Path(os.path.normpath(model.root / url.database))
