"""Journal entries that concern no run, for writers that have no use for the board."""

import json

import sqlalchemy as sa

from mspp_dagster.storage.schema import journal
from mspp_dagster.work.holders import now
from mspp_dagster.work.items import Actor


def note(connection: sa.Connection, actor: Actor, event: str, **detail: object) -> None:
    entry = {"at": now(), "actor": actor.name, "event": event, "period": "", "detail": json.dumps(detail)}
    connection.execute(sa.insert(journal).values(entry))
