"""Everything that the product takes from Dagster's private modules. Check it when moving the pin."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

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

__all__ = [
    "AUTO_MATERIALIZE_TAG",
    "DISALLOWED_NAMES",
    "MAX_ENTITIES",
    "SCHEDULE_NAME_TAG",
    "SENSOR_NAME_TAG",
    "CheckTarget",
    "RunningDagster",
    "data_version_of",
    "instance_of",
    "is_sensor_on",
    "is_valid_owner",
    "latest_materializations",
    "provenance_tags",
    "running_dagster",
    "without_preview_warnings",
]

NO_COMPUTE_LOGS = {
    "module": "dagster._core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}

_BACKFILL_SECONDS = 3


def instance_of(context: dg.AutomationContext[Any]) -> dg.DagsterInstance:
    return context.asset_graph_view.instance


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
