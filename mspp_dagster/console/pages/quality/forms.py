"""Forms whose fields depend on the data, and that come back with what was typed if they are refused."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Depends, Form, Request
from starlette.datastructures import FormData

from mspp_dagster.console.tasks import BackgroundTask
from mspp_dagster.errors import MsppError, RefusedError, UsageError

_PATIENCE = 5.0
_MOST_FIELDS = 20_000


async def _fields(request: Request) -> FormData:
    return await request.form(max_files=0, max_fields=_MOST_FIELDS)


Fields = Annotated[FormData, Depends(_fields)]
Text = Annotated[str, Form()]


def named(fields: Mapping[str, object], prefix: str) -> dict[str, str]:
    """The fields whose names have the prefix, by the rest of their names."""
    return {name.removeprefix(prefix): str(text) for name, text in fields.items() if name.startswith(prefix)}


def refusal_of(task: BackgroundTask) -> MsppError | None:
    """The error with which a task refuses a form, if it comes within the time that checking one should
    take.
    """
    task.over.wait(_PATIENCE)
    return task.error if isinstance(task.error, UsageError | RefusedError) else None


def status_of(error: MsppError | None) -> int:
    return 200 if error is None else 409 if isinstance(error, RefusedError) else 400
