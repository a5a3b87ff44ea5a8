"""What the sources of a current collection say about it, at any distance: their quality and their absences.

A new rule or lookup can condemn data after it was used, and that makes nothing out of date.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import NamedTuple, TypeVar

from mspp_dagster.control.feeds.absences import shown_absence
from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.statuses import CRITICAL, QUALITY, UNDEFINED, WARNING, is_quality
from mspp_dagster.work.due import quality_status
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Obstacle

T = TypeVar("T")

_MOST_REFUSED = 5
_MOST_REMARKS = 100
_NAMED = 12


class UpstreamFindings(NamedTuple):
    """What was found upstream of one collection. Each has the nearest sources first, and only so many."""

    refused: Mapping[Collection, Obstacle]
    """The sources that the process which read them would refuse today."""
    graded: Mapping[Collection, str]
    """The sources, and the collection itself, that have a warning or a waiver, each in words.

    Also those that would be refused, were they not pinned or read by an archival collection.
    """
    absent: Mapping[Collection, str]
    """The deliveries that never came, each with why."""


_NOTHING = UpstreamFindings({}, {}, {})


class UpstreamQuality:
    """Finds the faults of quality, and the absences, among all that a collection is built from.

    It leaves its findings on the board until something that they rest on moves.
    """

    def __init__(self, model: Model, board: Board) -> None:
        self._model = model
        self._board = board

    def of(self, asked: Collection) -> UpstreamFindings:
        """The findings about a collection and its sources. They are empty for one that is not current."""
        board = self._board
        if not board.is_current([asked]):
            return _NOTHING
        known = board.findings
        pending = [asked]
        while asked not in known:  # No recursion: a daily series is thousands of builds deep.
            nearest = pending[-1]
            sources = self._sources(nearest)
            if unknown := [source for source in sources if source not in known]:
                pending += unknown
            elif pending.pop() not in known:
                known[nearest] = self._gather(nearest, sources)
        findings: UpstreamFindings = known[asked]
        return findings

    def warnings(self, collection: Collection, except_for: Set[Collection]) -> list[str]:
        """The findings that stop nothing, in words."""
        findings = self.of(collection)
        said = except_for | findings.refused.keys()
        graded = {source: text for source, text in findings.graded.items() if source not in said}
        found = [
            text if source == collection else f"{collection} is built from {source}, and {text}"
            for source, text in islice(graded.items(), _NAMED)
        ]
        if len(graded) > _NAMED:
            found.append(f"{collection} is built from {_rest(graded)} sources whose quality is not normal")
        if collection in findings.absent:
            found.append(f"{collection} is absent: {findings.absent[collection].rstrip('.')}")
        elif findings.absent:
            names = ", ".join(map(str, sorted(islice(findings.absent, _NAMED))))
            more = f", and {_rest(findings.absent)}" if len(findings.absent) > _NAMED else ""
            found.append(f"{collection} is built on periods that are absent: {names}{more}")
        return found

    def _sources(self, collection: Collection) -> Sequence[Collection]:
        """The sources whose present version it was built from.

        A pin or the archive can keep it to an older one.
        """
        board, item = self._board, self._board.writer(collection)
        head = board.heads.get(collection)
        if head is None or item is None:
            return ()
        if not item.pinned and not head.is_archival and board.is_current([collection]):
            return item.inputs
        used = head.sources
        return [source for source in item.inputs if used.get(source, 0) == board.version(source)]

    def _gather(self, collection: Collection, sources: Sequence[Collection]) -> UpstreamFindings:
        board, item = self._board, self._board.writer(collection)
        head, process = (
            board.heads.get(collection),
            self._model.writer(collection.dataset, period_of(collection.period)),
        )
        for build_key in self._model.assessments(collection):
            board.watch(build_key, collection)
        if head is None or item is None or process is None:
            return _NOTHING
        inherited: dict[Collection, UpstreamFindings] = {source: board.findings[source] for source in sources}
        # What is archived or pinned was fit when it was used, and people have chosen to keep it.
        live = set() if head.is_archival else set(board.live_inputs(item))
        absence = shown_absence(board, collection) if process.loads else None
        kept = self._refused(process, collection.period, inherited.keys() - live)
        graded = self._graded(collection) | {source: obstacle.reason for source, obstacle in kept}
        findings = UpstreamFindings(
            _merged(
                dict(self._refused(process, collection.period, live)),
                [found.refused for source, found in inherited.items() if source in live],
                _MOST_REFUSED,
            ),
            _merged(graded, [found.graded for found in inherited.values()], _MOST_REMARKS),
            _merged(
                {} if absence is None else {collection: absence},
                [found.absent for found in inherited.values()],
                _MOST_REMARKS,
            ),
        )
        return findings if any(findings) else _NOTHING

    def _refused(
        self, process: Process, period: str, live: set[Collection]
    ) -> Iterator[tuple[Collection, Obstacle]]:
        """The sources that a process would refuse today. One that cleans bad data refuses none."""
        model = self._model
        for requirement in process.requirements if live and model.judges else ():
            if is_quality(requirement.status) and requirement.read.dataset in model.judges:
                for source in model.collections(requirement.read, period_of(period)):
                    if source in live and (
                        found := quality_status.objection(
                            model, self._board, source, requirement.status, requirement.allowed
                        )
                    ):
                        yield source, found

    def _graded(self, collection: Collection) -> dict[Collection, str]:
        if collection.dataset not in self._model.judges:
            return {}
        own = quality_status.in_context(
            quality_status.all_grades(self._model, self._board, collection), QUALITY
        )
        # Anything worse either condemns what is built on it, or was read on purpose.
        faults = [grade for grade in own if grade.state == WARNING or grade.waived]
        if not faults or not all(grade.waived for grade in own if grade.state in (CRITICAL, UNDEFINED)):
            return {}
        state = quality_status.worst(faults)
        waived = "" if state == WARNING else ", and waived"
        names = ", ".join(f"the {grade.dimension} of {grade.subject.name}" for grade in faults)
        return {collection: f"the {QUALITY} of {collection} is {state}{waived}: {names}"}


def _merged(
    own: dict[Collection, T], inherited: list[Mapping[Collection, T]], most: int
) -> Mapping[Collection, T]:
    others = [found for found in inherited if found]
    if not own and len(others) == 1:
        return others[0]  # A long chain shares one.
    for found in others:
        if len(own) < most:
            own |= found
    return dict(islice(own.items(), most)) if len(own) > most else own


def _rest(found: Mapping[Collection, str]) -> str:
    return f"{'at least ' if len(found) >= _MOST_REMARKS else ''}{len(found) - _NAMED} more"
