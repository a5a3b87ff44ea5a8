"""The deliveries that a process loads in one period: what has come, is awaited or is excused."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from mspp_dagster.control.feeds import absences
from mspp_dagster.control.feeds.feed import NO_ROWS, Arrival, Feed
from mspp_dagster.control.feeds.respelling import needs_its_spelling
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import Period
from mspp_dagster.storage.store import Content
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Obstacle
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.notes import BuildNotes

_NOTHING: Mapping[Collection, Arrival] = {}


class Readiness(NamedTuple):
    """How far a process's deliveries are there to be loaded."""

    awaited: list[Obstacle]
    absent: Mapping[Collection, Content | None]
    """The targets for which nothing comes, each with a delivery whose columns it gets."""


class ExpectedDeliveries:
    """One delivery for each target of a process that loads, and none for a process that computes."""

    __slots__ = ("_arrivals", "_context", "_targets", "_when")

    def __init__(self, context: ProcessContext, targets: Sequence[Collection], period: Period | None) -> None:
        self._context = context
        self._targets = targets
        self._when = period
        self._arrivals: Mapping[Collection, Arrival] | None = None

    def feeds(self) -> dict[Collection, Feed]:
        """The source of each target that this process loads."""
        return {target: self._context.feed(target.dataset) for target in self._targets}

    def arrivals(self) -> Mapping[Collection, Arrival]:
        """What each target's source holds, as it was when first asked."""
        if self._arrivals is None:
            self._arrivals = {
                target: feed.arrival(target) for target, feed in self.feeds().items()
            } or _NOTHING
        return self._arrivals

    def files(self) -> list[str]:
        """The files of all the targets' deliveries, which must lie still while they are loaded."""
        return [name for target, feed in self.feeds().items() for name in feed.files(target)]

    def stamp(self) -> str:
        """A text that changes whenever anything is delivered, so that a person can accept just what they
        saw.
        """
        return " ".join(feed.stamp(target) for target, feed in self.feeds().items())

    def excuse(self, target: Collection) -> str | None:
        """Why nothing need be delivered for a target: it is skipped, or optional and not waited for.

        Else None.
        """
        if not self._targets:
            return None
        context = self._context
        if target in context.skips or not context.model.datasets[target.dataset].optional:
            return context.skips.get(target)
        deadline = self._deadline(target)
        return absences.OPTIONAL if deadline is None or context.has_passed(deadline) else None

    def has_stray_rows(self) -> bool:
        """Whether a new delivery has rows of no period for which the gate will refuse it."""
        return bool(self._targets) and any(
            self._context.gate.acceptances.unaccepted(target.dataset, feed.stray_rows(target))
            for target, feed in self.feeds().items()
        )

    def needs_spelling(self, head: Head) -> bool:
        """Whether the model now needs something that the load dropped, from a file that is still there."""
        return BuildNotes.may_hold_respelling(head.notes_json) and any(
            needs_its_spelling(feed.dataset, head.notes) and self.arrivals()[target].digest
            for target, feed in self.feeds().items()
        )

    def is_awaited_again(self, head: Head) -> bool:
        """Whether a target was stored as absent and has lost its excuse, as when a skip is withdrawn."""
        return BuildNotes.may_hold_absence(head.notes_json) and any(
            head.absence(target.dataset) not in (None, absences.INHERITED) and self.excuse(target) is None
            for target in self.feeds()
        )

    def readiness(self, board: Board, forced: bool) -> Readiness:
        """What must still arrive before the targets can be loaded, and which are taken as absent."""
        found, absent = [], {}
        for target, arrival in self.arrivals().items():
            head = board.heads.get(target)
            has_had_data = head is not None and head.absence(target.dataset) is None
            if arrival.digest and not forced and (unfinished := self._being_written(target)):
                found.append(unfinished)
            elif (folder := self._context.missing_folder(target.dataset)) and not (
                arrival.digest or target in self._context.skips
            ):
                # Nobody can tell whether a file has come, so an optional one is not absent either.
                found.append(Obstacle(f"the folder {folder} is missing, so {arrival.awaited}"))
            elif arrival.digest in (None, NO_ROWS) and not has_had_data and self.excuse(target) is not None:
                # A source that is there and has no rows for the period knows its own columns.
                like = (
                    None
                    if arrival.digest
                    else self._context.absence_columns.find(board, self.feeds()[target], target)
                )
                absent[target] = None if isinstance(like, Obstacle) else like
                found += [like] if isinstance(like, Obstacle) else []
            elif arrival.awaited:
                found.append(Obstacle(arrival.awaited + self._until(target)))
            elif arrival.digest == NO_ROWS and not has_had_data and not forced:
                source = self.feeds()[target].describe(target)
                found.append(Obstacle(f"{source} has no rows for {target}{self._until(target)}"))
        return Readiness(found, absent)

    def _being_written(self, target: Collection) -> Obstacle | None:
        for name in self.feeds()[target].files(target):
            if writer := self._context.writer_of(name):
                return Obstacle(f"{name} is still open for writing, in {writer}")
        return None

    def _deadline(self, target: Collection) -> datetime | None:
        model = self._context.model
        return model.due_time(model.datasets[target.dataset], self._when)

    def _until(self, target: Collection) -> str:
        """How long an optional delivery is waited for, to end a sentence with."""
        deadline = self._deadline(target) if self._context.model.datasets[target.dataset].optional else None
        if deadline is None or self._context.has_passed(deadline):
            return ""
        return f", and is taken as absent only from {deadline:%Y-%m-%d %H:%M %Z}"
