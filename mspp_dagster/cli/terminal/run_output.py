"""What a command prints about the work that it ran, and the exit code that goes with that."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import typer

from mspp_dagster.cli.terminal.output import FAILED, REFUSED, named, print_json, say, tell
from mspp_dagster.cli.terminal.repeated_messages import folded
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.work.running.reports import RunReport

_LISTED = 30
_CONDEMNED_LISTED = 3

T = TypeVar("T")


def conclude(report: "RunReport", as_json: bool, did: str, refusal: str | None, strict: bool = False) -> None:
    """With `refusal`, the verb that a waiting item was refused: the user had asked for that very item."""
    if as_json:
        print_json(json_results.report(report))
    else:
        for ran in first_few(report.ran, say):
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
    for fold in first_few(list(folded(report.failed, lambda failure: failure.error)), tell):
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
    for fold in first_few(list(folded(direct, lambda wait: f"{wait.reason} {wait.next}")), write):
        first = fold.first
        reason = first.unadvised if advised and first.unadvised else first.reason  # Said once is enough.
        advised |= first.unadvised is not None
        verb = f"cannot {refusal}" if refusal else "waits"
        write(f"{named(first.process, first.period)} {verb}: {reason}.{fold.remark}")
        if first.next:
            write(f"  Next: {fold.widen(first.next)}")
    if behind := len(report.waiting) - len(direct):
        write(f"{counted(behind, 'more run')} must wait for sources that are not current.")


def first_few(things: Sequence[T], write: Callable[[str], None]) -> Iterator[T]:
    yield from things[:_LISTED]
    if len(things) > _LISTED:
        write(f"... and {len(things) - _LISTED:,} more. --json lists them all.")
