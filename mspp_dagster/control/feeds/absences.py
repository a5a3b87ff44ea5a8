"""Periods for which nothing comes. Each is stored as an empty table, so that nothing waits for it."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from mspp_dagster.control.feeds.feed import Feed
from mspp_dagster.engines.quoting import identifier, parquet_scan
from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.model.periods.period import each_period, label, period_of
from mspp_dagster.model.tables import sql_type
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import skips
from mspp_dagster.storage.store import Content
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Obstacle, command
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.running.jobs import Job

OPTIONAL = "its optional delivery has not come"
INHERITED = "its sources are absent"
_SKIPPED = "it was skipped"

_NEAR = 15


def without_free_text(absence: str) -> str:
    """The cause of an absence as a viewer is told it. A skip's reason may quote a record."""
    return absence if absence in (OPTIONAL, INHERITED) else _SKIPPED


def shown_absence(board: Board, collection: Collection) -> str | None:
    """Why nothing came for a collection, worded for whoever reads the board. None if it is not absent."""
    head = board.heads.get(collection)
    absence = head.absence(collection.dataset) if head else None
    return without_free_text(absence) if absence is not None and board.is_for_viewer else absence


def read_skips(repository: Repository) -> dict[Collection, str]:
    """The collections that people have skipped, each with the reason that they gave."""
    with repository.reading() as connection:
        return {
            Collection(dataset, period): reason
            for dataset, period, reason in connection.execute(sa.select(skips))
        }


def record_skip(changes: Changes, collection: Collection, reason: str, withdraw: bool) -> None:
    """Record that a collection is skipped, or with `withdraw` that it no longer is, and journal that."""
    changes.connection.execute(sa.delete(skips).filter_by(**collection._asdict()))
    if not withdraw:
        changes.connection.execute(sa.insert(skips), {**collection._asdict(), "reason": reason})
    changes.note(None, "skip withdrawn" if withdraw else "skipped", collection, reason=reason)


class AbsenceColumns:
    """Finds the delivery from which an absent period takes the columns that its dataset does not declare."""

    def __init__(self) -> None:
        self._any: dict[str, Content] = {}
        self._has_none: dict[str, bool] = {}

    def find(self, board: Board, feed: Feed, target: Collection) -> Content | Obstacle | None:
        """The delivery to take the columns from: one shortly before the target, else any.

        None if the dataset has had none, and none is about to be loaded. An obstacle if the columns must wait
        for one.
        """
        name, period = target.dataset, period_of(target.period)
        near = (label(period.shift(-back)) for back in range(1, _NEAR)) if period else ()
        if found := _first_delivered(board, name, near):
            return found
        if name not in self._any and not self._has_none.get(name):
            periods = list(map(label, each_period(feed.dataset.periods)))
            if found := _first_delivered(board, name, periods):
                self._any[name] = found
            elif name not in self._has_none:
                self._has_none[name] = not any(
                    feed.arrival(Collection(name, candidate)).digest for candidate in periods
                )
        if name in self._any or (self._has_none[name] and feed.dataset.shape.columns):
            return self._any.get(name)
        return Obstacle(
            f"it takes its columns from a delivery of {name}, and none is loaded", command("update", name, "")
        )


def _first_delivered(board: Board, dataset: str, periods: Iterable[str]) -> Content | None:
    heads = filter(None, (board.heads.get(Collection(dataset, period)) for period in periods))
    return next(
        (head.content for head in heads if head.absence(dataset) is None and not head.is_pruned), None
    )


def write_empty(dataset: Dataset, target: Collection, like: Content | None, job: Job) -> None:
    """Write the target as a table without rows, with the declared columns and the others that `like` has."""
    from mspp_dagster.engines.engine import explained

    shape, engine = dataset.shape, job.tools.engine
    declared = {**dict.fromkeys(shape.key, "text"), **shape.columns}
    with explained():
        others = {} if like is None else engine.columns(f"FROM {parquet_scan(job.store.paths(like)[0])}")
        types = {name.lower(): f"NULL::{form} AS {identifier(name)}" for name, form in others.items()}
        for name, form in declared.items():
            if name in shape.columns or name.lower() not in types:
                types[name.lower()] = f"NULL::{sql_type(form)} AS {identifier(name)}"
        engine.write(f"SELECT {', '.join(types.values())} WHERE false", shape, job.path(target))


def inherits_absence(job: Job, inputs: Sequence[Collection], target: Collection, rows: int) -> bool:
    """Whether a result counts as absent: it is empty, and all its sources of the same period are absent."""
    same = [source for source in inputs if source.period == target.period]
    return rows == 0 and bool(same) and all(map(job.is_absent, same))
