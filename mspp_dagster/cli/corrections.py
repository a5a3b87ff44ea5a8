"""Commands with which people amend what is delivered: correct, corrections, withdraw and skip."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mspp_dagster.cli.options import AnyDataset, Dataset, Json, Period, open_project
from mspp_dagster.cli.running import run_with_progress
from mspp_dagster.cli.terminal.output import FAILED, moment, named, print_json, print_table, say
from mspp_dagster.cli.terminal.run_output import conclude, print_waiting, tell_of_trouble
from mspp_dagster.errors import UsageError
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted, pairs

if TYPE_CHECKING:
    from mspp_dagster.control.corrections.stored import Correction
    from mspp_dagster.project.verbs.corrections import Corrected

Reason = Annotated[str, typer.Option(help="Why, for the record.", show_default=False)]

_LISTED = 50

commands = typer.Typer()


@commands.command(
    epilog='Example: mspp correct births -p 2014-Q1 --key region=02 --set births=812 --reason "Phoned in"'
)
def correct(
    context: typer.Context,
    dataset: Dataset,
    reason: Reason,
    period: Period = None,
    key: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Once for each column of the key.")
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="COLUMN=VALUE", help="A new value. Nothing empties it."),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Rows that were exported, edited and sent back."),
    ] = None,
    version: Annotated[
        int | None, typer.Option(metavar="N", help="The version that you looked at, or exported.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change keyed records, on the record. The delivered data stays as it is."""
    if (file is None) == (not key and not values):
        raise UsageError("Give either --key and --set, or --from with a file.")
    record, wanted = pairs("--key", key, "region=02"), pairs("--set", values, "births=812")
    done = run_with_progress(
        context,
        lambda project: (
            project.correct_from(dataset, file, period, reason=reason, version=version)
            if file
            else project.correct(dataset, period, key=record, values=wanted, reason=reason, version=version)
        ),
    )
    _conclude(done, as_json)


@commands.command(epilog='Example: mspp withdraw 3 --reason "The new delivery is right"')
def withdraw(
    context: typer.Context,
    numbers: Annotated[list[int], typer.Argument(metavar="CORRECTION...", show_default=False)],
    reason: Reason,
    as_json: Json = False,
) -> None:
    """Take corrections back, so that the delivered values stand."""
    _conclude(run_with_progress(context, lambda project: project.withdraw(*numbers, reason=reason)), as_json)


def _conclude(done: "Corrected", as_json: bool) -> None:
    if as_json:
        print_json(json_results.corrections(done.corrections))
    elif done.corrections:
        _print(done.corrections)
        for ran in done.report.ran:
            say(
                f"Ran {named(ran.process, ran.period)}: "
                f"{'new version' if ran.changed else ran.quality or 'unchanged'}"
            )
        print_waiting(done.report, None)
    else:
        say("Nothing to correct: the data has these values.")
    tell_of_trouble(done.report)
    if done.report.failed:
        raise typer.Exit(FAILED)
    if done.corrections and not as_json:
        say("  Next: mspp update")


@commands.command(epilog="Example: mspp corrections births -p 2014-Q1")
def corrections(
    context: typer.Context,
    dataset: AnyDataset = None,
    period: Period = None,
    everything: Annotated[bool, typer.Option("--all", help="Those withdrawn or replaced too.")] = False,
    as_json: Json = False,
) -> None:
    """List the corrections that are in force, or in conflict with a new delivery."""
    found = open_project(context).corrections(dataset, period, everything=everything)
    if as_json:
        print_json(json_results.corrections(found))
    elif found:
        _print(found)
    else:
        say("No correction is in force.")


def _print(found: "list[Correction]") -> None:
    """Those in conflict are never cut off."""
    shown = [
        correction
        for place, correction in enumerate(found)
        if correction.conflict or place >= len(found) - _LISTED
    ]
    rows = [
        [
            *(
                correction.id,
                named(correction.dataset, correction.period),
                ", ".join(f"{name}={value}" for name, value in correction.key.items()),
            ),
            *(
                correction.column,
                correction.old,
                correction.new,
                correction.actor,
                moment(correction.at),
                correction.reason,
            ),
            f"conflict: {correction.conflict.why}"
            if correction.conflict
            else correction.state.replace("_", " "),
        ]
        for correction in shown
    ]
    print_table(
        ["id", "collection", "record", "column", "old", "new", "by", "time (UTC)", "reason", "state"],
        rows,
        clip=True,
    )
    if len(shown) < len(found):
        say(f"... {len(shown):,} of {counted(len(found), 'correction')}. --json lists them all.")


@commands.command(epilog='Example: mspp skip rates -p 2024-05-02 --reason "The exchange was down"')
def skip(
    context: typer.Context,
    dataset: Dataset,
    reason: Reason,
    period: Period = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Wait for the delivery after all.")] = False,
    as_json: Json = False,
) -> None:
    """Record that nothing will come for a period, so that nothing waits for it."""
    report = open_project(context).skip(dataset, period, reason=reason, withdraw=withdraw)
    if not as_json:
        say(f"{named(dataset, period)} is {'awaited again' if withdraw else 'skipped'}.")
    if as_json or report.failed or report.waiting:
        conclude(report, as_json, "Ran", refusal=None)
