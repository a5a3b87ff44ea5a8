"""How a run reaches people: a Dagster failure, and the hooks that send mail as a step ends."""

from collections.abc import Sequence

import dagster as dg

from mspp_dagster.control.processes.running.notices import without_values
from mspp_dagster.dq.assessment.items import run_name
from mspp_dagster.project.unattended import UnattendedProject
from mspp_dagster.resources.internals import tag_run
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.work.items import command
from mspp_dagster.work.running.reports import Failed

RECORDED_TAG = "mspp/failure_recorded"
"""On a run whose failure is in the repository, which then keeps automation from repeating it."""

_LISTED = 20


class ProcessFailure(dg.Failure):
    """The failure of a step in which processes failed."""

    def __init__(self, failed: Sequence[Failed]) -> None:
        self.failed = failed
        # The process's own retries have been used.
        super().__init__("\n".join(map(_describe, failed[:_LISTED])), allow_retries=False)


def fail(instance: dg.DagsterInstance, run_id: str, failed: Sequence[Failed]) -> ProcessFailure:
    """The failure for a step to raise. The run is tagged, to say that the repository has recorded it."""
    tag_run(instance, run_id, {RECORDED_TAG: "true"})
    return ProcessFailure(failed)


def _describe(failed: Failed) -> str:
    return f"{failed.title} failed: {failed.error}"


@dg.success_hook(name="mspp_send_alerts", required_resource_keys={"mspp"})
def alert_hook(context: dg.HookContext) -> None:
    """Sends what the step has put in the outbox, such as the mails of quality actions."""
    mspp: MsppResource = context.resources.mspp
    with mspp.autopilot() as unattended:
        undelivered, cancelled = unattended.session.deliver_outbox()
        for publication in cancelled:
            context.log.warning(f"{publication.reason}.")
        if undelivered:
            context.log.warning(f"Notifications that stay in the outbox for now: {undelivered:,}.")


def failure_hook(datasets: Sequence[str] = ()) -> dg.HookDefinition:
    """The hook that mails a failure, for a step that builds these datasets, or any."""

    @dg.failure_hook(name=f"mspp_mail_failure_{'_'.join(datasets) or 'any'}", required_resource_keys={"mspp"})
    def mail_failure(context: dg.HookContext) -> None:
        mspp: MsppResource = context.resources.mspp
        error = context.op_exception
        with mspp.autopilot() as unattended:
            if isinstance(error, ProcessFailure):
                _tell_of_processes(unattended, error.failed, context.run_id)
            else:
                tell_of_run(unattended, datasets, context.run_id, f"{type(error).__name__}: {error}")
            unattended.session.deliver_outbox()

    return mail_failure


def _tell_of_processes(unattended: UnattendedProject, failed: Sequence[Failed], run_id: str) -> None:
    """One mail per process. Its `notify` list has had the runner's own."""
    model = unattended.session.model
    judged = {run_name(subject): subject.judged for subject in model.subjects.values() if subject.judged}
    for name in dict.fromkeys(failure.process for failure in failed):
        process, own = model.processes.get(name), [failure for failure in failed if failure.process == name]
        log = command("log", name, own[0].period_label)
        errors = (without_values(_describe(failure)) for failure in own[:_LISTED])
        body = "\n".join([*errors, "", f"Dagster run {run_id}. For the log: {log}"])
        subject = own[0].title if len(own) == 1 else name
        if process is not None:
            datasets = process.writes or [read.dataset for read in process.reads]
            unattended.tell_owners(datasets, f"{subject} failed", body, except_for=process.notify)
        elif name in judged:
            unattended.tell_owners([judged[name]], f"{subject} failed", body)


def tell_of_run(unattended: UnattendedProject, datasets: Sequence[str], run_id: str, cause: str) -> None:
    """Queue a mail to the owners about a failure outside any process, which the runner knows nothing of."""
    everyone = list(unattended.session.model.datasets)
    unattended.tell_owners(
        datasets or everyone,
        "A Dagster run failed",
        f"Dagster run {run_id} failed{''.join(f', building {name}' for name in datasets[:1])}.\n\n{cause}",
    )
