"""Replaces the facts of the instances that a load touches, and moves the totals by the difference."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl

from mspp_dagster.warehouse.facts import Facts, derive
from mspp_dagster.warehouse.relations import Relations, stacked

NAMED = ("instance", "task", "resource", "lifecycle")
"""What an event names, and has a key for."""

PART = 1_100_000
"""Events to a file. This many are worked on at a time, by each thread."""


def stored_events(relations: Relations, instance_keys: pl.Series) -> pl.DataFrame:
    """The events that these instances have in their latest posting."""
    instances = relations.find("instances", "instance_key", instance_keys)
    if not instances.height:
        return pl.DataFrame()
    latest = instances.group_by("instance_key").agg(pl.col("posting").max())
    events = relations.find("events", "instance_key", latest["instance_key"])
    if not events.height:
        return events
    current = events.join(latest, on=["instance_key", "posting"], how="semi", maintain_order="left")
    return current.drop("posting", "position")


def post(relations: Relations, events: pl.DataFrame, former: pl.DataFrame) -> None:
    """Store the facts of some instances as a new posting, and move the totals by the difference.

    `events` are all that some instances have now, and `former` all that they had.
    """
    workflow_store, lifecycles = relations.workflow_store, relations.names("lifecycle")
    workflow_store.state["postings"] = workflow_store.state.get("postings", 0) + 1
    posting = pl.lit(workflow_store.state["postings"], pl.Int64).alias("posting")

    def count(part: pl.DataFrame, is_current: bool) -> tuple[dict[str, int], pl.DataFrame]:
        facts = derive(part, lifecycles)
        if is_current:
            relations.add("events", facts.events.with_columns(posting))
            relations.add("executions", facts.executions.with_columns(posting))
        return _totals(facts), facts.instances

    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        new = list(pool.map(partial(count, is_current=True), _parts(events, pool)))
        old = list(pool.map(partial(count, is_current=False), _parts(former, pool)))
    instances, replaced = (stacked([frame for _, frame in counted]) for counted in (new, old))
    # An instance that has lost all its events is replaced by a row that says so.
    gone = replaced.join(instances, "instance_key", "anti") if instances.height and old else replaced
    marks = [gone.select("instance_key", events=pl.lit(0, pl.Int32))] if gone.height else []
    if new or marks:
        relations.add("instances", stacked([instances, *marks]).sort("instance_key").with_columns(posting))

    totals = Counter[str](workflow_store.state.get("totals", {}))
    for amounts, _ in new:
        totals.update(amounts)
    for amounts, _ in old:
        totals.subtract(amounts)
    if moves := [
        frame.select("variant", instances=pl.lit(sign, pl.Int64))
        for frame, sign in ((instances, 1), (replaced, -1))
        if frame.height
    ]:
        totals["variants"] += _post_variants(relations, pl.concat(moves), posting)
    workflow_store.state["totals"] = {name: amount for name, amount in sorted(totals.items()) if amount}
    workflow_store.state["tasks"] = {str(key): name for key, name in sorted(relations.names("task").items())}


def _parts(events: pl.DataFrame, pool: ThreadPoolExecutor) -> list[pl.DataFrame]:
    """Each with whole instances, of neighbouring keys."""
    if events.height <= PART:
        return [events] if events.height else []
    part_of = (np.cumsum(np.bincount(events["instance_key"].to_numpy())) // PART).astype(np.uint32)

    def split(some: pl.DataFrame) -> dict[tuple[object, ...], pl.DataFrame]:
        placed = some.with_columns(part=part_of[some["instance_key"].to_numpy()])
        return placed.partition_by("part", include_key=False, as_dict=True)

    pieces = list(pool.map(split, events.iter_slices(PART)))
    parts = dict.fromkeys(part for piece in pieces for part in piece)
    return [pl.concat(piece[part] for piece in pieces if part in piece) for part in parts]


def _post_variants(relations: Relations, moves: pl.DataFrame, posting: pl.Expr) -> int:
    """Returns by how much the number of variants grows."""
    moves = moves.group_by("variant").agg(pl.col("instances").sum()).filter(pl.col("instances") != 0)
    earlier = relations.find("variants", "variant", moves["variant"])
    relations.add("variants", moves.with_columns(posting))

    def in_use(frame: pl.DataFrame) -> int:
        return int(frame.group_by("variant").agg(pl.col("instances").sum())["instances"].gt(0).sum())

    return in_use(stacked([earlier, moves])) - in_use(earlier) if earlier.height else moves.height


def _totals(facts: Facts) -> dict[str, int]:
    """Whole numbers that add up over instances, so that no order of loading changes a mean."""

    def between(start: pl.Expr, end: pl.Expr) -> pl.Expr:
        return end.to_physical() - start.to_physical()

    started, ended, time = pl.col("started"), pl.col("ended"), pl.col("time")
    sums = {"timed": time.count(), "microseconds": time.cast(pl.Int128).sum()}
    completed = ended.is_not_null() & ~pl.col("aborted")
    tasks = (
        facts.executions.lazy()
        .with_columns(completed=completed, time=pl.when(completed).then(between(started, ended)))
        .group_by("task_key")
        .agg(executions=pl.len(), completed=pl.col("completed").sum(), open=ended.null_count(), **sums)
    )
    edges = (
        facts.executions.lazy()
        .with_columns(
            source=pl.col("task_key").shift(), time=between(ended.shift(), started.fill_null(ended)).clip(0)
        )
        .filter(pl.col("position") > 1)
        .group_by("source", "task_key")
        .agg(count=pl.len(), **sums)
    )
    lasted = facts.instances.select(between(started, pl.col("last_event")).cast(pl.Int128).sum()).item()
    totals = {"instances": facts.instances.height, "events": facts.events.height, "microseconds": lasted}
    for row in tasks.collect().iter_rows(named=True):
        task = row.pop("task_key")
        totals |= {f"task {task} {name}": amount for name, amount in row.items()}
    for row in edges.collect().iter_rows(named=True):
        source, target = row.pop("source"), row.pop("task_key")
        totals |= {f"edge {source} {target} {name}": amount for name, amount in row.items()}
    return totals
