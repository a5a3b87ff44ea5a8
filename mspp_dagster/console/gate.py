"""What every request passes first: the host, the user, where it was sent from, and its size."""

import ipaddress
from collections.abc import Set
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mspp_dagster.console.authentication import Authenticator, Visitor
from mspp_dagster.errors import StorageError
from mspp_dagster.model.schema.access import Right

DAGSTER = "/dagster"
LOGIN_ENDED = "/login/ended"
USUAL_BODY = 2_000_000

_PUBLIC = ("/login", "/static/console.css", "/static/console.js", "/static/icon.svg")
_HEALTH = ("/health", "/api/health")
_EVERYWHERE = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "X-Frame-Options": "DENY",
}
_OWN_PAGES = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
}


def is_under(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(f"{prefix}/")


class RequestGate:
    """The application that checks each request, and passes it on to the console or to Dagster's UI."""

    def __init__(
        self, console: ASGIApp, dagster: ASGIApp, authenticator: Authenticator, hosts: Set[str]
    ) -> None:
        """Dagster's UI has no login of its own."""
        self._console = console
        self._dagster = dagster
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        self.authenticator = authenticator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        is_dagster = is_under(scope["path"], DAGSTER)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in (_EVERYWHERE if is_dagster else _EVERYWHERE | _OWN_PAGES).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            answer = await run_in_threadpool(self._answer, request, is_dagster)
        except StorageError:
            answer = _refusal(request, 503, "The repository cannot be reached.")
        if scope["type"] == "websocket":
            if answer is None and is_dagster:
                await self._dagster(scope, self._while_allowed(request, receive, send), send)
            else:
                await send({"type": "websocket.close", "code": 1008})
            return
        # Unstripped: Dagster adds the prefix to its own routes.
        app = answer or (self._dagster if is_dagster else self._console)
        await app(scope, _limited(request, receive), send_guarded)

    def _answer(self, request: HTTPConnection, is_dagster: bool) -> Response | None:
        """None lets the request through."""
        path = request.scope["path"]
        if path in _HEALTH:
            self.authenticator.accounts.holder_of("")  # Fails without the repository.
            return PlainTextResponse("ok") if path == "/health" else JSONResponse({"status": "ok"})
        if not self._is_own(request.headers.get("host", "")):
            return _refusal(request, 400, "This is not one of the server's names. Put it in settings.url.")
        request.state.visitor = visitor = self.authenticator.identify(request)
        if visitor is None and path not in _PUBLIC:
            if not _is_own_form(request, is_dagster):
                return _stranger(request)
            # Its own handler is never reached: the login page answers in its place.
            request.scope["path"] = LOGIN_ENDED
            return None
        if _is_forged(request, visitor, is_dagster):
            return _refusal(request, 403, "Requests from other pages are refused.")
        if is_dagster and (visitor is None or Right.DAGSTER not in visitor.rights):
            return _refusal(request, 403, "You may not use Dagster. Ask for a role with the right dagster.")
        return None

    def _is_own(self, host: str) -> bool:
        """A stranger's page can point a name of its own at this server, but not an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _while_allowed(self, request: HTTPConnection, receive: Receive, send: Send) -> Receive:
        """A websocket can outlive its user's right."""

        async def checked() -> Message:
            message = await receive()
            if message["type"] == "websocket.receive" and await run_in_threadpool(
                self._answer, request, True
            ):
                await send({"type": "websocket.close", "code": 1008})
                return {"type": "websocket.disconnect", "code": 1008}
            return message

        return checked


def _is_forged(request: HTTPConnection, visitor: Visitor | None, is_dagster: bool) -> bool:
    """Whether another page may have made the browser send it. A browser says where a request comes from."""
    headers, path = request.headers, request.scope["path"]
    # A page on another port of this host is "same site" to the browser, and gets the cookie sent.
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    if origin is not None:
        return site != "same-origin" and origin.partition("://")[2] != headers.get("host")
    if request.scope.get("method") in ("GET", "HEAD"):
        # Dagster's GraphQL takes mutations by GET.
        return path.endswith("/graphql") and site in ("cross-site", "same-site")
    if site is not None:
        return site != "same-origin"
    is_form = not is_dagster and not is_under(path, "/api") and path != "/login"
    return is_form and (visitor is None or visitor.way != "token")


def _is_own_form(request: HTTPConnection, is_dagster: bool) -> bool:
    """Whether a browser says that it sends a form from one of the console's own pages."""
    is_console = not is_dagster and not is_under(request.scope["path"], "/api")
    return is_console and request.scope.get("method") == "POST" and not _is_forged(request, None, is_dagster)


def _stranger(request: HTTPConnection) -> Response:
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    is_page = request.scope.get("method") == "GET" and "text/html" in request.headers.get("accept", "")
    if is_page and not is_under(path, "/api") and not path.endswith("/graphql"):
        wanted = f"{request.scope['raw_path'].decode('latin-1')}?{query}".rstrip("?")
        return RedirectResponse("/login" if wanted == "/" else f"/login?{urlencode({'next': wanted})}", 303)
    answer = _refusal(request, 401, "Log in, or send a token as the header Authorization: Bearer TOKEN.")
    answer.headers["WWW-Authenticate"] = "Bearer"
    return answer


def _refusal(request: HTTPConnection, status: int, text: str) -> Response:
    is_api = is_under(request.scope["path"], "/api")
    return JSONResponse({"error": text}, status) if is_api else PlainTextResponse(text, status)


def _limited(request: HTTPConnection, receive: Receive) -> Receive:
    """A route that takes uploads raises `largest_body` once it has checked the user's right."""
    request.state.largest_body = USUAL_BODY
    declared, seen = request.headers.get("content-length", ""), 0

    def check(size: int) -> None:
        if size > (largest := request.state.largest_body):
            raise HTTPException(413, f"The request is larger than {largest // 1_000_000:,} MB.")

    async def counted() -> Message:
        nonlocal seen
        check(int(declared) if declared.isdecimal() else 0)
        message = await receive()
        seen += len(message.get("body", b""))
        check(seen)
        return message

    return counted
