"""Answers that no verb has a class for. A test holds real answers against these."""

from dataclasses import dataclass, fields, make_dataclass
from datetime import datetime
from typing import Any, Literal

from mspp_dagster.control.status import collection_status
from mspp_dagster.errors import Problem
from mspp_dagster.work.running.reports import Condemned, Failed

Rows = list[dict[str, Any]]


@dataclass
class Error:
    error: str
    errors: list[Problem] | None = None


@dataclass
class Step:
    name: str
    share: float | None
    text: str


@dataclass
class Task:
    id: str
    title: str
    actor: str
    created: datetime
    state: Literal["queued", "running", "done", "failed", "stopped"]
    total: int
    settled: int
    running: list[Step]
    error: str | None
    result: str


Status = make_dataclass(
    "Status",
    [(field.name, field.type) for field in fields(collection_status.Status) if field.name != "own"],
    namespace={"__doc__": "Your own statuses are further fields."},
)
Statuses: Any = list[Status]  # type: ignore[valid-type]


@dataclass
class Ran:
    process: str
    period: str | None
    changed: bool | None


@dataclass
class Waiting:
    process: str
    period: str | None
    reason: str
    next: str | None


@dataclass
class Work:
    ran: list[Ran]
    failed: list[Failed]
    waiting: list[Waiting]
    condemned: list[Condemned]
    warnings: list[str]


@dataclass
class Validation:
    valid: bool
    errors: list[Problem]
    warnings: list[Problem]


@dataclass
class User:
    name: str
    rights: list[str]
