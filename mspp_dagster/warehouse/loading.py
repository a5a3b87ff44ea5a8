"""Loads of one workflow. Each extract commits by itself, together with its offset."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from mspp_dagster.errors import RunError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.schema.engines import WORKFLOWS
from mspp_dagster.model.workflows.definitions import BUILT_IN, Workflow
from mspp_dagster.warehouse.definition import outdated_log
from mspp_dagster.warehouse.extraction.deliveries import missing_folder
from mspp_dagster.warehouse.extraction.journal import journal_after
from mspp_dagster.warehouse.extraction.records import Extract
from mspp_dagster.warehouse.extraction.sources import Sources
from mspp_dagster.warehouse.intake import Intake
from mspp_dagster.warehouse.logs import LogIntake
from mspp_dagster.warehouse.relations import Relations
from mspp_dagster.warehouse.report import Loaded
from mspp_dagster.warehouse.workflow_store import WorkflowStore
from mspp_dagster.work.running.leases import now


class Loader:
    """Loads extracts into one workflow, and counts in `loaded` what came of them."""

    def __init__(self, model: Model, workflow: Workflow, workflow_store: WorkflowStore) -> None:
        self.model, self.workflow, self.workflow_store = model, workflow, workflow_store
        self.loaded = Loaded()
        relations = Relations(workflow_store)
        self.intake: Intake
        if workflow.is_mapped:
            from mspp_dagster.warehouse.mappings.program import MappingProgram
            from mspp_dagster.warehouse.mappings.raw_events import RawIntake

            self.intake = RawIntake(MappingProgram(model, workflow), relations)
        else:
            self.intake = LogIntake(workflow, relations, is_journal=workflow.name == BUILT_IN)
        self.sources = Sources(model, workflow, workflow_store, self.intake.expected)

    def adopt_model(self) -> None:
        """Brings what is stored into line with an edited model, where that can be done."""
        workflow_store, definition = self.workflow_store, self.intake.definition()
        if outdated := outdated_log(self.workflow, workflow_store):
            raise UsageError(outdated)
        if workflow_store.state.get("definition") != definition:
            self._step(self.intake.rebuild, {}, definition)

    def take(self, extract: Extract, offsets: Mapping[str, Any] = {}) -> None:
        """Load one extract and commit it with these offsets. A whole file may go to Spark."""
        taking, settings, name = None, self.model.settings, self.workflow.name
        is_bulk = extract.is_whole and not self.workflow.source(extract.source).key
        if is_bulk and settings.runs_on_spark(name, WORKFLOWS):
            from mspp_dagster.warehouse.spark import take_on_spark

            taking = partial(take_on_spark, self.intake, settings.spark)
        self._step(lambda: self.intake.take(extract, taking), offsets)

    def try_to_take(self, extract: Extract, offsets: Mapping[str, Any] = {}) -> bool:
        """Load an extract, and return whether that worked. The cause of a failure goes to `loaded.failed`."""
        try:
            self.take(extract, offsets)
        except RunError as error:
            self.loaded.failed.append(str(error))
            return False
        if extract.is_whole and not self.workflow.is_mapped:
            self.fail_if_all_rejected(extract.name)
        return True

    def fail_if_all_rejected(self, name: str) -> None:
        """List the latest extract under `loaded.failed` if it had events, and every one was rejected."""
        tally = self.intake.tally
        if 0 < tally.read <= tally.rejected:
            cause = f"For the reasons: mspp events rejects {self.workflow.name}"
            self.loaded.failed.append(f"{name}: none of its events can be used. {cause}")

    def replay(self) -> None:
        """Try the rejected events again, with the model as it is now."""
        self._step(self.intake.replay, {})

    def follow_journal(self) -> None:
        """Load the entries that the platform's journal has gained."""
        has_periods = any(dataset.periods for dataset in self.model.datasets.values())
        while found := journal_after(
            self.workflow_store.repository, self.workflow_store.offsets.get("journal", 0), has_periods
        ):
            self.take(found[0], {"journal": found[1]})

    def alert(self, since: int) -> None:
        """Queue the alerts of SLAs about the instances that postings after `since` have touched."""
        if self.workflow_store.state.get("postings", 0) > since and any(
            sla.notify for sla in self.workflow.entry.slas.values()
        ):
            from mspp_dagster.warehouse.analysis.slas import alert
            from mspp_dagster.warehouse.star import Star

            with closing(Star(self.model, {self.workflow: self.workflow_store}, since)) as star:
                self.loaded.alerts += alert(star, self.workflow, self.workflow_store, now())

    def poll(self, quiet: timedelta | None, with_files: bool, with_tables: bool, force: bool = False) -> None:
        """Load what each source has that is new. A source that fails is noted, and holds up no other."""
        if self.workflow.name == BUILT_IN:
            self.follow_journal()
        for name, source in self.workflow.entry.sources.items():
            if missing := missing_folder(self.model, self.workflow, name, self.workflow_store):
                self.loaded.failed.append(missing)
            if source.file and with_files:
                news = self.sources.new_files(name, quiet)
            elif source.follow or (source.connection and with_tables):
                news = self.sources.appended(name) if source.follow else self.sources.polled(name)
            else:
                continue
            try:
                for extract, offsets in news:
                    is_taken = self.try_to_take(replace(extract, is_forced=force), offsets)
                    # Only files of events are independent of each other.
                    if not is_taken and (source.key or not source.file):
                        break
            except (RunError, OSError) as error:
                self.loaded.failed.append(f"The source {name} cannot be read. {error}")

    def _step(
        self, change: Callable[[], None], offsets: Mapping[str, Any], definition: str | None = None
    ) -> None:
        workflow_store = self.workflow_store
        tally = self.intake.begin()
        files, arrivals = set(workflow_store.files), workflow_store.state.get("arrivals", 0)
        try:
            change()
            workflow_store.offsets |= offsets
            if set(workflow_store.files) == files:  # A poll that finds nothing new commits nothing.
                workflow_store.state["arrivals"] = arrivals
            if definition:
                workflow_store.state["definition"] = definition
            self.intake.relations.merge_small_files()
            workflow_store.commit(is_load=bool(tally.read) and not definition)
        except BaseException:
            workflow_store.roll_back()
            raise
        if definition:
            return
        loaded = self.loaded
        loaded.read, loaded.added = loaded.read + tally.read, loaded.added + tally.added
        loaded.known, loaded.rejected = loaded.known + tally.known, loaded.rejected + tally.rejected
        loaded.warnings += tally.warnings
        loaded.reasons = dict(sorted((Counter(loaded.reasons) + tally.reasons).items()))
