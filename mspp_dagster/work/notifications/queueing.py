"""The one way into the outbox."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from mspp_dagster.storage.schema import outbox
from mspp_dagster.work.items import Notice

_INSERT = sa.insert(outbox).returning(outbox.c.id)


def queue_notices(
    connection: sa.Connection,
    notices: Sequence[Notice],
    created: datetime,
    holder: str | None = None,
    lease_until: datetime | None = None,
) -> Sequence[int]:
    """Add notices to the outbox, in the caller's transaction. Returns their ids, in no certain order.

    Nobody else sends those that have a holder, until it lets them go or is gone.
    """
    if not notices:
        return []
    shared = {"created": created, "attempts": 0, "holder": holder, "lease_until": lease_until}
    return connection.scalars(_INSERT, [notice._asdict() | shared for notice in notices]).all()
