"""The format of a repository: which one it has, and bringing it to a later one."""

from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.errors import StorageError
from mspp_dagster.storage import schema

MOVED = "moved"
"""What stands in place of the format in an SQLite file that a move to PostgreSQL left behind."""
MOVING = "moving"
"""The prefix of the marker that stands in place of a database's format until a move into it is decided."""

format_table = sa.Table(
    schema.FORMAT_TABLE, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


def stored_format(connection: sa.Connection) -> str | None:
    """The format that a database records, such as "0007". None if it holds no repository yet."""
    if not sa.inspect(connection).has_table(schema.FORMAT_TABLE):
        return None
    return str(connection.scalar(sa.select(format_table.c.version_num)))


def require_known(stored: str, what: str) -> None:
    """Refuse a format that this release cannot open. `what` names the repository, and starts a sentence."""
    if stored == MOVED:
        raise StorageError(f"{what} was moved to PostgreSQL. Name that database in settings.repository.")
    if stored.startswith(MOVING):
        raise StorageError(
            f"{what} is not in use yet, since the move into it was cut short. "
            "The project's history is still in its SQLite file.\n  Next: mspp move"
        )
    if stored > schema.FORMAT and stored.isdigit():
        raise StorageError(
            f"{what} has format {stored}, from a newer release than this one "
            f"(format {schema.FORMAT}). Upgrade mspp-dagster. Nothing was changed."
        )
    migrations = (Path(__file__).with_name("migrations") / "versions").glob("v*.py")
    if stored not in {path.name[1:5] for path in migrations}:
        raise StorageError(f"{what} has a format that no release writes. Nothing was changed.")


def create_tables(connection: sa.Connection) -> None:
    """Create the tables of the present format in an empty database, without the migrations.

    Importing Alembic costs more than a whole small update. A test holds the two ways equal.
    """
    schema.metadata.create_all(connection)
    format_table.create(connection)
    connection.execute(sa.insert(format_table).values(version_num=schema.FORMAT))


def migrate(connection: sa.Connection, to: str = "head") -> None:
    """Run the migrations up to the format `to`, by default the newest, in the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "mspp_dagster.storage:migrations")
    command.upgrade(config, to)
