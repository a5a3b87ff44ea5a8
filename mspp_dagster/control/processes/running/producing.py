"""What a claimed process does to write its targets: load or compute them, then correct them."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace

from mspp_dagster.control.feeds import absences
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.control.processes.expected_deliveries import ExpectedDeliveries
from mspp_dagster.control.processes.recipes import ProcessCode
from mspp_dagster.model.definitions import Collection, Process
from mspp_dagster.model.periods.period import Period
from mspp_dagster.storage.store import Content
from mspp_dagster.storage.used_copies import keep_copies
from mspp_dagster.work.items import RunOutput
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.running.jobs import Job


@dataclass(frozen=True)
class Production:
    """Writes the targets of one claimed run to the job's paths."""

    context: ProcessContext
    process: Process
    period: Period | None
    job: Job

    def load(
        self, expected: ExpectedDeliveries, absent: Mapping[Collection, Content | None], value: int
    ) -> RunOutput:
        """Write each target from its delivery, through the gate, or as an empty table if nothing has come
        for it.
        """
        item, rows, notes = self.job.item, dict[Collection, int](), NO_NOTES
        for target, like in absent.items():
            reason = expected.excuse(target) or ""
            notes |= BuildNotes.of_absences({target.dataset: reason})
            self.job.log(f"{target} is absent: {reason}")
            if expected.arrivals()[target].digest is None:
                absences.write_empty(expected.feeds()[target].dataset, target, like, self.job)
                rows[target] = 0
        delivered = [target for target in item.outputs if target not in rows]
        for target, loaded in self.context.gate.load(delivered, self.job).items():
            rows[target] = loaded.rows
            notes |= loaded.notes
        return RunOutput(value, rows, notes)

    def compute(self, method: ProcessCode) -> RunOutput:
        """Run the process's code, and keep copies of the files that it used so that it can be reproduced."""
        from mspp_dagster.control.processes.running.implementations import Implementation

        item, job = self.job.item, self.job
        run_output = Implementation(self.context, self.process, self.period, method, job).run()
        files = {**method.used, **run_output.notes.project_files()}
        copies = {self.context.model.root / name: digest for name, digest in files.items() if digest}
        assert self.context.history is not None
        keep_copies(self.context.history.repository, job.store, copies)
        empty = (
            target
            for target, rows in run_output.rows.items()
            if absences.inherits_absence(job, item.inputs, target, rows)
        )
        notes = BuildNotes.of_absences({target.dataset: absences.INHERITED for target in empty})
        shapes = (self.context.model.datasets[target.dataset].shape for target in run_output.rows)
        if any(shape.keeps_offsets and "timestamp" in shape.columns.values() for shape in shapes):
            notes |= BuildNotes.of_kept_offsets()
        return replace(run_output, notes=run_output.notes | notes)

    def as_loaded(self) -> RunOutput:
        """Write the targets as their latest load gave them, without corrections.

        Its file may be long gone.
        """
        from mspp_dagster.control.corrections.building import uncorrected

        job, rows, notes = self.job, {}, NO_NOTES
        for target in self.job.item.outputs:
            head = job.head(target)
            assert head is not None
            content = uncorrected(target.dataset, head.notes, head.content)
            job.store.require_intact(content, target)
            shutil.copyfile(job.store.paths(content)[0], job.path(target))
            rows[target] = content.rows
            notes |= head.notes.without_corrections()
            assert self.context.history is not None
            value = self.context.history.result_of(head.run)
        return RunOutput(value, rows, notes)

    def corrected(self, run_output: RunOutput) -> RunOutput:
        """Lay the corrections in force over the written targets, and return the output with notes of that."""
        notes, history = run_output.notes, self.context.history
        for target in (output for output in self.job.item.outputs if output in self.context.corrections):
            from mspp_dagster.control.corrections.building import correct

            assert history is not None
            shape = self.context.model.datasets[target.dataset].shape
            notes |= correct(history.repository, target, shape, self.context.corrections[target], self.job)
        return replace(run_output, notes=notes)
