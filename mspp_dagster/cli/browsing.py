"""Commands that look at stored data: show, diff and versions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mspp_dagster.cli.options import Dataset, Json, Period, open_project
from mspp_dagster.cli.terminal.output import moment, named, print_json, print_table, say, tell
from mspp_dagster.errors import UsageError
from mspp_dagster.model.statuses import WAIVER
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.control.versions.browsing import Diff
    from mspp_dagster.engines.rows import Rows
    from mspp_dagster.work.journal.history import Version

Limit = Annotated[int, typer.Option("--limit", "-n", min=0, help="Rows to print. --json has them all.")]

_DOUBTS = 12

commands = typer.Typer()


@commands.command(epilog="Example: mspp show balance -p 2014-Q1 -o balance.csv")
def show(
    context: typer.Context,
    dataset: Dataset,
    period: Period = None,
    version: Annotated[int | None, typer.Option(min=1, help="An earlier version.")] = None,
    release: Annotated[str | None, typer.Option(help="As it was released under this name.")] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="As it stood then: 2024-05-01T10:30.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .xlsx, .parquet or .json file.")
    ] = None,
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="csv, xlsx, parquet, json, sdmx-csv (2.0) or sdmx-csv-1 (1.0). By default as the name ends.",
        ),
    ] = None,
    dataflow: Annotated[
        str | None, typer.Option(metavar="ID", help='SDMX: the dataflow, like "ESTAT:DEMO_GIND(1.0)".')
    ] = None,
    dimensions: Annotated[
        list[str] | None,
        typer.Option("--dimension", metavar="COLUMN", help="SDMX: once per dimension. By default the key."),
    ] = None,
    measure: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="SDMX: OBS_VALUE. By default the only other number.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="SDMX: TIME_PERIOD. By default the dataset's period.")
    ] = None,
    stale: Annotated[
        bool, typer.Option("--stale", help="Export data that is not current, or is condemned.")
    ] = False,
    draft: Annotated[
        bool, typer.Option("--draft", help="Export what has not been approved as SDMX.")
    ] = False,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """Browse or export the data."""
    if output is None and (form or dataflow or dimensions or measure or time):
        raise UsageError("--format and the SDMX options describe a file. Name it with -o.")
    data = open_project(context).show(dataset, period, version=version, release=release, as_of=as_of)
    if output is not None:
        warnings = data.export(
            output,
            stale,
            draft=draft,
            format=form,
            dataflow=dataflow,
            dimensions=dimensions or (),
            measure=measure,
            time=time,
        )
        tell(f"Wrote {counted(len(data), 'row')} to {output}.")
        for warning in warnings:
            tell(f"Warning: {warning}")
        if as_json:
            print_json({"file": str(output), "rows": len(data), "warnings": warnings})
    elif as_json:
        print_json(data.rows)
    else:
        print_rows(data.rows, len(data), limit)
        if len(data.versions) == 1:
            only = data.versions[0]
            say(f"{named(only.dataset, only.period)}, version {only.version}: {_origin(only)}.")
    if data.caveats:
        tell(f"Warning: {data.caveat_summary}")
    for doubt in data.doubts[:_DOUBTS]:
        tell(f"Warning: {doubt}.")
    if len(data.doubts) > _DOUBTS:
        tell(f"Warning: There are {len(data.doubts) - _DOUBTS:,} more. mspp why lists them.")
    for sentence in data.unapproved if output is None else ():
        tell(f"Note: {sentence}")


@commands.command(epilog="Example: mspp diff balance -p 2014-Q1 --from 1 --to 3")
def diff(
    context: typer.Context,
    dataset: Dataset,
    period: Period = None,
    old: Annotated[int | None, typer.Option("--from", min=1, help="By default the one before --to.")] = None,
    new: Annotated[int | None, typer.Option("--to", min=1, help="By default the latest version.")] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List the rows added, removed and changed between two versions."""
    diffs = open_project(context).diff(dataset, period, old=old, new=new)
    if as_json:
        print_json(json_results.diffs(diffs))
    elif not diffs:
        say(f"{named(dataset, period)} has no earlier version to compare with.")
    else:
        for diff in diffs:
            _print_diff(diff, limit)


@commands.command(epilog="Example: mspp versions balance -p 2014-Q1")
def versions(context: typer.Context, dataset: Dataset, period: Period = None, as_json: Json = False) -> None:
    """List every version, with the exact source versions behind it."""
    found = open_project(context).versions(dataset, period)
    if as_json:
        print_json(found)
    elif not found:
        say(f"{named(dataset, period)} has no data yet.")
    else:
        print_table(
            ["period", "version", "rows", "made (UTC)", "by", "statuses", "origin"],
            [
                [
                    *(
                        version.period,
                        version.version,
                        "pruned" if version.pruned else version.rows,
                        moment(version.created),
                        version.actor,
                    ),
                    ", ".join(
                        status if status.startswith(WAIVER) else f"{status}: {value}"
                        for status, value in version.statuses.items()
                    ),
                    _origin(version),
                ]
                for version in found
            ],
        )


def _origin(version: "Version") -> str:
    parts = [f"{named(source.dataset, source.period)} v{source.version}" for source in version.sources]
    if version.dataset in version.deliveries:
        parts.append(f"a file with BLAKE3 {version.deliveries[version.dataset][:12]}")
    return f"made by {version.process}" + (f" from {', '.join(parts)}" if parts else "")


def print_rows(rows: "Rows", total: int, limit: int) -> None:
    print_table(list(rows.columns), [list(row.values()) for row in rows.head(limit)], clip=True)
    if total > limit:
        say(f"... {limit:,} of {counted(total, 'row')}.")


def _print_diff(diff: "Diff", limit: int) -> None:
    found = diff.differences
    say(
        f"{named(diff.dataset, diff.period)}, version {diff.old.version} to {diff.new.version}: "
        f"{counted(len(found.added), 'row')} added, "
        f"{len(found.removed):,} removed, {len(found.changed):,} changed."
    )
    for version in (diff.old, diff.new):
        say(f"  Version {version.version} was {_origin(version)}.")
    if diff.old.recipe != diff.new.recipe:
        say("  The recipe was edited between them.")
    retyped = [f"{name} ({old} to {new})" for name, (old, new) in found.columns_retyped.items()]
    for what, names in (
        ("added", found.columns_added),
        ("removed", found.columns_removed),
        ("retyped", retyped),
    ):
        if names:
            say(f"  Columns {what}: {', '.join(names)}.")
    for title, rows in (("Added", found.added), ("Removed", found.removed)):
        if len(rows):
            say(f"\n{title}:")
            print_rows(rows, len(rows), limit)
    if changed := list(found.changed.head(limit)):
        say("\nChanged:")
        print_table(
            [*changed[0]["key"], "column", "before", "after"],
            [
                [*row["key"].values(), name, before, row["after"][name]]
                for row in changed
                for name, before in row["before"].items()
                if before != row["after"][name]
            ],
            clip=True,
        )
        if len(found.changed) > limit:
            say(f"... {limit:,} of {counted(len(found.changed), 'row')}.")
    say()
