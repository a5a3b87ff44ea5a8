"""Everything that the product takes from Dagster beyond its public API. Check it when moving the pin.

That is its private modules, and the methods and properties that it does not mark as `@public`.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as CheckTarget,
)
from dagster._core.definitions.automation_condition_sensor_definition import MAX_ENTITIES
from dagster._core.definitions.data_version import (
    CODE_VERSION_TAG,
    DATA_VERSION_IS_USER_PROVIDED_TAG,
    DATA_VERSION_TAG,
    DEFAULT_DATA_VERSION,
    NULL_EVENT_POINTER,
    get_input_data_version_tag,
    get_input_event_pointer_tag,
)
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.definitions.utils import DISALLOWED_NAMES, is_valid_owner
from dagster._core.scheduler.instigation import InstigatorStatus
from dagster._core.storage.tags import AUTO_MATERIALIZE_TAG, SCHEDULE_NAME_TAG, SENSOR_NAME_TAG
from dagster._utils.warnings import disable_dagster_warnings as without_preview_warnings

if TYPE_CHECKING:
    from dagster_celery.launcher import CeleryRunLauncher

# Imported here for other modules to use.
__all__ = [
    "AUTO_MATERIALIZE_TAG",
    "DISALLOWED_NAMES",
    "MAX_ENTITIES",
    "SCHEDULE_NAME_TAG",
    "SENSOR_NAME_TAG",
    "CheckTarget",
    "is_valid_owner",
    "without_preview_warnings",
]

NO_COMPUTE_LOGS = {
    "module": "dagster._core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}

_BACKFILL_SECONDS = 3


def instance_of(context: dg.AutomationContext[Any]) -> dg.DagsterInstance:
    return context.asset_graph_view.instance


def evaluation_time(context: dg.AutomationContext[Any]) -> datetime:
    """The moment of the tick, which is the same for all its assets."""
    return context.evaluation_time


def requesting(
    context: dg.AutomationContext[dg.AssetKey], partitions: set[str | None]
) -> dg.AutomationResult[dg.AssetKey]:
    """A condition's answer that asks for these partitions. None stands for an asset that has none."""
    if not partitions:
        subset = context.get_empty_subset()
    elif None in partitions:
        subset = context.candidate_subset
    else:
        subset = context.candidate_subset.compute_intersection_with_partition_keys(
            set(filter(None, partitions))
        )
    return dg.AutomationResult(context, true_subset=subset)


def automated_keys(assets: Sequence[dg.AssetsDefinition]) -> list[dg.AssetKey]:
    """The keys of the assets that have an automation condition."""
    return [key for asset in assets for key in asset.automation_conditions_by_key]


def loaded_keys(context: dg.SensorEvaluationContext) -> set[dg.AssetKey]:
    """The keys of the assets that the sensor's code location has now."""
    return set(context.repository_def.asset_graph.get_all_asset_keys()) if context.repository_def else set()


def key_text(key: dg.AssetKey) -> str:
    """An asset's key as people write it, with slashes."""
    return key.to_user_string()


def key_from_text(text: str) -> dg.AssetKey:
    return dg.AssetKey.from_user_string(text)


def instance_in(home: Path) -> dg.DagsterInstance:
    """The instance that the `dagster.yaml` in this folder describes."""
    return dg.DagsterInstance.from_config(str(home))


def read_values(instance: dg.DagsterInstance, names: set[str]) -> Mapping[str, str]:
    """Those of these values that `write_values` has kept."""
    return instance.daemon_cursor_storage.get_cursor_values(names)


def write_values(instance: dg.DagsterInstance, values: Mapping[str, str]) -> None:
    """Keep texts by name in the instance, beside its daemon's cursors."""
    instance.daemon_cursor_storage.set_cursor_values(values)


def tag_run(instance: dg.DagsterInstance, run_id: str, tags: Mapping[str, str]) -> None:
    instance.add_run_tags(run_id, tags)


def runs_under_way(instance: dg.DagsterInstance) -> Sequence[dg.DagsterRun]:
    """The runs that have been launched and have not ended."""
    states = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    return instance.get_runs(dg.RunsFilter(statuses=states))


