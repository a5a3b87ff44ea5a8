"""What happens when a partition is materialized, or its checks are run."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from mspp_dagster.assets.check_results import own_results
from mspp_dagster.assets.failures import fail
from mspp_dagster.assets.mirror import Mirror, open_mirror, step_origin
from mspp_dagster.assets.run_log import RunLog
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.selection import find_dataset, select_collections
from mspp_dagster.project.unattended import Trigger, UnattendedProject
from mspp_dagster.resources.internals import AUTO_MATERIALIZE_TAG, SCHEDULE_NAME_TAG, SENSOR_NAME_TAG
from mspp_dagster.resources.periods import collection_of
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.work.running.reports import RunReport

Event = dg.MaterializeResult[Any] | dg.AssetCheckResult | dg.AssetMaterialization


def run_step(context: dg.AssetExecutionContext, mspp: MsppResource, dataset: str) -> Iterator[Event]:
    """Build a dataset's partition, or run its checks, and give the events for Dagster.

    A refusal gives no output and fails nothing, so a partition that was green stays green.
    """
    log, run_id = RunLog(context.log), context.run.run_id
    trigger = _trigger(context.run.tags)
    builds = bool(context.selected_asset_keys)
    with (
        mspp.autopilot(step_origin(run_id, dataset), log) as unattended,
        open_mirror(mspp, unattended, context.instance) as mirror,
    ):
        log.warn_of_model(unattended)
        partition = context.partition_key if context.has_partition_key else None
        found = find_dataset(unattended.session.model, dataset)
        # The UI's "Execute all" names no partition.
        is_for_all = not builds and partition is None
        asked = (
            select_collections(unattended.session.model, [dataset], None)
            if is_for_all
            else [collection_of(found, partition)]
        )
        if not asked:
            return
        collection = asked[0]
        report = unattended.materialize(collection, trigger) if builds else unattended.assess(asked, trigger)
        log.note_waiting(report)
        mirror.report_builds()
        if builds and (
            _was_built(unattended, collection, report) or unattended.session.board.is_current([collection])
        ):
            yield _result(unattended, mirror, collection)
        elif builds and not report.failed:
            context.log.warning(f"{collection} was not built. Its requirements check says why.")
        yield from own_results(mirror, asked, {key.name for key in context.selected_asset_check_keys})
        mirror.report_builds()  # The process's other targets.
    failed = report.failed
    if trigger == "automation" and builds and report.ran:
        # Under no step's origin: these builds are the mirror's to show.
        with (
            mspp.autopilot(observer=log) as unattended,
            open_mirror(mspp, unattended, context.instance) as mirror,
        ):
            further = unattended.follow_through(collection)
            log.note_waiting(further)
            failed += further.failed
            mirror.report_builds()
    if failed:
        raise fail(context.instance, run_id, failed)


def _trigger(tags: Mapping[str, str]) -> Trigger:
    if AUTO_MATERIALIZE_TAG in tags:
        return "automation"
    return "their schedule" if SCHEDULE_NAME_TAG in tags or SENSOR_NAME_TAG in tags else "person"


def _was_built(unattended: UnattendedProject, collection: Collection, report: RunReport) -> bool:
    writer = unattended.session.plan.writer(collection)
    return writer is not None and any(ran.process == writer.name for ran in report.ran)


def _result(
    unattended: UnattendedProject, mirror: Mirror, collection: Collection
) -> dg.MaterializeResult[Any]:
    """For a collection that was current already, this repeats its data version, and nothing was written."""
    session, describer = unattended.session, mirror.describer
    build = session.history.build(collection, session.board.heads[collection].run)
    return dg.MaterializeResult(
        asset_key=collection.dataset,
        metadata=describer.metadata(build),
        data_version=dg.DataVersion(describer.data_version(build.version.version)),
        tags=describer.tags(build),
    )
