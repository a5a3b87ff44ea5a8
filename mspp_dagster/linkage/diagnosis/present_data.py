"""The present versions of the data, for questions that are answered from the records."""

from collections.abc import Iterable

from mspp_dagster.linkage.kernel.matching import Sources
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.linkage.pairs import Pairs
from mspp_dagster.model.periods.period import Period
from mspp_dagster.storage.store import Store
from mspp_dagster.work.due.board import Board

_NAMED = 5


class PresentData:
    """Opens the versions in place, and remembers which were stale or missing."""

    def __init__(self, model: Model, board: Board, store: Store) -> None:
        self.store = store
        self._model = model
        self._board = board
        self._sources: dict[Collection, LinkSource] = {}
        self._missing: dict[Collection, None] = {}

    def has(self, collections: Iterable[Collection]) -> bool:
        """Whether all are built. Those that are not are named in the caveats."""
        missing = [collection for collection in collections if collection not in self._board.heads]
        self._missing.update(dict.fromkeys(missing))
        return not missing

    def built(self, collections: Iterable[Collection]) -> list[Collection]:
        """Those of the collections that have data."""
        return [collection for collection in collections if collection in self._board.heads]

    def source(self, collection: Collection) -> LinkSource:
        """A collection's version in place, whose checksum is verified first."""
        if collection not in self._sources:
            content = self._board.heads[collection].content
            self.store.require_intact(content, collection)
            optional = self._model.datasets[collection.dataset].optional_columns
            paths, zone = self.store.paths(content), self._model.settings.timezone
            self._sources[collection] = LinkSource(collection, paths, content.rows, optional, zone)
        return self._sources[collection]

    def during(self, pairs: Pairs, period: Period | None) -> Sources:
        """A function from a dataset to its built collections that go with a period."""
        return lambda dataset: [
            self.source(collection) for collection in self.built(pairs.during(dataset, period))
        ]

    def caveats(self) -> list[str]:
        """What is stale or not built, of all that has been asked for so far."""
        stale = [collection for collection in self._sources if not self._board.is_current([collection])]
        return [
            f"{what}: {', '.join(map(str, found[:_NAMED]))}"
            + (f" and {len(found) - _NAMED:,} more" if len(found) > _NAMED else "")
            + ". Next: mspp update"
            for what, found in (
                ("This rests on data that is not current", stale),
                ("Periods are left out that need data that is not built", list(self._missing)),
            )
            if found
        ]
