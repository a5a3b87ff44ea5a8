"""Answers that only the API gives. Those that `--json` gives too are in `project/json_results.py`.

A test holds real answers against these.
"""

from dataclasses import dataclass, fields, make_dataclass
from datetime import datetime
from typing import Any, Literal

from mspp_dagster.control.status import collection_status

Rows = list[dict[str, Any]]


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
class User:
    name: str
    rights: list[str]
