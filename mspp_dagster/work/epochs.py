"""Changes to the repository that no run makes: restoring, moving, renaming and pruning."""

import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from mspp_dagster.errors import RefusedError, StorageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.storage.schema import journal, state
from mspp_dagster.work.holders import now
from mspp_dagster.work.items import Actor
from mspp_dagster.work.records import read_open_runs

_EPOCH = 1 << 32


def start_epoch(connection: sa.Connection) -> None:
    """Rows were taken away, which a board that reads only changes cannot see. So the revision leaps."""
    connection.execute(sa.update(state).values(revision=state.c.revision + _EPOCH))


def require_same_epoch(seen: int, revision: int) -> None:
    if seen >= 0 and revision - seen >= _EPOCH:
        raise StorageError(
            "A backup was restored or a dataset renamed while this was under way. Run it again."
        )


def require_idle(connection: sa.Connection) -> None:
    for run in read_open_runs(connection):
        if run.holder is not None and not run.is_orphan:
            raise RefusedError(f"{run} is running. Stop all work, mspp serve included, and try again.")


def note_upkeep(
    connection: sa.Connection,
    actor: Actor,
    event: str,
    detail: Mapping[str, Any],
    about: Collection | None = None,
    after: int = 0,
) -> None:
    """Add to the journal, with a number that is greater than `after`."""
    entry = {"at": now(), "actor": actor.name, "event": event, "detail": json.dumps(detail), "period": ""}
    # PostgreSQL's sequence never goes back, but SQLite takes the highest number that is there.
    if after and connection.dialect.name == "sqlite":
        entry["id"] = max(after, connection.scalar(sa.select(sa.func.max(journal.c.id))) or 0) + 1
    connection.execute(sa.insert(journal), entry | (about._asdict() if about else {}))
