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
from mspp_dagster.console.forms.fields import SentForm
from mspp_dagster.console.forms.once import AnsweredForms
from mspp_dagster.console.forms.waiting import WaitingForms
from mspp_dagster.console.outcomes import TaskOutcome, outcome_of
from mspp_dagster.console.rendering import render, url
from mspp_dagster.console.tasks import BackgroundTask, BackgroundTasks, Wording
from mspp_dagster.control.status.steps import ProcessStep
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.schema.access import ConsoleEntry, Right
from mspp_dagster.project.cache import ProjectCache
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console.approvals import own_work

T = TypeVar("T")

_BRIEF_SECONDS, _CHECKING_SECONDS, _REPEAT_SECONDS = 1.0, 5.0, 3.0
_MOST_MESSAGES = 1000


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
    spare_messages: dict[tuple[str, str], tuple[str | BackgroundTask, float]] = field(default_factory=dict)
    """For a form that was sent twice, its message again and when that lapses: one answer may go unread."""
    answered: AnsweredForms = field(default_factory=AnsweredForms)
    waiting: WaitingForms = field(default_factory=WaitingForms)
    drafts: OrderedDict[tuple[str, str], Any] = field(default_factory=OrderedDict)
    """For each user and id, the latest state of a form of several pages, which the browser's Back needs."""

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

    @property
    def form(self) -> SentForm:
        """The form that this POST request sent."""
        form: SentForm = self.request.state.form
        return form

    @property
    def said(self) -> str | BackgroundTask | None:
        """The message or task that this request has left for the page that it redirects to."""
        return getattr(self.request.state, "said", None)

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

    def start(
        self, title: str, work: Callable[[Project], Any], wording: Wording | None = None
    ) -> BackgroundTask:
        self.request.state.task = task = self.server_state.tasks.start(title, self.actor, work, wording)
        return task

    def outcome(self, task: BackgroundTask) -> TaskOutcome:
        """How a task ended, in sentences for this user."""
        return outcome_of(task, self.visitor)

    def is_own_work(self, step: ProcessStep) -> bool:
        """Whether four eyes keep this user from giving an approval that others could give."""
        asked = step.process.name, step.period
        return step.process.four_eyes and self.remembered(
            ("own work", self.actor.name, asked), lambda project: bool(own_work(project, [asked]))
        )

    def raise_refusal(self, task: BackgroundTask) -> None:
        """Wait as long as checking a form should take, and raise the task's error if it refuses the form."""
        task.over.wait(_CHECKING_SECONDS)
        if isinstance(task.error, UsageError | RefusedError):
            raise task.error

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
        to = local_path(to)
        if message or task:
            self._leave_message(to, task or message)
        return RedirectResponse(to, 303)

    def say_again(self, to: str, said: str | BackgroundTask) -> None:
        """Leave the message of a form's first sending for the answer to its second."""
        arrival = self._arrival(to)
        is_unread = arrival in self.server_state.messages
        self._leave_message(to, said)
        if is_unread:
            self.server_state.spare_messages[arrival] = said, time.monotonic() + _REPEAT_SECONDS

    def take_message(self, address: str) -> str | BackgroundTask | None:
        """What was left for this user at an address. It is given once."""
        arrival = self._arrival(address)
        if said := self.server_state.messages.pop(arrival, None):
            return said
        spare, lapses = self.server_state.spare_messages.pop(arrival, (None, 0.0))
        return spare if time.monotonic() < lapses else None

    def _leave_message(self, to: str, said: str | BackgroundTask) -> None:
        messages, spares = self.server_state.messages, self.server_state.spare_messages
        self.request.state.said = messages[self._arrival(to)] = said
        spares.pop(self._arrival(to), None)
        if len(messages) > _MOST_MESSAGES:
            messages.popitem(last=False)
        if len(spares) > _MOST_MESSAGES:
            spares.clear()

    def _arrival(self, address: str) -> tuple[str, str]:
        return self.actor.name, urlsplit(address).path

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        path = self.request.scope["raw_path"].decode("latin-1")
        # A page that reloads itself shows no message, and must leave it for the one that does.
        said = None if "mspp-refresh" in self.request.headers else self.take_message(path)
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
