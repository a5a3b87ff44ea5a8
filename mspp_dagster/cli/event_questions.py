"""The commands of `mspp events` that ask where the time goes."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mspp_dagster.cli.options import Json, open_project
from mspp_dagster.cli.terminal.output import moment, print_json, print_table, say, tell
from mspp_dagster.texts import pairs

if TYPE_CHECKING:
    from mspp_dagster.project.verbs.events import Events

Workflow = Annotated[str, typer.Argument(metavar="WORKFLOW", show_default=False)]
Where = Annotated[
    list[str] | None, typer.Option(metavar="LEVEL=VALUE", help="Only these. It can be repeated.")
]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to list.")]

_OF_INSTANCES = {
    **{name: name for name in ("instances", "active", "steps")},
    "mean": "mean_seconds",
    "median done": "median_seconds_to_completion",
    "p90 done": "p90_seconds_to_completion",
    "max": "max_seconds",
    "working": "mean_working_seconds",
    "waiting": "mean_waiting_seconds",
    "rework": "rework_steps",
}
_OF_STEPS = {
    **{name: name for name in ("instances", "steps")},
    "open": "active_steps",
    "mean": "mean_step_seconds_to_completion",
    "median": "median_step_seconds_to_completion",
    "p90": "p90_step_seconds_to_completion",
    "max": "max_step_seconds_to_completion",
    "waiting": "mean_step_waiting_seconds",
    "rework": "rework_steps",
}

commands = typer.Typer(rich_markup_mode=None)


def lasting(seconds: float | None) -> str:
    """In its two largest units."""
    if seconds is None or seconds < 59.995:
        return "" if seconds is None else f"{round(seconds, 2):g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return f"{days}d {hours}h" if days else f"{hours}h {minutes}m" if hours else f"{minutes}m {rest}s"


def _cell(name: str, value: Any) -> object:
    if "seconds" in name:
        return lasting(value)
    if isinstance(value, list | dict):
        return " > ".join(value) if isinstance(value, list) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, bool | float):
        return ("yes" if value else "") if isinstance(value, bool) else f"{value:.1%}"
    return moment(value) if isinstance(value, datetime) else value


def print_rows(
    rows: Sequence[Mapping[str, Any]],
    as_json: bool,
    columns: Sequence[str] = (),
    nothing: str = "There are none.",
) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        say(nothing)
    else:
        columns = [name for name in columns or rows[0] if any(row[name] is not None for row in rows)]
        header = [name.replace("seconds", "").replace("_", " ").strip() or "took" for name in columns]
        print_table(header, [[_cell(name, row[name]) for name in columns] for row in rows])


def asking(context: typer.Context, workflow: str | None) -> "Events":
    """The verbs, after saying what their answers leave out."""
    events = open_project(context).events
    for warning in events.warnings(workflow):
        tell(warning)
    return events


def _level_value(row: Mapping[str, Any], level: str) -> object:
    if level == "variant" and "tasks" in row:
        return _cell("tasks", row["tasks"]) or "(no task)"
    return row["by"].get(level, "(all)")


def _conditions(where: list[str] | None) -> dict[str, str]:
    return pairs("--where", where, "month=2024-03")


@commands.command(epilog="Example: mspp events measures ordering --by month,task --where vendor=V1")
def measures(
    context: typer.Context,
    workflow: Annotated[str | None, typer.Argument(metavar="[WORKFLOW]", show_default=False)] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LEVEL,...", help="task, phase, resource, instance, month, an attribute and more."
        ),
    ] = None,
    where: Where = None,
    rollup: Annotated[bool, typer.Option("--rollup", help="With the totals at each level.")] = False,
    as_json: Json = False,
) -> None:
    """Counts, durations, waiting and rework, rolled up or drilled down. --json has every measure."""
    levels, conditions = [level.strip() for text in by or () for level in text.split(",")], _conditions(where)
    found = asking(context, workflow).measures(workflow, by=levels, where=conditions, rollup=rollup)
    if as_json or not found:
        print_rows(found, as_json)
        return
    shown = _OF_STEPS if {"task", "phase", "resource"} & {*levels, *conditions} else _OF_INSTANCES
    names = max((list(row["by"]) for row in found), key=len)
    print_table(
        [*names, *shown],
        [
            [*(_level_value(row, n) for n in names), *(_cell(n, row[n]) for n in shown.values())]
            for row in found
        ],
    )


@commands.command(epilog="Example: mspp events timeline ordering 123")
def timeline(
    context: typer.Context,
    workflow: Workflow,
    instance: Annotated[str, typer.Argument(metavar="INSTANCE", show_default=False)],
    events: Annotated[bool, typer.Option("--events", help="Its events in place of its executions.")] = False,
    as_json: Json = False,
) -> None:
    """Show one instance, step by step. Times are in UTC."""
    found = asking(context, workflow).timeline(workflow, instance)
    if as_json:
        print_json(found)
        return
    print_rows([found.instance], False)
    for rows in filter(None, [found.events] if events else [found.phases, found.executions]):
        say()
        print_rows(rows, False)


@commands.command(epilog="Example: mspp events slowest ordering")
def slowest(
    context: typer.Context, workflow: Workflow, where: Where = None, limit: Limit = 10, as_json: Json = False
) -> None:
    """List the instances that have taken longest."""
    print_rows(asking(context, workflow).slowest(workflow, where=_conditions(where), limit=limit), as_json)


@commands.command(epilog="Example: mspp events variants ordering -n 5")
def variants(
    context: typer.Context, workflow: Workflow, where: Where = None, limit: Limit = 10, as_json: Json = False
) -> None:
    """List the commonest sequences of tasks."""
    found = asking(context, workflow).variants(workflow, where=_conditions(where), limit=limit)
    print_rows(found, as_json, ["instances", "share", "mean_seconds", "tasks"])


@commands.command(epilog="Example: mspp events strays ordering")
def strays(context: typer.Context, workflow: Workflow, where: Where = None, as_json: Json = False) -> None:
    """List the instances that leave the declared flow, and where they first do."""
    found = asking(context, workflow).strays(workflow, where=_conditions(where))
    print_rows(found, as_json, nothing="Every instance keeps to the flow.")


@commands.command(epilog="Example: mspp events slas ordering")
def slas(context: typer.Context, workflow: Workflow, limit: Limit = 10, as_json: Json = False) -> None:
    """Show how each SLA stands now, with its latest breaches."""
    found = asking(context, workflow).slas(workflow, limit=limit)
    print_rows(
        [vars(result) for result in found],
        as_json,
        ["sla", "met", "running", "breached"],
        f"{workflow} has no SLA.",
    )
    for row in found:
        for task in row.unseen_tasks:
            tell(f'The SLA {row.sla} names the task "{task}", which no event has. Check its spelling.')
        if row.breaches and not as_json:
            say(f"\nThe latest breaches of {row.sla}:")
            print_rows(row.breaches, False)


@commands.command(
    epilog='Example: mspp events sql "SELECT state, count(*) FROM fact_instance GROUP BY state"'
)
def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(metavar="QUERY", show_default=False)],
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="Rows to print. --json has all.")] = 50,
    as_json: Json = False,
) -> None:
    """Query the star schema, in DuckDB's dialect."""
    rows = asking(context, None).sql(query)
    if as_json:
        print_json(rows)
        return
    first = list(rows.head(limit + 1).as_text())
    print_table(list(rows.columns), first[:limit], clip=True)
    if len(first) > limit:
        say(f"These are the first {limit:,} rows. -n prints more.")


