"""Bringing a form back, with what was typed and what is wrong with it."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.responses import HTMLResponse, Response
from starlette.types import Message

from mspp_dagster.console.authentication import ForbiddenError
from mspp_dagster.console.forms.fields import SentForm
from mspp_dagster.console.forms.refilling import PageForms
from mspp_dagster.console.rendering import TEMPLATES
from mspp_dagster.console.request_context import local_path
from mspp_dagster.errors import MsppError, RefusedError, UsageError

_PLACE_OF_NOTICE = '<div id="page">'


def is_mistake(error: Exception | None) -> bool:
    """Whether an error says that nothing changed, and that the user can mend what they sent."""
    mendable = isinstance(error, UsageError | RefusedError | RequestValidationError)
    return mendable and not isinstance(error, ForbiddenError)


def status_of(error: MsppError | None) -> int:
    """The status of a page that shows a form with this error."""
    return 200 if error is None else 409 if isinstance(error, RefusedError) else 400


def wrong_arguments(error: RequestValidationError) -> str:
    """A line for each field or argument that is missing or of the wrong kind."""
    return "\n".join(map(_wrong_argument, error.errors()))


def _wrong_argument(error: Mapping[str, Any]) -> str:
    place, *steps = error["loc"]
    name = next((step for step in steps if isinstance(step, str)), place)
    said = {"extra_forbidden": "There is no such argument", "json_invalid": "It is not valid JSON"}
    if "UploadFile" in error["msg"]:
        return f"{name}: Send the file itself, as curl -F {name}=@FILE does."
    return f"{name}: {said.get(error['type'], error['msg']).rstrip('.')}."


async def returned_form(
    request: Request, form: SentForm, page: str, text: str, status: int, *, method: str, if_typed: bool
) -> Response | None:
    """The page at the address `page` as it is now, with `text` on top and the form filled in again.

    With `if_typed`, None unless the page has that form and it is more than a button.
    """
    page = local_path(page)
    page_status, body = await _fetch(request, page)
    forms = PageForms(body, page)
    if _PLACE_OF_NOTICE not in body or (if_typed and not forms.has_typed_field(form, method)):
        return None
    filled, left_over = forms.refill(form, method)
    notice = TEMPLATES.get_template("returned.html").render(
        text=text,
        left_over=left_over if method == "post" else [],
        address=page if page_status == 200 else "",
    )
    filled = filled.replace(_PLACE_OF_NOTICE, notice + _PLACE_OF_NOTICE, 1)
    return HTMLResponse(filled.encode(errors="replace"), status)


async def _fetch(request: Request, address: str) -> tuple[int, str]:
    """The status and text of one of the console's own pages, for the same user and within their rights."""
    path, _, query = address.partition("#")[0].partition("?")
    inherited = ("type", "asgi", "http_version", "scheme", "server", "client", "root_path")
    scope = {name: request.scope[name] for name in inherited if name in request.scope} | {
        "method": "GET",
        "path": unquote(path),
        "raw_path": path.encode(),
        "query_string": query.encode(),
        # As a refresh, so that it takes no message that waits for the user.
        "headers": [(b"host", request.headers["host"].encode("latin-1")), (b"mspp-refresh", b"1")],
        "state": {"visitor": request.state.visitor, "largest_body": 0},
    }
    status, is_page, body = 0, False, bytearray()

    async def keep(message: Message) -> None:
        nonlocal status, is_page
        if message["type"] == "http.response.start":
            status = message["status"]
            is_page = dict(message["headers"]).get(b"content-type", b"").startswith(b"text/html")
        elif is_page:
            body.extend(message.get("body", b""))

    async def receive() -> Message:
        return {"type": "http.disconnect"}

    await request.app(scope, receive, keep)
    return status, body.decode()
