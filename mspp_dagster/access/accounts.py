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
from mspp_dagster.errors import RefusedError, UsageError, suggest
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.schema.access import ADMIN, ROLES
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import tokens, users
from mspp_dagster.work.confirming import Facts, refuse_if_changed
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.plain_entries import note
from mspp_dagster.work.running.leases import now

LOGIN_LASTS = timedelta(hours=12)
LONGEST_TOKEN_DAYS = 36500
EVENT = "user"
"""The journal's word for a change of an account."""

_NAME = re.compile(r"\w[\w.@+\\-]{0,99}")
_UNEXPIRED = sa.or_(tokens.c.expires.is_(None), tokens.c.expires > sa.bindparam("now"))
_BY_SECRET = (
    sa.select(users)
    .join_from(tokens, users, users.c.name == tokens.c.user)
    .where(tokens.c.digest == sa.bindparam("digest"), _UNEXPIRED)
)
_BY_LOGIN = _BY_SECRET.where(tokens.c.label.is_(None))


@dataclass(frozen=True)
class Account:
    name: str
    roles: list[str]
    has_password: bool
    created: datetime

    def facts(self) -> Facts:
        """What a form that changes the user's roles rests on."""
        return {"The list of roles": ", ".join(self.roles)}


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
        return self._add(name, roles, password, None)

    def add_first(self, name: str, password: str, login: str) -> Account:
        """Add the first user, as an admin. The secret `login` becomes their login, so they stay logged in."""
        return self._add(name, [ADMIN], password, login)

    def _add(self, name: str, roles: Iterable[str], password: str | None, first_login: str | None) -> Account:
        if not _NAME.fullmatch(name):
            raise UsageError(f'"{name}" cannot name a user. Use letters, digits, and . @ + - or _.')
        name, roles = name.lower(), self._known(roles)
        hashed = None if password is None else passwords.hashed(password)
        with self._repository.writing() as connection:
            if first_login and connection.execute(sa.select(users)).first():
                raise RefusedError("There are users already. An admin can add more.")
            if connection.scalar(sa.select(users.c.name).where(users.c.name == name)):
                raise UsageError(f"There is a user {name} already. Choose another name, or change that user.")
            values = {"name": name, "roles": json.dumps(roles), "password": hashed, "created": now()}
            connection.execute(sa.insert(users).values(values))
            self._note(connection, name, "added", roles=roles)
            if first_login:
                _store(connection, first_login, name, None, LOGIN_LASTS)
        return self._existing(name)

    def change(
        self,
        name: str,
        *,
        roles: Iterable[str] | None = None,
        password: str | None = None,
        keep_admin: bool = False,
        shown: Facts | None = None,
    ) -> Account:
        """New roles replace the old at once. A new password logs the user out everywhere.

        `keep_admin` refuses to demote the last admin. `shown` are the user's facts as the caller saw them.
        """
        name = self._existing(name).name
        roles = None if roles is None else self._known(roles)
        hashed = None if password is None else passwords.hashed(password)
        update = sa.update(users).where(users.c.name == name)
        with self._repository.writing() as connection:
            if row := connection.execute(sa.select(users).filter_by(name=name)).first():
                refuse_if_changed(f"The user {name}", shown, _user(row).facts())
            if keep_admin and roles is not None and ADMIN not in roles:
                self._require_another_admin(connection, name)
            if roles is not None:
                connection.execute(update.values(roles=json.dumps(roles)))
                self._note(connection, name, "given roles", roles=roles)
            if hashed is not None:
                connection.execute(update.values(password=hashed))
                connection.execute(sa.delete(tokens).where(tokens.c.user == name, tokens.c.label.is_(None)))
                self._note(connection, name, "given a password")
        return self._existing(name)

    def remove(self, name: str, *, keep_admin: bool = False) -> None:
        """Remove a user with their logins and tokens. `keep_admin` refuses to remove the last admin."""
        name = self._existing(name).name
        with self._repository.writing() as connection:
            if keep_admin:
                self._require_another_admin(connection, name)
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
        if not (label.strip() and label.isprintable() and len(label) <= 100):
            raise UsageError("A token needs a label of 1 to 100 characters, on one line.")
        if days is not None and not 1 <= days <= LONGEST_TOKEN_DAYS:
            raise UsageError(f"A token lasts 1 to {LONGEST_TOKEN_DAYS:,} days, or does not expire.")
        name = self._existing(name).name
        with self._repository.writing() as connection:
            if connection.execute(sa.select(tokens).filter_by(user=name, label=label)).first():
                raise UsageError(f'{name} has a token "{label}" already. Give another label, or revoke it.')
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

    def holder_of(self, secret: str, *, login_only: bool = False) -> Account | None:
        """Whose token or login this is."""
        query = _BY_LOGIN if login_only else _BY_SECRET
        with self._repository.reading() as connection:
            row = connection.execute(query, {"digest": _digest(secret), "now": now()}).first()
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

    def _require_another_admin(self, connection: sa.Connection, name: str) -> None:
        """Refuse if this user is an admin, and no other admin can log in."""
        admins = [user for user in map(_user, connection.execute(sa.select(users))) if ADMIN in user.roles]
        others = [user for user in admins if user.name != name]
        has_proxy = self._model.settings.console.proxy is not None
        if len(others) < len(admins) and not any(has_proxy or user.has_password for user in others):
            raise RefusedError(f"{name} is the last admin who can log in. Make another user an admin first.")

    def known_roles(self) -> list[str]:
        """The roles that a user can be given: the built-in ones, and those that the model names."""
        model = self._model
        known = [*ROLES, *model.settings.console.roles]
        known += [role for process in model.processes.values() for role in process.roles]
        known += model.semantics.settings.roles if model.semantics else ()
        return list(dict.fromkeys(known))

    def _known(self, roles: Iterable[str]) -> list[str]:
        known = self.known_roles()
        roles = sorted({roles} if isinstance(roles, str) else set(roles))
        for role in set(roles).difference(known):
            raise UsageError(f'"{role}" is not a role.{suggest(role, known)}')
        if not self._model.settings.console.rights_of(roles):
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
    _store(connection, secret, name, label, lasts)
    return secret


def _store(
    connection: sa.Connection, secret: str, name: str, label: str | None, lasts: timedelta | None
) -> None:
    expires = None if lasts is None else now() + lasts
    connection.execute(
        sa.insert(tokens).values(
            digest=_digest(secret), user=name, label=label, created=now(), expires=expires
        )
    )
