"""The model's schedules."""

import dagster as dg

from mspp_dagster.assets.automation import UNATTENDED
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.schema.model_file import ScheduleEntry
from mspp_dagster.resources.internals import DISALLOWED_NAMES
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.sensors.jobs import CatchUpConfig, catch_up, catch_up_job
from mspp_dagster.sensors.watching import skip


def schedules(model: Model) -> list[dg.ScheduleDefinition]:
    """A Dagster schedule for each of the model's, or a nightly one if it has none."""
    entries = model.schedules or {"mspp_nightly": ScheduleEntry(cron="0 2 * * *")}
    return [
        _schedule(name, entry, model.settings.timezone, bool(model.schedules))
        for name, entry in entries.items()
    ]


def _schedule(name: str, entry: ScheduleEntry, timezone: str, own: bool) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=f"{name}_schedule" if name in DISALLOWED_NAMES or (own and name.startswith("mspp_")) else name,
        cron_schedule=entry.cron,
        execution_timezone=timezone,
        job=catch_up_job,
        description=f"Brings {', '.join(entry.datasets) or 'every dataset'} up to date, in all periods.",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def update(mspp: MsppResource) -> dg.RunRequest | dg.SkipReason:
        with mspp.autopilot() as unattended:
            if not unattended.due(entry.datasets, scheduled=True):
                return skip(unattended, "Nothing is due and allowed.")
        config = CatchUpConfig(datasets=entry.datasets, scheduled=True)
        return dg.RunRequest(run_config=dg.RunConfig(ops={catch_up.name: config}), tags=UNATTENDED)

    return update
