"""The tools of one worker thread. They are made on first use and serve all its jobs."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from mspp_dagster.storage.store import Store

if TYPE_CHECKING:
    from mspp_dagster.engines.engine import Engine


class Tool(Protocol):
    def interrupt(self) -> None:
        """Make the call that is under way fail. Called from another thread."""

    def close(self) -> None: ...


T = TypeVar("T", bound=Tool)


class WorkerTools:
    def __init__(self, store: Store, scratch: Path, share: int | None = None) -> None:
        self.share = share
        """The bytes of memory that one job may use. None without a limit."""
        self._store = store
        self._scratch = scratch
        self._tools: dict[str, Any] = {}

    @property
    def scratch(self) -> Path:
        self._scratch.mkdir(parents=True, exist_ok=True)
        return self._scratch

    def tool(self, name: str, make: Callable[[], T]) -> T:
        if name not in self._tools:
            self._tools[name] = make()
        found: T = self._tools[name]
        return found

    @property
    def engine(self) -> "Engine":
        """For queries. It can reach no file outside the project's state folder."""
        from mspp_dagster.engines.engine import Engine

        return self.tool("engine", lambda: Engine(self.scratch, self._store.folder, self.share))

    @property
    def loader(self) -> "Engine":
        """For delivered files, wherever they are. It never runs a user's SQL."""
        from mspp_dagster.engines.engine import Engine

        return self.tool("loader", lambda: Engine(self.scratch, share=self.share))

    def make_room(self) -> None:
        """Between two jobs.

        An idle engine keeps much of what it last used, and the next job may need another.
        """
        if self.share is not None:
            from mspp_dagster.engines.queries.memory import give_back

            idle = {"loader"} if "spark" in self._tools else {"engine", "loader"}  # Spark's holds the engine.
            for name in self._tools.keys() & idle:
                self._tools.pop(name).close()
            give_back()

    def interrupt(self) -> None:
        for tool in list(self._tools.values()):
            tool.interrupt()

    def close(self) -> None:
        with contextlib.ExitStack() as closing:
            while self._tools:
                closing.callback(self._tools.popitem()[1].close)
