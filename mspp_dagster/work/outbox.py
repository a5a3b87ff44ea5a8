"""Delivers the notices that were stored with the changes that caused them."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from mspp_dagster.errors import MsppError
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import outbox
from mspp_dagster.work.holders import LEASE, Holder, now
from mspp_dagster.work.jobs import storable


class ChannelDownError(MsppError):
    """Nothing can be sent through the channel now."""


class UndeliveredError(MsppError):
    """This message was not taken. Others may be."""


@dataclass(frozen=True)
class Message:
    id: int
    created: datetime
    channel: str
    recipient: str
    subject: str
    body: str
    attempts: int
    error: str | None
    delivered: datetime | None


Channel = Callable[[], AbstractContextManager[Callable[[Message], None]]]
"""Connects, and gives a function that sends one message."""

_MESSAGES = sa.select(*(outbox.c[name] for name in Message.__annotations__)).order_by(outbox.c.id)


def read_messages(repository: Repository, pending_only: bool = True) -> list[Message]:
    query = _MESSAGES.where(outbox.c.delivered.is_(None)) if pending_only else _MESSAGES
    with repository.reading() as connection:
        return [Message(*row) for row in connection.execute(query)]


def deliver(repository: Repository, channels: Mapping[str, Channel]) -> None:
    """Try every pending message once. One whose channel is not set up keeps waiting.

    A crash between sending and recording it sends that one message again, under the same id.
    """
    pending, holder = read_messages(repository), Holder.new()
    for name, connect in channels.items():
        todo = [message for message in reversed(pending) if message.channel == name]
        if not todo:
            continue
        try:
            with connect() as send:
                while todo:
                    _send(repository, todo[-1], holder, send)
                    todo.pop()
        except ChannelDownError as error:
            with repository.writing() as connection:
                untried = sa.and_(outbox.c.channel == name, outbox.c.id >= (todo[-1].id if todo else 0))
                mine = sa.or_(outbox.c.holder.is_(None), outbox.c.holder == holder.as_json())
                connection.execute(_attempted(str(error)).where(untried, mine, outbox.c.delivered.is_(None)))


def _send(repository: Repository, message: Message, holder: Holder, send: Callable[[Message], None]) -> None:
    this = outbox.c.id == message.id
    with repository.writing() as connection:
        row = connection.execute(sa.select(outbox).where(this)).one()
        if row.delivered or (row.holder and not Holder.from_json(row.holder).is_gone(row.lease_until)):
            return
        lease = {"holder": holder.as_json(), "lease_until": now() + 10 * LEASE}
        connection.execute(sa.update(outbox).where(this).values(lease))
    try:
        send(replace(message, subject=row.subject, body=row.body))  # A draft may have grown meanwhile.
        outcome = _attempted(None).values(delivered=now())
    except UndeliveredError as error:
        outcome = _attempted(str(error))
    with repository.writing() as connection:
        connection.execute(outcome.where(this))


def _attempted(error: str | None) -> sa.Update:
    return sa.update(outbox).values(
        attempts=outbox.c.attempts + 1, error=error and storable(error), holder=None, lease_until=None
    )
