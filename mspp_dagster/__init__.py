"""Process control for data that is produced period by period."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mspp_dagster.errors import DataError, ModelError, MsppError, RefusedError, StorageError, UsageError

if TYPE_CHECKING:
    from mspp_dagster.control.python.context import Context, Result
    from mspp_dagster.definitions import build_definitions
    from mspp_dagster.project.project import Project
    from mspp_dagster.resources.project import MsppResource
    from mspp_dagster.work.items import Actor
    from mspp_dagster.work.running.observers import Observer

__all__ = [
    "Actor",
    "Context",
    "DataError",
    "ModelError",
    "MsppError",
    "MsppResource",
    "Observer",
    "Project",
    "RefusedError",
    "Result",
    "StorageError",
    "UsageError",
    "build_definitions",
]

# Imported on first use, so that `mspp --help` and a user's function do not load the whole product.
_HOMES = {
    "Actor": "work.items",
    "Context": "control.python.context",
    "MsppResource": "resources.project",
    "Observer": "work.running.observers",
    "Project": "project.project",
    "Result": "control.python.context",
    "build_definitions": "definitions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
