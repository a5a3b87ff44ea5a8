"""Keeps the passwords of a model's settings out of logs and messages."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, unquote_plus

_PASSWORD = re.compile(r"://[^:/]*:([^@]+)@|\b(?:password|pwd)=([^&;]+)", re.IGNORECASE)


def passwords_in(url: str) -> set[str]:
    """The passwords in a URL, as written and as decoded, also from an ODBC string in its query."""
    found = {
        first or second for text in (url, unquote_plus(url)) for first, second in _PASSWORD.findall(text)
    }
    found.update(re.findall(r"://[^:/]*:([^?]+)@", url))  # One with an @ of its own.
    return found | set(map(unquote, found))


def redacted(text: str, passwords: Iterable[str]) -> str:
    for password in sorted(filter(None, passwords), key=len, reverse=True):
        text = text.replace(password, "***")
    return text
