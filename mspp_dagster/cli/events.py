"""The commands of `mspp events` that load events, and pass them on."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mspp_dagster.cli.event_questions import Workflow, asking, lasting, print_rows
from mspp_dagster.cli.options import Json, open_project
from mspp_dagster.cli.terminal.output import FAILED, moment, print_json, say, tell
from mspp_dagster.errors import UsageError
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.warehouse.report import Loaded, Report

_EDGES = 15

commands = typer.Typer(rich_markup_mode=None)


@commands.command(epilog="Example: mspp events load permits receipt.xes.gz")
def load(
    context: typer.Context,
    workflow: Workflow,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", show_default=False)] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source that the files are from.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When a snapshot was taken. By default now.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Accept a snapshot that was loaded before and since replaced.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Load files of events, or else poll the workflow's sources. Then report."""
    try:
        taken = datetime.fromisoformat(at) if at else None
    except ValueError:
        raise UsageError(f'"{at}" is not a time. Write one like 2024-03-01T06:00:00Z.') from None
    taken = taken and taken.replace(tzinfo=taken.tzinfo or UTC)
    found = open_project(context).events.load(workflow, *files or (), source=source, at=taken, force=force)
    assert found.load is not None
    _tell_of(workflow, found.load)
    _print_report(found, as_json)
    if found.load.failed:
        raise typer.Exit(FAILED)


@commands.command(epilog="Example: mspp events report permits")
def report(context: typer.Context, workflow: Workflow, as_json: Json = False) -> None:
    """Report instances, variants, tasks and the task graph."""
    _print_report(open_project(context).events.report(workflow), as_json)


@commands.command(epilog="Example: mspp events poll ordering --every 5")
def poll(
    context: typer.Context,
    workflow: Annotated[str | None, typer.Argument(metavar="[WORKFLOW]", show_default=False)] = None,
    every: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0.1, help="Go on until stopped.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Load what the sources have that is new, raise the alerts that are due, and publish."""
    from mspp_dagster.project.verbs.workflows import PollOptions

    events, before = open_project(context).events, dict[str, list[str]]()
    while True:
        polled = events.poll(workflow, doing=PollOptions(unattended=every is not None))
        for name, loaded in polled.items():
            trouble = [*loaded.failed, *loaded.warnings]
            if loaded.rejected:
                trouble.append("rejected")
            if every is None or loaded.added or loaded.alerts or trouble != before.get(name, []):
                _tell_of(name, loaded)
            before[name] = trouble
        if every is None:
            break
        time.sleep(every)
    if as_json:
        print_json(polled)
    elif not polled:
        say("The model declares no workflow.")
    if any(loaded.failed for loaded in polled.values()):
        raise typer.Exit(FAILED)


@commands.command(epilog="Example: mspp events rejects ordering")
def rejects(
    context: typer.Context,
    workflow: Workflow,
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=1, help="20, or all with --json.")] = None,
    discard: Annotated[bool, typer.Option("--discard", help="Delete them all, for good.")] = False,
    as_json: Json = False,
) -> None:
    """List the events that are kept aside, with the reasons."""
    if discard:
        count = open_project(context).events.discard_rejects(workflow)
        if as_json:
            print_json(json_results.discarded(count))
        else:
            say(f"Deleted {counted(count, 'rejected event')}.")
        return
    limit = limit or (None if as_json else 20)
    found = open_project(context).events.rejects(workflow, limit=limit)
    print_rows(found, as_json, ["file", "record", "reason", "fields"], "No event is kept aside.")
    if not as_json and len(found) == limit:
        say(f"These are the first {limit:,}. -n lists more.")


@commands.command(epilog="Example: mspp events replay ordering")
def replay(context: typer.Context, workflow: Workflow, as_json: Json = False) -> None:
    """Try the rejected events again, with the model as it is now."""
    loaded = open_project(context).events.replay(workflow)
    _tell_of(workflow, loaded)
    if as_json:
        print_json(loaded)


