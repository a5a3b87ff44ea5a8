"""The arguments that commands share, and the project that they act on."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from mspp_dagster.project.project import Project
    from mspp_dagster.work.running.observers import Observer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Period = Annotated[
    str | None, typer.Option("--period", "-p", metavar="PERIOD", help="2014-Q1, or 2014-Q1..2014-Q4.")
]
Dataset = Annotated[str, typer.Argument(metavar="DATASET", show_default=False)]
AnyDataset = Annotated[str | None, typer.Argument(metavar="[DATASET]", show_default=False)]
Process = Annotated[str, typer.Argument(metavar="PROCESS", show_default=False)]


def folder(context: typer.Context) -> Path:
    """What `-C` names."""
    return Path(context.obj)


def open_project(context: typer.Context, observer: "Observer | None" = None) -> "Project":
    from mspp_dagster.project.project import Project

    project = Project.open(folder(context), observer=observer)
    context.call_on_close(project.close)
    return project
