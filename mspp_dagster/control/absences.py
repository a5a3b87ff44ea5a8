"""Periods for which nothing comes. Each is stored as an empty table, so that nothing waits for it."""

from collections.abc import Sequence

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.model.tables import sql_type
from mspp_dagster.storage.quoting import identifier, parquet_scan
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import skips
from mspp_dagster.storage.store import Content
from mspp_dagster.work.board import Board
from mspp_dagster.work.changes import Changes
from mspp_dagster.work.jobs import Job

OPTIONAL = "its optional delivery has not come"
INHERITED = "its sources are absent"


def read_skips(repository: Repository) -> dict[Collection, str]:
    with repository.reading() as connection:
        return {
            Collection(dataset, period): reason
            for dataset, period, reason in connection.execute(sa.select(skips))
        }


def record_skip(changes: Changes, collection: Collection, reason: str, withdraw: bool) -> None:
    changes.connection.execute(sa.delete(skips).filter_by(**collection._asdict()))
    if not withdraw:
        changes.connection.execute(sa.insert(skips), {**collection._asdict(), "reason": reason})
    changes.note(None, "skip withdrawn" if withdraw else "skipped", collection, reason=reason)


def nearest_delivery(board: Board, target: Collection) -> Content | None:
    """The latest before it, else the first after it."""
    built = sorted(
        (one.period, head)
        for one, head in board.heads.items()
        if one.dataset == target.dataset and head.absence(one.dataset) is None
    )
    earlier = [head for period, head in built if period < target.period]
    return earlier[-1].content if earlier else built[0][1].content if built else None


def write_empty(dataset: Dataset, target: Collection, like: Content | None, job: Job) -> None:
    """With the declared columns, and the others that a delivery has."""
    from mspp_dagster.storage.engine import explained

    shape, engine = dataset.shape, job.bench.engine
    declared = {**dict.fromkeys(shape.key, "text"), **shape.columns}
    with explained():
        others = {} if like is None else engine.columns(f"FROM {parquet_scan(job.store.paths(like)[0])}")
        types = {name.lower(): f"NULL::{form} AS {identifier(name)}" for name, form in others.items()}
        for name, form in declared.items():
            if name in shape.columns or name.lower() not in types:
                types[name.lower()] = f"NULL::{sql_type(form)} AS {identifier(name)}"
        engine.write(f"SELECT {', '.join(types.values())} WHERE false", shape, job.path(target))


def inherits_absence(job: Job, inputs: Sequence[Collection], target: Collection, rows: int) -> bool:
    """An empty result is absent too, if all its sources of the same period are."""
    same = [source for source in inputs if source.period == target.period]
    return rows == 0 and bool(same) and all(map(job.is_absent, same))
