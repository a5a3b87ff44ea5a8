"""The two jobs: catching up on all that is due, and showing checks."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from mspp_dagster.assets.check_results import CheckResults
from mspp_dagster.assets.failures import alert_hook, fail, failure_hook
from mspp_dagster.assets.mirror import open_mirror
from mspp_dagster.assets.run_log import RunLog
from mspp_dagster.resources.project import MsppResource

_CHECKS_SECONDS = 60
"""A longer backlog is left to the next run, which starts from the statuses as they are by then."""


class CatchUpConfig(dg.Config):
    datasets: list[str] = Field(default=[], description="These and what they need upstream. By default, all.")
    scheduled: bool = Field(
        default=False, description="Also run auto: false processes, and try failures again."
    )


@dg.op(name="mspp_catch_up_step", out={})
def catch_up(context: dg.OpExecutionContext, config: CatchUpConfig, mspp: MsppResource) -> Iterator[Any]:
    log = RunLog(context.log)
    with (
        mspp.autopilot(observer=log) as unattended,
        open_mirror(mspp, unattended, context.instance) as mirror,
    ):
        log.warn_of_model(unattended)
        report = unattended.catch_up(config.datasets, config.scheduled)
        log.note_waiting(report)
        context.log.info(
            f"{len(report.ran):,} ran, {len(report.failed):,} failed, {len(report.waiting):,} waiting."
        )
        yield from mirror.new_builds(_CHECKS_SECONDS)
        yield from CheckResults(mirror).events(_CHECKS_SECONDS)
    if report.failed:
        raise fail(context.instance, context.run_id, report.failed)


@dg.job(
    name="mspp_catch_up",
    description="Runs all that is due and allowed, however long the chain, in one run.",
    executor_def=dg.in_process_executor,
    hooks={alert_hook, failure_hook()},
)
def catch_up_job() -> None:
    catch_up()


@dg.op(name="mspp_checks_step", out={})
def show_checks(context: dg.OpExecutionContext, mspp: MsppResource) -> Iterator[Any]:
    with mspp.autopilot() as unattended, open_mirror(mspp, unattended, context.instance) as mirror:
        mirror.report_builds(_CHECKS_SECONDS)
        yield from CheckResults(mirror).events(_CHECKS_SECONDS)


# Dagster cannot store a second result for a check and a partition without a run, so this is a job.
@dg.job(
    name="mspp_checks",
    description="Shows the checks of every partition whose statuses have changed. It builds nothing.",
    executor_def=dg.in_process_executor,
)
def checks_job() -> None:
    show_checks()
