"""Notices that grow while a command runs, so that a backfill sends one where it would send a hundred.

A draft is in the outbox from its first line, held as if it were being sent. So it goes out when its
command ends, and also if that dies.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

import sqlalchemy as sa

from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import outbox
from mspp_dagster.work.items import Notice
from mspp_dagster.work.notifications.queueing import queue_notices
from mspp_dagster.work.running.leases import LEASE, LockHolder, now

T = TypeVar("T")


class GrowingNotices(Generic[T]):
    """One command's drafts in the outbox, each rewritten whenever an entry is added to it."""

    def __init__(self) -> None:
        self._holder = LockHolder.new().as_json()
        self._open: dict[Hashable, tuple[int, list[T]]] = {}

    def add(
        self, connection: sa.Connection, key: Hashable, entry: T, compose: Callable[[Sequence[T]], Notice]
    ) -> int:
        """Add to the draft that has this key. Returns its id in the outbox."""
        lease_until = now() + 10 * LEASE
        if key in self._open:
            number, entries = self._open[key]
            entries.append(entry)
            rewrite = sa.update(outbox).where(outbox.c.id == number, outbox.c.holder == self._holder)
            if connection.execute(
                rewrite.values(**compose(entries)._asdict(), lease_until=lease_until)
            ).rowcount:
                return number
        (number,) = queue_notices(connection, [compose([entry])], now(), self._holder, lease_until)
        self._open[key] = number, [entry]
        return number

    def release(self, repository: Repository) -> None:
        """Let go of all the drafts, so that the next delivery of the outbox sends them."""
        if self._open:
            with repository.writing() as connection:
                mine = sa.update(outbox).where(outbox.c.delivered.is_(None), outbox.c.holder == self._holder)
                connection.execute(mine.values(holder=None, lease_until=None))
            self._open.clear()
