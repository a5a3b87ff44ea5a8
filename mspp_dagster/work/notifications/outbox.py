"""The outbox: delivering the notices that were stored with the changes that caused them."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal, NoReturn

import sqlalchemy as sa

from mspp_dagster.errors import MsppError, UsageError
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import outbox
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.running.jobs import storable
from mspp_dagster.work.running.leases import LEASE, LockHolder, now

State = Literal["waiting", "delivered", "refused", "cancelled", "dropped"]

_LONGEST_PAUSE = timedelta(minutes=15)
_SHORTEST_LOGIN_PAUSE, _LONGEST_LOGIN_PAUSE = timedelta(minutes=15), timedelta(hours=6)


class ChannelDownError(MsppError):
    """The error of a channel through which nothing can be sent now."""


class LoginRefusedError(ChannelDownError):
    """The server refuses the channel's settings. Asking again and again could lock the account."""


class UndeliveredError(MsppError):
    """The error for a message that was not taken. Others may be, and so may this one later."""


class DeferredError(UndeliveredError):
    """The server wants this message later, or broke off over it. It is tried less and less often."""


class RejectedError(UndeliveredError):
    """The server will never take this message."""


class CancelledError(MsppError):
    """The channel has cancelled this message, and has recorded that."""


@dataclass(frozen=True)
class Message:
    """One entry of the outbox."""

    id: int
    created: datetime
    channel: str
    recipient: str
    subject: str
    body: str
    attempts: int
    error: str | None
    delivered: datetime | None
    state: State
    retry_at: datetime | None
    """Until then only a person's `mspp outbox --send` tries it."""


@dataclass(frozen=True)
class Channel:
    """A way to send messages."""

    connect: Callable[[], AbstractContextManager[Callable[[Message], None]]]
    """Opens the channel for a block, and gives a function that sends one message."""
    login: Callable[[], str] = str
    """Gives a text that changes with the channel's settings, so that mended ones are tried at once."""


def closed_channel(reason: str) -> Channel:
    """A channel through which nothing may go."""

    def connect() -> NoReturn:
        raise ChannelDownError(reason)

    return Channel(connect)


IS_UNDELIVERED = sa.and_(
    outbox.c.delivered.is_(None), sa.or_(outbox.c.ended.is_(None), outbox.c.ended == "refused")
)
"""The messages that wait, or that were refused and may be sent again by a person."""

_STATE = sa.case(
    (outbox.c.delivered.is_not(None), "delivered"), else_=sa.func.coalesce(outbox.c.ended, "waiting")
)
_MESSAGES = sa.select(
    *(_STATE if name == "state" else outbox.c[name] for name in Message.__annotations__)
).order_by(outbox.c.id)


def read_messages(repository: Repository, pending_only: bool = True) -> list[Message]:
    """The outbox's messages, oldest first. Pending are those that wait and those that were refused."""
    query = _MESSAGES.where(IS_UNDELIVERED) if pending_only else _MESSAGES
    with repository.reading() as connection:
        return [Message(*row) for row in connection.execute(query)]


def end_message(changes: Changes, number: int, how: Literal["cancelled", "dropped"], reason: str) -> None:
    """Take a message out of those that are pending. The caller writes the journal."""
    ended = _released(ended=how, error=storable(reason))
    changes.connection.execute(ended.where(outbox.c.id == number))


def drop_messages(changes: Changes, numbers: Iterable[int]) -> None:
    """Give up messages for good: all of them, or none if one is unknown or has left."""
    for number in dict.fromkeys(numbers):
        is_storable = 0 <= number < 2**31
        this = sa.select(outbox).where(outbox.c.id == (number if is_storable else -1))
        row = changes.connection.execute(this).first()
        if row is None:
            raise UsageError(f"There is no message {number}. mspp outbox lists them.")
        if row.delivered:
            raise UsageError(f"Message {number} has been delivered already.")
        if _is_being_sent(row):
            raise UsageError(f"Message {number} is being sent just now. Try again in a moment.")
        if row.ended in (None, "refused"):
            end_message(changes, number, "dropped", f"{changes.actor.name} gave it up.")
            changes.note(None, "message dropped", message=number, to=row.recipient, subject=row.subject)


