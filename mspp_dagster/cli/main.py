"""The entry point: picks the project, and turns errors into messages and exit codes."""

import gc
import io
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from mspp_dagster.cli import (
    browsing,
    corrections,
    event_group,
    history,
    linkage,
    quality_exchange,
    releases,
    running,
    serving,
    starting,
    status,
    upkeep,
    users,
)
from mspp_dagster.cli.terminal.output import FAILED, REFUSED, WRONG, print_json, say, tell
from mspp_dagster.errors import ModelError, MsppError, RefusedError, UsageError
from mspp_dagster.project import json_results

app = typer.Typer(
    help="Process control for data that is produced period by period.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (
    starting,
    status,
    running,
    corrections,
    browsing,
    releases,
    history,
    event_group,
    serving,
    upkeep,
):
    app.add_typer(group.commands)
app.add_typer(serving.worker_commands)
app.add_typer(quality_exchange.commands, name="dq")
app.add_typer(linkage.commands, name="linkage")
app.add_typer(users.commands, name="user")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"mspp-dagster {version('mspp-dagster')}")
        raise typer.Exit


@app.callback()
def choose_project(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Option("-C", metavar="DIR", envvar="MSPP_PROJECT", help="The project's folder.")
    ] = Path(),
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    context.obj = folder


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    try:
        app(args=list(arguments), prog_name="mspp")
    except SystemExit as ended:
        return int(ended.code or 0)
    except (MsppError, OSError) as error:
        tell(error)
        if "--json" in arguments:
            print_json(json_results.error(error))
        if isinstance(error, RefusedError):
            return REFUSED
        return WRONG if isinstance(error, ModelError | UsageError) else FAILED
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A polite kill ends work as Ctrl-C does, with its locks released.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A large board is millions of objects without cycles, which the collector would scan again and again.
    gc.set_threshold(200_000, 50, 100)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
