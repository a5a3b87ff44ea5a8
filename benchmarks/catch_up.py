"""A correction through a chain of 20 steps under the real daemon, beside hop-by-hop automation.

Usage: python -m benchmarks.catch_up
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from benchmarks.chain import deliver, write_mspp
from benchmarks.hop_by_hop import STEPS
from benchmarks.measuring import ENVIRONMENT, MSPP, measure
from benchmarks.scale import MONTHS
from mspp_dagster.resources.internals import NO_COMPUTE_LOGS

LAST = dg.AssetKey(f"d{STEPS}")


def seconds_until(condition: Callable[[], object]) -> float:
    started = time.perf_counter()
    while not condition():
        assert time.perf_counter() - started < 1800
        time.sleep(0.2)
    return time.perf_counter() - started


@contextmanager
def running(command: list[str], home: Path) -> Iterator[dg.DagsterInstance]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=ENVIRONMENT | {"DAGSTER_HOME": str(home)}, **quiet) as process:
        try:
            time.sleep(20)
            with dg.DagsterInstance.from_config(str(home)) as instance:
                yield instance
        finally:
            process.terminate()


def ours(folder: Path) -> float:
    """From writing the file, so the ten seconds in which it must go quiet are counted."""
    write_mspp(folder, STEPS + 1, MONTHS)
    measure([*MSPP, "update"], folder)
    with running([*MSPP, "-C", str(folder), "serve", "--port", "0"], folder / ".mspp/dagster") as instance:

        def is_idle() -> bool:
            time.sleep(10)
            latest = instance.get_run_records(limit=1)
            return bool(latest) and time.time() - (latest[0].end_time or time.time()) > 10

        def shown_version() -> int:
            return (
                instance.get_latest_materialization_event(LAST)
                .asset_materialization.metadata["version"]
                .value
            )

        seconds_until(is_idle)
        deliver(folder, MONTHS[-1], 500)
        seconds = seconds_until(lambda: shown_version() == 2)
    rows = json.loads(measure([*MSPP, "show", LAST.path[0], "-p", MONTHS[-1], "--json"], folder).output)
    assert rows[0]["amount"] == 500 + sum(range(STEPS + 1))
    return seconds


def theirs(home: Path, definitions: str) -> float:
    """For the last month, since eager() ignores the others, and with the settings of `mspp serve`."""
    settings = {"telemetry": {"enabled": False}, "run_queue": {"dequeue_interval_seconds": 1}}
    (home / "dagster.yaml").write_text(json.dumps(settings | {"compute_logs": NO_COMPUTE_LOGS}))
    daemon = [str(Path(sys.executable).with_name("dagster-daemon")), "run", "-m", "benchmarks.hop_by_hop"]
    daemon += ["-a", definitions]
    with running(daemon, home) as instance:
        instance.report_runless_asset_event(dg.AssetMaterialization("d0", partition=f"{MONTHS[-1]}-01"))
        return seconds_until(lambda: instance.get_latest_materialization_event(LAST))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(f"| Automation | Time |\n|---|---|\n| mspp | {ours(Path(folder)):.0f} s |", flush=True)
    for name in ("hop_by_hop", "eager"):
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {name} | {theirs(Path(folder), name):.0f} s |", flush=True)
