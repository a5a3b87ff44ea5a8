"""The command that makes a folder the project's home: adopt."""

import typer

from mspp_dagster.cli.options import Json, open_project
from mspp_dagster.cli.terminal.output import print_json, say
from mspp_dagster.texts import counted

commands = typer.Typer()


@commands.command(epilog="Example: mspp adopt")
def adopt(context: typer.Context, as_json: Json = False) -> None:
    """Make this folder the project's home, after a move to another machine or a new deployment."""
    adopted = open_project(context).adopt()
    if as_json:
        print_json(adopted)
    elif adopted.previous is None:
        say("This folder is the project's home already.")
    else:
        say("This folder is now the project's home, and writes to its tables and mail.")
        if adopted.previous == adopted.home:
            say("Stop using the folder of which the backup was made.")
        else:
            say(f"Stop using the folder that was at {adopted.previous}.")
        if adopted.waiting:
            say(f"The next update sends {counted(adopted.waiting, 'message')}. mspp outbox lists what waits.")
