"""The tools of one worker thread. They are made on first use and serve all its jobs."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from mspp_dagster.storage.store import Store

if TYPE_CHECKING:
    from mspp_dagster.engines.engine import Engine


class Tool(Protocol):
    """Something that a worker keeps between jobs and that can be interrupted, such as a query engine."""

    def interrupt(self) -> None:
        """Make the call that is under way fail. Called from another thread."""

    def close(self) -> None:
        """Free all that the tool holds."""


T = TypeVar("T", bound=Tool)


class WorkerTools:
    """The engines and other tools of one worker thread, with its temporary folder and share of memory."""

    def __init__(self, store: Store, scratch: Path, share: int | None = None) -> None:
        self.share = share
        """The bytes of memory that one job may use. None without a limit."""
        self._store = store
        self._scratch = scratch
        self._tools: dict[str, Any] = {}

    @property
    def scratch(self) -> Path:
        """The worker's folder for temporary files, which is made when it is asked for."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        return self._scratch

    def tool(self, name: str, make: Callable[[], T]) -> T:
        """The tool of this name. If the worker has none yet, `make` makes it."""
        if name not in self._tools:
            self._tools[name] = make()
        found: T = self._tools[name]
        return found

    @property
    def engine(self) -> "Engine":
        """The engine for queries. It can reach no file outside the project's state folder."""
        from mspp_dagster.engines.engine import Engine

        return self.tool("engine", lambda: Engine(self.scratch, self._store.folder, self.share))

    @property
    def loader(self) -> "Engine":
        """The engine for delivered files, wherever they are. It never runs a user's SQL."""
        from mspp_dagster.engines.engine import Engine

        return self.tool("loader", lambda: Engine(self.scratch, share=self.share))

    def make_room(self) -> None:
        """Close the idle engines between two jobs, if memory is limited.

        An idle engine keeps much of what it last used, and the next job may need another.
        """
        if self.share is not None:
            from mspp_dagster.engines.queries.memory import give_back

            idle = {"loader"} if "spark" in self._tools else {"engine", "loader"}  # Spark's holds the engine.
            for name in self._tools.keys() & idle:
                self._tools.pop(name).close()
            give_back()

    def interrupt(self) -> None:
        """Make the call that is under way in any tool fail. It is called from another thread."""
        for tool in list(self._tools.values()):
            tool.interrupt()

    def close(self) -> None:
        """Close every tool, even if one fails to. A later job makes new ones."""
        with contextlib.ExitStack() as closing:
            while self._tools:
                closing.callback(self._tools.popitem()[1].close)
