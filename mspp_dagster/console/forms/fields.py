"""The hidden fields that every form carries, and a form as it was sent."""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated

import jinja2
from fastapi import Depends, Form, Request
from markupsafe import Markup
from starlette.datastructures import FormData

from mspp_dagster.errors import UsageError
from mspp_dagster.work.confirming import Facts

OWN_PREFIX = "form-"
ID, USER, PAGE, SHOWN = "form-id", "form-user", "form-page", "form-shown"

_MOST_FIELDS = 50_000
_HIDDEN = Markup('<input type="hidden" name="{}" value="{}">')


@jinja2.pass_context
def form_id(context: jinja2.runtime.Context, changes_user: bool = False) -> Markup:
    """The first thing in every POST form: a new id, the user whose form it is, and the page that it is on.

    A form that `changes_user` names none, since its second sending comes from the new user.
    """
    fields = {ID: secrets.token_urlsafe(12)}
    if visit := context.get("visit"):
        fields[USER] = "" if changes_user else visit.actor.name
        # The answer to a form has no address of its own, so it passes on that of the page before it.
        sent = getattr(visit.request.state, "form", None)
        fields[PAGE] = sent.page if sent else visit.here()
    return Markup().join(_HIDDEN.format(name, value) for name, value in fields.items())


def form_shown(facts: Facts) -> Markup:
    """The hidden field in which a form carries what was shown."""
    # As JSON in ASCII, since a browser rewrites the line ends in a field.
    return _HIDDEN.format(SHOWN, json.dumps(dict(facts)))


def is_password(address: str, name: str) -> bool:
    """Whether a field is never shown again: it has "password" in its name, or in its form's path."""
    return not name.startswith(OWN_PREFIX) and "password" in f"{address.partition('?')[0]} {name}".lower()


@dataclass(frozen=True)
class SentForm:
    """A form as it was sent, without its passwords and files."""

    address: str
    fields: FormData
    is_whole: bool
    """Whether it had no password and no file, so that it could be sent again as it is."""

    @staticmethod
    def of(address: str, sent: Iterable[tuple[str, object]]) -> "SentForm":
        sent = list(sent)
        kept = FormData(
            [(name, text) for name, text in sent if isinstance(text, str) and not is_password(address, name)]
        )
        return SentForm(address, kept, len(kept.multi_items()) == len(sent))

    @property
    def id(self) -> str:
        """Empty for a plain post, such as a program makes."""
        return str(self.fields.get(ID, ""))[:100]

    @property
    def user(self) -> str:
        return str(self.fields.get(USER, ""))

    @property
    def page(self) -> str:
        """The address of the form's page. Empty for a plain post."""
        return str(self.fields.get(PAGE, ""))

    @property
    def typed(self) -> list[tuple[str, str]]:
        """The form's own fields, without those that every form has."""
        pairs = self.fields.multi_items()
        return [(name, str(text)) for name, text in pairs if not name.startswith(OWN_PREFIX)]

    @property
    def shown(self) -> Facts | None:
        """What `form_shown` put into the form, or None."""
        if SHOWN not in self.fields:
            return None
        try:
            facts = json.loads(str(self.fields[SHOWN]))
        except (ValueError, RecursionError):
            facts = None
        if not isinstance(facts, dict) or not all(isinstance(value, str) for value in facts.values()):
            raise UsageError("The form is damaged. Open its page again.")
        return facts


def address_of(request: Request) -> str:
    """A request's path and query, as they were sent."""
    path, query = (request.scope[part].decode("latin-1") for part in ("raw_path", "query_string"))
    return f"{path}?{query}" if query else str(path)


async def read_fields(request: Request) -> FormData:
    """Everything that a form sent. The request keeps it, so later readers get it whatever limits they ask."""
    return await request.form(max_fields=_MOST_FIELDS, max_part_size=request.state.largest_body)


async def _text_fields(request: Request) -> FormData:
    pairs = (await read_fields(request)).multi_items()
    return FormData(
        [(name, text) for name, text in pairs if isinstance(text, str) and not name.startswith(OWN_PREFIX)]
    )


Fields = Annotated[FormData, Depends(_text_fields)]
"""All of a form's own text fields, for a form whose fields depend on the data."""
Text = Annotated[str, Form()]


def named(fields: Mapping[str, object], prefix: str) -> dict[str, str]:
    """The fields whose names have the prefix, by the rest of their names."""
    return {name.removeprefix(prefix): str(text) for name, text in fields.items() if name.startswith(prefix)}
