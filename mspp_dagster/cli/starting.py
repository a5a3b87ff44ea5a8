"""Commands for getting a project going: demo, init, validate, schema and add."""

import io
import json
import shlex
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mspp_dagster.cli.options import Json, folder, open_project
from mspp_dagster.cli.serving import HOST, PORT, Port, serve_project
from mspp_dagster.cli.terminal.output import WRONG, print_json, print_table, say, tell
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.control.adding.addition import Addition


Folder = Annotated[Path | None, typer.Argument(metavar="[DIR]", show_default=False)]

_COLUMNS_ACROSS = 8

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


@commands.command(epilog="Example: mspp add deliveries/births_2014-Q1.csv --read encoding=windows-1250")
def add(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", show_default=False)],
    name: Annotated[str | None, typer.Option(help="The dataset's name. By default from the file's.")] = None,
    period: Annotated[
        str | None,
        typer.Option("--period", "-p", metavar="PERIOD", help="The period that the name spells, or none."),
    ] = None,
    read: Annotated[
        list[str] | None, typer.Option(metavar="OPTION=VALUE", help="An option for read:. Repeatable.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME=TYPE", help="A column's type. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Preview, and write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Preview a file, and write its dataset into mspp.yaml."""
    from mspp_dagster.control.adding.arguments import column_types, read_options
    from mspp_dagster.project.project import Project

    root = folder(context)
    with Project.open(root, missing_ok=True) as project:
        options, columns = read_options(read or []), column_types(column or [])
        added = project.add(file, name=name, period=period, read=options, columns=columns, dry_run=dry_run)
    if as_json:
        with redirect_stdout(io.StringIO()) as document:
            print_json(added)
        # JSON lets through C1 controls and the marks that reorder a line.
        say(
            "".join(
                c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in document.getvalue()[:-1]
            )
        )
    else:
        _print_preview(added)
        say(f"\n{'Added to' if added.written else 'Would add to'} mspp.yaml:\n")
        say("\n".join(f"  {line}" for line in added.entry.split("\n")) + "\n")
        _print_advice(added)
    for warning in added.warnings:
        tell(f"Warning: {_visible(warning)}")
    if added.written:
        tell(
            f"  Next: mspp{'' if root == Path() else f' -C {shlex.quote(str(root))}'} update {added.dataset}"
        )


def _visible(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in value)


def _print_preview(added: "Addition") -> None:
    period = f", for {added.period} ({counted(added.files, 'file')} in the series)" if added.period else ""
    size = f"{counted(added.rows, 'row')}, {counted(len(added.columns), 'column')}"
    say(f"{_visible(added.file)}: {size}{period}.\n")
    names = [str(_visible(name)) for name in added.columns]
    types = [form or "(undeclared)" for form in added.columns.values()]
    rows = [[_visible(value) for value in row.values()] for row in added.first_rows]
    if len(names) <= _COLUMNS_ACROSS:
        print_table(names, [types, *rows], clip=True)
    else:
        header = ["column", "type", *(f"row {number + 1}" for number in range(len(rows[:2])))]
        print_table(header, list(zip(names, types, *rows[:2], strict=True)), clip=True)


def _print_advice(added: "Addition") -> None:
    if added.suggested_key:
        names = _visible(", ".join(added.suggested_key))
        say(f"These columns tell the rows of this file apart, and may be its key: {names}.")
    if {"integer", "number"} & set(added.columns.values()):
        say("If a numeric column holds codes, declare it as text, so that a later 01 keeps its zero.")
