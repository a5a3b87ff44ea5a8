"""Logging in and out."""

import math

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import RedirectResponse, Response

from mspp_dagster.access.login_throttle import LoginThrottle
from mspp_dagster.console.authentication import Authenticator
from mspp_dagster.console.forms.fields import Fields, SentForm, address_of
from mspp_dagster.console.forms.handling import referring_page
from mspp_dagster.console.forms.waiting import as_login_fields, from_login_fields, read_from_stranger
from mspp_dagster.console.gate import LOGIN_ENDED
from mspp_dagster.console.rendering import render, url
from mspp_dagster.console.request_context import local_path

_LONGEST_FIELD = 4000


def login_routes(authenticator: Authenticator) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    by_name, by_address = LoginThrottle(free=5), LoginThrottle(free=30)

    def form(
        status: int,
        wanted: str,
        name: str = "",
        problem: str = "",
        sent: SentForm | None = None,
        has_new_password: bool = False,
    ) -> Response:
        return render(
            "login.html",
            status,
            next=wanted,
            name=name,
            problem=problem,
            by_link=authenticator.has_link(),
            has_new_password=has_new_password,
            sent=sent,
            address=local_path(sent.address) if sent else "",
            carried=as_login_fields(sent) if sent else [],
        )

    def logged_in(request: Request, secret: str, wanted: str) -> Response:
        response = RedirectResponse(local_path(wanted), 303)
        secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(authenticator.cookie, secret, httponly=True, samesite="lax", secure=secure)
        return response

    @router.get("/login")
    def ask(request: Request, token: str | None = None, next: str = "/", changed: str = "") -> Response:
        if token is not None and (secret := authenticator.use_link(token)):
            return logged_in(request, secret, next)
        if request.state.visitor is not None:
            return RedirectResponse(local_path(next), 303)
        if token is not None:
            return form(401, next, problem="That link no longer works.")
        return form(200, next, has_new_password=changed == "password")

    @router.post(LOGIN_ENDED)
    async def login_ended(request: Request) -> Response:
        """Answer any form that is sent without a login. The gate leads it here."""
        address = address_of(request)
        if address == "/logout":
            return RedirectResponse("/login", 303)
        sent = await read_from_stranger(request, address, referring_page(request))
        if earlier := await request.app.state.server_state.answered.ended_login(sent):
            return RedirectResponse(earlier, 303)
        return await run_in_threadpool(form, 401, "/", sent.user, sent=sent)

    @router.post("/login")
    def log_in(request: Request, fields: Fields) -> Response:
        name, password, next = (
            str(fields.get(field, ""))[:_LONGEST_FIELD] for field in ("name", "password", "next")
        )
        sent = from_login_fields(fields)
        name, address = name.strip().lower()[:100], request.client.host if request.client else ""
        if wait := math.ceil(by_address.attempt(address) or by_name.attempt(name)):
            answer = form(429, next, name, f"Too many tries. Wait {wait} s, and try again.", sent)
            answer.headers["Retry-After"] = str(wait)
            return answer
        if (secret := authenticator.accounts.log_in(name, password)) is None:
            return form(401, next, name, "The name or the password is wrong.", sent)
        by_name.forgive(name, everything=True)
        by_address.forgive(address, everything=False)
        if sent:
            next = url("/resume", form=request.app.state.server_state.waiting.keep(name, sent))
        return logged_in(request, secret, next)

    @router.post("/logout")
    def log_out(request: Request) -> Response:
        authenticator.log_out(request)
        response = RedirectResponse("/login", 303)
        response.delete_cookie(authenticator.cookie)
        return response

    return router
