"""`mspp dq`: assessing, and reading what assessments say."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mspp_dagster.cli.browsing import Limit, print_rows
from mspp_dagster.cli.options import Json, Period, open_project
from mspp_dagster.cli.running import run_with_progress
from mspp_dagster.cli.terminal.output import FAILED, moment, named, print_filled, print_json, say, tell
from mspp_dagster.cli.terminal.run_output import tell_of_trouble
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.dq.reports.reporting import Measured
    from mspp_dagster.project.verbs.quality import Answer

Subject = Annotated[str, typer.Argument(metavar="SUBJECT", show_default=False)]
AnySubject = Annotated[str | None, typer.Argument(metavar="[SUBJECT]", show_default=False)]
By = Annotated[
    list[str] | None, typer.Option("--by", metavar="SCOPE,...", help="Break it down by these scopes.")
]
Stale = Annotated[bool, typer.Option("--stale", help="Export an assessment that is not current.")]

_CAVEATS = 5

commands = typer.Typer()


@commands.command(epilog="Example: mspp dq assess birth_records -p 2014-Q1")
def assess(
    context: typer.Context,
    subject: AnySubject = None,
    period: Period = None,
    force: Annotated[bool, typer.Option("--force", help="Run the rules even if nothing changed.")] = False,
    as_json: Json = False,
) -> None:
    """Judge the data that is in place, where it or the rules have changed."""
    done = run_with_progress(context, lambda project: project.dq.assess(subject, period, force=force))
    tell_of_trouble(done)
    if unbuilt := [wait for wait in done.waiting if "no data yet" in wait.reason or not wait.knock_on]:
        first = unbuilt[0]
        more = f", and {len(unbuilt) - 1:,} more" if len(unbuilt) > 1 else ""
        tell(f"{named(first.process, first.period)} waits: {first.reason}{more}.\n  Next: mspp update")
    _print_measured(open_project(context).dq.report(subject, period), as_json)
    if done.failed:
        raise typer.Exit(FAILED)


@commands.command(epilog="Example: mspp dq report birth_records --by region")
def report(
    context: typer.Context,
    subject: AnySubject = None,
    period: Period = None,
    by: By = None,
    history: Annotated[bool, typer.Option("--history", help="Earlier assessments too.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also write an .html file.")] = None,
    as_json: Json = False,
) -> None:
    """Show the latest value and state of each dimension."""
    verbs = open_project(context).dq
    rows = verbs.report(subject, period, by=by or (), history=history)
    if output is not None:
        verbs.write_report(output, subject, period)
        tell(f"Wrote {output}.")
    _print_measured(rows, as_json, history)


def _print_measured(rows: "Answer[Measured]", as_json: bool, history: bool = False) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        say("There is no assessment to show.")
    else:
        scopes = list(rows[0].scope)
        print_filled(
            [
                "subject",
                "period",
                "dimension",
                "context",
                *scopes,
                "value",
                "assessment",
                "",
                "as of (UTC)",
                "definition",
            ],
            [
                [
                    *(row.subject, row.period, row.dimension, row.context, *map(_scope, row.scope.values())),
                    *(_value(row.value), row.assessment),
                    ", ".join(
                        filter(None, ["waived" if row.waived else "", "" if row.current else "not current"])
                    ),
                    *((moment(row.time), row.definition) if history else (None, None)),
                ]
                for row in rows
            ],
            clip=True,
        )
    _warn(rows.caveats)


def _value(value: float | None) -> object:
    """Cut and not rounded, so that 0.9699999 never reads as 0.97."""
    from decimal import ROUND_DOWN, Decimal

    if value is None or abs(value) >= 1e15 or 0 < abs(value) < 1e-6:
        return value
    return Decimal(repr(value)).quantize(Decimal("0.000001"), ROUND_DOWN)


def _scope(value: object) -> object:
    return "(empty)" if value is None else value


def _warn(caveats: Sequence[str]) -> None:
    if caveats:
        more = f"; and {len(caveats) - _CAVEATS:,} more" if len(caveats) > _CAVEATS else ""
        tell(f"Warning: {'; '.join(caveats[:_CAVEATS])}{more}.\n  Next: mspp update")


@commands.command(epilog="Example: mspp dq rules birth_records -p 2014-Q1 --by region")
def rules(
    context: typer.Context, subject: Subject, period: Period = None, by: By = None, as_json: Json = False
) -> None:
    """Count the rows that each rule judged, and those that failed."""
    rows = open_project(context).dq.rules(subject, period, by=by or ())
    if as_json:
        print_json(rows)
    elif not rows:
        say("There are no counts to show.")
    else:
        print_filled(
            ["period", "rule", *rows[0].scope, "total", "failed", ""],
            [
                [
                    row.period,
                    row.rule,
                    *map(_scope, row.scope.values()),
                    row.total,
                    row.failed,
                    "" if row.current else "not current",
                ]
                for row in rows
            ],
            clip=True,
        )
    _warn(rows.caveats)


@commands.command(epilog="Example: mspp dq violations birth_records region_known -o violations.xlsx")
def violations(
    context: typer.Context,
    subject: Subject,
    rule: Annotated[str, typer.Argument(metavar="RULE", show_default=False)],
    period: Period = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .xlsx, .csv, .parquet or .json file.")
    ] = None,
    stale: Stale = False,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List or export the rows that fail a rule."""
    found = open_project(context).dq.violations(subject, rule, period)
    if output is not None:
        warnings = found.export(output, stale)
        tell(
            "\n".join(
                [
                    f"Wrote {counted(len(found), 'row')} to {output}.",
                    *(f"Warning: {warning}" for warning in warnings),
                ]
            )
        )
        if as_json:
            print_json({"file": str(output), "rows": len(found), "warnings": warnings})
    elif as_json:
        print_json(found.rows)
    elif len(found):
        print_rows(found.rows, len(found), limit)
    elif not found.failed:
        say(f"No row fails {rule}.")
    if found.failed > len(found):
        tell(
            f"{len(found):,} of {counted(found.failed, 'violation')} are kept. "
            f"The subject's samples says how many."
        )
    _warn(found.caveats)


