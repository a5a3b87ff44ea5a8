"""Shows every build in Dagster as a materialization, whoever made it.

What has been shown is remembered in the Dagster instance itself, so a new instance gets the whole
history and a restart gets nothing twice.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import dagster as dg

from mspp_dagster.assets.materializations import BuildDescriber
from mspp_dagster.assets.shown_checks import ShownChecks
from mspp_dagster.project.unattended import UnattendedProject
from mspp_dagster.resources.internals import latest_materializations, read_values, write_values
from mspp_dagster.resources.periods import partition_of
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.work.journal.history import Build

_BATCH = 50


def step_origin(run_id: str, dataset: str) -> str:
    """The origin that marks the builds which a step is about to show by itself."""
    return f"dagster:{run_id}:{dataset}"


@contextmanager
def open_mirror(
    mspp: MsppResource, unattended: UnattendedProject, instance: dg.DagsterInstance
) -> Iterator["Mirror"]:
    """A mirror of the project in this instance, for the `with` block."""
    describer = BuildDescriber(unattended.session, instance, mspp.upstream)
    try:
        yield Mirror(unattended, instance, describer)
    finally:
        describer.close()


class Mirror:
    """Tells one Dagster instance of the builds that it has not shown yet.

    Its generators give events for the caller to store, each before the next is asked for.
    """

    def __init__(
        self, unattended: UnattendedProject, instance: dg.DagsterInstance, describer: BuildDescriber
    ) -> None:
        self.describer = describer
        self.unattended = unattended
        self._session = unattended.session
        self.instance = instance
        self._name = f"mspp/{self._session.repository.identity}"
        self.shown_checks = ShownChecks(instance, self._name)
        self.lock = partial(self._session.store.lock, "mirror")

    def report_builds(self, seconds: float = math.inf) -> int:
        """Store the new builds as materializations without a run. Returns how many there were."""
        count = 0
        for event in self.new_builds(seconds):
            self.instance.report_runless_asset_event(event)
            count += 1
        return count

    def new_builds(self, seconds: float = math.inf) -> Iterator[dg.AssetMaterialization]:
        """The materializations of the builds that are not shown yet, in the order of their commits.

        It stops before one that a running step is about to show.
        """
        until, cursor = time.monotonic() + seconds, f"{self._name}/builds"
        while time.monotonic() < until:
            with self.lock():
                after = int(read_values(self.instance, {cursor}).get(cursor, 0))
                builds, reached = self._session.history.builds(after, _BATCH)
                known = (
                    recorded
                    for recorded in builds
                    if recorded.collection.dataset in self._session.model.datasets
                )
                unshown, blocked = [build for build in known if not self._is_shown(build)], None
                self.shown_checks.note({build.collection: [] for build in unshown})
                for build in unshown:
                    if blocked is not None and build.run != blocked.run:
                        break
                    if self._is_about_to_be_shown(build):
                        blocked = build
                    else:
                        yield self.describer.event(build)
                position = reached if blocked is None else blocked.position - 1
                if position != after:
                    write_values(self.instance, {cursor: str(position)})
            if blocked is not None or reached == after:
                return

    def _is_shown(self, build: Build) -> bool:
        partition = partition_of(build.collection)
        latest = latest_materializations(self.instance, dg.AssetKey(build.collection.dataset), [partition])
        return self.describer.run_shown_by(latest.get(partition)) >= build.run

    def _is_about_to_be_shown(self, build: Build) -> bool:
        run_id = (build.origin or "::").split(":")[1]
        if build.origin != step_origin(run_id, build.collection.dataset):
            return False
        run = self.instance.get_run_by_id(run_id)
        return run is not None and not run.is_finished
