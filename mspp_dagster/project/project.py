"""The Python API. The CLI and Dagster call these verbs and hold no rules of their own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mspp_dagster.control.approvals.report_warnings import condemned_among
from mspp_dagster.control.intake.seen import require_same_delivery
from mspp_dagster.control.intake.unloaded import delivery_warnings
from mspp_dagster.control.processes import code_checks, external
from mspp_dagster.control.processes.publications import waiting_publications
from mspp_dagster.control.processes.selection import items_of
from mspp_dagster.control.status import orphan_warnings
from mspp_dagster.control.status.collection_status import Status, read_statuses
from mspp_dagster.control.status.impact import Reached, whole_impact
from mspp_dagster.control.status.why import Explainer, Explanation
from mspp_dagster.errors import ModelError, MsppError, UsageError
from mspp_dagster.model import selection
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import load_model, project_root
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.selection import Periods
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.project.session import ModelValidation, Session, validate
from mspp_dagster.project.verbs.adopting import AdoptingVerbs
from mspp_dagster.project.verbs.browsing import BrowsingVerbs
from mspp_dagster.project.verbs.corrections import CorrectionVerbs
from mspp_dagster.project.verbs.history import AuditingVerbs
from mspp_dagster.project.verbs.releases import ReleaseVerbs
from mspp_dagster.project.verbs.running import DeliveryVerbs
from mspp_dagster.project.verbs.upkeep import UpkeepVerbs
from mspp_dagster.storage.opening import open_repository
from mspp_dagster.storage.own_files import leads_outside, require_own
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import STATE_FOLDER, Store
from mspp_dagster.upkeep.renames.pending import as_renamed
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.due.dry_run import rehearse
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.notifications.outbox import read_messages
from mspp_dagster.work.running.observers import Observer
from mspp_dagster.work.running.reports import RunReport

if TYPE_CHECKING:
    from mspp_dagster.access.accounts import Accounts
    from mspp_dagster.control.adding.addition import Addition
    from mspp_dagster.engines.engine import Engine
    from mspp_dagster.project.trials import TrialResult
    from mspp_dagster.project.verbs.editing import Editor
    from mspp_dagster.project.verbs.events import Events
    from mspp_dagster.project.verbs.linkage import LinkageVerbs
    from mspp_dagster.project.verbs.quality_exchange import QualityVerbs


class Project(
    BrowsingVerbs, AuditingVerbs, DeliveryVerbs, ReleaseVerbs, CorrectionVerbs, UpkeepVerbs, AdoptingVerbs
):
    """A folder with an `mspp.yaml`.

    Every verb reads the model and its files afresh, so an open project never answers from an old
    model. `period` takes what `-p` takes. A wrong model raises ModelError, wrong arguments raise
    UsageError, and failed or refused runs are listed in the returned report.
    """

    def __init__(self, root: Path, actor: Actor, observer: Observer) -> None:
        self.root = root
        self.actor = actor
        self.observer = observer
        self._repositories: dict[object, Repository] = {}
        self._engines: dict[int | None, Engine] = {}
        """The engines, by their share of memory. Rows that were handed out go on using an earlier one."""
        self._share: int | None = None

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        actor: Actor | None = None,
        observer: Observer | None = None,
        missing_ok: bool = False,
    ) -> Self:
        """The project in this folder. Without an actor, the local user acts and has every role.

        `missing_ok` takes a folder without an `mspp.yaml`, which `add` then creates.
        """
        root = Path(path).resolve() if missing_ok and Path(path).is_dir() else project_root(Path(path))
        return cls(root, actor or Actor.local(), observer or Observer())

    def close(self) -> None:
        """Close the repository and the query engines. Rows that were handed out can no longer be read."""
        while self._repositories:
            self._repositories.popitem()[1].close()
        while self._engines:
            self._engines.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def dq(self) -> "QualityVerbs":
        """Data quality: `project.dq.assess()`, `project.dq.report()` and so on."""
        from mspp_dagster.project.verbs.quality_exchange import QualityVerbs

        return QualityVerbs(self.session, self.reader)

    @property
    def linkage(self) -> "LinkageVerbs":
        """Which datasets link, and how well: `project.linkage.report()` and so on."""
        from mspp_dagster.project.verbs.linkage import LinkageVerbs

        return LinkageVerbs(self.model, self.session)

    @property
    def editor(self) -> "Editor":
        """The model's files as they are now, to propose changes to and save them."""
        from mspp_dagster.project.verbs.editing import Editor

        return Editor(self.root, self.model, self._session_on)

    @property
    def users(self) -> "Accounts":
        """The users of the console and the API. Locking one out must not wait for a broken model."""
        from mspp_dagster.access.accounts import Accounts
        from mspp_dagster.project.last_good_model import last_good_model

        try:
            model = self.model()
        except ModelError:
            if (working := last_good_model(self.root)) is None:
                raise
            model = working
        return Accounts(model, self._repository(model), self.actor)

    def model(self) -> Model:
        model = load_model(ModelFiles(self.root))
        self._share = share_of(model.settings)
        return model

    def validate(self) -> ModelValidation:
        """Everything that is wrong with the model, its queries and its Python code. Stores nothing."""
        session = cache(self.session)

        def stored(dataset: str) -> Path | None:
            with suppress(MsppError):
                return session().latest_file(dataset) if (self.root / STATE_FOLDER).is_dir() else None
            return None

        return validate(ModelFiles(self.root), stored)

    def add(
        self,
        file: str | os.PathLike[str],
        *,
        name: str | None = None,
        period: str | None = None,
        read: Mapping[str, object] | None = None,
        columns: Mapping[str, str] | None = None,
        dry_run: bool = False,
    ) -> "Addition":
        """Preview a file and write its dataset into the model. A file that is refused raises DataError."""
        from mspp_dagster.control.adding.addition import add

        if not dry_run and leads_outside(self.root, self.root / MODEL_FILE):
            require_own(model := self.model(), self._repository(model), self.root / MODEL_FILE)
        return add(self.root, Path(file), name, period, read or {}, columns or {}, dry_run)

    def status(self, dataset: str | None = None, period: Periods = None) -> list[Status]:
        """The statuses of each collection, of one dataset or of all, in these periods or in all."""
        session = self.session()
        collections = selection.select_collections(session.model, [dataset] if dataset else [], period)
        return read_statuses(session.model, session.board, collections)

    def update(self, *datasets: str, period: Periods = None, dry_run: bool = False) -> RunReport:
        """Run all that is due and allowed for these datasets, or for all, with what they need upstream."""
        session = self.session()
        wanted = session.items(datasets, period)
        asked = [output for item in wanted for output in item.outputs] if session.model.judges else []
        # What is current needs no run, but may wait for a new rule to judge one of its sources.
        way_out = session.way_out
        unjudged = dict.fromkeys(
            build_key for output in asked for build_key in way_out.pending_assessments(output)
        )
        items = session.with_upstream([*wanted, *filter(None, map(session.writer, unjudged))])
        if dry_run:
            code_checks.check_new_code(items, session.board)
            # Before the rehearsal, which supposes that every assessment passes.
            judged = (output for output in asked if not way_out.pending_assessments(output))
            condemned = condemned_among(way_out, judged)
            report = rehearse(items, session.board, Admission(self.actor))
            report.condemned = condemned
            for old, new in session.pending_renames.items():
                report.warnings.append(f"The history of {old} would move to {new}.")
            return report
        is_first = any(output not in session.board.heads for item in items for output in item.outputs)
        report = session.run(items, Admission(self.actor))
        report.condemned = list(dict.fromkeys([*condemned_among(way_out, asked), *report.condemned]))
        report.warnings += orphan_warnings.stranded_runs(session.board)
        outputs = (output for item in (*wanted, *items) for output in item.outputs)
        report.add_warnings(delivery_warnings(session.plan, outputs))
        if report.undelivered:
            report.waiting += waiting_publications(read_messages(session.repository))
        if is_first and report.ran:
            report.warnings += orphan_warnings.dropped_approvals(session.model, session.board)
        return report

    def trial(
        self,
        *datasets: str,
        period: Periods = None,
        files: Mapping[str, str | os.PathLike[str]] | None = None,
        archived: bool = False,
    ) -> "TrialResult":
        """Update a throwaway copy, past approvals, and say what would move. Nothing is kept.

        `files` are candidates, by dataset. `period` then says which period they are for, and the trial
        follows them through all. With `archived`, archival collections are rebuilt too.
        """
        from mspp_dagster.project.trials import run_trial

        session = self.session()
        candidates = {name: Path(file) for name, file in (files or {}).items()}
        return run_trial(session, self.reader(session.store), datasets, period, candidates, archived)

    def run(
        self,
        process: str,
        period: Periods = None,
        *,
        force: bool = False,
        comment: str = "",
        seen: int | Mapping[Collection, int | None] | None = None,
        delivery: str | None = None,
    ) -> RunReport:
        """Run one process. `force` reruns a current one or accepts a delivery, and skips no requirement.

        With `seen` it is refused unless these are still the versions in place. A plain number is the
        version of the one collection that an approval sets. `delivery` does the same for what has arrived.
        """
        session = self.session()
        definition = selection.find_process(session.model, process)
        items = items_of(session.plan, definition, period)
        if definition.kind == "external":
            return external.refuse_run(items)
        require_same_delivery(items, delivery)
        if isinstance(seen, int):
            targets = [target for item in items for target in item.locks()]
            if definition.kind != "virtual" or len(targets) != 1:
                raise UsageError("A version can be given only for the approval of one collection.")
            seen = {targets[0]: seen}
        return session.run(items, Admission(self.actor, named=True, force=force, seen=seen, comment=comment))

    def start(self, process: str, period: Periods = None) -> RunReport:
        """Start an external process. Its targets stay locked until it is finished or cancelled."""
        session = self.session()
        return external.start(
            session.ledger, items_of(session.plan, external.find(session.model, process), period)
        )

    def finish(
        self,
        process: str,
        period: Periods = None,
        *,
        result: int = 0,
        force: bool = False,
        delivery: str | None = None,
    ) -> RunReport:
        """Finish an external process, loading its targets' files. After a bad file it stays open."""
        session = self.session()
        items = external.open_items(
            session.plan, session.board, external.find(session.model, process), period
        )
        require_same_delivery(items, delivery)
        report = external.finish(session.ledger, items, result, force, session.runner())
        return session.concluded(report)

    def cancel(self, process: str, period: Periods = None) -> RunReport:
        """Give up an external process that was started. Its targets are unlocked, and stay as they were."""
        session = self.session()
        return external.cancel(session.plan, session.ledger, process, period)

    def why(self, dataset: str, period: Periods = None) -> list[Explanation]:
        """For each collection of a dataset, the chain of causes behind its state, and the next steps."""
        session = self.session()
        explainer = Explainer(session.plan, session.board, session.history, self.actor)
        return [
            explainer.explain(collection)
            for collection in selection.select_collections(session.model, [dataset], period)
        ]

    def impact(self, dataset: str, period: Periods = None) -> list[Reached]:
        """All that a change to these collections would reach, with the acceptances that it would cost."""
        session = self.session()
        changed = selection.select_collections(session.model, [dataset], period)
        return whole_impact(session.plan, session.board, changed, session.following)

    @property
    def events(self) -> "Events":
        """The process warehouse: `project.events.load()`, `project.events.report()` and so on."""
        from mspp_dagster.project.verbs.events import Events

        return Events(self.session)

    def session(self) -> Session:
        return self._session_on(self.model())

    def _session_on(self, model: Model) -> Session:
        return Session(model, self._repository(model), self.actor, self.observer)

    def _repository(self, model: Model) -> Repository:
        setting = model.settings.repository, model.settings.store
        if setting not in self._repositories:
            self._repositories[setting] = open_repository(model)
        return self._repositories[setting]

    def _history(self, model: Model) -> History:
        return History(as_renamed(model, self._repository(model), self.actor))

    def reader(self, store: Store) -> "Engine":
        from mspp_dagster.engines.engine import Engine

        if (share := self._share) not in self._engines:
            self._engines[share] = Engine(store.folder, share=share)
        return self._engines[share]
