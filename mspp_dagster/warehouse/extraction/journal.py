"""The platform's own journal as an event log, with an instance for each period."""

import json
from typing import Any

import polars as pl
import sqlalchemy as sa

from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import journal, runs
from mspp_dagster.warehouse.extraction.records import Extract, RawRecords
from mspp_dagster.warehouse.extraction.xes import XES_NAMES

_ENTRIES = 200_000
_LIFECYCLES = {"started": "start", "finished": "complete", "version": "statistics", "failed": "error"}
_DETAILS = ("rows", "version", "status", "after", "error")


def journal_after(repository: Repository, position: int, has_periods: bool) -> tuple[Extract, int] | None:
    """The next entries, and the position that they reach. Without periods, all of them are one instance."""
    query = sa.select(journal, runs.c.state).outerjoin_from(journal, runs, runs.c.id == journal.c.run)
    with repository.reading() as connection:
        rows = connection.execute(
            query.where(journal.c.id > position).order_by(journal.c.id).limit(_ENTRIES)
        ).all()
    if not rows:
        return None
    events = [_event(row) for row in rows if row.period or not has_periods]
    chunks = [RawRecords.of(pl.DataFrame(events, infer_schema_length=None), 1)] if events else []
    # As a stream, since the journal never repeats an entry: two that look alike are two.
    return Extract("", "the journal", chunks, stream=0, checks_columns=False), rows[-1].id


def _event(row: Any) -> dict[str, Any]:
    # A long-term run outlives its failures. An entry of any other kind marks a point along the way.
    ends_badly = row.event == row.state and row.event not in ("running", "done")
    lifecycle = "aborted" if ends_badly else _LIFECYCLES.get(row.event, "checkpoint")
    detail = json.loads(row.detail)
    roles = {"instance": row.period or "all", "task": row.process, "time": row.at, "resource": row.actor}
    return {
        **{XES_NAMES[role]: value for role, value in (roles | {"lifecycle": lifecycle}).items()},
        "event": row.event,
        "run": row.run,
        "dataset": row.dataset,
        **{name: str(detail[name]) for name in _DETAILS if detail.get(name) is not None},
    }
