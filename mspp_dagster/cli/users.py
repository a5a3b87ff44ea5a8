"""Commands for the users of the console and the API."""

import sys
from typing import Annotated

import typer

from mspp_dagster.cli.options import Json, open_project
from mspp_dagster.cli.terminal.output import print_json, print_table, say, tell
from mspp_dagster.errors import UsageError

Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]
Roles = Annotated[
    list[str] | None,
    typer.Option(
        "--role",
        metavar="ROLE",
        help="viewer, analyst, operator, approver, engineer, admin, or your own. Repeat for several.",
    ),
]
Label = Annotated[str, typer.Option(help="Tells a user's tokens apart.")]

commands = typer.Typer(help="Users of the console and the API, their roles and tokens.", no_args_is_help=True)


@commands.command(epilog="Example: mspp user add clerk --role operator")
def add(
    context: typer.Context,
    name: Name,
    roles: Roles = None,
    password: Annotated[
        bool, typer.Option(help="Ask for a password. A script's user, or one behind a proxy, needs none.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Add a user, by default a viewer. The password is asked for, or read from standard input."""
    accounts = open_project(context).users
    user = accounts.add(name, _split(roles) or ["viewer"], _password() if password else None)
    print_json(user) if as_json else say(f"Added {user.name}: {', '.join(user.roles)}.")


@commands.command("set", epilog="Example: mspp user set clerk --role operator --role approver")
def change(
    context: typer.Context,
    name: Name,
    roles: Roles = None,
    password: Annotated[bool, typer.Option("--password", help="Ask for a new password.")] = False,
    as_json: Json = False,
) -> None:
    """Replace a user's roles or password."""
    if not roles and not password:
        raise UsageError("Give --role, --password, or both.")
    accounts = open_project(context).users
    user = accounts.change(name, roles=_split(roles) or None, password=_password() if password else None)
    print_json(user) if as_json else say(f"Changed {user.name}: {', '.join(user.roles)}.")


@commands.command(epilog="Example: mspp user remove clerk")
def remove(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Remove a user, with their logins and tokens. The journal keeps the name."""
    open_project(context).users.remove(name)
    print_json({"removed": name}) if as_json else say(f"Removed {name}.")


@commands.command("list", epilog="Example: mspp user list")
def list_users(context: typer.Context, as_json: Json = False) -> None:
    """List the users, with their roles, rights and tokens."""
    project = open_project(context)
    accounts, settings = project.users, project.model().settings.console
    tokens = accounts.tokens()
    rows = [
        {
            "name": user.name,
            "roles": user.roles,
            "rights": sorted(settings.rights_of(user.roles)),
            "tokens": [token.label for token in tokens if token.user == user.name],
        }
        for user in accounts.all()
    ]
    if as_json:
        print_json(rows)
    elif rows:
        cells = [
            [cell if isinstance(cell, str) else ", ".join(cell) for cell in row.values()] for row in rows
        ]
        print_table(list(rows[0]), cells)
    else:
        say("There are no users, so mspp serve prints a login link.\n  Next: mspp user add NAME --role admin")


@commands.command(epilog="Example: mspp user token clerk --label nightly --days 90")
def token(
    context: typer.Context,
    name: Name,
    label: Label = "default",
    days: Annotated[int | None, typer.Option(min=1, max=36500, help="By default it does not expire.")] = None,
    as_json: Json = False,
) -> None:
    """Make an API token that acts as the user."""
    secret = open_project(context).users.new_token(name, label, days=days)
    print_json({"user": name, "label": label, "token": secret}) if as_json else say(secret)
    tell("Send it as the header Authorization: Bearer TOKEN. It is not shown again.")


@commands.command(epilog="Example: mspp user revoke clerk --label nightly")
def revoke(context: typer.Context, name: Name, label: Label = "default", as_json: Json = False) -> None:
    """Revoke an API token."""
    open_project(context).users.revoke(name, label)
    print_json({"user": name, "revoked": label}) if as_json else say(f"Revoked the token {label} of {name}.")


def _split(roles: list[str] | None) -> list[str]:
    return [role.strip() for given in roles or () for role in given.split(",")]


def _password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
