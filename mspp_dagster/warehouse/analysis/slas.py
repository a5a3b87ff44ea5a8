"""Service level agreements: which are breached by now, and the one alert about each breach."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from mspp_dagster.engines.quoting import literal, parquet_scan
from mspp_dagster.formats.readers.delivery import printable
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.model.workflows.entries import SlaEntry
from mspp_dagster.warehouse.relations import Relations
from mspp_dagster.warehouse.star import Star
from mspp_dagster.warehouse.workflow_store import WorkflowStore
from mspp_dagster.work.items import Notice
from mspp_dagster.work.notifications.chat import CHAT

_LISTED = 50


@dataclass(frozen=True)
class SlaStatus:
    """How one SLA stands: how often it was met or breached, and its latest breaches."""

    sla: str
    met: int | None
    """The three counts are None where they are withheld from a viewer."""
    running: int | None
    """Not over yet, and still in time."""
    breached: int | None
    breaches: list[dict[str, Any]]
    """The latest. One with `ended_without` will never get there, and so has no `seconds_late`.

    Any other without `stopped` is still going on.
    """
    unseen_tasks: list[str]
    """Those that it names and no event has, which may be a slip."""


def _clocks(workflow: Workflow, sla: SlaEntry) -> str:
    """When each clock of the SLA started, and when it stopped if it has.

    An SLA with `until` also has `ended_without`: when the instance ended, if it never did that task.
    """

    def done(task: str) -> str:
        return f"fact_execution AS e JOIN dim_task AS t ON t.task_key = e.task_key AND task = {literal(task)}"

    if sla.silent:
        return (
            "SELECT instance_key, instance, last_event AS started, NULL::TIMESTAMP AS stopped "
            "FROM fact_instance WHERE state = 'active'"
        )
    if sla.task:
        return (
            "SELECT instance_key, instance, e.started, coalesce(e.ended, i.ended) AS stopped "
            f"FROM {done(sla.task)} "
            "JOIN fact_instance AS i USING (instance_key) WHERE e.started IS NOT NULL"
        )
    # Without a declared end an instance only seems to be over, which stops no clock.
    end = "ended" if workflow.has_end else "NULL::TIMESTAMP"
    sql = f"SELECT instance_key, instance, started, {end} AS stopped FROM fact_instance"
    if sla.after:
        sql = (
            f"SELECT instance_key, instance, min(e.ended) AS started, stopped FROM {done(sla.after)} "
            f"JOIN ({sql}) AS i USING (instance_key) WHERE e.state = 'completed' GROUP BY ALL"
        )
    if sla.until:
        sql = (
            "SELECT i.instance_key, instance, i.started, min(e.ended) AS stopped, "
            f"CASE WHEN min(e.ended) IS NULL THEN i.stopped END AS ended_without FROM ({sql}) AS i "
            f"LEFT JOIN ({done(sla.until)}) ON e.instance_key = i.instance_key AND e.state = 'completed' "
            "AND e.ended >= i.started GROUP BY i.instance_key, instance, i.started, i.stopped"
        )
    return sql


def _judged(workflow: Workflow, sla: SlaEntry, at: datetime) -> str:
    limit = (sla.within or sla.silent or timedelta()) // timedelta(microseconds=1)
    moment = f"TIMESTAMP '{at.astimezone(UTC).replace(tzinfo=None)}'"
    clocks = _clocks(workflow, sla)
    if not sla.until:
        clocks = f"SELECT *, NULL::TIMESTAMP AS ended_without FROM ({clocks})"
    return (
        f"SELECT *, started + to_microseconds({limit}) AS due, "
        f"CASE WHEN ended_without IS NULL THEN seconds(due, coalesce(stopped, {moment})) END "
        "AS seconds_late, "
        f"ended_without IS NOT NULL OR seconds_late > 0 AS is_breached FROM ({clocks})"
    )


def instances_under(star: Star, workflow: Workflow, sla: SlaEntry) -> int:
    """How many instances the SLA judges."""
    (row,) = star.records(f"SELECT count(DISTINCT instance_key) AS judged FROM ({_clocks(workflow, sla)})")
    return int(row["judged"])


def sla_statuses(star: Star, workflow: Workflow, at: datetime, limit: int) -> list[SlaStatus]:
    """The status of each of a workflow's SLAs at the time `at`, with up to `limit` breaches."""
    found, seen = [], {row["task"] for row in star.records("SELECT task FROM dim_task")}
    for name, sla in workflow.entry.slas.items():
        star.records(f"CREATE OR REPLACE TEMP TABLE clocks AS {_judged(workflow, sla, at)}")
        (counts,) = star.records(
            "SELECT count(stopped) FILTER (NOT is_breached) AS met, "
            "count(*) FILTER (is_breached) AS breached, "
            "count(*) - met - breached AS running FROM clocks"
        )
        latest = star.records(
            "SELECT instance, started, due, stopped, ended_without, seconds_late FROM clocks "
            "WHERE is_breached "
            f"ORDER BY due DESC, instance_key LIMIT {limit:d}"
        )
        unseen = [task for task in (sla.task, sla.after, sla.until) if task and seen and task not in seen]
        found.append(SlaStatus(name, **counts, breaches=latest, unseen_tasks=unseen))
    return found