def mark_cancelling(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    instance.report_run_canceling(run)


def mark_cancelled(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str | None = None) -> None:
    instance.report_run_canceled(run, message)


def mark_failed(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_failed(run, message)


def launcher_of(instance: dg.DagsterInstance) -> object:
    """What starts the instance's runs."""
    return instance.run_launcher


def instance_of_launcher(launcher: "CeleryRunLauncher") -> dg.DagsterInstance:
    return launcher._instance


def queue_of(launcher: "CeleryRunLauncher") -> str:
    """The name of the Celery queue into which it puts runs."""
    return launcher.default_queue


def celery_app_for_runs(
    launcher: "CeleryRunLauncher", carry_out: Callable[[str, Callable[[], object]], None]
) -> Any:
    """The launcher's Celery application, with the task that executes a run.

    `carry_out` is given each run's id, and the function that executes it.
    """
    from celery import Task
    from dagster_celery.tasks import create_execute_job_task

    class WatchedRun(Task):  # type: ignore[misc]
        def __call__(self, execute_job_args_packed: dict[str, Any]) -> None:
            order: Any = dg.deserialize_value(json.dumps(execute_job_args_packed))
            carry_out(order.run_id, lambda: self.run(execute_job_args_packed))

    create_execute_job_task(launcher.celery, base=WatchedRun)  # type: ignore[arg-type]
    return launcher.celery


def is_sensor_on(instance: dg.DagsterInstance, name: str) -> bool:
    """Whether a daemon is evaluating the sensor. It stores the state of those that are on by default."""
    if instance.schedule_storage is None:
        return False
    on = {InstigatorStatus.RUNNING, InstigatorStatus.DECLARED_IN_CODE}
    states = instance.all_instigator_state(instigator_type=InstigatorType.SENSOR, instigator_statuses=on)
    return any(state.instigator_name == name for state in states)


def latest_materializations(
    instance: dg.DagsterInstance, key: dg.AssetKey, partitions: Sequence[str | None]
) -> dict[str | None, dg.EventLogRecord]:
    if not partitions:
        return {}
    if len(partitions) == 1:
        only = None if partitions[0] is None else [partitions[0]]
        found = instance.fetch_materializations(dg.AssetRecordsFilter(key, asset_partitions=only), limit=1)
        return {partitions[0]: found.records[0]} if found.records else {}
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION
    latest = instance.get_latest_storage_id_by_partition(key, kind, set(filter(None, partitions)))
    if not latest:
        return {}
    found = instance.fetch_materializations(
        dg.AssetRecordsFilter(key, storage_ids=list(latest.values())), len(latest)
    )
    return {record.partition_key: record for record in found.records}


def data_version_of(instance: dg.DagsterInstance, key: dg.AssetKey) -> str:
    record = instance.get_latest_data_version_record(key)
    return (
        record and (record.event_log_entry.tags or {}).get(DATA_VERSION_TAG)
    ) or DEFAULT_DATA_VERSION.value


def provenance_tags(
    instance: dg.DagsterInstance, data_version: str, code_version: str, inputs: Mapping[dg.AssetKey, str]
) -> dict[str, str]:
    """What Dagster would have put on the materialization, had a step made it.

    Without these it calls an asset unsynced whenever a source is materialized later, changed or not.
    """
    newest = instance.event_log_storage.get_maximum_record_id() if inputs else None
    tags = {
        DATA_VERSION_TAG: data_version,
        DATA_VERSION_IS_USER_PROVIDED_TAG: "true",
        CODE_VERSION_TAG: code_version,
    }
    for key, version in inputs.items():
        tags[get_input_data_version_tag(key)] = version
        tags[get_input_event_pointer_tag(key)] = str(newest or NULL_EVENT_POINTER)
    return tags


@dataclass(frozen=True)
class RunningDagster:
    """Dagster's web application, with its daemon at work."""

    app: Any
    _workspace: Any
    _daemons: Any

    def reload(self) -> None:
        self._workspace.reload_workspace()

    def load_errors(self) -> list[str]:
        entries = self._workspace.create_request_context().get_code_location_entries().values()
        return [str(entry.load_error) for entry in entries if entry.load_error]

    def check_daemons(self) -> None:
        """Raises if one of the daemon's threads has died."""
        self._daemons.check_daemon_threads()


@contextmanager
def running_dagster(
    instance: dg.DagsterInstance, name: str, folder: str, path_prefix: str
) -> Iterator[RunningDagster]:
    """The webserver and the daemon in this process, sharing one code server and opening no port."""
    from dagster._core.workspace.context import WorkspaceProcessContext
    from dagster._core.workspace.load_target import ModuleTarget
    from dagster._daemon import controller
    from dagster_webserver.app import create_app_from_workspace_process_context

    # The backfill daemon has no setting for this, and takes one period of a self-dependent asset per loop.
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = _BACKFILL_SECONDS
    target = ModuleTarget("mspp_dagster.definitions", "defs", working_directory=folder, location_name=name)
    with ExitStack() as stack:
        workspace = stack.enter_context(
            WorkspaceProcessContext(instance, target, code_server_log_level="ERROR")
        )
        daemons = [
            stack.enter_context(daemon) for daemon in controller.create_daemons_from_instance(instance)
        ]
        running = stack.enter_context(controller.DagsterDaemonController(workspace, daemons))
        yield RunningDagster(
            create_app_from_workspace_process_context(workspace, path_prefix), workspace, running
        )
