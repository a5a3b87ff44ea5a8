"""Who asks for due work, and the automation condition.

One run takes a change all the way down, so only the first step needs asking for. To keep two runs
from racing for it, each kind of due work has one owner: the deliveries sensor has loads, the
staleness sensor has whatever is too much or has no asset, and the condition has the rest. When a
sensor is off, its share falls to the condition.
"""

import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

import dagster as dg

from mspp_dagster.assets.failures import RECORDED_TAG
from mspp_dagster.control.processes.items import ProcessItem, is_load
from mspp_dagster.resources.internals import evaluation_time, instance_of, is_sensor_on, requesting
from mspp_dagster.resources.periods import partition_of
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.work.items import Item

DELIVERIES, STALENESS = "mspp_deliveries", "mspp_staleness"
UNATTENDED = {"mspp/unattended": "true"}

MOST_RUNS = 6

_FEW = 4
_STARTING_SECONDS = 30
_QUEUED_SECONDS = 180
_LOST_SECONDS = 3600
_BACK_OFF_SECONDS = 15
_UNFINISHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def owner_of(due: Sequence[Item], instance: dg.DagsterInstance) -> str | None:
    """The sensor that must launch a catch-up, or None for the condition."""
    if any(map(is_load, due)) and is_sensor_on(instance, DELIVERIES):
        return DELIVERIES
    return STALENESS if is_long(due) and is_sensor_on(instance, STALENESS) else None


def is_long(due: Sequence[Item]) -> bool:
    """Whether due work is too much for the condition, or has an item without an asset."""
    return len(due) > _FEW or not all(isinstance(item, ProcessItem) and item.outputs for item in due)


def reason_to_hold(instance: dg.DagsterInstance, tags: Mapping[str, str] = UNATTENDED) -> str | None:
    """Why no further run with these tags should be launched now."""
    moment = time.time()
    busy = instance.get_run_records(dg.RunsFilter(tags=tags, statuses=_UNFINISHED))
    # A young run has not taken its locks yet. An old one may be lost, and must not stop all work.
    ages = {
        attempt.dagster_run.run_id: moment - (attempt.start_time or attempt.create_timestamp.timestamp())
        for attempt in busy
    }
    for run in busy:
        if ages[run.dagster_run.run_id] < (_STARTING_SECONDS if run.start_time else _QUEUED_SECONDS):
            return f"Run {run.dagster_run.run_id} is under way."
    if sum(age < _LOST_SECONDS for age in ages.values()) >= MOST_RUNS:
        return f"{MOST_RUNS} runs are under way."
    latest = instance.get_run_records(dg.RunsFilter(tags=tags), limit=8)
    crashed = list(
        takewhile(
            lambda attempt: attempt.dagster_run.is_failure and RECORDED_TAG not in attempt.dagster_run.tags,
            latest,
        )
    )
    if crashed and moment - crashed[0].update_timestamp.timestamp() < _BACK_OFF_SECONDS * 2 ** len(crashed):
        return f"Run {crashed[0].dagster_run.run_id} failed outside any process. The next try is put off."
    return None


class DuePartitions:
    """The partitions of each asset that are due and allowed.

    Asks the repository once per tick, for all assets.
    """

    def __init__(self, mspp: MsppResource) -> None:
        self._mspp = mspp
        self._latest: tuple[datetime, dict[str, set[str | None]]] | None = None

    def partitions(self, context: dg.AutomationContext[Any], dataset: str) -> set[str | None]:
        """The keys of a dataset's partitions to request in this tick."""
        latest = self._latest
        if latest is None or latest[0] != evaluation_time(context):
            latest = self._latest = evaluation_time(context), self._ask(instance_of(context))
        return latest[1].get(dataset, set())

    def _ask(self, instance: dg.DagsterInstance) -> dict[str, set[str | None]]:
        with self._mspp.autopilot(sensing=True) as unattended:
            due = unattended.due()
        wanted: dict[str, set[str | None]] = {}
        if due and owner_of(due, instance) is None and reason_to_hold(instance) is None:
            for output in (output for item in due for output in item.outputs):
                wanted.setdefault(output.dataset, set()).add(partition_of(output))
        return wanted


class DueAndAllowed(dg.AutomationCondition[dg.AssetKey]):
    """The automation condition that requests the partitions which the repository says can run."""

    def __init__(self, survey: DuePartitions) -> None:
        self._survey = survey

    @property
    def name(self) -> str:
        return "due_and_allowed"

    @property
    def description(self) -> str:
        return "The repository says that the period is due, and that its requirements are met."

    def evaluate(self, context: dg.AutomationContext[dg.AssetKey]) -> dg.AutomationResult[dg.AssetKey]:
        return requesting(context, self._survey.partitions(context, context.key.path[-1]))
