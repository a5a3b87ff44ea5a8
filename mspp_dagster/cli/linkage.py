"""The `mspp linkage` commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from mspp_dagster.cli.options import Json, Period, open_project
from mspp_dagster.cli.terminal.output import FAILED, named, print_json, print_table, say, tell
from mspp_dagster.cli.terminal.run_output import conclude
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

commands = typer.Typer(
    help="Which datasets link, and how well.",
    epilog="Example: mspp linkage report deaths persons",
    no_args_is_help=True,
)

Left = Annotated[str, typer.Argument(metavar="LEFT", show_default=False)]
Right = Annotated[str, typer.Argument(metavar="RIGHT", show_default=False)]
AnyLeft = Annotated[str | None, typer.Argument(metavar="[LEFT]", show_default=False)]
AnyRight = Annotated[str | None, typer.Argument(metavar="[RIGHT]", show_default=False)]
Identifier = Annotated[str | None, typer.Option(metavar="CONCEPT", help="Only this shared identifier.")]


@commands.command(epilog="Example: mspp linkage pairs persons")
def pairs(
    context: typer.Context,
    dataset: Annotated[str | None, typer.Argument(metavar="[DATASET]", show_default=False)] = None,
    as_json: Json = False,
) -> None:
    """List the datasets that share an identifier."""
    from mspp_dagster.cli.terminal.linkage_output import print_pairs

    found = open_project(context).linkage.pairs(dataset)
    (print_json if as_json else print_pairs)(found)


@commands.command(epilog="Example: mspp linkage compute")
def compute(
    context: typer.Context,
    left: AnyLeft = None,
    right: AnyRight = None,
    period: Period = None,
    force: Annotated[bool, typer.Option("--force", help="Compute current rates too.")] = False,
    as_json: Json = False,
) -> None:
    """Compute the rates that are not current. It first runs what they need upstream."""
    from mspp_dagster.cli.terminal.progress import progress_bars

    with progress_bars() as observer:
        linkage = open_project(context, observer).linkage
        done = linkage.compute(left, right, period, force=force)
    if not as_json:
        conclude(done, False, "Ran", refusal=None)
        return
    rates = linkage.report(left, right, period)
    print_json(rates)
    for failed in done.failed:
        tell(f"{named(failed.process, failed.period)} failed: {failed.error}")
    for wait in done.waiting:
        if not wait.knock_on:
            tell(f"{named(wait.process, wait.period)} waits: {wait.reason}.")
    _warn(rates.caveats)
    if done.failed:
        raise typer.Exit(FAILED)


@commands.command(epilog="Example: mspp linkage report deaths persons -p 2015-Q4")
def report(
    context: typer.Context,
    left: AnyLeft = None,
    right: AnyRight = None,
    period: Period = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="STRATUM", help="Only this stratum, or none for no strata.")
    ] = None,
    protected: Annotated[
        bool, typer.Option("--protected", help="As a viewer without the right to the data sees it.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the stored rates. Without a dataset, the table has only the overall ones."""
    from mspp_dagster.cli.terminal.linkage_output import print_rates

    is_overview = by is None and left is None and not as_json
    strata = [name for text in by or () for name in text.split(",") if name != "none"]
    rates = open_project(context).linkage.report(
        left, right, period, by=strata if by or is_overview else None, protected=protected
    )
    (print_json if as_json else print_rates)(rates)
    _warn(rates.caveats)


@commands.command(epilog="Example: mspp linkage sql deaths persons --dialect postgresql")
def sql(
    context: typer.Context,
    left: Left,
    right: Right,
    period: Period = None,
    dialect: Annotated[str, typer.Option(help="duckdb, postgresql, spark or sqlserver.")] = "duckdb",
    identifier: Identifier = None,
    rows: Annotated[bool, typer.Option("--rows", help="The joined rows, in place of the rates.")] = False,
    tables: Annotated[
        bool, typer.Option("--tables", help="For DuckDB, name tables in place of the stored files.")
    ] = False,
    period_column: Annotated[str, typer.Option(help="The column of a table's periods.")] = "_period",
    as_json: Json = False,
) -> None:
    """Print the join that gives the rates."""
    text = open_project(context).linkage.sql(
        left,
        right,
        period,
        dialect=dialect,
        identifier=identifier,
        rows=rows,
        tables=tables,
        period_column=period_column,
    )
    if as_json:
        print_json(json_results.linkage_sql(left, right, dialect, text))
    else:
        say(text)


@commands.command(epilog="Example: mspp linkage explain deaths persons -p 2015-Q4")
def explain(
    context: typer.Context,
    left: Left,
    right: Right,
    period: Period = None,
    identifier: Identifier = None,
    as_json: Json = False,
) -> None:
    """Say why rows do not link. It shows what each repair would gain, and routes through a third dataset."""
    from mspp_dagster.cli.terminal.linkage_output import print_explanation

    found = open_project(context).linkage.explain(left, right, period, identifier=identifier)
    (print_json if as_json else print_explanation)(found)
    _warn(found.caveats)


@commands.command(epilog="Example: mspp linkage suggest")
def suggest(
    context: typer.Context,
    datasets: Annotated[list[str] | None, typer.Argument(metavar="[DATASET]...", show_default=False)] = None,
    as_json: Json = False,
) -> None:
    """Propose identifiers among columns without a concept."""
    from mspp_dagster.cli.terminal.linkage_output import print_suggestions

    found = open_project(context).linkage.suggest(*datasets or [])
    (print_json if as_json else print_suggestions)(found)


@commands.command(
    "import-smcube", epilog="Example: mspp linkage import-smcube bird/ --cube PRTY --cube INSTRMNT"
)
def import_smcube(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", show_default=False)],
    cube: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only these cubes.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write datasets and hierarchies here."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show which cubes of an SMCube export link. The model's concepts give the variables their roles."""
    from mspp_dagster.cli.terminal.linkage_output import print_pairs

    found = open_project(context).linkage.import_smcube(folder, cubes=cube or (), output=output)
    if as_json:
        print_json(found)
    else:
        say(
            f"{found.cubes:,} cubes, {found.structure_items:,} structure items, "
            f"{found.variables:,} variables, {found.members:,} members, {found.hierarchies:,} hierarchies.\n"
        )
        if found.concepts:
            print_table(["concept", "cubes"], [(name, len(cubes)) for name, cubes in found.concepts.items()])
            say()
        print_pairs(found.pairs)
        if found.written:
            say(f"Wrote {counted(len(found.written), 'file')}. Next: add {found.written[0]} to include.")
    _warn(found.warnings)


def _warn(caveats: Sequence[str]) -> None:
    for caveat in caveats:
        tell(f"Warning: {caveat}")
