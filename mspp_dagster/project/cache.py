"""A project that stays open and answers many people at once, never from an old state.

Loading a large model and reading its board cost seconds. Both are kept here, and checked against the
files and the repository before each use.
"""

import threading
import time
from collections.abc import Callable, Hashable
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from mspp_dagster.model.definitions import Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import load_model
from mspp_dagster.model.memory import share_of
from mspp_dagster.project.project import Project
from mspp_dagster.project.session import Session
from mspp_dagster.storage.opening import open_repository
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import journal
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.timeliness import Cause
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.ledger import Ledger
from mspp_dagster.work.running.observers import Observer

T = TypeVar("T")

_MOST_ANSWERS = 300
_LAST_ENTRY = sa.select(sa.func.coalesce(sa.func.max(journal.c.id), 0))
_EVENTS_OFF_THE_BOARD = (
    sa.select(journal.c.event)
    .where(journal.c.id > sa.bindparam("after"), sa.or_(journal.c.run.is_(None), journal.c.event == "failed"))
    .distinct()
)
"""The journal's entries about what a session reads only once. Any not named below may mean anything."""
_HARMLESS_TO_SESSION = {"user", "acknowledged", "alert noted", "overdue", "delivered"}
_HARMLESS_TO_HEADS = _HARMLESS_TO_SESSION | {
    "failed",
    "corrected",
    "correction withdrawn",
    "skipped",
    "received",
}


class ProjectCache:
    """The model, repository, board and answers that a server keeps between requests, for all its threads."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._loading = threading.RLock()
        self._model: tuple[Model, date] | None = None
        self._repositories: dict[Hashable, Repository] = {}

        self._reading_heads = threading.Lock()
        self._heads: tuple[Repository, Board, int] | None = None

        self._answering = threading.RLock()
        self._session: _CachedSession | None = None
        self._session_model: Model | None = None
        self._entry = 0
        self._opened = self._checked = 0.0
        self._state: Hashable = None
        self._answers: dict[Hashable, Any] = {}

    def close(self) -> None:
        """Close the repositories that were kept open."""
        while self._repositories:
            self._repositories.popitem()[1].close()

    def project(self, actor: Actor, observer: Observer | None = None) -> "CachedProject":
        """A project that acts as `actor` and uses this cache. It is for one thread. Close it after use."""
        return CachedProject(self, actor, observer or Observer())

    def model(self) -> Model:
        """The model as it is on disk. It is loaded again when a file changes, and on each new day."""
        with self._loading:
            if self._model is not None:
                model, day = self._model
                if day == _today(model) and model.files.is_as_on_disk():
                    return model
            self._model = None
            model = load_model(ModelFiles(self.root))
            self._model = model, _today(model)
            return model

    def repository(self, model: Model) -> Repository:
        """The open repository that the model's settings name. One that was moved since is opened afresh."""
        setting = model.settings.repository, model.settings.store
        known = self._repositories.get(setting)
        if known is not None and not known.was_moved():
            return known
        with self._loading:
            if known is not None and self._repositories.get(setting) is known:
                self._repositories.pop(setting).close()
            if setting not in self._repositories:
                self._repositories[setting] = open_repository(model)
            return self._repositories[setting]

    def session(self, model: Model, actor: Actor, observer: Observer) -> "_CachedSession":
        """A new session, whose board has only the latest changes left to read."""
        session = _CachedSession(model, self.repository(model), actor, observer)
        session.fill_board = self._fill_board
        return session

    def remembered(
        self, actor: Actor, key: Hashable, ask: Callable[[Project], T], asked: float | None = None
    ) -> T:
        """An answer that is worked out once, and again after any change. `ask` must only read.

        One is worked out at a time, on verdicts that are kept too. The answer is no older than `asked`,
        a `time.monotonic()` that is by default now.
        """
        asked = asked or time.monotonic()
        with self._answering:
            # A check that began after the question is as good as its own, so a crowd shares one.
            if self._checked <= asked or self._session is None:
                began = time.monotonic()
                self._bring_up_to_date(actor)
                self._checked = began
            assert self._session is not None
            key = key, actor.roles, actor.is_viewer
            if key not in self._answers:
                self._session.actor = actor
                self._session.board.read_as_viewer(actor.is_viewer)
                with CachedProject(self, actor, Observer(), self._session) as project:
                    answer = ask(project)
                if len(self._answers) >= _MOST_ANSWERS:
                    del self._answers[next(iter(self._answers))]
                self._answers[key] = answer
            found: T = self._answers[key]
            return found

    def _bring_up_to_date(self, actor: Actor) -> None:
        kept, self._session = self._session, None
        model = self.model()
        with self.repository(model).reading() as connection:
            has_other_entries, entry = _other_entries_since(connection, self._entry, _HARMLESS_TO_SESSION)
        is_due = time.monotonic() - self._opened > model.settings.poll.total_seconds()
        if (
            kept is None
            or model is not self._session_model
            or has_other_entries
            or kept.pending_renames  # It reads a copy, which does not keep up.
            or (kept.plan.polls.were_asked and is_due)
            or not kept.is_as_seen()
            or not kept.catch_up_if_usable()
        ):
            kept, self._state = self.session(model, actor, Observer()), None
            self._session_model, self._opened = model, time.monotonic()
            kept.ledger.catch_up()
        # A holder can die, and a deadline pass, with nothing written.
        state = kept.board.revision, frozenset(kept.board.runs), time.time() // 60
        if state != self._state:
            self._answers.clear()
        self._session, self._state, self._entry = kept, state, entry

    def _fill_board(self, repository: Repository, board: Board) -> None:
        with self._reading_heads, repository.reading() as connection:
            source, kept, entry = self._heads or (None, None, 0)
            self._heads = None
            has_other_entries, entry = _other_entries_since(connection, entry, _HARMLESS_TO_HEADS)
            if kept is None or source is not repository or has_other_entries:
                kept = Board(lambda _: None)
            kept.refresh(connection)
            self._heads = repository, kept, entry
            board.heads, board.revision = dict(kept.heads), kept.revision


