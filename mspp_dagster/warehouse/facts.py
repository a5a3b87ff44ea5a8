"""From all the events of some instances to their facts. Pure, and without a loop over rows.

`mappings/templates/executions.sql` says the same in SQL, and a property test holds the two equal.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from mspp_dagster.warehouse.lifecycles import LifecycleKind, kind_of

Numbers = NDArray[Any]

ATTRIBUTE = "attribute_"
"""Starts the name of an attribute's column, which ends in the attribute's key."""


@dataclass(frozen=True)
class Facts:
    """The rows that some instances have in the fact tables."""

    events: pl.DataFrame
    executions: pl.DataFrame
    instances: pl.DataFrame


def derive(events: pl.DataFrame, lifecycles: Mapping[int, str]) -> Facts:
    """The facts of the instances whose events these all are. `lifecycles` names each lifecycle key."""
    events = _in_order(events)
    kinds = np.zeros(max(lifecycles) + 1, np.int8)
    kinds[list(lifecycles)] = [kind_of(name) for name in lifecycles.values()]
    instance, kind = events["instance_key"].to_numpy(), kinds[events["lifecycle_key"].to_numpy()]
    firsts = np.flatnonzero(_differs(instance))
    events = events.with_columns(position=_positions(firsts, len(instance)))
    executions = _executions(events, instance, kind)
    return Facts(events, executions, _instances(events, executions, firsts, kind))


def _in_order(events: pl.DataFrame) -> pl.DataFrame:
    """By instance, time and arrival. Most logs are in order within an instance, which spares a sort."""
    packed = events["instance_key"].to_numpy().astype(np.uint64) << np.uint64(32)
    packed |= np.arange(events.height, dtype=np.uint64)
    packed.sort()
    events = events.rechunk()[packed.astype(np.uint32)]
    passed, later = np.diff(events["time"].to_physical().to_numpy()), np.diff(events["arrival"].to_numpy())
    backwards = (passed < 0) | ((passed == 0) & (later < 0))
    if (backwards & ~_differs(events["instance_key"].to_numpy())[1:]).any():
        return events.sort("instance_key", "time", "arrival", maintain_order=True)
    return events


def _differs(values: Numbers) -> Numbers:
    """Whether each value differs from the one before."""
    found = np.ones(len(values), bool)
    found[1:] = values[1:] != values[:-1]
    return found


def _positions(firsts: Numbers, count: int) -> Numbers:
    """Counts from 1 again at each of `firsts`."""
    steps = np.ones(count, np.int32)
    steps[firsts[1:]] = 1 - np.diff(firsts)
    return np.cumsum(steps, dtype=np.int32)


def pair(instance: Numbers, task: Numbers, is_start: Numbers) -> Numbers:
    """For events in order that start or close a task: the index of each one's partner, or -1."""
    # In many instances each start is closed by the very next event, which spares them the search.
    opens = np.zeros(len(task), np.int8)
    opens[:-1] = is_start[:-1] & ~is_start[1:] & (task[:-1] == task[1:]) & (instance[:-1] == instance[1:])
    step = np.diff(opens, prepend=np.int8(0))
    partner = np.arange(len(task)) + step
    is_tangled = np.zeros(int(instance.max(initial=0)) + 1, bool)
    is_tangled[instance[(step == 0) & is_start]] = True
    partner[step == 0] = -1
    rest = np.flatnonzero(is_tangled[instance])
    found = _searched(instance[rest], task[rest], is_start[rest])
    partner[rest] = np.where(found < 0, -1, rest[found])
    return partner


def _searched(instance: Numbers, task: Numbers, is_start: Numbers) -> Numbers:
    """A close takes the oldest open start, so the n-th close that finds one belongs to the n-th start."""
    order = np.argsort(task.astype(np.uint16) if task.max(initial=0) < 2**16 else task, kind="stable")
    starting = is_start[order]
    is_first = _differs(task[order]) | _differs(instance[order])
    firsts = np.flatnonzero(is_first)
    group = np.cumsum(is_first) - 1

    def before_group(flags: Numbers, counted: Numbers) -> Numbers:
        return np.asarray((counted[firsts] - flags[firsts])[group])

    starts = np.cumsum(starting, dtype=np.int32)
    earlier_starts = before_group(starting, starts)
    balance = 2 * (starts - earlier_starts) - _positions(firsts, len(order))
    # A close finds no start exactly when it takes its group's balance to a new low below zero. Each group is
    # lowered beneath the one before, so that one running minimum serves them all.
    floor = group * -(len(order) + 1)
    low = np.minimum.accumulate(np.minimum(balance, 0) + floor)
    found = ~starting & ~is_first & ~_differs(low)
    closes = np.cumsum(found, dtype=np.int32)
    rank = earlier_starts + closes - before_group(found, closes) - 1
    opening, closing = order[np.flatnonzero(starting)[rank[found]]], order[found]
    partner = np.full(len(order), -1)
    partner[opening], partner[closing] = closing, opening
    return partner


