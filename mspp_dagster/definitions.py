"""A project as Dagster definitions, to stand alone or to be merged into a team's own.

`defs` is the project in `MSPP_PROJECT`, or else in the working folder. It is built on first use,
so importing `build_definitions` opens no project.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import dagster as dg

from mspp_dagster.assets.datasets import dataset_assets
from mspp_dagster.assets.workflows import workflow_assets
from mspp_dagster.dq.catalogue import with_imported
from mspp_dagster.errors import StorageError
from mspp_dagster.model.loading import project_root
from mspp_dagster.model.selection import find_dataset
from mspp_dagster.project.last_good_model import working_model
from mspp_dagster.resources.internals import key_text, without_preview_warnings
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.sensors import watching
from mspp_dagster.sensors.jobs import catch_up_job, checks_job
from mspp_dagster.sensors.schedules import schedules
from mspp_dagster.sensors.trial_jobs import reproduce_job, trial_job
from mspp_dagster.sensors.workflows import events_sensor
from mspp_dagster.storage.opening import open_repository

__all__ = ["build_definitions", "defs"]

defs: dg.Definitions


def build_definitions(
    folder: str | os.PathLike[str], upstream: Mapping[str, Sequence[str | dg.AssetKey]] | None = None
) -> dg.Definitions:
    """The assets, checks, jobs, sensors and schedules of the project in this folder.

    `upstream` names, for a dataset, the assets of your own that deliver its file.
    """
    root = project_root(Path(folder))
    model, _ = working_model(root)
    # The location must load while the repository is down, if without the checks of imported subjects.
    with (
        suppress(StorageError),
        closing(open_repository(model)) as repository,
    ):
        model = with_imported(model, repository)
    deliverers = {
        find_dataset(model, name).name: [key if isinstance(key, str) else key_text(key) for key in keys]
        for name, keys in (upstream or {}).items()
    }
    mspp = MsppResource(folder=str(root), upstream=deliverers)
    with without_preview_warnings():
        assets = dataset_assets(model, mspp)
        sensors = [
            watching.deliveries,
            watching.staleness,
            watching.mirror_sensor,
            watching.outbox,
            watching.crashes,
        ]
        if model.workflows:
            assets += workflow_assets(model)
            sensors.append(events_sensor(model))
        own = dg.Definitions(
            assets=assets,
            jobs=[catch_up_job, checks_job, trial_job, reproduce_job],
            sensors=[*sensors, *watching.automation_sensors(assets)],
            schedules=schedules(model),
            resources={"mspp": mspp},
        )
        if model.semantics is None:
            return own
        from mspp_dagster.assets.linkage import linkage_definitions

        return dg.Definitions.merge(own, linkage_definitions(model))


def __getattr__(name: str) -> dg.Definitions:
    global defs
    if name != "defs":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        defs = dg.Definitions.merge(
            build_definitions(os.environ.get("MSPP_PROJECT", ".")),
            # A process per step would cost seconds of imports for milliseconds of work.
            dg.Definitions(executor=dg.in_process_executor),
        )
    except AttributeError as error:  # Dagster would take it to mean that there is no `defs`, and drop it.
        raise RuntimeError(f"The definitions cannot be built: {error}") from error
    return defs


def __dir__() -> list[str]:
    """The module's names, with `defs`: this is how Dagster finds it."""
    return sorted({*globals(), "defs"})