def deliver(repository: Repository, channels: Mapping[str, Channel], insist: bool = False) -> None:
    """Try every pending message once. One whose channel is not set up keeps waiting.

    With `insist`, also those that were refused or are to wait longer. A crash between sending and recording
    it sends that one message again, under the same id.
    """
    pending, holder = read_messages(repository), LockHolder.new()
    for name, channel in channels.items():
        todo = [message for message in pending if message.channel == name]
        if todo and not insist:
            todo = _due(repository, name, channel, todo)
        if todo:
            _deliver_through(repository, channel, todo, holder)


def _due(repository: Repository, name: str, channel: Channel, messages: list[Message]) -> list[Message]:
    moment = now()
    paused = sa.and_(outbox.c.channel == name, IS_UNDELIVERED, outbox.c.retry_at > moment)
    with repository.reading() as connection:
        pauses = dict(connection.execute(sa.select(outbox.c.id, outbox.c.refused_login).where(paused)).all())
    refused_logins = set(filter(None, pauses.values()))
    if refused_logins and channel.login() in refused_logins:
        return []
    deferred = {number for number, login in pauses.items() if login is None}
    return [message for message in messages if message.state == "waiting" and message.id not in deferred]


def _deliver_through(
    repository: Repository, channel: Channel, messages: list[Message], holder: LockHolder
) -> None:
    todo = messages[::-1]
    try:
        with channel.connect() as send:
            while todo:
                _send(repository, todo[-1], holder, send)
                todo.pop()
    except Exception as error:
        if not todo:  # It failed in closing, with everything sent.
            return
        outcome = _attempted(_explained(error))
        if isinstance(error, LoginRefusedError):
            pause = max(_SHORTEST_LOGIN_PAUSE, min(_LONGEST_LOGIN_PAUSE, now() - todo[-1].created))
            outcome = _attempted(str(error), retry_at=now() + pause, refused_login=channel.login())
        untried = outbox.c.id.in_(sa.bindparam("untried", [left.id for left in todo], literal_execute=True))
        mine = sa.or_(outbox.c.holder.is_(None), outbox.c.holder == holder.as_json())
        with repository.writing() as connection:
            connection.execute(outcome.where(untried, mine, IS_UNDELIVERED))


def _send(
    repository: Repository, message: Message, holder: LockHolder, send: Callable[[Message], None]
) -> None:
    this = outbox.c.id == message.id
    with repository.writing() as connection:
        row = connection.execute(sa.select(outbox).where(this, IS_UNDELIVERED)).first()
        if row is None or _is_being_sent(row) or (row.ended and message.state == "waiting"):
            return
        lease = {"holder": holder.as_json(), "lease_until": now() + 10 * LEASE}
        connection.execute(sa.update(outbox).where(this).values(lease))
    try:
        send(replace(message, subject=row.subject, body=row.body))  # A draft may have grown meanwhile.
        outcome = _attempted(None, delivered=now(), ended=None)
    except CancelledError:
        return
    except ChannelDownError:
        raise
    except RejectedError as error:
        outcome = _attempted(str(error), ended="refused")
    except DeferredError as error:
        pause = min(_LONGEST_PAUSE, (now() - message.created) / 2)
        outcome = _attempted(str(error), ended=None, retry_at=now() + pause)
    except Exception as error:  # Whatever is wrong with one message, those behind it have their turn.
        outcome = _attempted(_explained(error))
    with repository.writing() as connection:
        connection.execute(outcome.where(this))


def _is_being_sent(row: sa.Row[Any]) -> bool:
    return bool(row.holder) and not LockHolder.from_json(row.holder).is_gone(row.lease_until)


def _explained(error: Exception) -> str:
    if isinstance(error, MsppError):
        return str(error)
    logging.getLogger(__name__).debug("A message could not be sent.", exc_info=error)
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"


def _attempted(error: str | None, **values: Any) -> sa.Update:
    return _released(attempts=outbox.c.attempts + 1, error=error and storable(error), **values)


def _released(**values: Any) -> sa.Update:
    cleared = dict.fromkeys(["holder", "lease_until", "retry_at", "refused_login"])
    return sa.update(outbox).values(cleared | values)
