"""How exactly one of two repositories stays usable while SQLite hands over to PostgreSQL.

The two cannot commit together. So the database first commits the rows with a marker in place of its format,
and while that stands nobody can use it. The SQLite file is then retired in favour of that marker, and this
commit decides the move. Whoever next opens the database beside that file takes the marker off.
"""

import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.storage import schema
from mspp_dagster.storage.format_versions import MOVED, MOVING, format_table, stored_format

_SUCCESSOR = "mspp_moved_to"


def mark_unfinished(target: sa.Connection) -> str:
    """Put a new marker in place of the target's format, and return it.

    Each attempt has its own, so that one that was given up never comes into use.
    """
    marker = f"{MOVING} {schema.FORMAT} {secrets.token_hex(8)}"
    target.execute(sa.update(format_table).values(version_num=marker))
    return marker


def unfinished_marker(connection: sa.Connection) -> str | None:
    """The marker of the unfinished move into this database. None if there is no such move."""
    stored = stored_format(connection)
    return stored if stored is not None and stored.startswith(MOVING) else None


def remove_marker(target: sa.Connection, marker: str) -> None:
    """Bring the database into use, by putting its format back. It does nothing under another marker."""
    target.execute(
        sa.update(format_table).filter_by(version_num=marker).values(version_num=marker.split()[1])
    )


def retire(source: sa.Connection, marker: str) -> None:
    """Take the SQLite file out of use in favour of the database with this marker, which decides the move.

    Its rows stay. Nobody can open it, and a server that has it open can no longer write to it.
    """
    source.execute(sa.update(format_table).values(version_num=MOVED))
    source.execute(sa.text(f"CREATE TABLE {_SUCCESSOR} AS SELECT :mark AS mark"), {"mark": marker})
    source.exec_driver_sql(
        f"CREATE TRIGGER mspp_moved BEFORE UPDATE ON {schema.state.name} "
        "BEGIN SELECT RAISE(ABORT, 'it was moved to PostgreSQL. Start this command or server again.'); END"
    )


def was_retired_for(path: Path, marker: str) -> bool:
    """Whether the SQLite file at this path was retired in favour of the database with this marker."""
    if not path.exists():
        return False
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path, timeout=60)) as database:
        return (marker,) in database.execute(f"SELECT mark FROM {_SUCCESSOR}").fetchall()
    return False
