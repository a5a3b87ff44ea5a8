"""One verb's view of a project: a model, its work items and the board. The capabilities are wired here."""

from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from mspp_dagster.control.approvals.report_warnings import approval_warnings, newly_condemned
from mspp_dagster.control.approvals.way_out import Audience, WayOut
from mspp_dagster.control.processes import code_checks, publications
from mspp_dagster.control.processes.item_source import ProcessItemSource
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.publisher import Publisher
from mspp_dagster.dq.assessment.item_source import QualityItemSource
from mspp_dagster.dq.catalogue import with_imported
from mspp_dagster.errors import ModelError, Problem, UsageError
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.linkage.entries import RateEntry
from mspp_dagster.model.loading import inspect_model, load_model, project_root
from mspp_dagster.model.memory import share_of, workers_of
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.quality.actions import REPORT
from mspp_dagster.model.selection import Periods
from mspp_dagster.storage.opening import open_repository, open_store, why_not_home
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.renames.pending import PendingRenames, as_renamed
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.due.agenda import with_upstream
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.gauges import Gauge
from mspp_dagster.work.item_source import ItemSource
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.builds import read_counters
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.journal.ledger import Ledger
from mspp_dagster.work.notifications import chat, outbox
from mspp_dagster.work.runnable import RunnableItem
from mspp_dagster.work.running.observers import Observer
from mspp_dagster.work.running.reports import RunReport, WaitingWork
from mspp_dagster.work.running.runner import Runner

if TYPE_CHECKING:
    from mspp_dagster.linkage.item_source import LinkageItemSource


@dataclass(frozen=True)
class ModelValidation:
    """What is wrong with a model. Errors keep it from running, and warnings do not."""

    errors: list[Problem]
    warnings: list[Problem]


Stored = Callable[[str], Path | None]
"""A function that gives a file of a dataset's latest version."""


def validate(files: ModelFiles, stored: Stored | None = None) -> ModelValidation:
    """Read a model's files and report all that is wrong with them, without raising ModelError."""
    try:
        model, problems = inspect_model(files)
    except ModelError as error:
        return ModelValidation(error.problems, [])
    return check_model(model, problems, stored=stored)


def check_model(
    model: Model,
    problems: Iterable[Problem],
    only: Container[str] | None = None,
    stored: Stored | None = None,
) -> ModelValidation:
    """The problems of a model that was read, with those of its rules and code added.

    `only` names the processes whose code is checked.
    """
    from mspp_dagster.dq.static_checks import rule_problems, subject_warnings

    plan = Plan(model)
    items = code_checks.every_item(plan, only)
    errors = {*problems, *code_checks.code_problems(items), *rule_problems(model)}
    if any(workflow.is_mapped for workflow in model.workflows.values()):
        from mspp_dagster.warehouse.mappings.program import mapping_problems

        errors.update(mapping_problems(model))
    warnings = {*code_checks.code_warnings(items), *subject_warnings(model)}
    if stored is not None and not errors:
        from mspp_dagster.project.last_day_checks import last_day_warnings

        warnings.update(last_day_warnings(plan, items, stored))
    if model.semantics is not None:
        from mspp_dagster.linkage.reports.maps import map_warnings

        warnings.update(map_warnings(model.root, model.semantics))
    if model.settings.engine != "embedded" or model.settings.engines:
        from mspp_dagster.project.spark_checks import spark_problems

        for problem, is_error in spark_problems(model, items, stored or (lambda _: None), not errors):
            (errors if is_error else warnings).add(problem)
    return ModelValidation(sorted(errors), sorted(warnings))


_MOST_REPEATED_READS = 3
"""Two projects may read different datasets of each other, but a chain this long is a cycle."""


