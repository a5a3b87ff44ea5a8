"""Names as a sender spells them, and as their subject does."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from mspp_dagster.dq.exchange.limits import MAX_NAME
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.model.quality.entries import same_name

_LISTED = re.compile(r'\s*+(?:"((?:[^"]|"")*+)"[^\S\n]*|([^",;\n]*+))(?:[,;\n]|\Z)')


class Located(Protocol):
    """An element or a row, which knows where it stands."""

    def error(self, message: str) -> UsageError:
        """An error that starts with this place, for the caller to raise."""
        ...


@dataclass(frozen=True)
class MessagePlace:
    """The start of an error: `book.xlsx, sheet Rules, row 5`."""

    place: str

    def error(self, message: str) -> UsageError:
        """An error that starts with this place, for the caller to raise."""
        return UsageError(f"{self.place}: {message}")


def checked_name(name: str, noun: str, source: Located) -> str:
    """The name, or UsageError if it is empty, too long, or has a control character."""
    if len(name) > MAX_NAME:
        raise source.error(f"the {noun}'s name is longer than {MAX_NAME} characters, which is the limit.")
    if not same_name(name):
        raise source.error(f"the {noun} has no name. Give it one.")
    if re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise source.error(f"the {noun} {shown(name)} has a line break or a control character in its name.")
    return name


class SubjectNames:
    """The names of a subject's rules, scopes or dimensions, to be looked up in any spelling."""

    def __init__(self, noun: str, names: Iterable[str], subject: str) -> None:
        self._noun, self._subject = noun, subject
        self._exact = dict.fromkeys(names)
        self._loose = {same_name(name): name for name in self._exact}

    def find(self, name: str) -> str | None:
        """The subject's own spelling of a name, or None."""
        return name if name in self._exact else self._loose.get(same_name(name))

    def spelled(self, name: str, source: Located) -> str:
        """The subject's own spelling of a name. Raises UsageError if it has no such name."""
        if (found := self.find(name)) is None:
            hint = suggest(name[:MAX_NAME], self._exact) or " Add it to the subject's definition first."
            raise source.error(f"{shown(name)} is not a {self._noun} of {shown(self._subject)}.{hint}")
        return found


def joined(names: Iterable[str]) -> str:
    """Several names in one attribute or cell."""
    return ", ".join(
        name
        if name == name.strip() and re.fullmatch('[^",;\n]+', name)
        else '"' + name.replace('"', '""') + '"'
        for name in names
    )


def parted(text: str, source: Located) -> list[str]:
    """The inverse of `joined`. Semicolons and line breaks part names too."""
    names, at = [], 0
    while at < len(text):
        if not (found := _LISTED.match(text, at)):
            raise source.error(f'the quotes in {shown(text)} do not pair up. Write a list like a, b, "c, d".')
        if found[1] is not None:
            names.append(found[1].replace('""', '"'))
        elif name := found[2].strip():
            names.append(name)
        at = found.end()
    return names
