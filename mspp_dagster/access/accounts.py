"""Users, their passwords, their API tokens and their logins."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from mspp_dagster.access import passwords
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.schema.access import ROLES
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import tokens, users
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.plain_entries import note
from mspp_dagster.work.running.leases import now

LOGIN_LASTS = timedelta(hours=12)
EVENT = "user"
"""The journal's word for a change of an account."""

_NAME = re.compile(r"\w[\w.@+\\-]{0,99}")
_UNEXPIRED = sa.or_(tokens.c.expires.is_(None), tokens.c.expires > sa.bindparam("now"))
_BY_SECRET = (
    sa.select(users)
    .join_from(tokens, users, users.c.name == tokens.c.user)
    .where(tokens.c.digest == sa.bindparam("digest"), _UNEXPIRED)
)


@dataclass(frozen=True)
class Account:
    name: str
    roles: list[str]
    has_password: bool
    created: datetime


@dataclass(frozen=True)
class Token:
    user: str
    label: str
    created: datetime
    expires: datetime | None


class Accounts:
    """Names have no letter case. Of passwords and tokens only hashes are stored."""

    def __init__(self, model: Model, repository: Repository, actor: Actor) -> None:
        self._model = model
        self._repository = repository
        self._actor = actor

    def all(self) -> list[Account]:
        with self._repository.reading() as connection:
            return [_user(row) for row in connection.execute(sa.select(users).order_by(users.c.name))]

    def find(self, name: str) -> Account | None:
        row = self._row(name)
        return row and _user(row)

    def add(self, name: str, roles: Iterable[str], password: str | None = None) -> Account:
        if not _NAME.fullmatch(name):
            raise UsageError(f'"{name}" cannot name a user. Use letters, digits, and . @ + - or _.')
        name, roles = name.lower(), self._known(roles)
        hashed = None if password is None else passwords.hashed(password)
        with self._repository.writing() as connection:
            if connection.scalar(sa.select(users.c.name).where(users.c.name == name)):
                raise UsageError(f"There is a user {name} already.\n  Next: mspp user set {name} --help")
            values = {"name": name, "roles": json.dumps(roles), "password": hashed, "created": now()}
            connection.execute(sa.insert(users).values(values))
            self._note(connection, name, "added", roles=roles)
        return self._existing(name)

    def change(
        self, name: str, *, roles: Iterable[str] | None = None, password: str | None = None
    ) -> Account:
        """New roles replace the old at once. A new password logs the user out everywhere."""
        name = self._existing(name).name
        roles = None if roles is None else self._known(roles)
        hashed = None if password is None else passwords.hashed(password)
        update = sa.update(users).where(users.c.name == name)
        with self._repository.writing() as connection:
            if roles is not None:
                connection.execute(update.values(roles=json.dumps(roles)))
                self._note(connection, name, "given roles", roles=roles)
            if hashed is not None:
                connection.execute(update.values(password=hashed))
                connection.execute(sa.delete(tokens).where(tokens.c.user == name, tokens.c.label.is_(None)))
                self._note(connection, name, "given a password")
        return self._existing(name)

    def remove(self, name: str) -> None:
        name = self._existing(name).name
        with self._repository.writing() as connection:
            connection.execute(sa.delete(tokens).where(tokens.c.user == name))
            connection.execute(sa.delete(users).where(users.c.name == name))
            self._note(connection, name, "removed")

    def tokens(self) -> list[Token]:
        query = sa.select(*(tokens.c[name] for name in Token.__annotations__)).where(
            tokens.c.label.is_not(None)
        )
        with self._repository.reading() as connection:
            return [Token(*row) for row in connection.execute(query.order_by(tokens.c.user, tokens.c.label))]

    def new_token(self, name: str, label: str = "default", *, days: int | None = None) -> str:
        """The secret, which cannot be asked for again."""
        name = self._existing(name).name
        with self._repository.writing() as connection:
            if connection.execute(sa.select(tokens).filter_by(user=name, label=label)).first():
                raise UsageError(f'{name} has a token "{label}" already. Give another --label, or revoke it.')
            self._note(connection, name, "given a token", label=label)
            return _issue(connection, name, label, None if days is None else timedelta(days=days))

    def revoke(self, name: str, label: str = "default") -> None:
        name = self._existing(name).name
        with self._repository.writing() as connection:
            if not connection.execute(sa.delete(tokens).filter_by(user=name, label=label)).rowcount:
                raise UsageError(f'{name} has no token "{label}".\n  Next: mspp user list')
            self._note(connection, name, "token revoked", label=label)

    def log_in(self, name: str, password: str) -> str | None:
        """The secret of a new login, if the password is right."""
        row = self._row(name)
        if not passwords.matches(row and row.password, password) or row is None:
            return None
        with self._repository.writing() as connection:
            connection.execute(sa.delete(tokens).where(tokens.c.label.is_(None), tokens.c.expires < now()))
            # The password may have been changed while it was being checked.
            still = sa.select(users).filter_by(name=row.name, password=row.password)
            return (
                _issue(connection, row.name, None, LOGIN_LASTS) if connection.execute(still).first() else None
            )

    def log_out(self, secret: str) -> None:
        with self._repository.writing() as connection:
            connection.execute(sa.delete(tokens).filter_by(digest=_digest(secret), label=None))

    def holder_of(self, secret: str) -> Account | None:
        """Whose token or login this is."""
        with self._repository.reading() as connection:
            row = connection.execute(_BY_SECRET, {"digest": _digest(secret), "now": now()}).first()
        return None if row is None else _user(row)

    def _row(self, name: str) -> Any:
        if not _NAME.fullmatch(name):
            return None
        with self._repository.reading() as connection:
            return connection.execute(sa.select(users).where(users.c.name == name.lower())).first()

    def _existing(self, name: str) -> Account:
        if (user := self.find(name)) is None:
            raise UsageError(
                f'There is no user "{name}".{suggest(name, [account.name for account in self.all()])}'
            )
        return user

    def _known(self, roles: Iterable[str]) -> list[str]:
        model = self._model
        known = [*ROLES, *model.settings.console.roles]
        known += [role for process in model.processes.values() for role in process.roles]
        known += model.semantics.settings.roles if model.semantics else ()
        roles = sorted({roles} if isinstance(roles, str) else set(roles))
        for role in set(roles).difference(known):
            raise UsageError(f'"{role}" is not a role.{suggest(role, known)}')
        if not model.settings.console.rights_of(roles):
            raise UsageError(f"These roles give no right. Add one of: {', '.join(ROLES)}.")
        return roles

    def _note(self, connection: sa.Connection, name: str, what: str, **detail: object) -> None:
        note(connection, self._actor, EVENT, user=name, change=what, **detail)


def _user(row: Any) -> Account:
    return Account(row.name, json.loads(row.roles), row.password is not None, row.created)


def _digest(secret: str) -> str:
    # The secret is random and long, so a fast hash is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _issue(connection: sa.Connection, name: str, label: str | None, lasts: timedelta | None) -> str:
    secret = f"mspp_{secrets.token_urlsafe(32)}"
    expires = None if lasts is None else now() + lasts
    connection.execute(
        sa.insert(tokens).values(
            digest=_digest(secret), user=name, label=label, created=now(), expires=expires
        )
    )
    return secret
