"""Commands that run work: update, run, deliver, start, finish and cancel."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mspp_dagster.cli.options import Dataset, Json, Period, Process, open_project
from mspp_dagster.cli.terminal.output import named, print_json, say, tell
from mspp_dagster.cli.terminal.repeated_messages import folded
from mspp_dagster.errors import UsageError
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted, pairs

if TYPE_CHECKING:
    from mspp_dagster.project.project import Project
    from mspp_dagster.work.running.reports import RunReport

FAILED, REFUSED = 1, 3
_LISTED = 30
_CONDEMNED_LISTED = 3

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
    for collection in _some(done.changed, say):
        say(f"It gives {collection} new content.")
    for collection in _some(done.held_back, say):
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


def conclude(report: "RunReport", as_json: bool, did: str, refusal: str | None, strict: bool = False) -> None:
    """With `refusal`, the verb that a waiting item was refused: the user had asked for that very item."""
    if as_json:
        print_json(json_results.report(report))
    else:
        for ran in _some(report.ran, say):
            outcome = "new version" if ran.changed else ran.quality
            say(f"{did} {named(ran.process, ran.period)}{f': {outcome}' if outcome else ''}")
    tell_of_trouble(report)
    if refusal or not as_json:
        print_waiting(report, refusal)
    print_condemned(report)
    if not as_json and not refusal and (report.ran or report.failed or report.waiting):
        say(
            f"{len(report.ran):,} {did.lower()}, {len(report.failed):,} failed, "
            f"{len(report.waiting):,} waiting."
        )
    elif not as_json and not (report.ran or report.failed or report.waiting or report.condemned):
        say("Nothing to do: it is all current.")
    if report.failed or (report.waiting and (refusal or strict)) or (report.condemned and strict):
        raise typer.Exit(FAILED if report.failed else REFUSED)


def tell_of_trouble(report: "RunReport") -> None:
    for fold in _some(list(folded(report.failed, lambda failure: failure.error)), tell):
        tell(f"{named(fold.first.process, fold.first.period)} failed: {fold.first.error}{fold.remark}")
    for warning in report.warnings:
        tell(f"Warning: {warning}")
    if report.undelivered:
        tell(f"Messages that could not be delivered: {report.undelivered:,}. See mspp outbox.")


def print_condemned(report: "RunReport") -> None:
    for found in report.condemned[:_CONDEMNED_LISTED]:
        tell(f"Warning: {found.reason}.")
    if report.condemned:
        count = counted(len(report.condemned), "collection")
        tell(f"{count} cannot be approved, exported or published until such a source is mended or waived.")
        if step := report.condemned[0].next:
            tell(f"  Next: {step}")


def print_waiting(report: "RunReport", refusal: str | None) -> None:
    write = tell if refusal else say
    direct = [wait for wait in report.waiting if refusal or not wait.knock_on]
    advised = False
    for fold in _some(list(folded(direct, lambda wait: f"{wait.reason} {wait.next}")), write):
        first = fold.first
        reason = first.unadvised if advised and first.unadvised else first.reason  # Said once is enough.
        advised |= first.unadvised is not None
        verb = f"cannot {refusal}" if refusal else "waits"
        write(f"{named(first.process, first.period)} {verb}: {reason}.{fold.remark}")
        if first.next:
            write(f"  Next: {fold.widen(first.next)}")
    if behind := len(report.waiting) - len(direct):
        write(f"{counted(behind, 'more run')} must wait for sources that are not current.")


def _some(things: Sequence[T], write: Callable[[str], None]) -> Iterator[T]:
    yield from things[:_LISTED]
    if len(things) > _LISTED:
        write(f"... and {len(things) - _LISTED:,} more. --json lists them all.")
