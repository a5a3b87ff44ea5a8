"""The command that turns a delivered file into a dataset: add."""

import io
import json
import shlex
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mspp_dagster.cli.options import Json, folder
from mspp_dagster.cli.terminal.output import print_json, print_table, say, tell
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.control.adding.addition import Addition

_COLUMNS_ACROSS = 8

commands = typer.Typer()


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
