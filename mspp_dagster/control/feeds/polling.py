"""Questions to other databases, each asked once per plan."""

import time
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

import sqlalchemy as sa

from mspp_dagster.errors import RunError
from mspp_dagster.formats.databases.connections import Database
from mspp_dagster.model.definitions import Model

T = TypeVar("T")


class Polls:
    """The answers of other databases for one plan. A database that cannot be reached is tried only once."""

    _shared: ClassVar[dict[Hashable, tuple[float, Hashable, Any]]] = {}

    def __init__(self, model: Model) -> None:
        self._model = model
        self._answers: dict[Hashable, Any] = {}
        self._down: dict[str, str] = {}
        self._state: Hashable | None = None

    def share_while(self, state: Hashable) -> None:
        """Reuse this process's recent answers while `state` is the same.

        For sensors, which tick every few seconds and must not scan a production table that often.
        """
        self._state = state

    @property
    def were_asked(self) -> bool:
        """Whether any answer has been asked for, so that the plan depends on another database."""
        return bool(self._answers)

    def database(self, name: str) -> Database:
        """The database of the model's connection with this name."""
        return Database.named(name, self._model)

    def answer(
        self, name: str, question: Hashable, ask: Callable[[sa.Connection], T], failed: Callable[[str], T]
    ) -> T:
        """What `ask` returns on the connection `name`, remembered under `question`.

        If the database fails, the answer is what `failed` makes of the error's text.
        """
        key = self.database(name), question
        if key not in self._answers:
            asked, state, answer = self._shared.get(key, (0.0, None, None))
            is_recent = time.monotonic() - asked < self._model.settings.poll.total_seconds()
            if self._state is None or state != self._state or not is_recent:
                answer = self._ask(name, ask, failed)
                if self._state is not None:
                    self._shared[key] = time.monotonic(), self._state, answer
            self._answers[key] = answer
        found: T = self._answers[key]
        return found

    def _ask(self, name: str, ask: Callable[[sa.Connection], T], failed: Callable[[str], T]) -> T:
        if name in self._down:  # Waiting out the timeout once is enough.
            return failed(self._down[name])
        connected = False
        try:
            with self.database(name).connect() as connection:
                connected = True
                return ask(connection)
        except RunError as error:
            if not connected:
                self._down[name] = str(error)
            return failed(str(error))