def alert(star: Star, workflow: Workflow, workflow_store: WorkflowStore, at: datetime) -> int:
    """Queues one notice per SLA and recipient about the breaches not told of before. Returns their number."""
    import polars as pl

    relations, notices, count = Relations(workflow_store), list[Notice](), 0
    told = " UNION ALL ".join(
        f"FROM {parquet_scan(workflow_store.path(file))}" for file in workflow_store.of("alerts")
    )
    for name, sla in workflow.entry.slas.items():
        if not sla.notify:
            continue
        # A late event can move an instance's clock, and it is still the same breach.
        which = "epoch_us(started)" if sla.task or sla.silent else "0::BIGINT"
        sql = (
            f"SELECT *, {literal(name)} AS sla, {which} AS clock FROM ({_judged(workflow, sla, at)}) "
            "WHERE is_breached"
        )
        if told:
            sql = f"FROM ({sql}) ANTI JOIN ({told}) USING (sla, instance_key, clock)"
        new = pl.DataFrame(
            star.engine.connection.sql(f"FROM ({sql}) ORDER BY due DESC, instance_key").to_arrow_table()
        )
        if new.height:
            relations.add("alerts", new.select("sla", "instance_key", "clock"))
            notices += _notices(star.model, workflow, name, new.head(_LISTED).to_dicts(), new.height)
            count += new.height
    if count:
        relations.merge_small_files()
        workflow_store.commit(notices, is_load=False)
    return count


def _outcome(sla: SlaEntry, breach: dict[str, Any]) -> str:
    if breach["ended_without"]:
        return f"ended at {breach['ended_without']:%Y-%m-%d %H:%M} without {sla.until}"
    if breach["stopped"]:
        return f"got there at {breach['stopped']:%Y-%m-%d %H:%M}"
    return "has not got there"


def _notices(
    model: Model, workflow: Workflow, name: str, listed: list[dict[str, Any]], count: int
) -> list[Notice]:
    lines = [
        f"Instance {printable(breach['instance'])} was due at {breach['due']:%Y-%m-%d %H:%M} UTC, and "
        f"{_outcome(workflow.entry.slas[name], breach)}."
        for breach in listed
    ]
    if count > len(listed):
        lines.append(f"There are {count - len(listed):,} more.")
    times = "" if count == 1 else f" {count:,} times"
    subject = f"[{model.name}] {workflow.name}: the SLA {name} is breached{times}"
    body = "\n".join([*lines, "", f"For all of them: mspp events slas {workflow.name}"])
    return [
        Notice(recipient, subject, body, CHAT if recipient in model.settings.channels else "mail")
        for recipient in workflow.entry.slas[name].notify
    ]
