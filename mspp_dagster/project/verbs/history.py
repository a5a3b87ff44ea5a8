"""The verbs about what has happened: the journal, logs and the outbox."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from mspp_dagster.model import selection
from mspp_dagster.model.periods.period import label
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.selection import Periods
from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.work.journal.history import Event, Run, Version
from mspp_dagster.work.journal.notes import BuildNotes
from mspp_dagster.work.notifications.outbox import Message, drop_messages, read_messages

_Noted = TypeVar("_Noted", Version, Run)


def as_shown(record: _Noted) -> _Noted:
    """The record without the notes from which a password could be guessed."""
    return replace(record, deliveries=dict(BuildNotes(record.deliveries).without_secrets().stored))


class HistoryVerbs(Verbs):
    """The part of `Project` that tells what has happened, and looks after the outbox."""

    def history(
        self,
        name: str | None = None,
        period: Periods = None,
        *,
        last: int | None = None,
        before: int | None = None,
    ) -> list[Event]:
        """The journal, oldest first: all of it, or that of one dataset or process.

        `before` is the id of an entry, and leaves out that one and all later ones.
        """
        model = self.model()
        dataset, processes, periods = selection.journal_filter(model, name, period)
        return self._history(model).events(dataset, processes, periods, last, before=before)

    def log(self, process: str, period: Periods = None, *, last: int | None = 1) -> list[Run]:
        """The latest runs of a process, a subject or a linkage pair in each period, with their saved logs."""
        session = self.session()
        subject = session.model.subjects.get(same_name(process.removeprefix("assess ")))
        if process.startswith("linkage:"):
            from mspp_dagster.project.verbs.linkage import runs_named

            runs = runs_named(session, process, period)
        elif subject and process not in session.model.processes:
            runs = [(item.name, item.period) for item in session.quality.of(subject, period)]
        else:
            periods = selection.periods_of(selection.find_process(session.model, process), period)
            runs = [(process, label(selected)) for selected in periods]
        return [
            as_shown(run) for name, run_period in runs for run in session.history.runs(name, run_period, last)
        ]

    def undelivered(self) -> list[Message]:
        """The messages of the outbox that need a person: they failed, or have no mail server to go to."""
        has_mail = self.model().settings.mail is not None
        return [
            message
            for message in self.outbox()
            if message.error or (message.channel == "mail" and not has_mail)
        ]

    def outbox(
        self,
        *,
        send: bool = False,
        everything: bool = False,
        drop: Iterable[int] = (),
        on_cancel: Callable[[str], None] = lambda _: None,
    ) -> list[Message]:
        """The notifications and publications that are not delivered.

        `drop` first gives up these for good. `send` then tries all that are left, refused ones too.
        `on_cancel` is told of each publication that is found to be no longer fit to leave.
        """
        model = self.model()
        if numbers := list(drop):
            with self.session().ledger.transaction() as changes:
                drop_messages(changes, numbers)
        if send:
            self._repository(model).require_writable()
            _, cancelled = self.session().deliver_outbox(insist=True)
            for publication in cancelled:
                on_cancel(f"{publication.reason}.")
        return read_messages(self._repository(model), pending_only=not everything)
