"""What the model holds, and what is wrong with it."""

from typing import Any, Literal

from starlette.responses import Response

from mspp_dagster.console.pages.editor.written import seen
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.editing.outline import ModelOutline, listed
from mspp_dagster.errors import Problem

routes = Routes()


def _entry_at(outline: ModelOutline, problem: Problem) -> tuple[str, str] | None:
    """The form for the entry that an error is in, and the entry's name."""
    above = [
        entry
        for entries in outline.entries.values()
        for entry in entries.values()
        if entry.file == problem.file and entry.line <= problem.line and entry.name in problem.message
    ]
    nearest = max(above, key=lambda entry: entry.line, default=None)
    form = {"datasets": "dataset", "processes": "process"}.get(nearest.section) if nearest else None
    return (form, nearest.name) if form and nearest else None


@routes.get("/editor", Right.EDIT)
def index(
    visit: Visit,
    show: Literal["datasets", "processes", "requirements", "quality", "files"] = "datasets",
    q: str = "",
    page: int = 1,
    check: bool = False,
) -> Response:
    model, words = seen(visit), q.casefold()
    outline, errors, warnings = model.outline, model.problems, list[Problem]()
    if check or errors or visit.server_state.trouble:
        found = visit.project.editor.validation
        errors, warnings = found.errors, found.warnings
    rows: list[Any]
    if show == "files":
        rows = [name for name in visit.project.editor.files if words in name.casefold()]
    else:
        entries = outline.entries["processes" if show == "requirements" else show].values()
        rows = [
            entry
            for entry in entries
            if words in " ".join([entry.name, *listed(entry.value, "title")]).casefold()
        ]
    return visit.page(
        "editor/index.html",
        show=show,
        q=q,
        rows=ListPage.of(rows, page),
        outline=outline,
        errors=errors,
        forms=[_entry_at(outline, error) for error in errors[:30]],
        warnings=warnings,
        is_checked=check,
        listed=listed,
    )
