"""A table or a query in another database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa

from mspp_dagster.control.feeds.feed import NO_ROWS, Arrival, Feed, LoadedData, errors_about
from mspp_dagster.control.feeds.period_values import by_period
from mspp_dagster.control.feeds.polling import Polls
from mspp_dagster.control.intake.accidents.stray_periods import left_out, stray_periods
from mspp_dagster.control.intake.received import ReceivedDelivery
from mspp_dagster.control.intake.suspicions import Suspicion
from mspp_dagster.engines.quoting import parquet_scan
from mspp_dagster.errors import DataError, RunError
from mspp_dagster.formats.databases import extracting
from mspp_dagster.formats.databases.connections import Statement
from mspp_dagster.model.definitions import Collection, Dataset, Model, TableOrigin
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.templates import Templates
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.journal.notes import NO_NOTES
from mspp_dagster.work.running.jobs import Job


@dataclass(frozen=True)
class SourceContents:
    """What one look at the source found."""

    error: str | None = None
    column: str | None = None
    periods: dict[str, tuple[str, list[Any]]] = field(default_factory=dict)
    """By label, the digest of the rows and the column's values. Without a column, all are under ""."""
    rows: dict[str, int] = field(default_factory=dict)
    """Their number, by label."""


class TableFeed(Feed):
    """The feed of a dataset that is read from a table or a query in another database."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        repository: Repository | None,
        origin: TableOrigin,
        templates: Templates,
        polls: Polls,
    ) -> None:
        super().__init__(model, dataset, repository)
        self._origin = origin
        self._templates = templates
        self._polls = polls
        self._stray_rows: list[Suspicion] | None = None
        self._database = polls.database(origin.connection)

    def describe(self, target: Collection) -> str:
        what = f"the table {self._origin.table}" if self._origin.table else "the result of the query"
        return f"{what} on {self._origin.connection}"

    def arrival(self, target: Collection) -> Arrival:
        contents = self._contents(target)
        if contents.error is not None:
            return Arrival(f"unreadable: {contents.error}")
        return Arrival(self._digest(contents, target))

    def load(self, target: Collection, job: Job) -> LoadedData:
        from mspp_dagster.control.intake.accidents.last_rows import last_rows
        from mspp_dagster.control.intake.accidents.stray_values import column_kinds

        contents = self._contents(target)
        if contents.error is not None:
            raise RunError(contents.error)

        def unchanged(connection: sa.Connection, select: extracting.Select) -> None:
            if self._digest(self._look(connection, select), target) != self._digest(contents, target):
                raise DataError("it changed while it was being read. Try again.")

        rows, path = self._store(target, job, lambda _: contents, unchanged).rows, job.path(target)
        reading = column_kinds(last_rows(job.tools.loader, path, rows), self.dataset)
        received = ReceivedDelivery(
            self.dataset, self.describe(target), [target], f"FROM {parquet_scan(path)}", reading
        )
        return LoadedData(rows, NO_NOTES, received, [*self.lost_period(target, job), *self._strays(target)])

    def stamp(self, target: Collection) -> str:
        return " ".join([super().stamp(target), *(stray.key for stray in self._strays(target))])

    def stray_rows(self, target: Collection) -> Sequence[Suspicion]:
        strays = self._strays(target)
        # What an earlier release loaded stays current until the next load.
        heads = self.loads.heads.values() if strays else ()
        return strays if any(head.notes.file_facts(self.dataset.name) for head in heads) else ()

    def _strays(self, target: Collection) -> list[Suspicion]:
        if self._origin.period_column is None:
            return []
        if self._stray_rows is None:
            contents = self._contents(target)
            found = stray_periods(
                self.model,
                self.dataset,
                contents.rows,
                lambda label: contents.periods[label][1],
                lambda _: None,
            )
            place = f"In column {contents.column} of {self.describe(target)}"
            self._stray_rows = [replace(stray, cause=f"{place}, {stray.cause}") for stray in found]
        return self._stray_rows

    def load_as_it_is(self, target: Collection, job: Job) -> LoadedData:
        """Load the table after a procedure or a program has written it, with no comparison to an earlier
        look.
        """
        return self._store(
            target, job, lambda connection: self._look(connection, self._select(target)), lambda *_: None
        )

    def _store(
        self,
        target: Collection,
        job: Job,
        look: Callable[[sa.Connection], SourceContents],
        afterwards: Callable[[sa.Connection, extracting.Select], None],
    ) -> LoadedData:
        from mspp_dagster.engines.engine import explained

        job.log(f"Reading {self.describe(target)}.")
        tools, select, period = job.tools, self._select(target), period_of(target.period)
        with (
            TemporaryDirectory(dir=tools.scratch) as folder,
            explained(),
            errors_about(self.describe(target)),
        ):
            with self._database.connect() as connection, tools.tool("statement", Statement).on(connection):
                self._check_last_day(connection, target)
                contents = look(connection)
                if counted := left_out(self.describe(target), contents.rows, self.dataset):
                    job.warn(counted)
                if contents.column is not None and period is not None:
                    values = contents.periods.get(target.period, ("", []))[1]
                    select = extracting.where_in(
                        select, contents.column, values, period.start, period.next_start
                    )
                sql = extracting.extract(connection, select, tools.loader, Path(folder))
                afterwards(connection, select)
            return LoadedData(tools.loader.write(sql, self.dataset.shape, job.path(target)))

    def _query(self, target: Collection) -> str | None:
        query = self._origin.query
        period = period_of(target.period)
        return self._templates.render(f"process load_{target.dataset}", query, period) if query else None

    def _check_last_day(self, connection: sa.Connection, target: Collection) -> None:
        query, owner = self._origin.query, f"process load_{target.dataset}"
        if query and (last_days := self._templates.last_days(owner, query, period_of(target.period))):
            from mspp_dagster.formats.databases.last_day import check_source_query

            check_source_query(connection, self._query(target) or "", last_days)

    def _select(self, target: Collection) -> extracting.Select:
        query = self._query(target)
        return extracting.from_query(query) if query else extracting.from_table(self._origin.table or "")

    def _contents(self, target: Collection) -> SourceContents:
        """What the source holds for each period. One look at a table serves all its periods."""

        def look(connection: sa.Connection) -> SourceContents:
            with errors_about(self.describe(target)):
                return self._look(connection, self._select(target))

        question = self._origin.table, self._query(target), self._origin.period_column, self.dataset.frequency
        return self._polls.answer(self._origin.connection, question, look, SourceContents)

    def _look(self, connection: sa.Connection, select: extracting.Select) -> SourceContents:
        found = extracting.survey(connection, select, self._origin.period_column)
        if found.column is not None and self.dataset.frequency is not None:
            periods = by_period(found.groups, found.column, self.dataset)
        else:
            periods = {"": list(found.groups)} if found.groups else {}
        return SourceContents(
            None,
            found.column,
            {label: (found.digest(values), values) for label, values in periods.items()},
            {label: sum(found.groups[value][0] for value in values) for label, values in periods.items()},
        )

    def _digest(self, contents: SourceContents, target: Collection) -> str:
        return contents.periods.get("" if contents.column is None else target.period, (NO_ROWS,))[0]