@commands.command(epilog="Example: mspp dq actions")
def actions(context: typer.Context, as_json: Json = False) -> None:
    """List the actions that have fired, oldest first."""
    fired = open_project(context).dq.actions()
    if as_json:
        print_json(fired)
        return
    if not fired:
        say("No action has fired.")
        return
    print_filled(
        ["subject", "period", "dimension", "context", "change", "type", "to", "state"],
        [
            [
                *(
                    action.subject,
                    action.period,
                    action.dimension,
                    action.context,
                    f"{action.start} to {action.end}",
                    action.type,
                ),
                ", ".join(action.to),
                "delivered" if action.delivered else "undeliverable" if action.undeliverable else "waiting",
            ]
            for action in fired
        ],
        clip=True,
    )
    for error in dict.fromkeys(action.error for action in fired if action.error and not action.delivered):
        say(error)


@commands.command(epilog="Example: mspp dq alerts")
def alerts(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Those that were acknowledged too.")] = False,
    as_json: Json = False,
) -> None:
    """List the alerts that nobody has acknowledged."""
    found = open_project(context).dq.alerts(everything)
    if as_json:
        print_json(found)
        return
    for listed in found:
        seen = f", acknowledged by {listed.acknowledged_by}" if listed.acknowledged else ""
        urgent = ", urgent" if listed.urgent else ""
        recovered = ", recovered" if listed.recovered else ""
        say(f"Alert {listed.id}{urgent}{recovered}, {moment(listed.at)} UTC{seen}: {listed.title}")
        lines = [*listed.text.splitlines(), *(f"Note by {note.by}: {note.text}" for note in listed.notes)]
        say("".join(f"  {line}\n" for line in lines if line))
    waiting = [str(raised.id) for raised in found if not raised.acknowledged]
    say(f"Next: mspp dq ack {' '.join(waiting[:20])}" if waiting else "No alert is open.")


@commands.command(epilog='Example: mspp dq ack 3 --note "The provider will resend"')
def ack(
    context: typer.Context,
    numbers: Annotated[list[int], typer.Argument(metavar="ALERT...", show_default=False)],
    note: Annotated[str, typer.Option(help="For the journal.")] = "",
    as_json: Json = False,
) -> None:
    """Acknowledge alerts."""
    verbs = open_project(context).dq
    verbs.acknowledge(*numbers, note=note)
    if as_json:
        print_json([alert for alert in verbs.alerts(everything=True) if alert.id in numbers])
    else:
        say(f"Acknowledged {counted(len(set(numbers)), 'alert')}.")


@commands.command(
    epilog='Example: mspp dq waive birth_records -p 2014-Q1 --reason "Confirmed by the registry"'
)
def waive(
    context: typer.Context,
    subject: Subject,
    reason: Annotated[str, typer.Option(help="Why, for the record.", show_default=False)],
    period: Period = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take the waiver back.")] = False,
    as_json: Json = False,
) -> None:
    """Let one version through in spite of its assessment, in your name."""
    waivers = open_project(context).dq.waive(subject, period, reason=reason, withdraw=withdraw)
    if as_json:
        print_json(waivers)
    elif withdraw:
        say("The waiver is withdrawn. What was built meanwhile stays as it is.")
    for waiver in () if as_json else waivers:
        version = f"version {waiver.version} of {named(waiver.dataset, waiver.period)}"
        say(
            f"{waiver.by} waived the {' and '.join(waiver.dimensions)} of {waiver.subject} for {version}.\n  "
            f"Next: mspp update"
        )
