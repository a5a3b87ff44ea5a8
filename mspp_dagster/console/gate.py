"""Lets in only those who have opened a login link. Dagster's UI has no login of its own."""

import secrets
from collections.abc import Callable

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send


class Gate:
    def __init__(self, app: ASGIApp, port: int, announce: Callable[[str], None]) -> None:
        """`announce` is given each new link's path. A link works once, and using it makes the next."""
        self._app = app
        self._announce = announce
        # A browser sends a host's cookies to all its ports.
        self._cookie = f"mspp_session_{port}"
        self._sessions: list[str] = []
        self._token = secrets.token_urlsafe(32)

    @property
    def login_path(self) -> str:
        return f"/login?token={self._token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        answer = self._answer(request)
        if answer is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await answer(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """None lets the request through."""
        if request.scope["path"] == "/health":
            return PlainTextResponse("ok")
        is_login = request.scope["path"] == "/login"
        if is_login and _same(request.query_params.get("token", ""), self._token):
            return self._log_in(request)
        if not any(_same(request.cookies.get(self._cookie, ""), session) for session in self._sessions):
            return PlainTextResponse(
                "Open the login link that mspp serve printed last. Each works once.", 401
            )
        # A page on another port of this host is "same site" to the browser, and gets the cookie sent.
        origin = request.headers.get("origin")
        if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
            return PlainTextResponse("Requests from other pages are refused.", 403)
        return RedirectResponse("/", 303) if is_login else None

    def _log_in(self, request: HTTPConnection) -> Response:
        self._token = secrets.token_urlsafe(32)
        self._sessions.append(secrets.token_urlsafe(32))
        self._announce(self.login_path)
        response = RedirectResponse("/", 303, {"Cache-Control": "no-store"})
        secure = request.scope["scheme"] == "https"
        response.set_cookie(self._cookie, self._sessions[-1], httponly=True, samesite="lax", secure=secure)
        return response


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
