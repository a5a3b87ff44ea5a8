"""Publishing a collection to a table.

It goes through the outbox, since that write cannot be rolled back with ours. So time passes between the run
and the write, and the run's conditions are checked again when the data leaves.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.storage.destinations import destination_of
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import journal
from mspp_dagster.work.items import Notice
from mspp_dagster.work.notifications.outbox import Message
from mspp_dagster.work.running.jobs import RunEnd
from mspp_dagster.work.running.reports import WaitingWork

CHANNEL = "table"
CANCELLED = "publication cancelled"
"""An event of the journal. Its `build` is the run that has to be made again."""


@dataclass(frozen=True)
class PublicationOrder:
    """The body of a message: which version is to go into which table."""

    connection: str
    table: str
    period_column: str
    dataset: str
    period: str
    version: int
    process: str
    destination: str | None = None
    """Where the connection led. None in a message from before format 0007."""
    process_period: str | None = None
    """None in a message from before format 0007."""

    @staticmethod
    def of(message: Message) -> "PublicationOrder":
        """The order in a message of the outbox."""
        return PublicationOrder(**json.loads(message.body))

    @property
    def collection(self) -> Collection:
        """The dataset and period that are to be published."""
        return Collection(self.dataset, self.period)

    @property
    def run_period(self) -> str:
        """The period of the process that queued it. An old message has only the collection's."""
        return self.period if self.process_period is None else self.process_period


def publication_notices(model: Model, process: Process, run_end: RunEnd) -> list[Notice]:
    """The messages that a publishing process's successful run queues, one for each source."""
    if process.publish is None or run_end.state != "done":
        return []
    where, notices = process.publish, []
    for source, version in run_end.run.sources.items():
        order = PublicationOrder(
            where.connection,
            where.table,
            where.period_column,
            source.dataset,
            source.period,
            version,
            process.name,
            destination_of(model, where.connection),
            run_end.run.period,
        )
        recipient = f"{where.connection}: {where.table}"
        notices.append(Notice(recipient, f"{source}, version {version}", json.dumps(vars(order)), CHANNEL))
    return notices


def cancelled_builds(repository: Repository) -> set[int]:
    """The runs of publishing processes whose data never reached its table."""
    query = sa.select(journal.c.detail).where(journal.c.run.is_(None), journal.c.event == CANCELLED)
    with repository.reading() as connection:
        return {json.loads(detail)["build"] for detail in connection.scalars(query)}


def waiting_publications(messages: Iterable[Message]) -> Iterator[WaitingWork]:
    """The publications among these undelivered messages, as work that waits, each with why."""
    for message in messages:
        if message.channel == CHANNEL:
            order = PublicationOrder.of(message)
            cause = (message.error or "it is on its way").rstrip(".")
            reason = f"{message.subject} has not reached {message.recipient}: {cause}"
            yield WaitingWork(order.process, public_period(order.run_period), reason, "mspp outbox --send")
