"""Journal entries that concern no run, for writers that have no use for the board."""

import sqlalchemy as sa

from mspp_dagster.storage.schema import journal
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.entries import journal_entry


def note(connection: sa.Connection, actor: Actor, event: str, **detail: object) -> None:
    """Add an entry to the journal in the caller's transaction, about no run and no collection."""
    connection.execute(sa.insert(journal).values(journal_entry(actor, event, detail)))
