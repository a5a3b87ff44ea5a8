"""Commands that go on until they are stopped: serve and worker."""

from pathlib import Path
from typing import Annotated

import typer

from mspp_dagster.cli.options import folder
from mspp_dagster.cli.terminal.output import plain, tell

HOST, PORT = "127.0.0.1", 8000

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]

commands = typer.Typer()
worker_commands = typer.Typer()
"""A group of its own, since the help lists it last."""


@commands.command(epilog="Example: mspp serve --port 8080")
def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = HOST,
    port: Port = PORT,
    dagster: Annotated[bool, typer.Option(help="Without it, work runs only when someone asks.")] = True,
) -> None:
    """Serve the console, the API at /api and Dagster at /dagster, and run Dagster's daemon."""
    if host not in (HOST, "localhost", "::1"):
        tell("Warning: the connection is not encrypted. Off this machine, put a TLS proxy in front.")
    serve_project(folder(context), host, port, dagster)


def serve_project(path: Path, host: str, port: int, dagster: bool = True) -> None:
    from mspp_dagster.console.server import serve
    from mspp_dagster.model.loading import project_root

    serve(project_root(path), host, port, lambda text, terminal: print(plain(text), file=terminal), dagster)


@worker_commands.command(epilog="Example: mspp -C /srv/population worker --state /var/lib/mspp")
def worker(
    context: typer.Context,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A local folder for its cache. By default in ~/.local/state/mspp."),
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=64, help="Dagster runs at a time.")] = 2,
) -> None:
    """Carry out the runs that mspp serve hands to settings.broker."""
    from mspp_dagster.hosting.worker import default_state, work
    from mspp_dagster.model.loading import project_root

    root = project_root(folder(context))
    raise typer.Exit(work(root, state or default_state(root), runs, tell))
