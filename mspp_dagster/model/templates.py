"""Renders SQL templates for a period."""

from functools import cached_property
from typing import TYPE_CHECKING

from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.definitions import Query
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.periods import Period

if TYPE_CHECKING:
    import jinja2


def query_problem(query: Query, line: int, message: str) -> Problem:
    """A problem at a line of a query, which only a query in a file of its own can point at."""
    return Problem(query.file, line, message) if query.file else query.place.problem(message)


class Templates:
    """Compiles each template once."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._compiled: dict[str, jinja2.Template] = {}

    @cached_property
    def _environment(self) -> "jinja2.Environment":
        import jinja2

        return jinja2.Environment(
            loader=jinja2.FunctionLoader(self._macros),
            undefined=jinja2.StrictUndefined,
            auto_reload=False,
        )

    def _macros(self, name: str) -> str | None:
        return None if self._files.find(name) is None else self._files.text(name)

    def render(self, process: str, query: Query, period: Period | None) -> str:
        text = query.template
        if "{{" not in text and "{%" not in text and "{#" not in text:
            return text.strip()
        try:
            if text not in self._compiled:
                self._compiled[text] = self._environment.from_string(text)
            return self._compiled[text].render({} if period is None else {"period": period}).strip()
        except Exception as error:  # A template can raise whatever Python can.
            cause = str(error).replace("'mspp_dagster.model.periods.Period object'", "period").rstrip(".")
            if "period" in cause:
                parts = "It has year, quarter, month, start, end, next_start and shift(n)."
                cause += f". {parts if period else 'This process has no periods.'}"
            message = f"process {process} has a template that fails ({type(error).__name__}): {cause}"
            raise ModelError([query_problem(query, getattr(error, "lineno", 1), message)]) from None
