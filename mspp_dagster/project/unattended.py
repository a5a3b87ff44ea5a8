"""A project as an orchestrator drives it: with nobody watching, and through a broken edit."""

from collections.abc import Sequence
from typing import Literal

from mspp_dagster.control.processes.items import is_load
from mspp_dagster.control.processes.unattended_rules import Rule, UnattendedRules
from mspp_dagster.control.status.impact import trace_impact
from mspp_dagster.control.status.status_checks import StatusChecker
from mspp_dagster.control.status.why import Explainer
from mspp_dagster.errors import Problem, UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.project.last_good_model import edited_processes
from mspp_dagster.project.session import Session
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.items import Notice
from mspp_dagster.work.runnable import RunnableItem
from mspp_dagster.work.running.observers import Observer
from mspp_dagster.work.running.reports import RunReport

Trigger = Literal["person", "their schedule", "schedule", "automation"]


class UnattendedProject:
    """The verbs for schedules, sensors and assets.

    They never approve, archive, or start or finish an external process.
    """

    def __init__(self, session: Session, problems: Sequence[Problem] = ()) -> None:
        self.session = session
        self.problems = problems
        """What is wrong with the model on disk, when the session runs on the last good one."""

    def due(self, datasets: Sequence[str] = (), scheduled: bool = False) -> list[RunnableItem]:
        """The work items that an unattended update would run first."""
        admission, board = self._admission("schedule" if scheduled else "automation"), self.session.board
        return [
            item
            for item in self._scope(datasets)
            if any(board.verdict(build_key).cause for build_key in item.build_keys)
            and admission.decide(item, board) == []
        ]

    def has_delivery(self) -> bool:
        """Whether a file is ready to be loaded."""
        model = self.session.model
        loaded = [
            name for process in model.processes.values() if process.kind == "load" for name in process.writes
        ]
        return bool(loaded) and any(map(is_load, self.due(loaded)))

    def catch_up(self, datasets: Sequence[str] = (), scheduled: bool = False) -> RunReport:
        """Run all that is due and may run unattended, for these datasets or for all, with their upstream."""
        return self.session.run(
            self._scope(datasets), self._admission("schedule" if scheduled else "automation")
        )

    def materialize(self, collection: Collection, trigger: Trigger) -> RunReport:
        """Run the collection's writer if that is due and allowed, with the checks on either side of it."""
        session, item = self.session, self.session.plan.writer(collection)
        if item is None:
            raise UsageError(f"{collection} is not in the model.")
        items = [
            item,
            *(check for check in item.predecessors().needed if not check.outputs),
            *session.following(item.outputs),
        ]
        return session.run(list(dict.fromkeys(items)), self._admission(trigger))

    def assess(self, collections: Sequence[Collection], trigger: Trigger) -> RunReport:
        """Judge the versions in place, where that is due."""
        session = self.session
        items = [
            session.quality.item(subject, period_of(collection.period))
            for collection in collections
            for subject in session.model.assessments(collection).values()
        ]
        for item in items:
            item.takes_stale = trigger == "person"
        return session.run(items, self._admission(trigger))

    def follow_through(self, collection: Collection) -> RunReport:
        """Run what a collection unblocks, all the way down, and nothing beside it."""
        session = self.session
        written = session.plan.writer(collection)
        changed = list(written.outputs) if written else []
        reached = [affected.collection for affected in trace_impact(session.plan, session.board, changed)]
        writers = [item for downstream in reached if (item := session.plan.writer(downstream))]
        items = [*writers, *session.following(reached)]
        return session.run(list(dict.fromkeys(items)), self._admission("automation"))

    def status_checker(self) -> StatusChecker:
        """A checker of collections' statuses.

        Its `requirements` also name what holds back unattended work.
        """
        session = self.session
        plan, board = session.plan, session.board
        if self.problems:
            # Work goes on with the last good model, but what the broken edit touches is not called current.
            cautious_session = Session(session.model, session.repository, session.actor, Observer())
            plan = cautious_session.plan
            plan.polls, plan.in_doubt = session.plan.polls, edited_processes(session.model)
            board = cautious_session.board
        explainer = Explainer(plan, board, session.history, session.actor)
        return StatusChecker(session.plan, session.board, explainer, self._admission("automation"))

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

    def _scope(self, datasets: Sequence[str]) -> list[RunnableItem]:
        return self.session.with_upstream(self.session.items(datasets))

    def _admission(self, trigger: Trigger) -> Admission:
        session = self.session
        unattended_rules = UnattendedRules(session.plan, session.board, session.history)
        rules: dict[Trigger, list[Rule]] = {
            "person": [],
            # The team's own asset may have written the file a moment ago.
            "their schedule": [unattended_rules.accepted_and_edited],
            # A schedule is a standing order: it runs `auto: false` processes and tries failures again.
            "schedule": [unattended_rules.accepted_and_edited, unattended_rules.unsettled],
            "automation": [
                unattended_rules.switched_off,
                unattended_rules.accepted_and_edited,
                unattended_rules.failing,
                unattended_rules.unsettled,
            ],
        }
        always: list[Rule] = [unattended_rules.older_code] if self.problems else []
        if session.actor.origin and trigger != "automation":
            always.append(unattended_rules.failed_under(session.actor.origin.rpartition(":")[0] + ":"))
        return Admission(session.actor, hold_back=unattended_rules.applying(always + rules[trigger]))