def _executions(events: pl.DataFrame, instance: Numbers, kind: Numbers) -> pl.DataFrame:
    task = events["task_key"].fill_null(0).to_numpy()
    is_start = (kind == LifecycleKind.START) & (task > 0)
    is_close = ((kind == LifecycleKind.COMPLETE) | (kind == LifecycleKind.ABORT)) & (task > 0)
    is_whole = np.zeros(len(kind), bool)
    if "started" in events.columns:
        is_whole = is_close & events["started"].is_not_null().to_numpy()
        is_start[_restated_starts(events, is_start, is_whole)] = False
    paired = np.flatnonzero(is_start | (is_close & ~is_whole))
    partner = np.full(len(kind), -1)
    found = pair(instance[paired], task[paired], is_start[paired])
    partner[paired] = np.where(found < 0, -1, paired[found])

    first = np.flatnonzero(
        is_start | is_whole | (is_close & (kind == LifecycleKind.COMPLETE) & (partner < 0))
    )
    last = np.where(partner[first] < 0, first, partner[first])
    time, resource = events["time"], events["resource_key"]
    started = events["started"].gather(first) if is_whole.any() else pl.lit(None)
    executions = pl.select(
        instance_key=pl.Series(instance[first]),
        task_key=pl.Series(task[first]),
        resource_key=pl.coalesce(resource.gather(last), resource.gather(first)),
        started=pl.when(pl.Series(is_start[first])).then(time.gather(first)).otherwise(started),
        ended=pl.when(pl.Series(is_close[last])).then(time.gather(last)),
        aborted=pl.Series(kind[last] == LifecycleKind.ABORT),
        event=events["position"].gather(last),
    )
    if is_whole.any():
        order = ["instance_key", pl.coalesce("started", "ended"), events["arrival"].gather(first)]
        executions = executions.sort(order, maintain_order=True)
    return executions.with_columns(position=_positions(np.flatnonzero(_differs(instance[first])), len(first)))


def _restated_starts(events: pl.DataFrame, is_start: Numbers, is_whole: Numbers) -> Numbers:
    """The indices of the starts that a row with both times gives again. It is their execution."""
    is_start = is_start & events["started"].is_null().to_numpy()
    if not (is_start.any() and is_whole.any()):
        return np.empty(0, np.intp)
    same = ["instance_key", "task_key", "at"]
    at = pl.coalesce("started", "time").alias("at")
    placed = events.select("instance_key", "task_key", at).with_row_index()
    starts, wholes = (
        placed.filter(wanted).with_columns(nth=pl.int_range(pl.len()).over(same))
        for wanted in (is_start, is_whole)
    )
    return starts.join(wholes, [*same, "nth"], "semi")["index"].to_numpy()


def _instances(
    events: pl.DataFrame, executions: pl.DataFrame, firsts: Numbers, kind: Numbers
) -> pl.DataFrame:
    keys, ends = events["instance_key"].gather(firsts), np.append(firsts[1:], events.height)
    earliest = events["time"]
    if "started" in events.columns:
        earliest = events["started"].fill_null(earliest)
    # A variant is the bytes of its task keys, which lie side by side already.
    tasks = executions["task_key"].to_numpy().astype("<u4")
    bounds = np.append(np.searchsorted(executions["instance_key"].to_numpy(), keys.to_numpy()), len(tasks))
    buffers = [None, pa.py_buffer(4 * bounds.astype(np.int64)), pa.py_buffer(tasks)]
    instances = pl.DataFrame(
        {
            "instance_key": keys,
            "started": pl.Series(np.minimum.reduceat(earliest.to_physical().to_numpy(), firsts)).cast(
                earliest.dtype
            ),
            "last_event": events["time"].gather(ends - 1),
            "events": (ends - firsts).astype(np.int32),
            "closed": np.logical_or.reduceat(kind == LifecycleKind.INSTANCE_END, firsts),
            "variant": pl.Series(pa.Array.from_buffers(pa.large_binary(), len(firsts), buffers)),
        }
    )
    return instances.with_columns(
        _last_filled(events[name], firsts) for name in events.columns if name.startswith(ATTRIBUTE)
    )


def _last_filled(values: pl.Series, firsts: Numbers) -> pl.Series:
    places = np.maximum.reduceat(np.where(values.is_not_null().to_numpy(), np.arange(len(values)), 0), firsts)
    return values.gather(np.maximum(places, firsts))
