"""Making and revoking API tokens: a user's own, or anyone's for an admin."""

import secrets
from typing import Annotated

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.access.accounts import Accounts
from mspp_dagster.console.forms.fields import Text
from mspp_dagster.console.pages.control.users import page_of_user
from mspp_dagster.console.rendering import url
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.routes import Right, Routes

routes = Routes()


def _accounts_for_tokens(visit: RequestContext, name: str) -> Accounts:
    visit.visitor.need_login()
    if name != visit.actor.name:
        visit.visitor.need_admin()
    return visit.project.users


def _page_with_tokens(visit: RequestContext, name: str) -> str:
    return "/account" if name == visit.actor.name else page_of_user(name)


@routes.post("/tokens/make", Right.VIEW)
def make(visit: Visit, name: Text, label: Text, days: Annotated[int | None, Form()] = None) -> Response:
    """Make a token, and go to the page that shows it."""
    secret = _accounts_for_tokens(visit, name).new_token(name, label.strip(), days=days)
    # The secret waits at an address that only this browser learns: the user's older tokens cannot fetch it.
    return visit.redirect(url(f"/tokens/new/{secrets.token_urlsafe(16)}", name=name), secret)


@routes.get("/tokens/new/{place}", Right.VIEW)
def show_once(visit: Visit, place: str, name: str = "") -> Response:
    """A token that was just made. Asked again, the page no longer has it."""
    secret = visit.take_message(visit.here())
    return visit.page("control/token.html", secret=secret, back=_page_with_tokens(visit, name))


@routes.post("/tokens/revoke", Right.VIEW)
def revoke(visit: Visit, name: Text, label: Text) -> Response:
    """Revoke a token."""
    _accounts_for_tokens(visit, name).revoke(name, label)
    return visit.redirect(_page_with_tokens(visit, name), f'The token "{label}" of {name} is revoked.')
