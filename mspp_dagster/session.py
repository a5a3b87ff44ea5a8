"""One verb's view of a project: a model, its work items and the board. The capabilities are wired here."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from mspp_dagster.control import code_checks, publications
from mspp_dagster.control.plan import Plan
from mspp_dagster.control.supply import ProcessSupply
from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import inspect_model
from mspp_dagster.model.selection import Periods
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.work import outbox
from mspp_dagster.work.admission import Admission
from mspp_dagster.work.board import Board
from mspp_dagster.work.history import History
from mspp_dagster.work.items import Actor, Item
from mspp_dagster.work.ledger import Ledger
from mspp_dagster.work.observers import Observer
from mspp_dagster.work.records import read_counters
from mspp_dagster.work.reports import Report
from mspp_dagster.work.runner import Runner
from mspp_dagster.work.supply import Supply


@dataclass(frozen=True)
class Validation:
    errors: list[Problem]
    warnings: list[Problem]


def validate(files: ModelFiles) -> Validation:
    try:
        model, problems = inspect_model(files)
    except ModelError as error:
        return Validation(error.problems, [])
    items = code_checks.every_item(Plan(model))
    errors = {*problems, *code_checks.code_problems(items)}
    if any(workflow.is_mapped for workflow in model.workflows.values()):
        from mspp_dagster.warehouse.mappings.program import mapping_problems

        errors.update(mapping_problems(model))
    return Validation(sorted(errors), sorted(set(code_checks.code_warnings(items))))


def deliver_outbox(model: Model, repository: Repository) -> int:
    """Try the outbox. Returns how many notifications were tried and are still in it."""
    channels: dict[str, outbox.Channel] = {}
    if model.settings.connections:
        channels[publications.CHANNEL] = partial(publications.table_channel, model, repository)
    if model.settings.mail is not None:
        from mspp_dagster.work.mail import mail_channel

        channels["mail"] = partial(mail_channel, model.settings.mail, repository.identity)
    if not channels:
        return 0
    outbox.deliver(repository, channels)
    return sum(message.error is not None for message in outbox.read_messages(repository))


class Session:
    def __init__(self, model: Model, repository: Repository, actor: Actor, observer: Observer) -> None:
        self.model = model
        self.repository = repository
        self.actor = actor
        self.store = Store(model.root)
        self.history = History(repository)
        self.plan = Plan(model, self.history)
        self._supplies: list[Supply] = [ProcessSupply(self.plan)]
        self._observer = observer

    def writer(self, collection: Collection) -> Item | None:
        for supply in self._supplies:
            if (item := supply.writer(collection)) is not None:
                return item
        return None

    def items(self, datasets: Sequence[str] = (), periods: Periods = None) -> list[Item]:
        """What an update covers."""
        return [item for supply in self._supplies for item in supply.items(datasets, periods)]

    def following(self, changed: Iterable[Collection]) -> list[Item]:
        """The checks, assessments and other work that read these collections and write no dataset."""
        wanted = set(changed)
        return [item for supply in self._supplies for item in supply.following(wanted)]

    @cached_property
    def ledger(self) -> Ledger:
        """Reading the board is most of what a session costs, and some have no use for it."""
        return Ledger(self.repository, self.store, self.writer, self.actor)

    @property
    def board(self) -> Board:
        return self.ledger.board

    def share_polls(self) -> None:
        """Let recent answers of other databases stand, as long as nothing has happened in the repository."""
        with self.repository.reading() as connection:
            self.plan.polls.share_while((self.repository.identity, read_counters(connection)))

    def runner(self) -> Runner:
        workers = self.model.settings.workers or min(8, max(2, os.cpu_count() or 2))
        return Runner(self.ledger, workers, self._observer)

    def run(self, items: Sequence[Item], admission: Admission) -> Report:
        code_checks.check_new_code(items, self.board)
        for item in items if admission.force else ():
            item.forced = True
        return self.concluded(self.runner().run(items, admission))

    def concluded(self, report: Report) -> Report:
        report.undelivered = deliver_outbox(self.model, self.repository)
        return report
