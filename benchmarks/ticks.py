"""Idle ticks at 200 datasets of 120 months, beside `AutomationCondition.eager()` on the same graph.

Usage: python -m benchmarks.ticks [folder]. A folder is kept, so that a second run skips the set-up.
"""

import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import dagster as dg

from benchmarks.chain import write_mspp
from benchmarks.scale import MONTHS
from mspp_dagster import Project, build_definitions
from mspp_dagster.assets.mirror import open_mirror
from mspp_dagster.resources.internals import NO_COMPUTE_LOGS

DATASETS, TICKS = 200, 5
QUIETLY = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def with_eager(defs: dg.Definitions) -> dg.Definitions:
    """The same keys, partitions and dependencies, without the checks."""

    def plain(spec: dg.AssetSpec) -> dg.AssetsDefinition:
        eager = dg.AutomationCondition.eager()
        options = {"deps": spec.deps, "partitions_def": spec.partitions_def, "automation_condition": eager}
        return dg.asset(key=spec.key, **options)(lambda: None)

    return dg.Definitions([plain(spec) for spec in defs.resolve_all_asset_specs()])


def idle_tick(defs: dg.Definitions, instance: dg.DagsterInstance) -> float:
    seconds, cursor = [], None
    for _ in range(TICKS + 1):
        started = time.perf_counter()
        result = dg.evaluate_automation_conditions(defs, instance, cursor=cursor)
        seconds.append(time.perf_counter() - started)
        cursor = result.cursor
        assert result.total_requested == 0
    return statistics.median(seconds[1:])  # The first tick of eager() has no cursor, and is slower.


def sensor_tick(defs: dg.Definitions, instance: dg.DagsterInstance, name: str) -> list[dg.RunRequest]:
    with dg.build_sensor_context(instance, definitions=defs, resources=defs.resources) as context:
        return defs.resolve_sensor_def(name).evaluate_tick(context).run_requests


def show_everything(defs: dg.Definitions, instance: dg.DagsterInstance) -> None:
    mspp = defs.resources["mspp"]
    with mspp.autopilot() as unattended, open_mirror(mspp, unattended, instance) as mirror:
        print(f"Mirroring every build took {timed(mirror.report_builds):.0f} s.", flush=True)
    started = time.perf_counter()
    while sensor_tick(defs, instance, "mspp_staleness"):
        defs.resolve_job_def("mspp_checks").execute_in_process(QUIETLY, instance)
    print(f"Showing every check took {time.perf_counter() - started:.0f} s.", flush=True)


def main(folder: Path) -> None:
    warnings.simplefilter("ignore", dg.BetaWarning)
    (folder / "dagster").mkdir(parents=True, exist_ok=True)
    write_mspp(folder, DATASETS, MONTHS)
    with Project.open(folder) as project:
        project.update()
    defs = build_definitions(folder)
    settings = {"telemetry": {"enabled": False}, "compute_logs": NO_COMPUTE_LOGS}
    with dg.DagsterInstance.local_temp(str(folder / "dagster"), settings) as instance:
        show_everything(defs, instance)
        ours, eager = idle_tick(defs, instance), idle_tick(with_eager(defs), instance)
        print(f"| Idle tick | Time |\n|---|---|\n| `eager()` | {eager:.2f} s |")
        print(f"| `mspp_automation` | {ours:.2f} s, {eager / ours:.1f}x |")
        for name in ("mspp_deliveries", "mspp_staleness", "mspp_mirror", "mspp_outbox"):
            ticks = [timed(lambda name=name: sensor_tick(defs, instance, name)) for _ in range(TICKS)]
            print(f"| `{name}` | {statistics.median(ticks):.2f} s |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as spare:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else spare))
