"""Metrics in the repository. Reports read these, and never the records."""

import json
from collections.abc import Collection as Group
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from mspp_dagster.linkage.metrics import LinkMetrics
from mspp_dagster.model.linkage.pairs import Pair
from mspp_dagster.storage.linkage_tables import linkage
from mspp_dagster.work.journal.changes import Changes

_KEY = [column.name for column in linkage.primary_key]
# SQLite and PostgreSQL spell it alike.
_SAVE = sa.text(
    f"INSERT INTO {linkage.name} ({', '.join(linkage.c.keys())}) VALUES (:{', :'.join(linkage.c.keys())}) "
    f"ON CONFLICT ({', '.join(_KEY)}) "
    "DO UPDATE SET run = excluded.run, computed = excluded.computed, metrics = excluded.metrics"
).bindparams(sa.bindparam("computed", type_=linkage.c.computed.type))


class StoredMetrics(NamedTuple):
    """The stored row of one pair and period, with its metrics as JSON in `text`."""

    left: str
    right: str
    period: str
    run: int
    computed: datetime
    text: str

    @property
    def metrics(self) -> list[LinkMetrics]:
        """The metrics of each link, decoded."""
        return json.loads(self.text)  # type: ignore[no-any-return]


def save(changes: Changes, pair: Pair, period: str, run: int, text: str) -> None:
    """Store a pair's metrics for a period, in place of any earlier ones."""
    row = pair.left, pair.right, period, run, changes.now, text
    changes.connection.execute(_SAVE, dict(zip(linkage.c.keys(), row, strict=True)))


def read(
    connection: sa.Connection,
    lefts: Group[str] | None = None,
    rights: Group[str] | None = None,
    periods: Group[str] | None = None,
) -> list[StoredMetrics]:
    """The stored metrics of these lefts, rights and periods. None stands for all."""
    return list(
        map(
            StoredMetrics._make, connection.execute(sa.select(linkage).where(*_among(lefts, rights, periods)))
        )
    )


def places(connection: sa.Connection, lefts: Group[str], rights: Group[str]) -> list[tuple[str, ...]]:
    """The left, the right and the period of what is stored."""
    query = sa.select(*linkage.primary_key).where(*_among(lefts, rights, None))
    return list(map(tuple, connection.execute(query)))


def _among(*values: Group[str] | None) -> list[sa.ColumnElement[bool]]:
    return [
        linkage.c[name].in_(wanted)
        for name, wanted in zip(_KEY, values, strict=True)
        if wanted is not None and len(wanted) <= 1000  # A longer list may pass the database's limit.
    ]
