"""Forms that were sent after their login had ended.

The server keeps nothing for a stranger: the login page carries the form in hidden fields. Only once its
user has logged in does it wait here, for the page that sends it again.
"""

import secrets
import threading
from collections import OrderedDict

from fastapi import Request
from starlette.datastructures import FormData

from mspp_dagster.console.forms.fields import PAGE, SentForm, read_fields

_ADDRESS, _WHOLE, _FIELD = "sent-to", "sent-whole", "sent."
_LARGEST_CARRIED = 1_500_000
"""So that the login form, with it inside, is still small enough to be sent."""
_MOST_WAITING = 50


async def read_from_stranger(request: Request, address: str, page: str) -> SentForm:
    """The form in a request without a login. Of an upload or a very large form, only its `page` is kept."""
    length = request.headers.get("content-length", "")
    is_text = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    if not is_text or not length.isdecimal() or int(length) > _LARGEST_CARRIED:
        return SentForm(address, FormData({PAGE: page}), is_whole=False)
    return SentForm.of(address, (await read_fields(request)).multi_items())


def as_login_fields(form: SentForm) -> list[tuple[str, str]]:
    """The hidden fields in which the login form carries another."""
    fields = [(_FIELD + name, str(text)) for name, text in form.fields.multi_items()]
    return [(_ADDRESS, form.address), (_WHOLE, "yes" if form.is_whole else ""), *fields]


def from_login_fields(fields: FormData) -> SentForm | None:
    """The form that the login form carried, if any."""
    if _ADDRESS not in fields:
        return None
    carried = [
        (name.removeprefix(_FIELD), text) for name, text in fields.multi_items() if name.startswith(_FIELD)
    ]
    form = SentForm.of(str(fields[_ADDRESS]), carried)
    return SentForm(form.address, form.fields, form.is_whole and bool(fields.get(_WHOLE)))


class WaitingForms:
    """The forms of users who have just logged in again."""

    def __init__(self) -> None:
        self._forms: OrderedDict[tuple[str, str], SentForm] = OrderedDict()
        self._lock = threading.Lock()

    def keep(self, user: str, form: SentForm) -> str:
        """Keep a form, and return the secret by which this user can take it."""
        secret = secrets.token_urlsafe(16)
        with self._lock:
            self._forms[user, secret] = form
            if len(self._forms) > _MOST_WAITING:
                self._forms.popitem(last=False)
        return secret

    def take(self, user: str, secret: str) -> SentForm | None:
        with self._lock:
            return self._forms.pop((user, secret), None)
