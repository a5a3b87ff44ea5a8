"""Single instances: their timelines, the slowest, their variants, and those that stray from the flow."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mspp_dagster.engines.quoting import literal
from mspp_dagster.errors import UsageError
from mspp_dagster.warehouse.analysis.measures import chosen
from mspp_dagster.warehouse.star import Star

Found = list[dict[str, Any]]

_INSTANCE = (
    "instance, state, started, last_event, seconds, working_seconds, waiting_seconds, executions, open, "
    "rework"
)
_NAMED = "LEFT JOIN dim_task USING (task_key) LEFT JOIN dim_resource USING (resource_key)"


@dataclass(frozen=True)
class Timeline:
    """One instance with its attributes, and its executions, phases and events in order."""

    instance: dict[str, Any]
    attributes: dict[str, str]
    executions: Found
    phases: Found
    events: Found


@dataclass(frozen=True)
class Boundaries:
    """The tasks that instances begin and end with, the commonest first, each with its number of instances.

    A number is None where it is withheld from a viewer.
    """

    first: Mapping[str, int | None]
    last: Mapping[str, int | None]
    """Of the terminated instances only."""


def boundaries(star: Star) -> Boundaries:
    """The tasks that the instances begin and end with."""
    rows = star.records(
        """SELECT task, count(*) FILTER (e.position = 1) AS first,
                  count(*) FILTER (e.position = i.executions AND i.state = 'terminated') AS last
        FROM fact_execution AS e JOIN fact_instance AS i USING (instance_key) JOIN dim_task USING (task_key)
        GROUP BY task"""
    )

    def commonest(side: str) -> dict[str, int]:
        ranked = sorted(rows, key=lambda row: (-row[side], row["task"]))
        return {row["task"]: row[side] for row in ranked if row[side]}

    return Boundaries(commonest("first"), commonest("last"))


def timeline(star: Star, instance: str) -> Timeline:
    """The timeline of the instance with this name. Raises UsageError if there is none."""
    if not (
        found := star.records(f"SELECT instance_key FROM fact_instance WHERE instance = {literal(instance)}")
    ):
        raise UsageError(f'There is no instance "{instance}". mspp events slowest lists some.')
    this = f"WHERE instance_key = {found[0]['instance_key']}"
    events = star.records(
        f"SELECT time, task, lifecycle, resource FROM fact_event {_NAMED} {this} ORDER BY position"
    )
    for event in events:
        event["attributes"] = {}
    for row in star.records(f"FROM event_attribute {this} ORDER BY name"):
        events[row["position"] - 1]["attributes"][row["name"]] = row["value"]
    return Timeline(
        star.records(f"SELECT {_INSTANCE} FROM fact_instance {this}")[0],
        {row["name"]: row["value"] for row in star.records(f"FROM instance_attribute {this} ORDER BY name")},
        star.records(
            "SELECT task, phase, resource, state, started, ended, seconds, waiting_seconds, is_rework "
            f"FROM fact_execution {_NAMED} {this} ORDER BY position"
        ),
        star.records(
            f"SELECT phase, started, ended, seconds, executions FROM fact_phase {this} ORDER BY position"
        ),
        events,
    )


def slowest(star: Star, where: Mapping[str, str], limit: int) -> Found:
    """The instances that have taken longest, among those that `where` selects."""
    return star.records(
        f"SELECT {_INSTANCE} FROM fact_instance WHERE {chosen(star, where)} "
        f"ORDER BY seconds DESC, instance_key LIMIT {limit:d}"
    )


def variants(star: Star, where: Mapping[str, str], limit: int) -> Found:
    """The commonest sequences of tasks, each with its number of instances, its share and its mean time."""
    return star.records(
        f"""WITH commonest AS (
            SELECT variant, count(*) AS instances, count(*) / sum(count(*)) OVER () AS share,
                   avg(seconds) AS mean_seconds, min(instance_key) AS example
            FROM fact_instance WHERE {chosen(star, where)}
            GROUP BY variant ORDER BY instances DESC, example LIMIT {limit:d}
        )
        SELECT variant, instances, share, mean_seconds,
               coalesce(list(task ORDER BY position) FILTER (task IS NOT NULL), []) AS tasks
        FROM commonest LEFT JOIN fact_execution ON instance_key = example LEFT JOIN dim_task USING (task_key)
        GROUP BY variant, instances, share, mean_seconds, example ORDER BY instances DESC, example"""
    )


def strays(star: Star, where: Mapping[str, str]) -> Found:
    """Each instance that leaves the flow, at the first step that does."""
    return star.records(
        f"""SELECT instance, time, previous_step, step,
                   count(*) OVER (PARTITION BY instance_key) AS departures
        FROM fact_stray JOIN fact_instance USING (instance_key) WHERE {chosen(star, where)}
        QUALIFY row_number() OVER (PARTITION BY instance_key ORDER BY position) = 1
        ORDER BY time, instance_key"""
    )
