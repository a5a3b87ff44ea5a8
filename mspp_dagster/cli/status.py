"""Commands that answer questions about the present: status, why and impact."""

from typing import Annotated

import typer

from mspp_dagster.cli.options import Dataset, Json, Period, open_project
from mspp_dagster.cli.terminal.output import named, print_json, print_table, say
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

_LINKS = 24

commands = typer.Typer()


@commands.command(epilog="Example: mspp status balance -p 2014")
def status(
    context: typer.Context,
    dataset: Annotated[str | None, typer.Argument(metavar="[DATASET]", show_default=False)] = None,
    period: Period = None,
    as_json: Json = False,
) -> None:
    """Show the board, or every status of one dataset or one period."""
    from mspp_dagster.cli.terminal.board import print_board, print_details

    rows = open_project(context).status(dataset, period)
    if as_json:
        print_json(json_results.statuses(rows))
    elif not rows:
        say("There are no collections yet: no dataset has a period that has ended.")
    elif dataset or len({row.period for row in rows}) == 1:
        print_details(rows)
    else:
        print_board(rows)


@commands.command(epilog="Example: mspp why birth_rates -p 2014-Q1")
def why(context: typer.Context, dataset: Dataset, period: Period = None, as_json: Json = False) -> None:
    """Give the chain of causes behind a collection that is not current, and the next step."""
    answers = open_project(context).why(dataset, period)
    if as_json:
        print_json(answers)
        return
    for answer in answers:
        if not answer.causes:
            say(f"{named(answer.dataset, answer.period)} is current.")
        skipped = range(_LINKS // 2, len(answer.causes) - _LINKS // 2)
        for index, link in enumerate(answer.causes):
            indent = "  " * min(link.depth, 12)
            if index not in skipped:
                state = (
                    "held back"
                    if answer.held_back and not link.depth and link.timeliness == "current"
                    else link.timeliness.replace("_", " ")
                )
                reasons = "; ".join(link.reasons).rstrip(".")
                say(f"{indent}{named(link.dataset, link.period)} is {state}: {reasons}.")
            elif index == skipped.start:
                say(f"{indent}... {len(skipped):,} more. --json lists them all.")
        for doubt in answer.doubts:
            say(f"  But {doubt}.")
        for step in answer.next[:5]:
            say(f"  Next: {step}")


@commands.command(epilog="Example: mspp impact deaths -p 2014-Q1")
def impact(context: typer.Context, dataset: Dataset, period: Period = None, as_json: Json = False) -> None:
    """List what a change here would reach, and where the archive would stop it."""
    reached = open_project(context).impact(dataset, period)
    if as_json:
        print_json(reached)
        return
    if not reached:
        say(f"Nothing is built from {named(dataset, period)}.")
        return
    print_table(
        ["dataset", "period", "process", "steps", "effect"],
        [
            [affected.dataset, affected.period, affected.process, affected.distance, affected.effect]
            for affected in reached
        ],
    )
    redone = sum(affected.version is not None and not affected.held_back for affected in reached)
    say(f"{counted(redone, 'collection')} would be out of date.")
