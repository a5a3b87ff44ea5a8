"""Changes to the repository that no run makes: restoring, moving, renaming and pruning."""

from datetime import datetime
from typing import Any, cast

import sqlalchemy as sa

from mspp_dagster.errors import RefusedError, StorageError
from mspp_dagster.storage.schema import journal, runs, state
from mspp_dagster.work.journal.builds import read_open_runs
from mspp_dagster.work.running.leases import now

RESTORED = "restored"
CHANGED_MEANWHILE = "A backup was restored or a dataset renamed while this was under way. Run it again."

_EPOCH = 1 << 32


def start_epoch(connection: sa.Connection) -> None:
    """Make the revision leap after rows were taken away, which a board that reads only changes cannot see."""
    connection.execute(sa.update(state).values(revision=state.c.revision + _EPOCH))


def require_same_epoch(seen: int, revision: int) -> None:
    """Raise StorageError if the revision has leapt since a board was read at `seen`."""
    if seen >= 0 and revision - seen >= _EPOCH:
        raise StorageError(CHANGED_MEANWHILE)


def require_idle(connection: sa.Connection, opening: str = "") -> None:
    """Refuse while any run is under way. An external process that waits for its finish does not count."""
    for run in read_open_runs(connection):
        if run.holder is not None and not run.is_orphan:
            raise RefusedError(f"{opening}{run} is running. Try again once all work has ended.")


def end_held_runs(connection: sa.Connection, why: str) -> None:
    """End every run that a command holds, as abandoned, so that it can no longer commit.

    An external process stays open, to be finished.
    """
    is_open = runs.c.state == "running"
    connection.execute(sa.update(runs).where(is_open).values(holder=None, lease_until=None))
    connection.execute(
        sa.update(runs).where(is_open, ~runs.c.long_term).values(state="abandoned", ended=now(), error=why)
    )


def last_restored(connection: sa.Connection) -> datetime | None:
    """When a backup was last restored, if ever.

    Counters may have gone back then, so what was copied elsewhere before is no base to build on.
    """
    query = sa.select(sa.func.max(journal.c.at)).filter_by(run=None, event=RESTORED)
    return cast(datetime | None, connection.scalar(query))


def note_upkeep(connection: sa.Connection, entry: dict[str, Any], after: int = 0) -> None:
    """Add to the journal, with a number that is greater than `after`."""
    # PostgreSQL's sequence never goes back, but SQLite takes the highest number that is there.
    if after and connection.dialect.name == "sqlite":
        entry = entry | {"id": max(after, connection.scalar(sa.select(sa.func.max(journal.c.id))) or 0) + 1}
    connection.execute(sa.insert(journal), entry)
