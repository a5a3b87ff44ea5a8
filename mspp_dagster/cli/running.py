"""Commands that run work: update, run, deliver, start, finish and cancel."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mspp_dagster.cli.options import Dataset, Json, Period, Process, open_project
from mspp_dagster.cli.terminal.output import REFUSED, print_json, say, tell
from mspp_dagster.cli.terminal.run_output import conclude, first_few
from mspp_dagster.errors import UsageError
from mspp_dagster.project import json_results
from mspp_dagster.texts import pairs

if TYPE_CHECKING:
    from mspp_dagster.project.project import Project


T = TypeVar("T")

commands = typer.Typer()


@commands.command(epilog="Example: mspp update balance -p 2014-Q1")
def update(
    context: typer.Context,
    datasets: Annotated[list[str] | None, typer.Argument(metavar="[DATASET]...", show_default=False)] = None,
    period: Period = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would run.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 3 if anything is left waiting, or is condemned.")
    ] = False,
    trial: Annotated[
        bool, typer.Option("--trial", help="Build aside, say what would move, and keep nothing.")
    ] = False,
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--file", metavar="DATASET=FILE", help="Trial: a candidate delivery. -p is then its period."
        ),
    ] = None,
    archived: Annotated[
        bool, typer.Option("--archived", help="Trial: rebuild archival collections too.")
    ] = False,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=0, help="Trial: figures to print for each collection.")
    ] = 10,
    as_json: Json = False,
) -> None:
    """Run all that is due and allowed, with what it needs upstream."""
    if (dry_run and trial) or (not trial and (files or archived)):
        raise UsageError("--file and --archived need --trial, which does not go with --dry-run.")
    if trial:
        from mspp_dagster.cli.terminal.trial_output import print_trial

        candidates = pairs("--file", files, "births=new.csv")
        tried = run_with_progress(
            context,
            lambda project: project.trial(
                *datasets or [], period=period, files=candidates, archived=archived
            ),
        )
        print_trial(tried, limit, as_json)
        if strict and tried.report.waiting:
            raise typer.Exit(REFUSED)
        return
    report = run_with_progress(
        context, lambda project: project.update(*datasets or [], period=period, dry_run=dry_run)
    )
    conclude(report, as_json, "Would run" if dry_run else "Ran", refusal=None, strict=strict)


@commands.command(epilog="Example: mspp run accept_balance -p 2014-Q1")
def run(
    context: typer.Context,
    process: Process,
    period: Period = None,
    force: Annotated[
        bool, typer.Option("--force", help="Run it even if it is current, and accept a refused delivery.")
    ] = False,
    comment: Annotated[str, typer.Option(help="Goes into the journal.")] = "",
    version: Annotated[
        int | None, typer.Option(min=1, help="Approve only if this is still the version in place.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run one process, an approval for instance."""
    conclude(
        run_with_progress(
            context, lambda project: project.run(process, period, force=force, comment=comment, seen=version)
        ),
        as_json,
        "Ran",
        "run",
    )


@commands.command(epilog="Example: mspp deliver births new.csv -p 2014-Q1")
def deliver(
    context: typer.Context,
    dataset: Dataset,
    file: Annotated[Path, typer.Argument(metavar="FILE", show_default=False)],
    period: Period = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would change.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Accept a file that looks like an accident.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Try a file and, if it loads, put it where its dataset expects it."""
    done = run_with_progress(
        context, lambda project: project.deliver(dataset, period, file=file, dry_run=dry_run, force=force)
    )
    for suspicion in done.accepted:
        tell(f"Warning: {'To be accepted' if dry_run else 'Accepted'} by force: {suspicion.cause}")
    for warning in done.warnings:
        tell(f"Warning: {warning}")
    if as_json:
        print_json(json_results.delivery(done, with_trial=True))
        return
    say(f"{'Would put' if dry_run else 'Put'} {file.name} in place as {done.file}.")
    if done.untried:
        say(f"It could not be tried: {done.untried}. It is checked when it is loaded.")
    elif not (done.changed or done.held_back):
        say("It holds the same data as the version in place.")
    for collection in first_few(done.changed, say):
        say(f"It gives {collection} new content.")
    for collection in first_few(done.held_back, say):
        say(f"{collection} is archival, so it stays as it is.")
    if not dry_run:
        say("  Next: mspp update")


@commands.command(epilog="Example: mspp start collect_migrations -p 2014-Q1")
def start(context: typer.Context, process: Process, period: Period = None, as_json: Json = False) -> None:
    """Start a long-term external process, and lock its targets."""
    conclude(open_project(context).start(process, period), as_json, "Started", "start")


@commands.command(epilog="Example: mspp finish collect_migrations -p 2014-Q1")
def finish(
    context: typer.Context,
    process: Process,
    period: Period = None,
    result: Annotated[int, typer.Option(help="The result value, for on_result.")] = 0,
    force: Annotated[
        bool, typer.Option("--force", help="Accept a delivery that looks like an accident.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Finish an external process, and load its targets' files."""
    report = run_with_progress(
        context, lambda project: project.finish(process, period, result=result, force=force)
    )
    conclude(report, as_json, "Finished", "finish")


@commands.command(epilog="Example: mspp cancel collect_migrations -p 2014-Q1")
def cancel(context: typer.Context, process: Process, period: Period = None, as_json: Json = False) -> None:
    """Give up an external process. Its targets stay as they were."""
    conclude(open_project(context).cancel(process, period), as_json, "Cancelled", "be cancelled")


def run_with_progress(context: typer.Context, verb: Callable[["Project"], T]) -> T:
    from mspp_dagster.cli.terminal.progress import progress_bars

    with progress_bars() as observer:
        return verb(open_project(context, observer))