@commands.command(epilog="Example: mspp events reset permits")
def reset(
    context: typer.Context,
    workflow: Workflow,
    keep_events: Annotated[
        bool, typer.Option("--keep-events", help="Only accept that the log's mapping was edited.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Forget all of a workflow's events and offsets."""
    if not (yes or keep_events):
        raise UsageError(
            f"This deletes every stored event of {workflow}, also those that no file has. To go on, "
            "add --yes."
        )
    open_project(context).events.reset(workflow, keep_events=keep_events)
    if as_json:
        print_json(json_results.reset(workflow, keep_events))
    else:
        say(f"The events of {workflow} are kept." if keep_events else f"{workflow} is empty.")


@commands.command(epilog="Example: mspp events explain ordering order_accepted")
def explain(
    context: typer.Context,
    workflow: Workflow,
    mapping: Annotated[str | None, typer.Argument(metavar="[MAPPING]", show_default=False)] = None,
    script: Annotated[
        str | None,
        typer.Option(metavar="duckdb|postgresql", help="Print only the SQL, from events to facts."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the logical mappings, and their SQL for DuckDB and PostgreSQL."""
    import yaml

    found = open_project(context).events.explain(workflow, mapping)
    if script is not None and script not in found.scripts:
        raise UsageError(f"--script takes {' or '.join(found.scripts)}.")
    if as_json:
        print_json(found)
    elif script:
        say(found.scripts[script])
    else:
        for explained in found.mappings:
            say(f"== {explained.mapping}: {explained.type} {explained.task or explained.entity}\n\nLogical:")
            say(yaml.safe_dump(explained.logical, sort_keys=False, allow_unicode=True, width=110))
            say(
                f"DuckDB:\n{explained.physical['duckdb']}\n\nPostgreSQL:\n{explained.physical['postgresql']}\n"
            )


@commands.command(epilog="Example: mspp events export ordering -o ordering.xes.gz")
def export(
    context: typer.Context,
    workflow: Workflow,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .xes or .xes.gz file.")],
    as_json: Json = False,
) -> None:
    """Write the events as XES, for process mining tools."""
    asking(context, workflow).export(workflow, output)
    if as_json:
        print_json({"file": str(output)})
    else:
        say(f"Wrote {output}.")


@commands.command(epilog="Example: mspp events publish ordering --connection bi")
def publish(
    context: typer.Context,
    workflow: Workflow,
    connection: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the declared one.")
    ] = None,
    schema: Annotated[str | None, typer.Option(metavar="NAME", help="By default process_warehouse.")] = None,
    as_json: Json = False,
) -> None:
    """Bring the copy of the star schema in PostgreSQL up to date."""
    changed = open_project(context).events.publish(workflow, connection=connection, schema=schema)
    if as_json:
        print_json(json_results.published(workflow, changed))
    else:
        say(f"{workflow} is published." if changed else f"The copy of {workflow} was up to date.")


def _tell_of(workflow: str, loaded: "Loaded") -> None:
    alerts = f" New SLA breaches: {loaded.alerts:,}." if loaded.alerts else ""
    tell(
        f"{workflow}: {counted(loaded.added, 'event')} added, {loaded.known:,} known, "
        f"{loaded.rejected:,} rejected.{alerts}"
    )
    for message in (*loaded.warnings, *loaded.failed):
        tell(message)


def _print_report(found: "Report", as_json: bool) -> None:
    from mspp_dagster.warehouse.report import left_out

    for warning in (*found.warnings, *left_out(found)):
        tell(warning)
    if as_json:
        print_json(found)
    elif not found.events:
        say(f"{found.workflow} has no events yet.")
    else:
        counts = (
            counted(found.instances, "instance"),
            counted(found.events, "event"),
            counted(found.variants, "variant"),
        )
        as_of = f" Last loaded at {moment(found.loaded)} UTC." if found.loaded else ""
        say(
            f"{', '.join(counts)}. An instance lasts {lasting(found.mean_instance_seconds)} on "
            f"average.{as_of}\n"
        )
        print_rows([vars(task) for task in found.tasks], False)
        if edges := sorted(found.edges, key=lambda edge: -(edge.count or 0))[:_EDGES]:
            say()
            print_rows([vars(edge) for edge in edges], False)
        if len(edges) < len(found.edges):
            say(f"These are the commonest {len(edges)} of {len(found.edges):,} edges. --json lists them all.")
