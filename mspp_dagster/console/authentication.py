"""Who is behind a request: by a token, a cookie, a proxy's word, or a login link."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from starlette.requests import HTTPConnection

from mspp_dagster.access.accounts import Account, Accounts
from mspp_dagster.errors import ModelError, PrunedError, RefusedError, RunError
from mspp_dagster.model.schema.access import ADMIN, WITHHELD, ConsoleEntry, Right
from mspp_dagster.work.items import Actor

Way = Literal["token", "cookie", "proxy"]

_BROKEN = "The model has errors. Nothing can be called current until an engineer has mended it."


class ForbiddenError(RefusedError):
    """The user lacks a right."""


@dataclass(frozen=True)
class Visitor:
    """The user behind a request, with their rights and the way in which they were identified."""

    actor: Actor
    rights: frozenset[Right]
    way: Way
    link_login: str | None = field(default=None, repr=False)
    """The secret of their login, if they came by the login link."""

    def need(self, *rights: Right) -> None:
        for right in rights:
            if right not in self.rights:
                raise ForbiddenError(
                    f"{self.actor.name} may not {right.meaning}. Ask for a role with the right {right}."
                )

    @property
    def is_admin(self) -> bool:
        """Whether the user has the role admin, or came by the login link."""
        return self.actor.roles is None

    def need_admin(self) -> None:
        """Refuse anyone but an admin."""
        if not self.is_admin:
            raise ForbiddenError(f"{self.actor.name} may not manage users. That takes the role {ADMIN}.")

    def need_login(self) -> None:
        """Refuse a request that came with a token, so that one that leaks cannot lead to others."""
        if self.way == "token":
            raise ForbiddenError("A token cannot change users or tokens. Log in to the console.")

    def text_of(self, error: Exception) -> str:
        """An error's text, or a stand-in if this user may not see it.

        An error of a run can quote records, and one of the model its code and its settings.
        """
        if isinstance(error, ModelError) and Right.EDIT not in self.rights:
            return _BROKEN
        quotes_data = isinstance(error, RunError) and not isinstance(error, PrunedError)
        return WITHHELD if quotes_data and Right.RECORDS not in self.rights else str(error)


class Authenticator:
    """Tells who is behind a request, and keeps the login link of a project without users."""

    def __init__(
        self,
        accounts: Callable[[], Accounts],
        settings: ConsoleEntry,
        port: int,
        announce: Callable[[str], None],
    ) -> None:
        """`announce` is given each new login link's path. A link works once, and using it makes the next."""
        self._accounts = accounts
        self.settings = settings
        # A browser sends a host's cookies to all its ports.
        self.cookie = f"mspp_session_{port}"
        self._announce = announce
        self._link = secrets.token_urlsafe(32)
        self._linked: list[str] = []

    @property
    def accounts(self) -> Accounts:
        return self._accounts()

    @property
    def login_path(self) -> str:
        return f"/login?token={self._link}"

    def has_link(self) -> bool:
        """Whether the login link works. It names nobody, so it ends with the first user."""
        return self.settings.proxy is None and not self.accounts.all()

    def use_link(self, token: str) -> str | None:
        """Use up the login link, and return the secret of a new login. None for a wrong token."""
        if not _same(token, self._link) or not self.has_link():
            return None
        self._link, secret = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        self._linked.append(secret)
        self._announce(self.login_path)
        return secret

    def log_out(self, request: HTTPConnection) -> None:
        secret = request.cookies.get(self.cookie, "")
        self._linked = [linked for linked in self._linked if not _same(secret, linked)]
        self.accounts.log_out(secret)

    def identify(self, request: HTTPConnection) -> Visitor | None:
        """The user behind a request, or None.

        It asks the repository each time, so that a removal or a new role counts at once.
        """
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (user := self.accounts.holder_of(token.strip())):
            return self._visitor(user, "token")
        proxy = self.settings.proxy
        if proxy and _same(request.headers.get("x-proxy-secret", ""), proxy.secret):
            # Two would mean that the proxy added its own to one that the client sent.
            names = request.headers.getlist(proxy.header)
            if len(names) == 1 and (user := self.accounts.find(names[0])):
                return self._visitor(user, "proxy")
            if names:
                return None
        if not (secret := request.cookies.get(self.cookie)):
            return None
        if any(_same(secret, linked) for linked in self._linked) and self.has_link():
            return Visitor(Actor.local(), frozenset(Right), "cookie", secret)
        user = self.accounts.holder_of(secret, login_only=True)
        return self._visitor(user, "cookie") if user else None

    def _visitor(self, user: Account, way: Way) -> Visitor:
        roles = None if ADMIN in user.roles else frozenset(user.roles)
        rights = self.settings.rights_of(user.roles)
        return Visitor(Actor(user.name, roles, is_viewer=Right.RECORDS not in rights), rights, way)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
