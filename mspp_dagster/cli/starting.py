"""Commands for getting a project going: demo, init, validate and schema."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from mspp_dagster.cli.options import Json, folder, open_project
from mspp_dagster.cli.serving import HOST, PORT, Port, serve_project
from mspp_dagster.cli.terminal.output import WRONG, print_json, say, tell
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

Folder = Annotated[Path | None, typer.Argument(metavar="[DIR]", show_default=False)]

commands = typer.Typer()


@commands.command(epilog="Example: mspp demo population --no-serve")
def demo(
    context: typer.Context,
    where: Folder = None,
    serve: Annotated[bool, typer.Option(help="Serve it once it is built.")] = True,
    port: Port = PORT,
    as_json: Json = False,
) -> None:
    """Create the example, a population balance on synthetic data, in a new folder. Build and serve it."""
    from mspp_dagster.cli.terminal.board import print_board
    from mspp_dagster.cli.terminal.progress import progress_bars
    from mspp_dagster.templates.demo import build_demo, create_demo

    context.obj = root = folder(context) / (where or "demo")
    create_demo(root)
    with progress_bars() as observer:
        project = open_project(context, observer)
        build_demo(project)
    if as_json:
        print_json(json_results.statuses(project.status()))
    else:
        print_board(project.status())
    tell(f"\nThe demo is in {root}. Its README.md walks through a correction.")
    if serve:
        project.close()
        serve_project(root, HOST, port)
    else:
        tell(f"  Next: mspp -C {shlex.quote(str(root))} serve")


@commands.command(epilog="Example: mspp init survey")
def init(context: typer.Context, where: Folder = None, as_json: Json = False) -> None:
    """Start a project with a small model to edit."""
    from mspp_dagster.templates.starter import create_starter

    root = folder(context) / (where or ".")
    created = create_starter(root)
    if as_json:
        print_json({"folder": str(root.resolve()), "files": created})
    else:
        say(f"Created {', '.join(created)} in {root.resolve()}.")
        say(f"  Next: mspp{'' if root == Path() else f' -C {shlex.quote(str(root))}'} update")


@commands.command(epilog="Example: mspp -C survey validate")
def validate(context: typer.Context, as_json: Json = False) -> None:
    """Check the model, its queries and its Python code, and list every error."""
    project = open_project(context)
    found = project.validate()
    for problem in found.errors:
        tell(problem)
    for problem in found.warnings:
        tell(f"{problem.file}:{problem.line}: warning: {problem.message}")
    if as_json:
        print_json(json_results.validation(found))
    elif found.errors:
        tell(f"{counted(len(found.errors), 'error')}.")
    else:
        model = project.model()
        say(f"The model is valid. Datasets: {len(model.datasets):,}. Processes: {len(model.processes):,}.")
    if found.errors:
        raise typer.Exit(WRONG)


@commands.command(epilog="Example: mspp schema > mspp.schema.json")
def schema(as_json: Json = True) -> None:
    """Print the JSON Schema of a model file, for an editor's completion and checks."""
    from mspp_dagster.model.schema.model_file import json_schema

    say(json.dumps(json_schema(), indent=2))
