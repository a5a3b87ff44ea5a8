"""The Python API. The CLI and Dagster call these verbs and hold no rules of their own."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mspp_dagster.control import code_checks, external, selection
from mspp_dagster.control.impact import Reached, trace_impact
from mspp_dagster.control.plan import Plan
from mspp_dagster.control.selection import Periods
from mspp_dagster.control.status import Status, read_statuses
from mspp_dagster.control.why import Explainer, Explanation
from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.loading import inspect_model, load_model, project_root
from mspp_dagster.model.periods import label
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.work.admission import Admission
from mspp_dagster.work.agenda import with_upstream
from mspp_dagster.work.history import Event, History, Run, Version
from mspp_dagster.work.items import Actor, Item
from mspp_dagster.work.ledger import Ledger
from mspp_dagster.work.observers import Observer
from mspp_dagster.work.outbox import Message, deliver, read_messages
from mspp_dagster.work.rehearsal import rehearse
from mspp_dagster.work.reports import Report
from mspp_dagster.work.runner import Runner

if TYPE_CHECKING:
    from mspp_dagster.control.browsing import Data, Diff
    from mspp_dagster.storage.engine import Engine


@dataclass(frozen=True)
class Validation:
    errors: list[Problem]
    warnings: list[Problem]


class Project:
    """A folder with an `mspp.yaml`.

    Every verb reads the model and its files afresh, so an open project never answers from an old
    model. `period` takes what `-p` takes. A wrong model raises ModelError, wrong arguments raise
    UsageError, and failed or refused runs are listed in the returned report.
    """

    def __init__(self, root: Path, actor: Actor, observer: Observer) -> None:
        self.root = root
        self.actor = actor
        self.observer = observer
        self._repositories: dict[str | None, Repository] = {}
        self._engine: Engine | None = None

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        actor: Actor | None = None,
        observer: Observer | None = None,
    ) -> Self:
        """Without an actor, the local user acts and has every role."""
        return cls(project_root(Path(path)), actor or Actor.local(), observer or Observer())

    def close(self) -> None:
        while self._repositories:
            self._repositories.popitem()[1].close()
        if self._engine is not None:
            self._engine.close()
            self._engine = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def model(self) -> Model:
        return load_model(self.root)

    def validate(self) -> Validation:
        """Everything that is wrong with the model, its queries and its Python code. Stores nothing."""
        try:
            model, problems = inspect_model(self.root)
        except ModelError as error:
            return Validation(error.problems, [])
        items = code_checks.every_item(Plan(model))
        errors = {*problems, *code_checks.code_problems(items)}
        return Validation(sorted(errors), sorted(set(code_checks.code_warnings(items))))

    def status(self, dataset: str | None = None, period: Periods = None) -> list[Status]:
        plan, ledger = self._begin()
        collections = selection.select_collections(plan.model, [dataset] if dataset else [], period)
        return read_statuses(plan.model, ledger.board, collections)

    def update(self, *datasets: str, period: Periods = None, dry_run: bool = False) -> Report:
        """Run all that is due and allowed for these datasets, or for all, with what they need upstream."""
        plan, ledger = self._begin()
        items = with_upstream(selection.items_to_update(plan, datasets, period), ledger.board)
        if dry_run:
            code_checks.check_new_code(items, ledger.board)
            return rehearse(items, ledger.board, Admission(self.actor))
        return self._run(plan, ledger, items, Admission(self.actor))

    def run(self, process: str, period: Periods = None, *, force: bool = False) -> Report:
        """Run one process. `force` reruns a current one, and never skips a requirement."""
        plan, ledger = self._begin()
        definition = selection.find_process(plan.model, process)
        items = selection.items_of(plan, definition, period)
        if definition.kind == "external":
            return external.refuse_run(items)
        return self._run(plan, ledger, items, Admission(self.actor, named=True, force=force))

    def start(self, process: str, period: Periods = None) -> Report:
        """Start an external process. Its targets stay locked until it is finished or cancelled."""
        plan, ledger = self._begin()
        return external.start(ledger, selection.items_of(plan, external.find(plan.model, process), period))

    def finish(self, process: str, period: Periods = None, *, result: int = 0) -> Report:
        """Finish an external process, loading its targets' files. After a bad file it stays open."""
        plan, ledger = self._begin()
        items = external.open_items(plan, ledger.board, external.find(plan.model, process), period)
        report = external.finish(ledger, items, result, self._runner(plan, ledger))
        report.undelivered = self._deliver(plan.model)
        return report

    def cancel(self, process: str, period: Periods = None) -> Report:
        plan, ledger = self._begin()
        return external.cancel(
            ledger, external.open_items(plan, ledger.board, external.find(plan.model, process), period)
        )

    def why(self, dataset: str, period: Periods = None) -> list[Explanation]:
        plan, ledger = self._begin()
        explainer = Explainer(plan, ledger.board, History(ledger.repository), self.actor)
        return [explainer.explain(one) for one in selection.select_collections(plan.model, [dataset], period)]

    def impact(self, dataset: str, period: Periods = None) -> list[Reached]:
        plan, ledger = self._begin()
        return trace_impact(plan, ledger.board, selection.select_collections(plan.model, [dataset], period))

    def show(self, dataset: str, period: Periods = None, *, version: int | None = None) -> "Data":
        """The rows. Unless a single period is named, they have the column `_period`."""
        from mspp_dagster.control import browsing

        plan, ledger = self._begin()
        asked = selection.select_collections(plan.model, [dataset], period)
        series = any(one.period for one in asked) and not (
            period and len(asked) == 1 and ".." not in str(period)
        )
        stored = History(ledger.repository).versions(dataset)
        return browsing.show(
            self._reader(ledger.store), ledger.store, ledger.board, stored, asked, version, series
        )

    def diff(
        self, dataset: str, period: Periods = None, *, old: int | None = None, new: int | None = None
    ) -> list["Diff"]:
        """Rows added, removed and changed between two versions: by default the latest two."""
        from mspp_dagster.control import browsing

        model, store = self.model(), Store(self.root)
        asked = selection.select_collections(model, [dataset], period)
        stored = self._history(model).versions(dataset)
        return browsing.diff(self._reader(store), store, model.datasets[dataset], stored, asked, old, new)

    def versions(self, dataset: str, period: Periods = None) -> list[Version]:
        """Every version, with the source versions and file digests that it was made from."""
        model = self.model()
        asked = selection.select_collections(model, [dataset], period)
        stored = self._history(model).versions(dataset)
        return [version for collection in asked for version in stored.get(collection, ())]

    def history(
        self, name: str | None = None, period: Periods = None, *, last: int | None = None
    ) -> list[Event]:
        """The journal, oldest first: all of it, or that of one dataset or process."""
        model = self.model()
        dataset, processes, periods = selection.journal_filter(model, name, period)
        return self._history(model).events(dataset, processes, periods, last)

    def log(self, process: str, period: Periods = None, *, last: int | None = 1) -> list[Run]:
        """The latest runs of a process in each period, with their saved logs."""
        model = self.model()
        history = self._history(model)
        periods = selection.periods_of(selection.find_process(model, process), period)
        return [run for one in periods for run in history.runs(process, label(one), last)]

    def outbox(self, *, send: bool = False, everything: bool = False) -> list[Message]:
        """The notifications that are not delivered, after trying them if `send` is set."""
        model = self.model()
        if send:
            self._deliver(model)
        return read_messages(self._repository(model), pending_only=not everything)

    def _begin(self) -> tuple[Plan, Ledger]:
        plan = Plan(self.model())
        return plan, Ledger(self._repository(plan.model), Store(self.root), plan.writer, self.actor)

    def _repository(self, model: Model) -> Repository:
        setting = model.settings.repository
        if setting not in self._repositories:
            self._repositories[setting] = Repository(Store(self.root).folder, setting)
        return self._repositories[setting]

    def _history(self, model: Model) -> History:
        return History(self._repository(model))

    def _reader(self, store: Store) -> "Engine":
        from mspp_dagster.storage.engine import Engine

        if self._engine is None:
            self._engine = Engine(store.folder)
        return self._engine

    def _runner(self, plan: Plan, ledger: Ledger) -> Runner:
        workers = plan.model.settings.workers or min(8, max(2, os.cpu_count() or 2))
        return Runner(ledger, workers, self.observer)

    def _run(self, plan: Plan, ledger: Ledger, items: Sequence[Item], admission: Admission) -> Report:
        code_checks.check_new_code(items, ledger.board)
        report = self._runner(plan, ledger).run(items, admission)
        report.undelivered = self._deliver(plan.model)
        return report

    def _deliver(self, model: Model) -> int:
        if model.settings.mail is None:
            return 0
        from mspp_dagster.work.mail import mail_channel

        repository = self._repository(model)
        deliver(repository, {"mail": partial(mail_channel, model.settings.mail, repository.identity)})
        return sum(message.error is not None for message in read_messages(repository))
