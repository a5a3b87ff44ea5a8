"""The calls of the API and their arguments, as its reference lists them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Argument:
    """One argument of a call, as the API's reference lists it."""

    name: str
    place: str
    type: str
    is_required: bool
    description: str


@dataclass(frozen=True)
class Operation:
    """One call of the API, as its reference lists it."""

    id: str
    method: str
    path: str
    right: str | None
    description: str
    is_task: bool
    arguments: list[Argument]
    fields: list[str]
    """Of the answer, or of each of its rows."""
