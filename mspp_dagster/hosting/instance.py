"""The Dagster instance that `mspp serve` and `mspp worker` keep in their state folder."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from mspp_dagster.assets.automation import MOST_RUNS, UNATTENDED
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.resources.internals import (
    NO_COMPUTE_LOGS,
    instance_in,
    launcher_of,
    mark_cancelled,
    runs_under_way,
)
from mspp_dagster.storage.repository import postgres_url

_URL_VARIABLE = "MSPP_DAGSTER_STORAGE"
_OF_THE_CLUSTER = {"run_launcher", "run_monitoring", "storage", "run_storage", "event_log_storage"}
_TICKS_KEPT = {"purge_after_days": {"skipped": 1, "failure": 30, "success": 90}}


def open_instance(model: Model, home: Path) -> dg.DagsterInstance:
    """Configure and open the Dagster instance in `home`.

    Also sets the environment through which the code server and the runs find it and the project.
    """
    backfill_runs = max(2, (os.cpu_count() or 2) // 2)
    config: dict[str, Any] = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "concurrency": {
            "runs": {
                # Neither automation nor a backfill can take every slot, or staleness would go unmarked.
                "max_concurrent_runs": MOST_RUNS + backfill_runs + 6,
                "tag_concurrency_limits": [
                    *({"key": key, "limit": MOST_RUNS} for key in UNATTENDED),
                    {"key": "dagster/backfill", "limit": backfill_runs},
                ],
            }
        },
        "run_queue": {"dequeue_interval_seconds": 1},
        "retention": {"sensor": _TICKS_KEPT, "auto_materialize": _TICKS_KEPT},
        # What processes print is in the run's log already, and capturing it costs four processes a run.
        "compute_logs": NO_COMPUTE_LOGS,
        "code_servers": {"local_startup_timeout": 600},
    }
    if model.settings.repository is not None:
        # By way of the environment, so that the password is in no file and on no page.
        os.environ[_URL_VARIABLE] = postgres_url(model.settings.repository).render_as_string(
            hide_password=False
        )
        config["storage"] = {"postgres": {"postgres_url": {"env": _URL_VARIABLE}}}
    own = _own_settings(model.root / "dagster.yaml")
    if model.settings.broker is not None:
        if clash := sorted(own.keys() & _OF_THE_CLUSTER):
            raise UsageError(
                f"dagster.yaml sets {clash[0]}, which settings.broker decides. Remove one of them."
            )
        from mspp_dagster.hosting.broker import launcher_settings

        config["run_launcher"] = launcher_settings(model)
    if "run_coordinator" in own:  # Dagster refuses both ways of saying this at once.
        del config["concurrency"], config["run_queue"]
    config |= own
    (home / "dagster.yaml").write_text(f"# mspp writes this file on starting.\n{yaml.safe_dump(config)}")
    os.environ.update(DAGSTER_HOME=str(home), MSPP_PROJECT=str(model.root), DAGSTER_DISABLE_TELEMETRY="1")
    try:
        return instance_in(home)
    except dg.DagsterError as error:
        raise UsageError(f"Dagster cannot start. Check the project's dagster.yaml.\n{error}") from None


def _own_settings(path: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(path.read_bytes()) or {}) if path.is_file() else {}
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise UsageError(f"{path.name} is not a mapping of Dagster's settings: {error}") from None


def run_watch(model: Model, instance: dg.DagsterInstance) -> Callable[[], None]:
    """A function to call every few seconds, which ends the runs of workers that have died."""
    if model.settings.broker is None:
        return lambda: None
    from mspp_dagster.hosting.broker import RunWatch

    return RunWatch(instance).look


def close_lost_runs(instance: dg.DagsterInstance) -> None:
    """Mark as cancelled the runs that a stopped server left under way.

    Runs are children of the server. Those that Dagster takes for running end with it, or have.
    """
    if type(launcher_of(instance)) is dg.DefaultRunLauncher:
        for run in runs_under_way(instance):
            mark_cancelled(instance, run, "mspp serve stopped while this run was under way.")