class _CachedSession(Session):
    """A session whose board starts from the builds that the cache has read already."""

    fill_board: Callable[[Repository, Board], None]

    @cached_property
    def ledger(self) -> Ledger:
        board = Board(self.writer)
        self.fill_board(self.repository, board)
        return Ledger(self.repository, self.store, self.writer, self.actor, board)

    def is_as_seen(self) -> bool:
        """Whether its files are as it saw them.

        Never if it has read another project, which must be asked again.
        """
        return not self._other_projects and self.plan.files_are_as_seen()

    def catch_up_if_usable(self) -> bool:
        """Read the latest changes, and return whether the session can still be used.

        It cannot if a run saw another table or procedure than this session did.
        """
        self.ledger.catch_up()
        board = self.board
        built, board.overtaken = board.overtaken, set()
        return not self.plan.polls.were_asked or not any(
            board.cause(collection, self.writer(collection)) in (Cause.RECIPE, Cause.DELIVERY)
            for collection in built
        )


class CachedProject(Project):
    """A project with the same verbs, which takes its model, repository and board from a `ProjectCache`."""

    def __init__(
        self, project_cache: ProjectCache, actor: Actor, observer: Observer, shared: Session | None = None
    ) -> None:
        super().__init__(project_cache.root, actor, observer)
        self._project_cache = project_cache
        self._shared = shared
        self._share = share_of(shared.model.settings) if shared else None

    def model(self) -> Model:
        model = self._project_cache.model()
        self._share = share_of(model.settings)
        return model

    def session(self) -> Session:
        return self._shared or super().session()

    def _session_on(self, model: Model) -> Session:
        return self._project_cache.session(model, self.actor, self.observer)

    def _repository(self, model: Model) -> Repository:
        return self._project_cache.repository(model)


def _other_entries_since(connection: sa.Connection, after: int, harmless: set[str]) -> tuple[bool, int]:
    """Whether anything but runs and these has happened since a journal entry, and the last entry."""
    last = connection.scalar(_LAST_ENTRY) or 0
    return last < after or not harmless.issuperset(
        connection.scalars(_EVENTS_OFF_THE_BOARD, {"after": after})
    ), last


def _today(model: Model) -> date:
    return datetime.now(ZoneInfo(model.settings.timezone)).date()
