"""A workflow as a page sees it: its report, and answers that are kept until its next load."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from starlette.responses import Response

from mspp_dagster.console.request_context import RequestContext
from mspp_dagster.console.rights import right_to_level
from mspp_dagster.errors import UsageError
from mspp_dagster.model.workflows.definitions import BUILT_IN
from mspp_dagster.project.verbs.for_console.workflow_snapshot import WorkflowSnapshot

if TYPE_CHECKING:
    from mspp_dagster.project.verbs.events import Events
    from mspp_dagster.warehouse.analysis.instances import Boundaries

T = TypeVar("T")

_SCANS = threading.Semaphore(2)
"""Each takes all cores, and memory in step with the facts."""


@dataclass
class _Answer:
    """A kept answer, with the lock under which it is worked out once."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    found: list[Any] = field(default_factory=list)


@lru_cache(maxsize=128)
def _answer(question: Hashable) -> _Answer:
    return _Answer()


class WorkflowView:
    """One workflow for one request: its report, and the levels that the user may ask about."""

    def __init__(self, visit: RequestContext, name: str) -> None:
        self._visit = visit
        snapshot = WorkflowSnapshot(visit.project, name)
        self.is_protected, self._revision = snapshot.is_protected, snapshot.revision
        self.name, self.entry, self.is_built_in = name, snapshot.entry, name == BUILT_IN
        self.title = self.entry.title or ("The platform's own runs" if self.is_built_in else name)
        self.report, outdated = self.kept("report", lambda: (snapshot.report(), snapshot.outdated_log()))
        self._is_outdated = bool(outdated)
        self.unread = snapshot.source_warnings()
        self.warnings = [*filter(None, [outdated]), *self.unread]

    def kept(self, question: Hashable, work_out: Callable[[], T]) -> T:
        """An answer that is kept until the workflow's next load.

        `visit.remembered` knows nothing of loads, and would hold up all pages during a scan.
        """
        answer = _answer((self._revision, question))
        with answer.lock:
            if not answer.found:
                answer.found.append(work_out())
        found: T = answer.found[0]
        return found

    def scanned(self, question: Hashable, ask: Callable[["Events"], T]) -> T:
        def scan() -> T:
            with _SCANS:
                return ask(self._visit.project.events)

        return self.kept(question, scan)

    def levels(self) -> list[str]:
        """The levels that the user may see."""
        return [
            name for name in self._known() if self._visit.may(right_to_level(name)) and name != "workflow"
        ]

    def check_level(self, level: str) -> str:
        self._visit.need(right_to_level(level))
        return level

    def conditions(self, written: Sequence[str]) -> dict[str, str]:
        """The value of each level, from texts like LEVEL=VALUE, where both can hold the sign."""
        found = {}
        for text in written:
            named = (name for name in self._known() if text.startswith(f"{name}="))
            level = self.check_level(max(named, key=len, default=text.partition("=")[0]))
            if level == text:
                raise UsageError("A condition is written like month=2024-03.")
            found[level] = text[len(level) + 1 :]
        return found

    def boundaries(self) -> "Boundaries | None":
        """The first and last tasks. None for a log whose mapping was edited, which has only its report."""
        if self._is_outdated:
            return None
        return self.scanned("boundaries", lambda events: events.boundaries(self.name))

    def tasks_of_variant(self, variant: str) -> list[str]:
        """The sequence of tasks that a variant's hash stands for. An unknown one has none."""
        found = self.scanned(
            ("variant", variant), lambda events: events.variants(self.name, where={"variant": variant})
        )
        return list(found[0]["tasks"]) if found else []

    def page(self, template: str, **values: Any) -> Response:
        return self._visit.page(f"workflows/{template}.html", workflow=self, **values)

    def _known(self) -> list[str]:
        return self.scanned("levels", lambda events: events.levels(self.name))
