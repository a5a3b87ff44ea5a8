"""Logging in and out."""

import math
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from mspp_dagster.access.login_throttle import LoginThrottle
from mspp_dagster.console.authentication import Authenticator
from mspp_dagster.console.rendering import render
from mspp_dagster.console.request_context import local_path

Field = Annotated[str, Form(max_length=4000)]


def login_routes(authenticator: Authenticator) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    by_name, by_address = LoginThrottle(free=5), LoginThrottle(free=30)

    def form(status: int, wanted: str, name: str = "", problem: str = "") -> Response:
        return render(
            "login.html", status, next=wanted, name=name, problem=problem, by_link=authenticator.has_link()
        )

    def logged_in(request: Request, secret: str, wanted: str) -> Response:
        response = RedirectResponse(local_path(wanted), 303)
        secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(authenticator.cookie, secret, httponly=True, samesite="lax", secure=secure)
        return response

    @router.get("/login")
    def ask(request: Request, token: str | None = None, next: str = "/") -> Response:
        if token is not None and (secret := authenticator.use_link(token)):
            return logged_in(request, secret, next)
        if request.state.visitor is not None:
            return RedirectResponse(local_path(next), 303)
        return form(200, next) if token is None else form(401, next, problem="That link no longer works.")

    @router.post("/login")
    def log_in(request: Request, name: Field = "", password: Field = "", next: Field = "/") -> Response:
        name, address = name.strip().lower()[:100], request.client.host if request.client else ""
        if wait := math.ceil(by_address.attempt(address) or by_name.attempt(name)):
            answer = form(429, next, name, f"Too many tries. Wait {wait} s, and try again.")
            answer.headers["Retry-After"] = str(wait)
            return answer
        if (secret := authenticator.accounts.log_in(name, password)) is None:
            return form(401, next, name, "The name or the password is wrong.")
        by_name.forgive(name, everything=True)
        by_address.forgive(address, everything=False)
        return logged_in(request, secret, next)

    @router.post("/logout")
    def log_out(request: Request) -> Response:
        authenticator.log_out(request)
        response = RedirectResponse("/login", 303)
        response.delete_cookie(authenticator.cookie)
        return response

    return router
