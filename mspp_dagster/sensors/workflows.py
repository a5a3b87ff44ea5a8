"""The sensor that keeps the process warehouse loaded."""

import time

import dagster as dg

from mspp_dagster.assets.workflows import figures, workflow_key
from mspp_dagster.errors import MsppError
from mspp_dagster.model.definitions import Model
from mspp_dagster.project.verbs.events import Events
from mspp_dagster.project.verbs.workflows import PollOptions
from mspp_dagster.resources.project import MsppResource


def events_sensor(model: Model) -> dg.SensorDefinition:
    """The sensor that loads workflows and watches their SLAs.

    Streams are loaded within the tick, since a run would cost many times the load. Files get a run.
    """
    names = list(model.workflows)

    @dg.sensor(
        name="mspp_events",
        target=dg.AssetSelection.assets(*map(workflow_key, names)),
        minimum_interval_seconds=4,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Follows logs and the journal, polls tables, loads new files, and watches SLAs.",
    )
    def sensor(context: dg.SensorEvaluationContext, mspp: MsppResource) -> dg.SensorResult:
        loads, requests, notes = list[dg.AssetMaterialization](), list[dg.RunRequest](), list[str]()
        with mspp.autopilot(sensing=True) as unattended:
            events, present = Events(lambda: unattended.session), unattended.session.model
            is_due = time.time() - float(context.cursor or 0) >= present.settings.poll.total_seconds()
            doing = PollOptions(files=False, tables=is_due, upkeep=is_due, unattended=True)
            for name in (name for name in names if name in present.workflows):
                try:
                    if events.is_loading(name):
                        continue
                    loaded = events.poll(name, doing=doing)[name]
                    if loaded.added or loaded.alerts:
                        metadata = figures(events.report(name), loaded)
                        loads.append(dg.AssetMaterialization(workflow_key(name), metadata=metadata))
                    if waiting := events.delivery(name):
                        requests.append(
                            dg.RunRequest(f"{name} {waiting}", asset_selection=[workflow_key(name)])
                        )
                    notes += [*loaded.failed, *loaded.warnings]
                except MsppError as error:
                    notes.append(str(error))
        for note in notes:
            context.log.warning(note)
        return dg.SensorResult(
            requests,
            skip_reason=None if requests else " ".join([f"Workflows with news: {len(loads)}.", *notes]),
            cursor=str(time.time()) if is_due else context.cursor,
            asset_events=[*loads],
        )

    return sensor
