"""A user's own page."""

from typing import Annotated

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.access.login_throttle import LoginThrottle
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.errors import RefusedError, UsageError

routes = Routes()

_BRAKE = LoginThrottle(free=5)


@routes.get("/account", Right.VIEW)
def account(visit: Visit) -> Response:
    accounts = visit.project.users
    return visit.page(
        "control/account.html", user=accounts.find(visit.actor.name), tokens=accounts.tokens(), rights=Right
    )


@routes.post("/account/password", Right.VIEW)
def change_password(visit: Visit, old: Annotated[str, Form()], new: Annotated[str, Form()]) -> Response:
    accounts, name = visit.project.users, visit.actor.name
    if _BRAKE.attempt(name):
        raise RefusedError("Too many tries. Wait a while, and try again.")
    if accounts.log_in(name, old) is None:
        raise UsageError("The present password is wrong.")
    _BRAKE.forgive(name, everything=True)
    accounts.change(name, password=new)
    return visit.redirect("/login?changed=password")
