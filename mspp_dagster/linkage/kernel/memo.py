"""Keeps what was prepared for one pair, for the next pair and the other threads."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from mspp_dagster.model.memory import share_of
from mspp_dagster.model.schema.model_file import SettingsEntry

_SMALL = 2**26
BUDGET = 2**30
"""For each memo, where memory has no limit."""
_KEPT = 16
"""Under a limit, each thing that is kept for the next pair gets one part in so many of a share."""


def budget_of(settings: SettingsEntry) -> int:
    """How many bytes a memo may hold under these settings."""
    share = share_of(settings)
    return BUDGET if share is None else min(BUDGET, share // _KEPT)


class Sized(Protocol):
    """A value that knows how much memory it takes."""

    @property
    def nbytes(self) -> int:
        """Its size in bytes."""
        ...


T = TypeVar("T", bound=Sized)


class Memo:
    """A cache that threads share.

    Past `most` entries or `budget` bytes, it forgets what was used longest ago, unless all is small.
    """

    def __init__(self, most: int, budget: int) -> None:
        self._most = most
        self._budget = budget
        self._bytes = 0
        self._values: dict[Hashable, Any] = {}
        self._makers: dict[Hashable, threading.Lock] = {}
        self._guard = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value under a key, made if need be. Threads that want the same one wait for the first."""
        with self._guard:
            if (found := self._used(key)) is not None:
                return found  # type: ignore[no-any-return]
            maker = self._makers.setdefault(key, threading.Lock())
        with maker:
            with self._guard:
                found = self._used(key)
            value: T = make() if found is None else found
            with self._guard:
                self._makers.pop(key, None)
                if key not in self._values:
                    self._keep(key, value)
            return value

    def _used(self, key: Hashable) -> Any:
        if key in self._values:
            self._values[key] = self._values.pop(key)
        return self._values.get(key)

    def _keep(self, key: Hashable, value: Sized) -> None:
        self._values[key] = value
        self._bytes += value.nbytes
        while len(self._values) > 1 and self._bytes > (
            min(_SMALL, self._budget) if len(self._values) > self._most else self._budget
        ):
            self._bytes -= self._values.pop(next(iter(self._values))).nbytes