@commands.command(epilog="Example: mspp events why -p 2015-Q4")
def why(
    context: typer.Context,
    period: Annotated[str, typer.Option("--period", "-p", metavar="PERIOD", help="2014-Q1.")],
    dataset: Annotated[str | None, typer.Argument(metavar="[DATASET]", show_default=False)] = None,
    latest: Annotated[
        bool, typer.Option("--latest", help="Explain the last correction, not the first build.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show why a period took as long as it did: its critical path, and what that waited for."""
    found = open_project(context).events.why(period, dataset, latest=latest)
    if as_json:
        print_json(found)
    elif found.ready:
        verdict = (
            f", {lasting(found.seconds_late)} late"
            if found.seconds_late
            else ", in time"
            if found.due
            else ""
        )
        say(f"{found.dataset} {found.period} was ready at {moment(found.ready)} UTC{verdict}.")
        spent = sorted(found.seconds.items(), key=lambda pair: -pair[1])
        say(
            ", ".join(f"{cause} {lasting(seconds)}" for cause, seconds in spent if seconds).capitalize()
            + ".\n"
        )
        print_rows([vars(leg) for leg in found.path], False)
    if found.unbuilt:
        tell(f"{found.period} still lacks {', '.join(found.unbuilt)}.")
        tell(f"  Next: mspp why {found.unbuilt[-1]} -p {found.period}")
