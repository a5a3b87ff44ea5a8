"""The sensors. Each is on by default, and can be turned off in the UI."""

from collections.abc import Sequence

import dagster as dg

from mspp_dagster.assets.automation import (
    DELIVERIES,
    STALENESS,
    UNATTENDED,
    is_long,
    owner_of,
    reason_to_hold,
)
from mspp_dagster.assets.check_results import CheckResults
from mspp_dagster.assets.failures import tell_of_run
from mspp_dagster.assets.mirror import open_mirror
from mspp_dagster.assets.run_log import model_trouble
from mspp_dagster.control.status.deadlines import remind
from mspp_dagster.project.unattended import UnattendedProject
from mspp_dagster.resources.internals import MAX_ENTITIES, automated_keys, loaded_keys
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.sensors.jobs import catch_up_job, checks_job
from mspp_dagster.work.notifications.outbox import read_messages

ON = dg.DefaultSensorStatus.RUNNING

_CHECKING = {"mspp/checking": "true"}
_BACKLOG_SECONDS = 20
"""Dagster gives a tick a minute."""


def skip(unattended: UnattendedProject, text: str) -> dg.SkipReason:
    """The reason for skipping a tick, followed by any errors in the model on disk."""
    return dg.SkipReason(f"{text} {model_trouble(unattended)}".rstrip())


@dg.sensor(
    name=DELIVERIES,
    job=catch_up_job,
    minimum_interval_seconds=4,
    default_status=ON,
    description="Loads files that are new or changed once they have gone quiet, and runs what they unblock.",
)
def deliveries(context: dg.SensorEvaluationContext, mspp: MsppResource) -> dg.RunRequest | dg.SkipReason:
    with mspp.autopilot(sensing=True) as unattended:
        reason = (
            reason_to_hold(context.instance)
            if unattended.has_delivery()
            else "No file is ready to be loaded."
        )
        return skip(unattended, reason) if reason else dg.RunRequest(tags=UNATTENDED)


@dg.sensor(
    name=STALENESS,
    jobs=[catch_up_job, checks_job],
    minimum_interval_seconds=4,
    default_status=ON,
    description="Marks stale and overdue partitions, and launches a long catch-up as one run.",
)
def staleness(context: dg.SensorEvaluationContext, mspp: MsppResource) -> list[dg.RunRequest] | dg.SkipReason:
    instance = context.instance
    with (
        mspp.autopilot(sensing=True) as unattended,
        open_mirror(mspp, unattended, instance) as mirror,
    ):
        for collection in remind(unattended.session.model, unattended.session.ledger):
            context.log.info(f"{collection} is overdue.")
        requests, due = [], unattended.due()
        # Until the location is reloaded, a new dataset has no asset that the condition could ask for.
        assets = loaded_keys(context)
        unknown = any(dg.AssetKey(output.dataset) not in assets for item in due for output in item.outputs)
        if (
            (is_long(due) or unknown)
            and owner_of(due, instance) != DELIVERIES
            and not reason_to_hold(instance)
        ):
            requests.append(dg.RunRequest(job_name=catch_up_job.name, tags=UNATTENDED))
        elif not reason_to_hold(instance, _CHECKING) and CheckResults(mirror).outdated():
            requests.append(
                dg.RunRequest(job_name=checks_job.name, tags=_CHECKING | {"dagster/priority": "10"})
            )
        return requests or skip(unattended, "Nothing to launch.")


@dg.sensor(
    name="mspp_mirror",
    minimum_interval_seconds=4,
    default_status=ON,
    description="Shows builds from the command line and from Python as materializations.",
)
def mirror_sensor(context: dg.SensorEvaluationContext, mspp: MsppResource) -> dg.SkipReason:
    with (
        mspp.autopilot(sensing=True) as unattended,
        open_mirror(mspp, unattended, context.instance) as mirror,
    ):
        return skip(unattended, f"New builds: {mirror.report_builds(_BACKLOG_SECONDS):,}.")


@dg.sensor(
    name="mspp_outbox",
    minimum_interval_seconds=14,
    default_status=ON,
    description="Sends the mail and the publications that are waiting.",
)
def outbox(mspp: MsppResource) -> dg.SkipReason:
    with mspp.autopilot(sensing=True) as unattended:
        unattended.session.deliver_outbox()
        waiting = read_messages(unattended.session.repository)
        cause = (waiting[0].error or "They wait for settings.mail.") if waiting else ""
        return skip(unattended, f"Messages waiting: {len(waiting):,}. {cause}".rstrip())


@dg.run_failure_sensor(
    name="mspp_crashes",
    minimum_interval_seconds=30,
    default_status=ON,
    description="Mails the failures that no hook can, since the run's process died or never started.",
)
def crashes(context: dg.RunFailureSensorContext, mspp: MsppResource) -> None:
    run = context.dagster_run
    with mspp.autopilot(sensing=True) as unattended:
        datasets = [
            name
            for name in unattended.session.model.datasets
            if dg.AssetKey(name) in (run.asset_selection or ())
        ]
        if (datasets or run.job_name == catch_up_job.name) and not context.get_step_failure_events():
            tell_of_run(unattended, datasets, run.run_id, context.failure_event.message or "")


def automation_sensors(assets: Sequence[dg.AssetsDefinition]) -> list[dg.SensorDefinition]:
    """The sensors that evaluate the assets' automation condition.

    Dagster lets one sensor evaluate only so many custom conditions.
    """
    keys = automated_keys(assets)
    return [
        dg.AutomationConditionSensorDefinition(
            "mspp_automation" + (f"_{start // MAX_ENTITIES + 1}" if start else ""),
            target=dg.AssetSelection.assets(*keys[start : start + MAX_ENTITIES]),
            description="Materializes the partitions that are due and allowed, and what they unblock.",
            run_tags=UNATTENDED,
            default_status=ON,
            minimum_interval_seconds=9,
            emit_backfills=False,
            use_user_code_server=True,
        )
        for start in range(0, len(keys), MAX_ENTITIES)
    ]
