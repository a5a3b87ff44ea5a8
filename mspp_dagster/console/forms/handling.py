"""What is done around the handler of every page and form."""

import copy
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from mspp_dagster.console.forms.fields import SentForm, address_of, read_fields
from mspp_dagster.console.forms.mistakes import is_mistake, returned_form, status_of, wrong_arguments
from mspp_dagster.console.forms.once import FormAnswer
from mspp_dagster.console.request_context import RequestContext
from mspp_dagster.console.tasks import BackgroundTask
from mspp_dagster.errors import MsppError, RefusedError

Handle = Callable[[Request], Awaitable[Response]]


async def handle_form(request: Request, handle: Handle) -> Response:
    """Answer a POST form. It acts once, for the user whose form it is, and comes back after an error."""
    sent = await read_fields(request)
    request.state.form = form = SentForm.of(address_of(request), sent.multi_items())
    visit = RequestContext(request)

    async def act() -> FormAnswer:
        response = await _handle_or_return(visit, handle)
        return FormAnswer(response, visit.said, getattr(request.state, "task", None))

    try:
        if form.user and form.user != visit.actor.name:
            raise RefusedError(
                f"This form was opened by {form.user}, and you are {visit.actor.name}. "
                "Nothing was done. Open its page again."
            )
        if not form.id:
            return (await act()).response
        answer, is_repeat = await visit.server_state.answered.answer(visit.actor.name, form, sent, act)
    finally:
        await sent.close()
    if is_repeat and answer.said:
        visit.say_again(answer.response.headers["location"], answer.said)
    # The gate adds its headers to the list that it is given.
    response = copy.copy(answer.response)
    response.raw_headers = list(response.raw_headers)
    return response


async def handle_page(request: Request, handle: Handle) -> Response:
    """Answer a request for a page. If a filter has a mistake, it comes back with what was typed."""
    try:
        return await handle(request)
    except (MsppError, RequestValidationError, HTTPException) as error:
        is_missing = isinstance(error, HTTPException) and error.status_code == 404
        is_typed = bool(request.query_params) and "mspp-refresh" not in request.headers
        if not (is_typed and (is_missing or is_mistake(error))):
            raise
        form = SentForm.of(address_of(request), request.query_params.multi_items())
        text, status = _explained(request, error)
        for page in dict.fromkeys([referring_page(request), form.address.partition("?")[0]]):
            if page and (
                returned := await returned_form(
                    request, form, page, text, status, method="get", if_typed=True
                )
            ):
                return returned
        raise


def referring_page(request: Request) -> str:
    """The address of the console's page from which a request came, if the browser tells."""
    try:
        referrer = urlsplit(request.headers.get("referer", ""))
    except ValueError:
        return ""
    if referrer.netloc != request.headers.get("host"):
        return ""
    return f"{referrer.path}?{referrer.query}" if referrer.query else referrer.path


async def _handle_or_return(visit: RequestContext, handle: Handle) -> Response:
    request, form = visit.request, visit.form

    async def bring_back(error: Exception, if_typed: bool) -> Response | None:
        text, status = _explained(request, error)
        page = form.page or form.address
        return await returned_form(request, form, page, text, status, method="post", if_typed=if_typed)

    try:
        response = await handle(request)
    except (MsppError, RequestValidationError) as error:
        if is_mistake(error) and (returned := await bring_back(error, if_typed=not form.page)):
            return returned
        raise
    # A task's refusal would be shown on the next page, where what was typed is gone.
    refusal = visit.said.error if isinstance(visit.said, BackgroundTask) else None
    if (
        refusal
        and form.page
        and is_mistake(refusal)
        and (returned := await bring_back(refusal, if_typed=True))
    ):
        visit.take_message(response.headers["location"])
        return returned
    return response


def _explained(request: Request, error: Exception) -> tuple[str, int]:
    if isinstance(error, MsppError):
        return request.state.visitor.text_of(error), status_of(error)
    if isinstance(error, RequestValidationError):
        return wrong_arguments(error), 400
    return (error.detail, error.status_code) if isinstance(error, HTTPException) else (str(error), 400)