class Session:
    """One model with its repository, store, plan and board, for the length of one verb.

    It joins the work items of processes, quality and linkage, and runs them as one actor.
    """

    def __init__(
        self,
        model: Model,
        repository: Repository,
        actor: Actor,
        observer: Observer,
        reading_projects: tuple[Path, ...] = (),
        store: Store | None = None,
    ) -> None:
        """`reading_projects` are the projects that are reading this one. Making a session writes nothing."""
        self.stored_repository = repository
        """The repository without the renames that are still to come, for what holds no dataset's name."""
        self.repository = repository = as_renamed(model, repository, actor)
        self.model = model = with_imported(model, repository)
        self.actor = actor
        self.store = store or open_store(model)
        self.history = History(repository)
        self.plan = Plan(model, self.history, self._read_project)
        self.plan.any_writer = self.writer
        self.quality = QualityItemSource(model, repository, self._gauge, self.plan.days)
        self.delivers = True
        """Whether it tries the outbox after its work. In Dagster, hooks do."""
        self._item_sources: list[ItemSource] = [ProcessItemSource(self.plan), self.quality]
        self.observer = observer
        self._reading_projects = (*reading_projects, model.root)
        self._other_projects: dict[Path, tuple[Model, Board]] = {}
        self._workers = workers_of(model.settings)
        if model.semantics is not None:
            self._item_sources.append(self.linkage)

    @cached_property
    def linkage(self) -> "LinkageItemSource":
        """The source of linkage's work items. It is imported only when something needs it."""
        from mspp_dagster.linkage.item_source import LinkageItemSource

        return LinkageItemSource(self.model, self.plan.writer, self._workers)

    def _gauge(self, left: str, entry: RateEntry, period: Period | None) -> Gauge:
        from mspp_dagster.linkage.reports.gauges import gauge_of

        return gauge_of(self.linkage, left, entry, period)

    def _read_project(self, folder: Path) -> tuple[Model, Board]:
        root = project_root(folder)
        if self._reading_projects.count(root) > _MOST_REPEATED_READS:
            raise UsageError("Projects read each other in a circle.")
        if root not in self._other_projects:
            model = load_model(ModelFiles(root))
            with closing(open_repository(model)) as repository:
                other = Session(model, repository, self.actor, self.observer, self._reading_projects)
                self._other_projects[root] = other.model, other.board
        return self._other_projects[root]

    def writer(self, collection: Collection) -> RunnableItem | None:
        """The work item that builds a collection, be it data, an assessment or rates.

        None if there is none.
        """
        for item_source in self._item_sources:
            if (item := item_source.writer(collection)) is not None:
                return item
        return None

    def items(self, datasets: Sequence[str] = (), periods: Periods = None) -> list[RunnableItem]:
        """The work items that an update of these datasets and periods covers, without those upstream."""
        return [item for item_source in self._item_sources for item in item_source.items(datasets, periods)]

    def with_upstream(self, wanted: Iterable[RunnableItem]) -> list[RunnableItem]:
        """The wanted items that are not current, and all that they need."""
        return with_upstream(wanted, self.board, self.writer)

    def following(self, changed: Iterable[Collection]) -> list[RunnableItem]:
        """The checks, assessments and other work that read these collections and write no dataset."""
        wanted = set(changed)
        return [item for item_source in self._item_sources for item in item_source.following(wanted)]

    @cached_property
    def ledger(self) -> Ledger:
        """The ledger, made at first use.

        Reading its board is most of what a session costs, and some have no use for it.
        """
        return Ledger(self.repository, self.store, self.writer, self.actor)

    @property
    def board(self) -> Board:
        """The state of every collection, as the ledger last read it."""
        return self.ledger.board

    def latest_file(self, dataset: str) -> Path | None:
        """A file of the dataset's most recently built version with rows.

        None without one, or if it is damaged.
        """
        heads = [head for key, head in self.board.heads.items() if key.dataset == dataset and head.rows]
        if not heads:
            return None
        content = max(heads, key=lambda head: head.run).content
        return self.store.paths(content)[0] if self.store.is_intact(content) else None

    def share_polls(self) -> None:
        """Let recent answers of other databases stand, as long as nothing has happened in the repository."""
        with self.repository.reading() as connection:
            self.plan.polls.share_while((self.repository.identity, read_counters(connection)))

    @property
    def pending_renames(self) -> dict[str, str]:
        """The new name for each history that had yet to move when the session began."""
        return self.repository.names if isinstance(self.repository, PendingRenames) else {}

    def follow_renames(self) -> None:
        """Move the histories of renamed datasets now, as the session's first write would."""
        if isinstance(self.repository, PendingRenames):
            self.repository.follow()

    @property
    def way_out(self) -> WayOut:
        """The checks that data must pass before it is shown, exported or read by others."""
        return WayOut(self.model, self.board, self.repository)

    @property
    def audience(self) -> Audience:
        """Whom the actor's data is for: outsiders if the actor is a viewer, and otherwise staff."""
        return Audience.OUTSIDERS if self.actor.is_viewer else Audience.STAFF

    def runner(self) -> Runner:
        """A new runner on this session's ledger, with the workers and memory that the settings allow."""
        return Runner(self.ledger, self._workers, self.observer, share_of(self.model.settings))

    def run(self, items: Sequence[RunnableItem], admission: Admission) -> RunReport:
        """Run those of the items that are due and that `admission` lets start, then try the outbox."""
        code_checks.check_new_code(items, self.board)
        self.follow_renames()
        for item in items if admission.force else ():
            item.forced = True
        try:
            report = self.runner().run(items, admission)
        finally:
            for item_source in self._item_sources:
                item_source.conclude()
        report.warnings += approval_warnings(self.plan, self.board, items, report)
        report.condemned = newly_condemned(self.plan, self.board, items, report)
        return self.concluded(report)

    def concluded(self, report: RunReport) -> RunReport:
        """Try the outbox if this session delivers. Returns the report, with what stayed or was cancelled."""
        if self.delivers:
            report.undelivered, cancelled = self.deliver_outbox()
            report.warnings += [f"{publication.reason}." for publication in cancelled]
        return report

    def deliver_outbox(self, insist: bool = False) -> tuple[int, list[WaitingWork]]:
        """Try the outbox. Returns how many messages failed and are still in it, and the cancelled ones."""
        waiting = {message.channel for message in outbox.read_messages(self.repository)}
        if not waiting or not self.repository.is_writable():
            return 0, []
        publisher = Publisher(self.plan, lambda: self.ledger)
        channels = {publications.CHANNEL: outbox.Channel(publisher.connect), **self._notifying(waiting)}
        outbox.deliver(self.repository, channels, insist)
        if publisher.cancelled:
            self.plan.forget_cancelled_builds()
        left = sum(message.error is not None for message in outbox.read_messages(self.repository))
        return left, publisher.cancelled

    def _notifying(self, wanted: set[str]) -> dict[str, outbox.Channel]:
        """The channels for mail, chat and reports, as far as they are wanted and set up."""
        settings, channels = self.model.settings, {}
        if settings.mail is not None and "mail" in wanted:
            from mspp_dagster.work.notifications.mail import mail_channel

            channels["mail"] = mail_channel(settings.mail, self.repository.identity)
        for name in wanted.intersection(chat.CHANNELS):
            channels[name] = outbox.Channel(partial(chat.chat_channel, settings.channels))
        if channels and (reason := why_not_home(self.model, self.repository)):
            channels = dict.fromkeys(channels, outbox.closed_channel(f"It stays here, since {reason}."))
        if REPORT in wanted:
            from mspp_dagster.dq.actions.report_files import report_channel

            channels[REPORT] = outbox.Channel(partial(report_channel, self.model, self.repository))
        return channels
