"""Commands about what was published: releases, revisions, reproduce and repin."""

from pathlib import Path
from typing import Annotated

import typer

from mspp_dagster.cli.browsing import Limit
from mspp_dagster.cli.options import AnyDataset, Dataset, Json, Period, open_project
from mspp_dagster.cli.terminal.figures import print_changes, print_figures
from mspp_dagster.cli.terminal.output import FAILED, moment, named, print_json, print_table, say, tell
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

commands = typer.Typer()


@commands.command(epilog="Example: mspp releases index")
def releases(
    context: typer.Context, dataset: AnyDataset = None, period: Period = None, as_json: Json = False
) -> None:
    """List the releases, each with its version."""
    found = open_project(context).releases(dataset, period)
    if as_json:
        print_json(found)
    elif not found:
        say("Nothing has been released.")
    else:
        rows = [
            [
                release.dataset,
                release.period,
                release.release,
                release.version,
                moment(release.at),
                release.actor,
            ]
            for release in found
        ]
        print_table(["dataset", "period", "release", "version", "time (UTC)", "by"], rows)


@commands.command(epilog="Example: mspp revisions index --from flash --to final")
def revisions(
    context: typer.Context,
    dataset: Dataset,
    old: Annotated[
        str, typer.Option("--from", metavar="RELEASE", show_default=False, help="The earlier release.")
    ],
    new: Annotated[
        str | None, typer.Option("--to", metavar="RELEASE", help="By default the present data.")
    ] = None,
    period: Period = None,
    unrevised: Annotated[bool, typer.Option("--all", help="The figures that did not change too.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .xlsx, .parquet or .json file.")
    ] = None,
    stale: Annotated[bool, typer.Option("--stale", help="Export present data that is not current.")] = False,
    limit: Limit = 40,
    as_json: Json = False,
) -> None:
    """Show how each figure changed between two releases."""
    found = open_project(context).revisions(dataset, period, old=old, new=new, unrevised=unrevised)
    warnings = found.export(output, stale) if output else []
    if output:
        tell(f"Wrote {counted(len(found.figures), 'row')} to {output}.")
    if as_json:
        print_json(json_results.revisions(found))
    elif not output and len(found.figures) and not unrevised:
        print_changes(found.figures, limit, {"before": old, "after": new or "present"})
    elif not output and len(found.figures):
        print_figures(found.figures, limit, {"before": old, "after": new or "present"})
    elif not output and found.is_complete:
        say("No figure was revised.")
    elif not output:
        totals_follow = " The totals are:" if len(found.totals) else ""
        say(f"Not every figure could be compared.{totals_follow}")
        print_figures(found.totals, limit, {"before": old, "after": new or "present"})
    for note in (
        *found.notes,
        *(f"Warning: {caveat.rstrip('.')}." for caveat in (*found.caveats[:3], *warnings)),
    ):
        tell(note)


@commands.command(epilog="Example: mspp reproduce index -p 2024-03 --release flash")
def reproduce(
    context: typer.Context,
    dataset: Dataset,
    period: Period = None,
    release: Annotated[str | None, typer.Option(help="By default the versions in place.")] = None,
    version: Annotated[int | None, typer.Option(min=1, help="An earlier version.")] = None,
    as_json: Json = False,
) -> None:
    """Rebuild a figure from its recorded sources and code, and say whether it matches."""
    found = open_project(context).reproduce(dataset, period, release=release, version=version)
    if as_json:
        print_json(found)
    for reproduction in () if as_json else found:
        rebuilt = sum(step.finding != "delivered" for step in reproduction.steps)
        how = (
            f"{counted(rebuilt, 'step')} rebuilt from "
            f"{counted(len(reproduction.steps) - rebuilt, 'stored input')}"
        )
        say(
            f"{named(reproduction.dataset, reproduction.period)}, version {reproduction.version}, "
            f"{f'matches: {how}' if reproduction.matches else 'is not reproduced'}."
        )
        for step in (step for step in reproduction.steps if step.detail):
            say(
                f"  {named(step.dataset, step.period)}, version {step.version}, by {step.process}: "
                f"{step.detail}"
            )
    if not all(result.matches for result in found):
        raise typer.Exit(FAILED)


@commands.command(epilog="Example: mspp repin estimates -p 2024-Q1")
def repin(context: typer.Context, dataset: Dataset, period: Period = None, as_json: Json = False) -> None:
    """Let pinned reads take the present versions at the next update."""
    found = open_project(context).repin(dataset, period)
    if as_json:
        print_json(found)
        return
    for repinned in found:
        say(
            f"{named(repinned.process, repinned.period)} will read version {repinned.new} of "
            f"{named(repinned.source, repinned.source_period)}, not {repinned.old}."
        )
    say("  Next: mspp update --trial, then mspp update" if found else "No pin holds anything back there.")
