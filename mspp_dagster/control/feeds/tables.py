"""A table or a query in another database."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa

from mspp_dagster.control.feeds.feed import NO_ROWS, Arrival, Feed, Loaded, about
from mspp_dagster.control.feeds.period_values import by_period, left_out
from mspp_dagster.control.feeds.polling import Polls
from mspp_dagster.errors import DataError, RunError
from mspp_dagster.model.definitions import Collection, Dataset, Model, TableOrigin
from mspp_dagster.model.periods import period_of
from mspp_dagster.model.templates import Templates
from mspp_dagster.storage.databases import extracting
from mspp_dagster.storage.databases.connections import Statement
from mspp_dagster.work.jobs import Job


@dataclass(frozen=True)
class Contents:
    """What one look at the source found."""

    error: str | None = None
    column: str | None = None
    periods: dict[str, tuple[str, list[Any]]] = field(default_factory=dict)
    """By label, the digest of the rows and the column's values. Without a column, all are under ""."""


class TableFeed(Feed):
    def __init__(
        self, model: Model, dataset: Dataset, origin: TableOrigin, templates: Templates, polls: Polls
    ) -> None:
        super().__init__(model, dataset)
        self._origin = origin
        self._templates = templates
        self._polls = polls
        self._database = polls.database(origin.connection)

    def describe(self, target: Collection) -> str:
        what = f"the table {self._origin.table}" if self._origin.table else "the result of the query"
        return f"{what} on {self._origin.connection}"

    def arrival(self, target: Collection) -> Arrival:
        contents = self._contents(target)
        if contents.error is not None:
            return Arrival(f"unreadable: {contents.error}")
        return Arrival(self._digest(contents, target))

    def load(self, target: Collection, job: Job, forced: bool) -> Loaded:
        contents = self._contents(target)
        if contents.error is not None:
            raise RunError(contents.error)
        self.guard_lost_period(target, job, forced)

        def unchanged(connection: sa.Connection, select: extracting.Select) -> None:
            if self._digest(self._look(connection, select), target) != self._digest(contents, target):
                raise DataError("it changed while it was being read. Try again.")

        return self._store(target, job, lambda _: contents, unchanged)

    def load_as_it_is(self, target: Collection, job: Job) -> Loaded:
        """After a procedure or a program has written the table."""
        return self._store(
            target, job, lambda connection: self._look(connection, self._select(target)), lambda *_: None
        )

    def _store(
        self,
        target: Collection,
        job: Job,
        look: Callable[[sa.Connection], Contents],
        afterwards: Callable[[sa.Connection, extracting.Select], None],
    ) -> Loaded:
        from mspp_dagster.storage.engine import explained

        job.log(f"Reading {self.describe(target)}.")
        bench, select, period = job.bench, self._select(target), period_of(target.period)
        with TemporaryDirectory(dir=bench.scratch) as folder, explained(), about(self.describe(target)):
            with self._database.connect() as connection, bench.tool("statement", Statement).on(connection):
                contents = look(connection)
                job.log(left_out(contents.periods, self.dataset))
                if contents.column is not None and period is not None:
                    values = contents.periods.get(target.period, ("", []))[1]
                    select = extracting.where_in(
                        select, contents.column, values, period.start, period.next_start
                    )
                sql = extracting.extract(connection, select, bench.loader, Path(folder))
                afterwards(connection, select)
            return Loaded(bench.loader.write(sql, self.dataset.shape, job.path(target)))

    def _query(self, target: Collection) -> str | None:
        query = self._origin.query
        period = period_of(target.period)
        return self._templates.render(f"process load_{target.dataset}", query, period) if query else None

    def _select(self, target: Collection) -> extracting.Select:
        query = self._query(target)
        return extracting.from_query(query) if query else extracting.from_table(self._origin.table or "")

    def _contents(self, target: Collection) -> Contents:
        """One look at a table serves all its periods."""

        def look(connection: sa.Connection) -> Contents:
            with about(self.describe(target)):
                return self._look(connection, self._select(target))

        question = self._origin.table, self._query(target), self._origin.period_column, self.dataset.frequency
        return self._polls.answer(self._origin.connection, question, look, Contents)

    def _look(self, connection: sa.Connection, select: extracting.Select) -> Contents:
        found = extracting.survey(connection, select, self._origin.period_column)
        if found.column is not None and self.dataset.frequency is not None:
            periods = by_period(found.groups, found.column, self.dataset.frequency)
        else:
            periods = {"": list(found.groups)} if found.groups else {}
        return Contents(
            None, found.column, {one: (found.digest(values), values) for one, values in periods.items()}
        )

    def _digest(self, contents: Contents, target: Collection) -> str:
        return contents.periods.get("" if contents.column is None else target.period, (NO_ROWS,))[0]
