"""The command that makes this machine a worker."""

from pathlib import Path
from typing import Annotated

import typer

from mspp_dagster.cli.options import folder
from mspp_dagster.cli.terminal.output import tell

commands = typer.Typer()


@commands.command(epilog="Example: mspp -C /srv/population worker --state /var/lib/mspp")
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
