"""What a handler is given: the project as its user may see it, and the ways to answer."""

import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from fastapi import Depends, Request
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from mspp_dagster.console.authentication import Visitor
from mspp_dagster.console.rendering import render, url
from mspp_dagster.console.tasks import BackgroundTask, BackgroundTasks
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.schema.access import ConsoleEntry, Right
from mspp_dagster.project.cache import ProjectCache
from mspp_dagster.project.project import Project

T = TypeVar("T")

_BRIEF_SECONDS = 1.0


@dataclass
class ServerState:
    """What all visits share."""

    project_cache: ProjectCache
    tasks: BackgroundTasks
    model: Model
    """As it was when the server started. Its settings for the console hold until a restart."""
    has_dagster: bool = True
    trouble: str = ""
    """What is wrong with the model, or with Dagster's view of it."""
    messages: OrderedDict[tuple[str, str], str | BackgroundTask] = field(default_factory=OrderedDict)
    """For each user and address, what to say when they arrive there."""

    @property
    def settings(self) -> ConsoleEntry:
        return self.model.settings.console


def local_path(wanted: str) -> str:
    """An address to go on to, unless it could lead off this server."""
    is_local = wanted.startswith("/") and wanted[1:2] not in ("/", "\\") and wanted.isprintable()
    return wanted if is_local else "/"


class RequestContext:
    """One request: its user, the project as they may see it, and the ways to answer."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.server_state: ServerState = request.app.state.server_state
        self.visitor: Visitor = request.state.visitor
        self.actor = self.visitor.actor
        # One check serves a whole page, but a request that writes must see its own changes.
        self._began = time.monotonic() if request.method == "GET" else None

    @cached_property
    def project(self) -> Project:
        """The project, acting as this user.

        It is closed once the answer has been sent, so rows may be streamed from it.
        """
        return self.server_state.project_cache.project(self.actor)

    def may(self, right: Right | str) -> bool:
        return Right(right) in self.visitor.rights

    def need(self, *rights: Right) -> None:
        self.visitor.need(*rights)

    @property
    def protection_warnings(self) -> list[str]:
        """A viewer's warning for an answer that may lack rows or figures, so that a program does not take
        it for the whole.
        """
        protected = (
            "This is the protected view. It leaves out figures on a few records, and some that cover them."
        )
        return [protected] if self.actor.is_viewer else []

    def right_to_rows(self, dataset: str) -> Right:
        return Right.VIEW if dataset in self.server_state.settings.aggregates else Right.RECORDS

    def remembered(self, key: Hashable, ask: Callable[[Project], T]) -> T:
        """What `ask` returns, kept for all who have the same roles until anything changes. Others wait while
        `ask` runs.

        It must only read, and give plain values that nobody alters: no `Rows`, and nothing of the session.
        """
        return self.server_state.project_cache.remembered(self.actor, key, ask, self._began)

    def start(self, title: str, work: Callable[[Project], Any]) -> BackgroundTask:
        return self.server_state.tasks.start(title, self.actor, work)

    def own_task(self, name: str) -> BackgroundTask:
        """A task that this user started, or a 404.

        Its result was made for its starter's rights and roles, so it is theirs alone.
        """
        task = self.server_state.tasks.find(name)
        if task is None or task.actor.name != self.actor.name:
            raise HTTPException(404, "You have no such task. The journal has what earlier ones did.")
        return task

    def follow(self, task: BackgroundTask, back: str) -> Response:
        """Redirect back to the page if the task is soon over, with its outcome shown there.

        Else to the task.
        """
        if task.over.wait(_BRIEF_SECONDS):
            return self.redirect(back, task=task)
        return self.redirect(url(f"/tasks/{task.id}", back=local_path(back)))

    def redirect(self, to: str, message: str = "", task: BackgroundTask | None = None) -> Response:
        """Redirect to a page of this server, which will show the message or the task's outcome.

        The message is not in the address, where anyone could put words into the console's mouth.
        """
        to, messages = local_path(to), self.server_state.messages
        if message or task:
            messages[self.actor.name, urlsplit(to).path] = task or message
            if len(messages) > 1000:
                messages.popitem(last=False)
        return RedirectResponse(to, 303)

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        arrival = self.actor.name, self.request.scope["raw_path"].decode("latin-1")
        # A page that reloads itself shows no message, and must leave it for the one that does.
        said = (
            None if "mspp-refresh" in self.request.headers else self.server_state.messages.pop(arrival, None)
        )
        outcome, message = (said, "") if isinstance(said, BackgroundTask) else (None, said)
        return render(template, status, visit=self, outcome=outcome, message=message, **values)

    def here(self, **changes: object) -> str:
        """This page's address with some parameters changed. None takes one out."""
        kept: dict[str, object] = {
            name: self.request.query_params.getlist(name) for name in self.request.query_params
        }
        return url(self.request.scope["raw_path"].decode("latin-1"), **(kept | changes))


async def _visiting(request: Request) -> AsyncIterator[RequestContext]:
    visit = RequestContext(request)
    try:
        yield visit
    finally:
        if "project" in vars(visit):
            visit.project.close()


Visit = Annotated[RequestContext, Depends(_visiting)]
