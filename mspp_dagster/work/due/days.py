"""The day that SQL sees, and whether a build that used the clock is from another."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from mspp_dagster.model.clock import ClockUse, clock_use, possible_clock_use
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import ACCEPTED, ARCHIVAL
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import releases, runs
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.running.leases import now

if TYPE_CHECKING:
    from mspp_dagster.engines.engine import Engine, Table


class Today(NamedTuple):
    """The date at one moment, in the project's zone and in UTC."""

    local: date
    utc: date

    def as_note(self, use: ClockUse) -> str:
        """The text by which a build records the day that it saw.

        East of UTC, `now()::DATE` is still yesterday in the first hours, which must not stand all day.
        """
        is_behind = use is ClockUse.INSTANT and self.utc < self.local
        return f"{self.local}, before midnight in UTC" if is_behind else str(self.local)


class Days:
    """One session's day. It stays as it was when first asked for."""

    def __init__(
        self,
        zone: str,
        repository: Repository | None,
        watch: Callable[[Callable[[], Today]], Today] = lambda look: look(),
    ) -> None:
        """`watch` takes a look, and can tell later that it no longer holds."""
        self._zone = zone
        self._repository = repository
        self._watch = watch

    @cached_property
    def today(self) -> Today:
        """The date at the moment when the session first needed it."""
        return self._watch(lambda: self._day_of(now()))

    def go_back_to(self, note: str) -> None:
        """Take the day that a build noted, to repeat that build."""
        day = date.fromisoformat(note.partition(",")[0])
        self.today = Today(day, day)

    def notes(self, queries: Iterable[str]) -> BuildNotes:
        """The note of the day for a run of these queries. Empty if none of them can use the clock."""
        use = possible_clock_use(queries)
        return BuildNotes.of_day(self.today.as_note(use)) if use else NO_NOTES

    def clock_of(self, engine: "Engine", queries: Iterable[str]) -> AbstractContextManager[None]:
        """A block in which the engine has this session's day, if the queries may use the clock."""
        if not possible_clock_use(queries):
            return nullcontext()
        from mspp_dagster.engines.queries.clock import local_clock

        return local_clock(engine.connection, self.today.local, self._zone)

    def is_from_another_day(self, head: Head, queries: Sequence[str]) -> bool:
        """Whether a build of these queries used the clock, and not today's."""
        use = possible_clock_use(queries)
        noted = head.notes.day if use else ""
        if noted is None:  # An earlier release noted nothing, and gave every query the day in UTC.
            if not clock_use(queries):
                return False
            built = self._day_of(self._start_of(head.run))
            return built.local != self.today.local or built.utc < self.today.utc <= self.today.local
        return noted != "" and noted != self.today.as_note(use)

    def is_settled(self, collection: Collection, head: Head | None) -> bool:
        """Whether the version in place is accepted, archival or released, so that time leaves it alone."""
        if head is None:
            return False
        is_approved = head.statuses.get("acceptance") in (ACCEPTED, ARCHIVAL)
        return is_approved or (*collection, head.version) in self._released

    @cached_property
    def _released(self) -> set[tuple[str, str, int]]:
        if self._repository is None:
            return set()
        with self._repository.reading() as connection:
            rows = connection.execute(sa.select(releases.c.dataset, releases.c.period, releases.c.version))
            return {(dataset, period, version) for dataset, period, version in rows}

    def _start_of(self, run: int) -> datetime:
        assert self._repository is not None
        with self._repository.reading() as connection:
            started: datetime = connection.execute(
                sa.select(runs.c.started).where(runs.c.id == run)
            ).scalar_one()
        return started

    def _day_of(self, moment: datetime) -> Today:
        return Today(moment.astimezone(ZoneInfo(self._zone)).date(), moment.astimezone(UTC).date())


def notes_of_columns(engine: "Engine", queries: Sequence[str], tables: Iterable["Table"]) -> BuildNotes:
    """An empty note of the day, if all that looks like the clock turns out to be a column."""
    if not possible_clock_use(queries):
        return NO_NOTES
    names = {name.lower() for table in tables for name in engine.columns(engine.select(table))}
    return NO_NOTES if clock_use(queries, names) else BuildNotes.of_day("")
