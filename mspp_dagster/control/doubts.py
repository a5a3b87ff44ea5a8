"""What speaks against relying on a current collection: its quality, or that of what it is built from."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from mspp_dagster.control.impact import trace_impact
from mspp_dagster.control.plan import Plan
from mspp_dagster.control.process_items import ProcessItem
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods import period_of
from mspp_dagster.model.statuses import QUALITY, SOURCE_DEFAULTS, UNDEFINED, is_quality, severity
from mspp_dagster.work import grades
from mspp_dagster.work.board import Board
from mspp_dagster.work.items import Item, Obstacle
from mspp_dagster.work.reports import Report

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
        own = grades.objection(model, board, collection, QUALITY, SOURCE_DEFAULTS[QUALITY])
        return [*filter(None, [own]), *self.inherited(collection)]

    def inherited(self, collection: Collection) -> list[Obstacle]:
        return [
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
                found = dict(
                    chain(self._unfit(nearest, set(sources)), *map(self._behind.__getitem__, sources))
                )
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
        self, collection: Collection, sources: set[Collection]
    ) -> Iterator[tuple[Collection, Obstacle]]:
        """The sources that its process would refuse today.

        One that is meant to clean bad data refuses none.
        """
        model, item = self._plan.model, self._plan.writer(collection)
        for one in item.process.requirements if item and sources else ():
            if is_quality(one.status) and one.read.dataset in model.judges:
                for source in model.collections(one.read, period_of(collection.period)):
                    if source in sources and (
                        found := grades.objection(model, self._board, source, one.status, one.allowed)
                    ):
                        yield source, found


def doubts_raised(plan: Plan, board: Board, items: Sequence[Item], report: Report) -> list[str]:
    """A warning, if a command has condemned the source of current data, or has approved data that has one."""
    if not plan.model.judges:
        return []
    ran = {(one.process, one.period or ""): one.quality for one in report.ran}
    condemned, touched = list[Collection](), list[Collection]()
    for item in (one for one in items if (one.name, one.period) in ran):
        if (quality := ran[item.name, item.period]) and severity(quality) >= severity(UNDEFINED):
            condemned += item.inputs[:1]
        elif isinstance(item, ProcessItem) and item.process.kind == "virtual":
            touched += item.locks()
    touched += [Collection(one.dataset, one.period or "") for one in trace_impact(plan, board, condemned)]
    doubts = Doubts(plan, board)
    found = [doubt for one in touched if board.is_current([one]) for doubt in doubts.inherited(one)[:1]]
    more = f" There is such a doubt about {len(found) - 1:,} more." * (len(found) > 1)
    return [f"{doubt.reason}. It stays current.{more}" for doubt in found[:1]]
