"""Which of the messages have the last word on each state of the data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.messages.cells import Cell, MessageCells, breakdown, cell_of, may_overlap
from mspp_dagster.dq.messages.kinds import Measurement
from mspp_dagster.dq.messages.submissions import EVALUATIONS, MEASUREMENTS, Submission
from mspp_dagster.errors import RunError
from mspp_dagster.model.quality.entries import same_name


class UnmergeableError(RunError):
    """Two messages count a rule in ways that cannot be put together."""


@dataclass(frozen=True)
class LatestMessages:
    """The messages about one rule or dimension that no later one has overruled."""

    key: str
    last: Submission
    owners: Mapping[Cell, Submission] | None = None
    """Where each cell comes from, unless the last message says it all."""

    @property
    def sources(self) -> list[Submission]:
        """The messages from which something still counts."""
        return list(dict.fromkeys(self.owners.values())) if self.owners else [self.last]

    def count(self, cells: MessageCells) -> Count:
        """The rule's count: the last message's, or the sum of each cell's latest."""
        if self.owners is None:
            return self.last.counts[self.key]
        counts = [cells.counted(owner, self.key)[cell].counts for cell, owner in self.owners.items()]
        return Count(sum(count.total for count in counts), sum(count.failed for count in counts))

    def measurements(self) -> list[Measurement]:
        """The dimension's latest value in each cell."""
        return [
            measurement
            for source in self.sources
            for measurement in source.measurements
            if same_name(measurement.dimension) == self.key
            and (self.owners is None or self.owners.get(cell_of(measurement)) is source)
        ]


@dataclass
class DataState:
    """What the messages say of the data as it was at one time."""

    time: datetime | None
    sent: list[Submission] = field(default_factory=list)
    words: dict[str, dict[str, LatestMessages]] = field(
        default_factory=lambda: {EVALUATIONS: {}, MEASUREMENTS: {}}
    )

    def apply(self, submission: Submission, cells: MessageCells) -> None:
        """Lay a message over those before it. A deletion that names nothing clears all of its kind."""
        self.sent.append(submission)
        words = self.words[submission.kind]
        if submission.change == "delete" and not submission.names:
            words.clear()
        for key in dict.fromkeys(submission.names):
            if word := _after(words.pop(key, None), submission, key, cells):
                words[key] = word

    @property
    def is_empty(self) -> bool:
        """Whether no count or value is left."""
        return not any(self.words.values())


def _after(
    word: LatestMessages | None, new: Submission, key: str, cells: MessageCells
) -> LatestMessages | None:
    deletes = new.change == "delete"
    whole = None if deletes else LatestMessages(key, new)
    if word is None or (new.change == "create" and new.time != word.last.time):
        return whole
    named = cells.named(new, key)
    if deletes and (not named or (new.kind == MEASUREMENTS and frozenset() in named)):
        return None
    owners = word.owners or dict.fromkeys(cells.named(word.last, key), word.last)
    kept = dict(owners)
    added = [cell for cell in named if kept.pop(cell, None) is None]
    if new.kind == EVALUATIONS and (
        bool(named) != bool(owners) or (kept and not _fits(added, named, owners, kept))
    ):
        raise UnmergeableError(
            f"the rule {key} is counted {_way(owners)} at {word.last.time.isoformat()} and {_way(named)} at "
            f"{new.time.isoformat()}, so records could be lost or counted twice. Name the same scopes in "
            "both, or send all its counts in a create with a later txDateTime."
        )
    if not kept:
        return whole
    return LatestMessages(key, new, kept if deletes else kept | dict.fromkeys(named, new))


def _fits(added: Sequence[Cell], named: Iterable[Cell], owners: Iterable[Cell], kept: Iterable[Cell]) -> bool:
    """Whether the cells that a message adds can stand beside those that it leaves."""
    if not added:
        return True
    old, new = breakdown(owners), breakdown(named)
    return len(old | new) <= 1 or (old == new and not may_overlap(added, kept))


def _way(cells: Iterable[Cell]) -> str:
    scopes = sorted(breakdown(cells))
    return f"by {' and '.join(scopes)}" if scopes else "as a whole"


def one_instance(sent: Sequence[Submission], cells: MessageCells, time: datetime | None = None) -> DataState:
    """The state that messages come to when they all describe the same data."""
    instance = DataState(time)
    for submission in sorted(sent, key=lambda unsorted: unsorted.order):
        instance.apply(submission, cells)
    return instance


def series_of(sent: Sequence[Submission], cells: MessageCells) -> list[DataState]:
    """The states of the data that messages without a period describe, oldest first.

    An update or a deletion concerns the latest state before it, or the one whose content it repeats.
    """
    instances: list[DataState] = []
    holding: dict[str, DataState] = {}
    for submission in sorted(sent, key=lambda unsorted: unsorted.order):
        is_same_time = bool(instances) and instances[-1].time == submission.time
        if not instances or (submission.change == "create" and not is_same_time):
            instances.append(DataState(submission.time))
        repeats = submission.change == "delete" and not is_same_time and submission.digest in holding
        holding[submission.digest] = holding[submission.digest] if repeats else instances[-1]
        holding[submission.digest].apply(submission, cells)
    return instances
