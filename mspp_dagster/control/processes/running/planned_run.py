"""One run of a process: what it does, and what it changes besides its targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from mspp_dagster.control.approvals import releases
from mspp_dagster.control.corrections.stored import Conflict, note_conflicts
from mspp_dagster.control.processes import requirements
from mspp_dagster.control.processes.conditions import status_changes
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.control.processes.expected_deliveries import ExpectedDeliveries
from mspp_dagster.control.processes.publications import publication_notices
from mspp_dagster.control.processes.recipes import ProcessCode
from mspp_dagster.control.processes.running.notices import completion_notices
from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Collection, Process
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.model.secrets import redacted
from mspp_dagster.storage.store import Content
from mspp_dagster.work.items import Notice, RunOutput, StatusChange
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.runnable import PlannedRun
from mspp_dagster.work.running.jobs import Job, RunEnd


@dataclass(frozen=True)
class PlannedProcessRun(PlannedRun):
    """What a run of a process is to do. It is settled when the run is claimed, and cannot change later."""

    context: ProcessContext
    process: Process
    period: Period | None
    method: ProcessCode
    expected: ExpectedDeliveries
    only_corrects: bool = False
    """Nothing but its corrections has changed, so the data that was loaded is used again."""
    absent: Mapping[Collection, Content | None] = field(default_factory=dict)
    """The targets for which nothing comes, each with a delivery whose columns it gets."""
    release: str = ""
    """The name under which it releases what it approves."""
    reported_value: int = 0
    """The result value that a person gives on finishing an external process."""

    def perform(self, job: Job) -> RunOutput:
        from mspp_dagster.control.processes.running.producing import Production

        if self.process.kind in ("virtual", "publish"):
            return RunOutput()
        production = Production(self.context, self.process, self.period, job)
        if self.only_corrects:
            return production.corrected(production.as_loaded())
        try:
            return production.corrected(
                production.load(self.expected, self.absent, self.reported_value)
                if self.process.loads
                else production.compute(self.method)
            )
        finally:
            # Also after a failure, which half a file would explain.
            for name in (*self.expected.files(), *self.method.used):
                if not self.context.is_unchanged(name):
                    raise DataError(f"{name} changed while it was being read. Try again once it is complete.")

    def redact(self, text: str) -> str:
        return redacted(text, self.context.model.passwords)

    def on_start(self) -> Sequence[StatusChange]:
        if self.only_corrects:
            return ()
        return status_changes(self.context.model, self.process.on_start, self.period)

    def on_result(self, value: int) -> Sequence[StatusChange]:
        changes = status_changes(self.context.model, self.process.on_result.get(value, ()), self.period)
        if not self.only_corrects:
            return changes
        # What people reported still holds, but nobody has approved this version.
        outputs = {Collection(name, label(self.period)) for name in self.process.writes}
        return [
            change for change in changes if change.status != "acceptance" and change.collection in outputs
        ]

    def may_reopen(self, collection: Collection) -> bool:
        return requirements.reopens(self.process, collection.dataset)

    def record(self, changes: Changes, run_end: RunEnd) -> None:
        if self.release:
            releases.add_release(changes, run_end.run, self.release)
        gate, outputs = self.context.gate, run_end.item.outputs
        for target in outputs if run_end.state == "done" else ():
            gate.acceptances.record(changes, target, gate.overruled.get(target, ()))
        conflicts = cast(dict[Collection, dict[int, Conflict]], run_end.findings or {})
        for target in conflicts or (output for output in outputs if output in self.context.corrections):
            note_conflicts(changes, target, conflicts.get(target, {}))

    def notices(self, run_end: RunEnd) -> Sequence[Notice]:
        return [
            *publication_notices(self.context.model, self.process, run_end),
            *completion_notices(self.context.model, self.process, run_end, self),
        ]
