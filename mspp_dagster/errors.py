"""Errors whose text is written for the user: what went wrong, where, and what to do next."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


class MsppError(Exception):
    """Base of every error that is shown without a traceback."""


class UsageError(MsppError):
    """The arguments are wrong. Nothing changed."""


class RefusedError(MsppError):
    """A role, a lock or the archive does not allow it. Nothing changed."""


class StorageError(MsppError):
    """The repository or the store cannot be used."""


class RunError(MsppError):
    """A run could not produce its result."""


class DataError(RunError):
    """A delivered file or a computed result is not fit to be stored. Trying again cannot help."""


class PrunedError(DataError):
    """The data of a version is gone for good."""

    def __init__(self, version: str) -> None:
        super().__init__(f"{version} was pruned, so its data is gone. mspp history says when and by whom.")


@dataclass(frozen=True, order=True)
class Problem:
    """One finding about a model, at a line of one of its files."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class ModelError(MsppError):
    """The model is wrong. Nothing changed."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown word: the likely slip, else the choices."""
    spelling = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower(), spelling, n=1):
        return f' Did you mean "{spelling[close[0]]}"?'
    if 0 < len(spelling) <= 20:
        return f" Choose from: {', '.join(spelling.values())}."
    return ""
