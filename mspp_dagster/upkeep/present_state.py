"""What a restore must not take back unasked: who has access, and what was released."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mspp_dagster.access.accounts import EVENT
from mspp_dagster.control.approvals.releases import Release
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.storage.home import Home, read_home
from mspp_dagster.storage.schema import journal, releases, state, tokens, users
from mspp_dagster.work.journal.maintenance import note_upkeep

Row = dict[str, Any]

_ACCOUNT_CHANGES = (
    sa.select(*journal.c["at", "actor", "event", "period", "detail"])
    .where(journal.c.run.is_(None), journal.c.event == EVENT)
    .order_by(journal.c.id)
)


@dataclass(frozen=True)
class PresentState:
    """The accounts, the releases and the home of one repository."""

    identity: str
    revision: int
    users: list[Row] | None
    """None if they cannot be read."""
    tokens: list[Row]
    account_changes: list[Row]
    """Their entries in the journal."""
    releases: list[Release]
    home: Home | None

    @staticmethod
    def read(connection: sa.Connection) -> "PresentState":
        """The state of a repository, as far as it can be read: one that a restore replaces may be damaged."""

        def rows(query: sa.Select[Any]) -> list[Row] | None:
            with suppress(DBAPIError, ValueError, TypeError):
                return [dict(row) for row in connection.execute(query).mappings()]
            return None

        identity, revision = connection.execute(sa.select(state.c.identity, state.c.revision)).one()
        released = rows(sa.select(releases).order_by(releases.c.at, releases.c.dataset)) or []
        released = [row | {"period": public_period(row["period"])} for row in released]
        home = None
        with suppress(DBAPIError, ValueError, TypeError):
            home = read_home(connection)
        return PresentState(
            identity,
            revision,
            rows(sa.select(users)),
            rows(sa.select(tokens)) or [],
            rows(_ACCOUNT_CHANGES) or [],
            [Release(**row) for row in released],
            home,
        )

    @staticmethod
    def salvage(path: Path) -> "PresentState | None":
        """The state of an SQLite file that is damaged or was moved. None if nothing can be read."""
        engine = sa.create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True),
            poolclass=sa.NullPool,
        )
        with suppress(sa.exc.SQLAlchemyError), engine.connect() as connection:
            return PresentState.read(connection)
        return None


def lost_releases(present: Sequence[PresentState], backup: PresentState) -> list[Release]:
    """The present releases that the backup lacks.

    A release is known by its time, as its dataset may have another name.
    """

    def key(release: Release) -> tuple[object, ...]:
        return release.period, release.release, release.version, release.at

    held = set(map(key, backup.releases))
    found = (release for repository in present for release in repository.releases)
    return list(dict.fromkeys(release for release in found if key(release) not in held))


def keep_accounts(
    connection: sa.Connection, present: Sequence[PresentState], backup: PresentState, last_entry: int
) -> list[str]:
    """Put today's accounts in place of the backup's, which the repository has just been given.

    Returns the users that stay as the backup has them, since it knows more of them than today's repository.
    """
    # A logout leaves no trace, so no login of the backup's can be known to be still open.
    connection.execute(sa.delete(tokens).where(tokens.c.label.is_(None)))
    in_backup = {user["name"] for user in backup.users or ()}
    readable = [repository for repository in present if repository.users is not None]
    today = max(readable, key=lambda repository: repository.revision, default=None)
    if today is None:
        return sorted(in_backup)
    since_backup = _changes_unknown_to(backup, today)
    later_in_backup = set[str]()
    if today.identity == backup.identity or not (today.users or today.account_changes):
        later_in_backup = _users_of(_changes_unknown_to(today, backup)) - _users_of(since_backup)
    for column, rows in ((users.c.name, today.users or []), (tokens.c.user, today.tokens)):
        connection.execute(sa.delete(column.table).where(column.not_in(later_in_backup)))
        if kept := [row for row in rows if row[column.name] not in later_in_backup]:
            connection.execute(sa.insert(column.table), kept)
    for change in since_backup:
        note_upkeep(connection, change, last_entry)
    return sorted(later_in_backup & in_backup)


def _changes_unknown_to(this: PresentState, other: PresentState) -> list[Row]:
    known = {(change["at"], change["detail"]) for change in this.account_changes}
    return [change for change in other.account_changes if (change["at"], change["detail"]) not in known]


def _users_of(changes: Sequence[Row]) -> set[str]:
    names = set()
    for change in changes:
        with suppress(ValueError, KeyError, TypeError):  # The entry is damaged.
            names.add(str(json.loads(change["detail"])["user"]))
    return names
