"""A project as an orchestrator drives it: with nobody watching, and through a broken edit."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from mspp_dagster.control import selection
from mspp_dagster.control.findings import Examiner
from mspp_dagster.control.impact import trace_impact
from mspp_dagster.control.process_items import ProcessItem
from mspp_dagster.control.restraint import Restraint, keep_newer_code
from mspp_dagster.control.why import Explainer
from mspp_dagster.errors import ModelError, Problem, UsageError
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import load_model
from mspp_dagster.model.periods import each_period
from mspp_dagster.session import Session, validate
from mspp_dagster.storage.store import Store
from mspp_dagster.work.admission import Admission
from mspp_dagster.work.agenda import with_upstream
from mspp_dagster.work.items import Item, Notice
from mspp_dagster.work.reports import Report
from mspp_dagster.work.setbacks import Setbacks


def working_model(root: Path) -> tuple[Model, list[Problem]]:
    """The model on disk or, with what is wrong with that, the last one that was right.

    Building with the older model is safe: each build records its recipe, so it turns out of date
    when the edit is mended. Raises ModelError if the model has never been right.
    """
    kept = Store(root).folder / "last-good-model.json"
    last_good = ModelFiles(root, kept.read_text()) if kept.exists() else None
    if last_good is not None and last_good.is_as_on_disk():
        return load_model(last_good), []
    files = ModelFiles(root)
    problems = validate(files).errors
    if problems and last_good is None:
        raise ModelError(problems)
    if not problems:
        # The model may hold a password, so the copy is for its owner alone.
        descriptor, name = tempfile.mkstemp(dir=kept.parent, suffix=".partial")
        with os.fdopen(descriptor, "w") as file:
            file.write(files.record())
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(kept)
    return load_model(last_good if problems and last_good else files), problems


class Autopilot:
    """Never approves, archives, or starts or finishes an external process."""

    def __init__(self, session: Session, problems: Sequence[Problem] = ()) -> None:
        self.session = session
        self.problems = problems
        """What is wrong with the model on disk, when the session runs on the last good one."""

    def due(self, datasets: Sequence[str] = (), scheduled: bool = False) -> list[ProcessItem]:
        """What an unattended update would run first."""
        admission, board = self._admission(scheduled), self.session.board
        return [
            item
            for item in self._scope(datasets)
            if isinstance(item, ProcessItem)
            and any(board.verdict(mark).cause for mark in item.marks)
            and admission.decide(item, board) == []
        ]

    def has_delivery(self) -> bool:
        """Whether a file is ready to be loaded."""
        model = self.session.model
        loaded = [
            name for process in model.processes.values() if process.kind == "load" for name in process.writes
        ]
        return bool(loaded) and any(item.process.kind == "load" for item in self.due(loaded))

    def catch_up(self, datasets: Sequence[str] = (), scheduled: bool = False) -> Report:
        return self.session.run(self._scope(datasets), self._admission(scheduled))

    def materialize(self, collection: Collection, unattended: bool) -> Report:
        """Run the collection's writer if that is due and allowed, with the checks on either side of it."""
        session, item = self.session, self.session.plan.writer(collection)
        if item is None:
            raise UsageError(f"{collection} is not in the model.")
        items = [
            item,
            *(check for check in item.follows() if not check.outputs),
            *self._checks_of(item.outputs),
        ]
        admission = (
            self._admission(scheduled=False)
            if unattended
            else Admission(session.actor, restraint=keep_newer_code if self.problems else None)
        )
        return session.run(list(dict.fromkeys(items)), admission)

    def follow_through(self, collection: Collection) -> Report:
        """Run what a collection unblocks, all the way down, and nothing beside it."""
        session = self.session
        written = session.plan.writer(collection)
        changed = list(written.outputs) if written else []
        reached = [
            Collection(one.dataset, one.period or "")
            for one in trace_impact(session.plan, session.board, changed)
        ]
        writers = [item for one in reached if (item := session.plan.writer(one))]
        items = [*writers, *self._checks_of(reached)]
        return session.run(list(dict.fromkeys(items)), self._admission(scheduled=False))

    def examiner(self) -> Examiner:
        """Its `requirements` also name what holds back unattended work."""
        session = self.session
        explainer = Explainer(session.plan, session.board, session.history, session.actor)
        return Examiner(session.plan, session.board, explainer, self._admission(scheduled=False))

    def tell_owners(
        self, datasets: Sequence[str], subject: str, body: str, except_for: Sequence[str] = ()
    ) -> None:
        """Queue a mail to the datasets' owners and to their writers' `notify` lists."""
        model = self.session.model
        known = [name for name in datasets if name in model.datasets]
        owners = [owner for name in known for owner in model.datasets[name].owners]
        listed = [address for name in known for writer in model.writers[name] for address in writer.notify]
        recipients = [address for address in dict.fromkeys([*owners, *listed]) if address not in except_for]
        if recipients:
            with self.session.ledger.transaction() as changes:
                for address in recipients:
                    changes.queue(Notice(address, f"[{model.name}] {subject}", body))

    def _scope(self, datasets: Sequence[str]) -> list[Item]:
        return with_upstream(selection.items_to_update(self.session.plan, datasets, None), self.session.board)

    def _checks_of(self, collections: Sequence[Collection]) -> list[Item]:
        plan, wanted = self.session.plan, set(collections)
        names = {collection.dataset for collection in wanted}
        candidates = (
            plan.item(process, period)
            for process in selection.checking_processes(plan.model, names)
            for period in each_period(process.periods)
        )
        return [item for item in candidates if not wanted.isdisjoint(item.inputs)]

    def _admission(self, scheduled: bool) -> Admission:
        session = self.session
        restraint = Restraint(
            session.plan, Setbacks(session.history, session.board), scheduled, bool(self.problems)
        )
        return Admission(session.actor, restraint=restraint)
