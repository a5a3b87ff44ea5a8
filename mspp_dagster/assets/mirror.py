"""Keeps Dagster's event log true to the repository, whoever did the work.

What has been shown is remembered in the Dagster instance itself, so a new instance gets the whole
history and a restart gets nothing twice.
"""

import math
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import groupby

import dagster as dg
from filelock import FileLock

from mspp_dagster.assets.materializations import Describer
from mspp_dagster.assets.shown_checks import ShownChecks, check_evaluation, check_result
from mspp_dagster.autopilot import Autopilot
from mspp_dagster.control.findings import Finding
from mspp_dagster.control.selection import select_collections
from mspp_dagster.model.definitions import Collection
from mspp_dagster.resources.internals import latest_materializations
from mspp_dagster.resources.periods import partition_of
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.work.history import Build

_BATCH = 50


def step_origin(run_id: str, dataset: str) -> str:
    """Marks the builds that a step is about to show by itself."""
    return f"dagster:{run_id}:{dataset}"


@contextmanager
def open_mirror(mspp: MsppResource, pilot: Autopilot, instance: dg.DagsterInstance) -> Iterator["Mirror"]:
    describer = Describer(pilot.session, instance, mspp.upstream)
    try:
        yield Mirror(pilot, instance, describer)
    finally:
        describer.close()


class Mirror:
    """Its generators give events for the caller to store, each before the next is asked for."""

    def __init__(self, pilot: Autopilot, instance: dg.DagsterInstance, describer: Describer) -> None:
        self.describer = describer
        self._pilot = pilot
        self._session = pilot.session
        self._instance = instance
        self._memory = instance.daemon_cursor_storage
        self._name = f"mspp/{self._session.repository.identity}"
        self._shown = ShownChecks(instance, self._name)
        self._lock = FileLock(self._session.store.folder / "mirror.lock")

    def report_builds(self, seconds: float = math.inf) -> int:
        """Store the new builds as materializations without a run. Returns how many there were."""
        count = 0
        for event in self.new_builds(seconds):
            self._instance.report_runless_asset_event(event)
            count += 1
        return count

    def new_builds(self, seconds: float = math.inf) -> Iterator[dg.AssetMaterialization]:
        """In the order of their commits. It stops before one that a running step is about to show."""
        until, cursor = time.monotonic() + seconds, f"{self._name}/builds"
        while time.monotonic() < until:
            with self._lock:
                after = int(self._memory.get_cursor_values({cursor}).get(cursor, 0))
                builds, reached = self._session.history.builds(after, _BATCH)
                known = (one for one in builds if one.collection.dataset in self._session.model.datasets)
                unshown, blocked = [build for build in known if not self._is_shown(build)], None
                self._shown.note({build.collection: [] for build in unshown})
                for build in unshown:
                    if blocked is not None and build.run != blocked.run:
                        break
                    if self._is_about_to_be_shown(build):
                        blocked = build
                    else:
                        yield self.describer.event(build)
                position = reached if blocked is None else blocked.position - 1
                if position != after:
                    self._memory.set_cursor_values({cursor: str(position)})
            if blocked is not None or reached == after:
                return

    def _is_shown(self, build: Build) -> bool:
        partition = partition_of(build.collection)
        latest = latest_materializations(self._instance, dg.AssetKey(build.collection.dataset), [partition])
        return self.describer.run_shown_by(latest.get(partition)) >= build.run

    def _is_about_to_be_shown(self, build: Build) -> bool:
        run_id = (build.origin or "::").split(":")[1]
        if build.origin != step_origin(run_id, build.collection.dataset):
            return False
        run = self._instance.get_run_by_id(run_id)
        return run is not None and not run.is_finished

    def outdated_checks(self) -> dict[Collection, list[Finding]]:
        """The collections whose checks Dagster does not show as they are now."""
        examiner = self._pilot.examiner()
        findings = {one: examiner.examine(one) for one in select_collections(self._session.model, [], None)}
        return {collection: findings[collection] for collection in self._shown.differing(findings)}

    def new_checks(self, seconds: float = math.inf) -> Iterator[dg.AssetCheckEvaluation]:
        """Dagster takes one result per check, partition and run, so call this once in a run."""
        until, outdated = time.monotonic() + seconds, self.outdated_checks()
        # In a long backlog, the stale ones must not wait.
        stale_first = sorted(outdated, key=lambda one: (outdated[one][0].passed, one.dataset))
        for dataset, group in groupby(stale_first, lambda one: one.dataset):
            collections = list(group)
            for start in range(0, len(collections), _BATCH):
                if time.monotonic() > until:
                    return
                with self._lock:
                    batch = self._shown.differing(
                        {one: outdated[one] for one in collections[start : start + _BATCH]}
                    )
                    latest = latest_materializations(
                        self._instance, dg.AssetKey(dataset), list(map(partition_of, batch))
                    )
                    for one in batch:
                        yield from (
                            check_evaluation(one, finding, latest.get(partition_of(one)))
                            for finding in outdated[one]
                        )
                    self._shown.note({one: outdated[one] for one in batch})

    def own_checks(self, collection: Collection, selected: Container[str]) -> Iterator[dg.AssetCheckResult]:
        """For the step of the collection's asset."""
        findings = [one for one in self._pilot.examiner().examine(collection) if one.check in selected]
        with self._lock:
            yield from (check_result(collection, finding) for finding in findings)
            self._shown.note({collection: findings})
