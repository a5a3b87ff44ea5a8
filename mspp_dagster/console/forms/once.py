"""The answers that forms got, so that a form that is sent twice acts once."""

import asyncio
import hashlib
import hmac
import secrets
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.responses import HTMLResponse, RedirectResponse, Response

from mspp_dagster.console.forms.fields import SentForm
from mspp_dagster.console.tasks import BackgroundTask

_MOST_FORMS, _MOST_BYTES = 10_000, 50_000_000


@dataclass(frozen=True)
class FormAnswer:
    """A handler's response, with what the page that it leads to will say and the task that it started."""

    response: Response
    said: str | BackgroundTask | None = None
    task: BackgroundTask | None = None

    @property
    def stands(self) -> bool:
        """Whether it also answers the same form sent again. A refusal does not, and nor does a download."""
        is_page = isinstance(self.response, HTMLResponse | RedirectResponse)
        return is_page and self.response.status_code < 400 and not (self.task and self.task.error)


@dataclass
class _Sending:
    content: bytes = b""
    """The digest of what was last sent under one id."""
    answer: FormAnswer | None = None
    size: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class AnsweredForms:
    """The latest answer to each form that was sent lately. Only the server's event loop uses it."""

    def __init__(self) -> None:
        self._sendings: OrderedDict[tuple[str, str, str], _Sending] = OrderedDict()
        self._bytes = 0
        self._key = secrets.token_bytes(32)

    async def answer(
        self, user: str, form: SentForm, sent: FormData, act: Callable[[], Awaitable[FormAnswer]]
    ) -> tuple[FormAnswer, bool]:
        """The answer to a form, and whether it is that of an earlier sending, which it waits for."""
        content = await run_in_threadpool(self._digest, form.address, sent)
        key = _key_of(user, form)
        sending = self._sendings.setdefault(key, _Sending())
        self._sendings.move_to_end(key)
        try:
            async with sending.turn:
                if sending.content == content and sending.answer and sending.answer.stands:
                    return sending.answer, True
                answer = await act()
                if answer.stands:
                    size = len(answer.response.body)
                    self._bytes += size - sending.size
                    sending.content, sending.answer, sending.size = content, answer, size
                return answer, False
        finally:
            self._forget_oldest()

    async def ended_login(self, form: SentForm) -> str | None:
        """Where an earlier sending of this form led, if that was the login page, as after a new password."""
        if (sending := self._sendings.get(_key_of(form.user, form))) is None:
            return None
        async with sending.turn:
            location = sending.answer.response.headers.get("location", "") if sending.answer else ""
        return location if location.partition("?")[0] == "/login" else None

    def _digest(self, address: str, sent: FormData) -> bytes:
        """It has a key, since a password may be among the fields."""
        digest = hmac.new(self._key, ascii(address).encode(), "sha256")
        for name, value in sent.multi_items():
            if isinstance(value, str):
                digest.update(ascii((name, value)).encode())
                continue
            of_file = hashlib.sha256()
            while block := value.file.read(1 << 20):
                of_file.update(block)
            value.file.seek(0)
            digest.update(ascii((name, value.filename, of_file.hexdigest())).encode())
        return digest.digest()

    def _forget_oldest(self) -> None:
        while len(self._sendings) > _MOST_FORMS or (self._bytes > _MOST_BYTES and len(self._sendings) > 1):
            key, oldest = next(iter(self._sendings.items()))
            if oldest.turn.locked():
                return
            self._bytes -= oldest.size
            del self._sendings[key]


def _key_of(user: str, form: SentForm) -> tuple[str, str, str]:
    return user, form.id, form.address.partition("?")[0]
