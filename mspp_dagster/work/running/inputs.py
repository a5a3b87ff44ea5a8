"""Collections in given versions, as verified tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.reads import Read
from mspp_dagster.storage.store import Content, Store
from mspp_dagster.work.journal.builds import Head

if TYPE_CHECKING:
    from mspp_dagster.engines.engine import Table


class Inputs:
    """Some collections in fixed versions, whose files are checked against their checksums before use."""

    def __init__(self, heads: Mapping[Collection, Head], store: Store) -> None:
        self._heads = heads
        self.store = store

    def content(self, collection: Collection) -> Content:
        """A collection's stored files. Raises DataError if one is missing or damaged."""
        content = self._heads[collection].content
        self.store.require_intact(content, collection)
        return content

    def table(self, collections: Sequence[Collection], with_period: bool = False) -> "Table":
        """These collections as one table. Absent periods are left out, unless all are absent."""
        contents = {key: self.content(key) for key in collections}
        # An absent period has no rows, and may not know all the columns.
        present = [key for key in collections if not self.is_absent(key)] or collections[:1]
        return self._table([(key.period, contents[key]) for key in present], with_period)

    def read(self, model: Model, read: Read, period: Period | None) -> "Table":
        """One read of an item that has this period, as a table that figures may be computed from."""
        from mspp_dagster.engines.queries.stacking import Strictness

        source = model.datasets[read.dataset]
        spans = read.can_span(period and period.frequency, source.frequency)
        table = self.table(model.collections(read, period), spans)
        strictness = Strictness(
            source.name, source.optional_columns, has_local_times=source.shape.keeps_offsets
        )
        return replace(table, strictness=strictness)

    def is_absent(self, collection: Collection) -> bool:
        """Whether the collection is empty because nothing was delivered for it."""
        return self._heads[collection].absence(collection.dataset) is not None

    def _table(self, contents: Sequence[tuple[str, Content]], with_period: bool = False) -> "Table":
        from mspp_dagster.engines.engine import Table

        return Table.of(self.store, contents, with_period)
