"""What speaks against relying on a current collection: its quality, or that of what it is built from."""

from collections.abc import Iterator
from itertools import chain, islice

from mspp_dagster.control.plan import Plan
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods import period_of
from mspp_dagster.model.statuses import QUALITY, SOURCE_DEFAULTS, is_quality
from mspp_dagster.work import grades
from mspp_dagster.work.board import Board
from mspp_dagster.work.items import Obstacle

_MOST = 5


class Doubts:
    """A new rule or lookup can condemn data after it was used, and that makes nothing out of date."""

    def __init__(self, plan: Plan, board: Board) -> None:
        self._plan = plan
        self._board = board
        self._behind: dict[Collection, list[tuple[Collection, Obstacle]]] = {}

    def about(self, collection: Collection) -> list[Obstacle]:
        model, board = self._plan.model, self._board
        if not model.judges or not board.is_current([collection]):
            return []
        own = grades.objection(model, board, collection, QUALITY, SOURCE_DEFAULTS[QUALITY], advise=False)
        return [*filter(None, [own])] + [
            found._replace(reason=f"{collection} is built from {source}, and {found.reason}")
            for source, found in self._upstream(collection)
        ]

    def _upstream(self, asked: Collection) -> list[tuple[Collection, Obstacle]]:
        """The first few at any distance. No recursion: a daily series is thousands of builds deep."""
        pending = [asked]
        while asked not in self._behind:
            nearest = pending[-1]
            sources = self._sources(nearest)
            if unknown := [source for source in sources if source not in self._behind]:
                pending += unknown
            elif pending.pop() not in self._behind:
                found = dict(chain(self._unfit(nearest, sources), *map(self._behind.__getitem__, sources)))
                self._behind[nearest] = list(islice(found.items(), _MOST))
        return self._behind[asked]

    def _sources(self, collection: Collection) -> list[Collection]:
        """Those whose present version it was built from. A pin or the archive can keep it to an older one."""
        head, item = self._board.heads.get(collection), self._plan.writer(collection)
        if head is None or item is None:
            return []
        used = head.sources
        return [source for source in item.inputs if used.get(source, 0) == self._board.version(source)]

    def _unfit(
        self, collection: Collection, sources: list[Collection]
    ) -> Iterator[tuple[Collection, Obstacle]]:
        """The sources that its process would refuse today.

        One that is meant to clean bad data refuses none.
        """
        model, item = self._plan.model, self._plan.writer(collection)
        for one in item.process.requirements if item and sources else ():
            if is_quality(one.status) and one.read.dataset in model.judges:
                for source in model.collections(one.read, period_of(collection.period)):
                    if source in sources and (
                        found := grades.objection(
                            model, self._board, source, one.status, one.allowed, advise=False
                        )
                    ):
                        yield source, found
