"""Rebuilds a version from its recorded sources and code, and each of those in turn."""

import shutil
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal, Self

from mspp_dagster.control.corrections.building import correct, uncorrected
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.recorded_process import RecordedProcess
from mspp_dagster.control.processes.running.implementations import Implementation
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.storage.opening import open_store
from mspp_dagster.storage.store import throwaway_store
from mspp_dagster.work.items import Item, Recipe, RunOptions, RunOutput
from mspp_dagster.work.journal.builds import Head, OpenRun, read_old_version
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.journal.notes import BuildNotes
from mspp_dagster.work.running.jobs import Job, JobWork
from mspp_dagster.work.running.leases import LockHolder, now
from mspp_dagster.work.running.observers import Observer
from mspp_dagster.work.running.worker_tools import WorkerTools

Finding = Literal["matches", "delivered", "differs", "failed"]


@dataclass(frozen=True)
class ReproducedStep:
    """What came of rebuilding one version from its recorded sources and code."""

    dataset: str
    period: str | None
    version: int
    process: str
    finding: Finding
    """`delivered` is data from outside that has its checksum, and whose corrections give the same."""
    detail: str | None = None


@dataclass(frozen=True)
class Reproduction:
    """Whether a version, and all that it was built from, could be rebuilt with the same content."""

    dataset: str
    period: str | None
    version: int
    matches: bool
    steps: list[ReproducedStep]
    """Itself first, then all that it was built from."""


class _Replay(Item, JobWork):
    """The item that builds a version again as its run was recorded. Nothing can stop it."""

    def __init__(
        self, model: Model, history: History, recorded: RecordedProcess, target: Collection, root: Path
    ) -> None:
        outputs = [
            Collection(name, target.period)
            for name in ([target.dataset] if recorded.is_delivered else recorded.targets)
        ]
        super().__init__("replay", recorded.name, target.period, recorded.sources, outputs, RunOptions())
        self._model = model
        self._history = history
        self._recorded = recorded
        self._target = target
        self._root = root

    @property
    def recipe(self) -> Recipe:
        return Recipe(self._recorded.parts)

    def perform(self, job: Job) -> RunOutput:
        recorded, target, head = self._recorded, self._target, job.head(self._target)
        assert head is not None
        job.store.require_intact(head.content, target)
        if recorded.is_delivered:
            content = uncorrected(target.dataset, recorded.notes, head.content)
            job.store.require_intact(content, target)
            shutil.copyfile(job.store.paths(content)[0], job.path(target))
            run_output = RunOutput(0, {target: content.rows})
        else:
            model, process, method = recorded.restore(self._model, job.store, self._root)
            plan = Plan(model)
            if day := recorded.notes.day:
                plan.days.go_back_to(day)
            run_output = Implementation(plan, process, recorded.period, method, job).run()
        # It has the recorded sources, so what was absent then is absent now.
        absences = BuildNotes.of_absences(recorded.notes.absences())
        run_output = replace(run_output, notes=run_output.notes | absences)
        numbers = recorded.notes.corrections().get(target.dataset, "")
        correct(self._history.repository, target, recorded.shape(target.dataset), numbers, job)
        return run_output


class Reproducer:
    """Rebuilds stored versions aside from the project's data, within a `with` block.

    Each version is rebuilt once, however many others were built from it.
    """

    def __init__(self, model: Model, history: History, observer: Observer) -> None:
        self._model = model
        self._history = history
        self._observer = observer
        self._plan = Plan(model)
        self._steps: dict[tuple[Collection, int], tuple[ReproducedStep, Head]] = {}

    def __enter__(self) -> Self:
        self._closing = ExitStack()
        self._store = self._closing.enter_context(throwaway_store(open_store(self._model)))
        self._tools = self._closing.enter_context(
            closing(
                WorkerTools(self._store, self._store.data / "replay.scratch", share_of(self._model.settings))
            )
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def reproduce(self, collection: Collection, version: int) -> Reproduction:
        """Rebuild a version and each version that it was built from, and compare each with what is stored."""
        lineage = [(collection, version)]
        seen = set(lineage)
        for ancestor in lineage:
            if ancestor not in self._steps:
                self._steps[ancestor] = self._rebuild(*ancestor)
            head = self._steps[ancestor][1]
            sources = [source for source in head.sources.items() if source not in seen]
            lineage += sources
            seen.update(sources)
        steps = [self._steps[step][0] for step in lineage]
        matches = all(step.finding in ("matches", "delivered") for step in steps)
        return Reproduction(collection.dataset, collection.public_period, version, matches, steps)

    def _rebuild(self, collection: Collection, version: int) -> tuple[ReproducedStep, Head]:
        history = self._history
        with history.repository.reading() as connection:
            head = read_old_version(connection, collection, version)
            heads = {
                source: read_old_version(connection, source, number)
                for source, number in head.sources.items()
            }
        process, targets = history.targets_of(head.run)
        if gone := [
            (member, found) for member, found in {collection: head, **heads}.items() if found.is_pruned
        ]:
            lost = f"Version {gone[0][1].version} of {gone[0][0]} was pruned."
            return ReproducedStep(
                collection.dataset, collection.public_period, version, process, "failed", lost
            ), head
        period = period_of(collection.period)
        recorded = RecordedProcess(
            process, period, history.recipe(head.recipe), head.notes, list(head.sources), targets
        )
        item = _Replay(
            self._model, history, recorded, collection, Path(mkdtemp(dir=self._tools.scratch)).resolve()
        )
        run = OpenRun(
            len(self._steps),
            process,
            item.period,
            "",
            now(),
            False,
            LockHolder.new(),
            None,
            (),
            False,
            (),
            head.sources,
        )
        run_end = Job(item, item, run, heads | {collection: head}, self._store, self._observer).carry_out(
            self._tools
        )
        finding: Finding = "delivered" if recorded.is_delivered else "matches"
        detail = run_end.error and run_end.error.partition(" Version ")[0]
        if run_end.state != "done":
            finding = "failed"
        elif rebuilt := run_end.new_content.get(collection):
            finding, detail = (
                "differs",
                f"It gives other content: {rebuilt.rows:,} rows, where {head.rows:,} are stored.",
            )
        if changes := [*self._plan.packages.changes(head.notes.packages()), *self._unkept(head, finding)]:
            detail = f"{(detail or 'It matches').rstrip('.')}. Since it was built: {'; '.join(changes)}."
        for path in (path for content in run_end.new_content.values() for path in self._store.paths(content)):
            path.unlink()
        return ReproducedStep(
            collection.dataset, collection.public_period, version, process, finding, detail
        ), head

    def _unkept(self, head: Head, finding: Finding) -> Iterable[str]:
        """The changes that may explain why a version was not reproduced."""
        return () if finding == "matches" else self._plan.watched.unkept_changes(head.notes)
