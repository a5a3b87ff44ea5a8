"""The console and the API as one application, behind the gate."""

import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator, Set
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from mspp_dagster.console import api
from mspp_dagster.console.accounts import CurrentAccounts
from mspp_dagster.console.authentication import Authenticator, ForbiddenError, Visitor
from mspp_dagster.console.forms.handling import handle_form, handle_page
from mspp_dagster.console.forms.mistakes import wrong_arguments
from mspp_dagster.console.gate import RequestGate, is_under
from mspp_dagster.console.login import login_routes
from mspp_dagster.console.pages import control, editor, linkage, quality, resume, workflows
from mspp_dagster.console.request_context import RequestContext, ServerState
from mspp_dagster.console.routes import DeclaredRoute, Right
from mspp_dagster.console.tasks import BackgroundTasks
from mspp_dagster.errors import ModelError, MsppError, RefusedError, RunError, StorageError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.project import json_results
from mspp_dagster.project.cache import ProjectCache

DECLARED = [
    route
    for section in (control, quality, editor, linkage, workflows, resume, api)
    for routes in section.ROUTES
    for route in routes
]

_STATUS: dict[type[Exception], int] = {
    ForbiddenError: 403,
    RefusedError: 409,
    UsageError: 400,
    ModelError: 409,
    RunError: 422,
    StorageError: 503,
}


@contextlib.contextmanager
def open_server_state(model: Model) -> Iterator[ServerState]:
    with (
        contextlib.closing(ProjectCache(model.root)) as project_cache,
        contextlib.closing(BackgroundTasks(project_cache)) as tasks,
    ):
        yield ServerState(project_cache, tasks, model)


def gated(
    server_state: ServerState, dagster: ASGIApp, port: int, hosts: Set[str], announce: Callable[[str], None]
) -> RequestGate:
    model = server_state.model
    authenticator = Authenticator(
        CurrentAccounts(server_state.project_cache, model), server_state.settings, port, announce
    )
    names = {*hosts, *server_state.settings.hosts, urlsplit(model.settings.url).hostname or ""}
    return RequestGate(_console(server_state, authenticator), dagster, authenticator, names - {""})


def _console(server_state: ServerState, authenticator: Authenticator) -> FastAPI:
    app = FastAPI(title="mspp-dagster", openapi_url=None, redirect_slashes=False)
    app.state.server_state = server_state
    app.include_router(login_routes(authenticator))
    for declared in DECLARED:
        options = {
            "response_model": None,
            "include_in_schema": is_under(declared.path, "/api"),
            **declared.options,
        }
        options["openapi_extra"] = {"x-right": declared.needs.right.value, **options.get("openapi_extra", {})}
        app.router.add_api_route(
            declared.path,
            declared.handler,
            methods=[declared.method],
            route_class_override=_guarded(declared),
            **options,
        )
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in (MsppError, OSError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    return app


def _guarded(declared: DeclaredRoute) -> type[APIRoute]:
    """FastAPI reads the body before it looks at dependencies, so the right cannot be one."""

    class Guarded(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
            handle = super().get_route_handler()

            async def guard(request: Request) -> Response:
                request.state.visitor.need(*declared.needs.all)
                if declared.large:
                    request.state.largest_body = (
                        request.app.state.server_state.settings.upload_megabytes * 1_000_000
                    )
                if is_under(declared.path, "/api"):
                    return await handle(request)
                around = handle_form if declared.method == "POST" else handle_page
                return await around(request, handle)

            return guard

    return Guarded


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 500)


def _explain(request: Request, error: Exception) -> Response:
    visitor: Visitor | None = request.state.visitor
    status, text = status_of(error), visitor.text_of(error) if visitor else str(error)
    if isinstance(error, HTTPException):
        status, text = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, text = 400, wrong_arguments(error)
    elif not isinstance(error, MsppError | OSError):
        logging.error("A request for %r failed", request.scope["path"], exc_info=error)
        text = "Something went wrong that should not have. The server's log has the details."
    text = text.encode(errors="replace").decode()
    if is_under(request.scope["path"], "/api"):
        may_edit = visitor is not None and Right.EDIT in visitor.rights
        problems = error.problems if isinstance(error, ModelError) and may_edit else []
        return JSONResponse(asdict(json_results.Error(text, problems)), status)
    if visitor is None:
        return PlainTextResponse(text, status)
    return RequestContext(request).page(
        "error.html", status, code=status, text=text, in_model=isinstance(error, ModelError)
    )
