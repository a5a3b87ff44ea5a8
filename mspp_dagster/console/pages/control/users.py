"""An admin's pages for users, and the page on which the first user is created."""

from dataclasses import replace
from typing import Annotated

from fastapi import Form
from starlette.exceptions import HTTPException
from starlette.responses import Response

from mspp_dagster.access.accounts import Accounts
from mspp_dagster.console.forms.fields import Text
from mspp_dagster.console.rendering import url
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.schema.access import ADMIN

routes = Routes()

Roles = Annotated[list[str], Form(default_factory=list)]


def page_of_user(name: str) -> str:
    """The address of an admin's page for one user."""
    return url("/users/user", name=name)


def _accounts_to_change(visit: RequestContext) -> Accounts:
    visit.visitor.need_admin()
    visit.visitor.need_login()
    return visit.project.users


@routes.get("/users", Right.VIEW)
def all_users(visit: Visit) -> Response:
    """The users, with a form that adds one."""
    visit.visitor.need_admin()
    accounts = visit.project.users
    return visit.page(
        "control/users.html", users=accounts.all(), tokens=accounts.tokens(), roles=accounts.known_roles()
    )


@routes.get("/users/user", Right.VIEW)
def one_user(visit: Visit, name: str) -> Response:
    """One user's roles, password and tokens."""
    visit.visitor.need_admin()
    accounts = visit.project.users
    if (user := accounts.find(name)) is None:
        raise HTTPException(404, f'There is no user "{name}".')
    return visit.page("control/user.html", user=user, tokens=accounts.tokens(), roles=accounts.known_roles())


@routes.post("/users/first", Right.VIEW)
def add_first(visit: Visit, name: Text, password: Text, password_again: Text) -> Response:
    """Make the person who came by the login link the first user."""
    accounts = _accounts_to_change(visit)
    if login := visit.visitor.link_login:
        if password != password_again:
            raise UsageError("The two passwords differ.")
        user = accounts.add_first(name.strip(), password, login)
        visit.actor = replace(visit.actor, name=user.name)  # The message is for who they are from now on.
    elif name.strip().lower() != visit.actor.name:  # Else it is the second click of a double one.
        raise RefusedError("There are users already. An admin can add more.")
    return visit.redirect(
        "/users", f"You are now {visit.actor.name}, an admin. The login link no longer works."
    )


@routes.post("/users/add", Right.VIEW)
def add(visit: Visit, name: Text, roles: Roles, password: Text = "") -> Response:
    """Add a user. One without a password is for tokens or a proxy."""
    accounts = _accounts_to_change(visit)
    if visit.visitor.link_login:
        raise RefusedError("Create your own user first. Any other would end your login.")
    user = accounts.add(name.strip(), roles, password or None)
    return visit.redirect("/users", f"{user.name} is added, as {', '.join(user.roles)}.")


@routes.post("/users/roles", Right.VIEW)
def set_roles(visit: Visit, name: Text, roles: Roles) -> Response:
    """Replace a user's roles."""
    user = _accounts_to_change(visit).change(name, roles=roles, keep_admin=True, shown=visit.form.shown)
    has_stepped_down = user.name == visit.actor.name and ADMIN not in user.roles
    return visit.redirect(
        "/account" if has_stepped_down else page_of_user(user.name),
        f"{user.name} is now {', '.join(user.roles)}.",
    )


@routes.post("/users/password", Right.VIEW)
def set_password(visit: Visit, name: Text, password: Text) -> Response:
    """Give a user a new password, which ends their logins."""
    user = _accounts_to_change(visit).change(name, password=password)
    return visit.redirect(page_of_user(user.name), f"{user.name} has a new password, and must log in again.")


@routes.post("/users/remove", Right.VIEW)
def remove(visit: Visit, name: Text) -> Response:
    """Remove a user, with their logins and tokens."""
    _accounts_to_change(visit).remove(name, keep_admin=True)
    if name.lower() == visit.actor.name:
        return visit.redirect("/login")
    return visit.redirect("/users", f"{name} is removed, and their tokens no longer work.")
