"""Commands that look at what happened: history, log and outbox."""

from typing import TYPE_CHECKING, Annotated

import typer

from mspp_dagster.cli.options import Json, Period, Process, open_project
from mspp_dagster.cli.terminal.output import moment, named, print_json, print_table, say, tell

if TYPE_CHECKING:
    from mspp_dagster.work.notifications.outbox import Message

_EVENTS = 50

commands = typer.Typer()


@commands.command(epilog="Example: mspp history balance -p 2014-Q1")
def history(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[DATASET|PROCESS]", show_default=False)] = None,
    period: Period = None,
    last: Annotated[
        int | None,
        typer.Option("--last", "-n", min=1, help=f"Entries to list: {_EVENTS}, or all with --json."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the journal: who ran, changed and approved what, and when."""
    from mspp_dagster.work.journal.entry_text import describe

    last = last or (None if as_json else _EVENTS)
    events = open_project(context).history(name, period, last=last)
    if as_json:
        print_json(events)
    elif not events:
        say("Nothing has happened yet.")
    else:
        rows = [
            [moment(event.at), event.actor, event.run, event.process, event.period, describe(event)]
            for event in events
        ]
        print_table(["time (UTC)", "who", "run", "process", "period", "what"], rows)
        if len(events) == last:
            say(f"These are the last {last:,} entries. -n lists more.")


@commands.command(epilog="Example: mspp log prepare_balance -p 2014-Q1")
def log(
    context: typer.Context,
    process: Process,
    period: Period = None,
    everything: Annotated[bool, typer.Option("--all", help="Every run, not only the latest.")] = False,
    as_json: Json = False,
) -> None:
    """Print the saved log of a process's latest run."""
    runs = open_project(context).log(process, period, last=None if everything else 1)
    if as_json:
        print_json(runs)
        return
    if not runs:
        say(f"{named(process, period)} has not run yet.")
    for run in runs:
        say(
            f"Run {run.id}: {named(run.process, run.period)}, {run.state}. "
            f"Started by {run.actor} at {moment(run.started)} UTC."
        )
        for line in (run.log or run.error or "").splitlines():
            say(f"  {line}")


@commands.command(epilog="Example: mspp outbox --send")
def outbox(
    context: typer.Context,
    send: Annotated[bool, typer.Option("--send", help="Try them all first, refused ones too.")] = False,
    drop: Annotated[
        list[int] | None, typer.Option("--drop", metavar="ID", help="Give up this message for good.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Those that were delivered, cancelled or dropped too.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the notifications and publications that have not been delivered."""
    project = open_project(context)
    messages = project.outbox(
        send=send, everything=everything, drop=drop or (), on_cancel=lambda text: tell(f"Warning: {text}")
    )
    for number in drop or ():
        tell(f"Message {number} will not be sent.")
    if as_json:
        print_json(messages)
    elif not messages:
        say("No notification is waiting.")
    else:
        rows = [
            [message.id, moment(message.created), message.recipient, message.subject, _state(message)]
            for message in messages
        ]
        print_table(["id", "queued (UTC)", "to", "subject", "state"], rows)
        waiting = [message for message in messages if message.state in ("waiting", "refused")]
        if project.model().settings.mail is None and any(message.channel == "mail" for message in waiting):
            say("Mail waits here until settings.mail names a server.")
        if failed := next((message for message in waiting if message.error), None):
            say(f"  Next: mend the cause and run mspp outbox --send, or mspp outbox --drop {failed.id}")


def _state(message: "Message") -> str:
    if message.error is None:
        return message.state
    later = f" It is tried again after {moment(message.retry_at)}." if message.retry_at else ""
    return f"{message.state}: {message.error.rstrip('.')}.{later}"
