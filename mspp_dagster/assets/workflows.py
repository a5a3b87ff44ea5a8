"""An asset for each declared workflow. Materializing it polls the workflow's sources."""

from typing import Any

import dagster as dg

from mspp_dagster.model.definitions import Model
from mspp_dagster.project.verbs.events import Events
from mspp_dagster.project.verbs.workflows import PollOptions
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.warehouse.report import Loaded, Report

_PREFIX = "workflows"


def workflow_key(name: str) -> dg.AssetKey:
    """The key of a workflow's asset."""
    return dg.AssetKey([_PREFIX, name])


def workflow_assets(model: Model) -> list[dg.AssetsDefinition]:
    """An asset for each workflow of the model."""
    return [_asset(name) for name in model.workflows]


def figures(report: Report, loaded: Loaded) -> dict[str, Any]:
    """The metadata of a workflow's materialization: its totals, and what the load added."""
    counts = {name: getattr(report, name) for name in ("instances", "events", "variants", "rejected")}
    return counts | {"added": loaded.added, "new SLA breaches": loaded.alerts}


def _asset(name: str) -> dg.AssetsDefinition:
    @dg.asset(
        key=workflow_key(name),
        group_name="process_warehouse",
        kinds={"parquet"},
        description=f"The facts of a workflow. See them with `mspp events report {name}`.",
    )
    def load(context: dg.AssetExecutionContext, mspp: MsppResource) -> dg.MaterializeResult[None]:
        with mspp.autopilot() as unattended:
            events = Events(lambda: unattended.session)
            loaded = events.poll(name, doing=PollOptions(unattended=True))[name]
            metadata = figures(events.report(name), loaded)
        for warning in loaded.warnings:
            context.log.warning(warning)
        if loaded.failed:
            raise dg.Failure("\n".join(loaded.failed), metadata=metadata, allow_retries=False)
        return dg.MaterializeResult(metadata=metadata, value=None)

    return load
