"""Renders SQL templates for a period."""

import re
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.definitions import Query
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.macros import macro_source
from mspp_dagster.model.periods.period import Period

if TYPE_CHECKING:
    import jinja2

_MARK = "\0"
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|\$\$.*?\$\$""", re.DOTALL)
_MAY_COMPUTE_A_LAST_DAY = re.compile(r"(?i)last_day|eomonth|date_?sub|-[\s(']*(interval|1\b)")
"""It spares the other queries from being parsed."""


def _marked(value: object) -> object:
    has_dashes = isinstance(value, date) or (isinstance(value, Period) and value.frequency != "year")
    return f"{_MARK}{value}" if has_dashes else value


def query_problem(query: Query, line: int, message: str) -> Problem:
    """A problem at a line of a query, which only a query in a file of its own can point at."""
    return Problem(query.file, line, message) if query.file else query.place.problem(message)


def _telling_ends(period: Period, ends: set[date], reached: list[Period]) -> Period:
    """The same period, which adds its last day to `ends` if that is asked for.

    So do its neighbours, which are added to `reached`.
    """

    class TellingPeriod(Period):
        @property
        def end(self) -> date:
            ends.add(super().end)
            return super().end

        def shift(self, periods: int) -> Period:
            reached.append(Period(*super().shift(periods)))
            return TellingPeriod(*reached[-1])

    return TellingPeriod(*period)


class Templates:
    """The renderer of a model's SQL templates. It compiles each once."""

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
            finalize=_marked,
        )

    def _macros(self, name: str) -> str | None:
        return macro_source(self._files, name)

    def last_days(self, owner: str, query: Query, period: Period | None) -> set[date]:
        """The last days of periods that a query may use, through macros and shifts too.

        They are the values of `period.end` that it takes, and those that its SQL may work out.
        """
        ends: set[date] = set()
        if period is None or "{" not in query.template:
            return ends
        reached = [period]
        sql = self.render(owner, query, _telling_ends(period, ends, reached))
        if _MAY_COMPUTE_A_LAST_DAY.search(sql):
            days = {day for near in reached for day in (near.end, near.start - timedelta(1))}
            # One that is written out without period.end is meant as a start, as in a period of one day.
            ends |= {day for day in days if str(day) not in sql and f"{day:%Y%m%d}" not in sql}
        return ends

    def render(self, owner: str, query: Query, period: Period | None) -> str:
        """The SQL of a query for a period. `owner` starts a message, like "process prepare_balance"."""
        text = query.template
        if "{{" not in text and "{%" not in text and "{#" not in text:
            return text.strip()
        try:
            if text not in self._compiled:
                self._compiled[text] = self._environment.from_string(text)
            sql = self._compiled[text].render({} if period is None else {"period": period}).strip()
        except Exception as error:  # A template can raise whatever Python can.
            cause = (
                str(error).replace("'mspp_dagster.model.periods.period.Period object'", "period").rstrip(".")
            )
            if "period" in cause:
                parts = "It has year, quarter, month, start, end, next_start and shift(n)."
                cause += f". {parts if period else 'It has no periods.'}"
            message = f"{owner} has a template that fails ({type(error).__name__}): {cause}"
            raise ModelError([query_problem(query, getattr(error, "lineno", 1), message)]) from None
        if _MARK in sql and _MARK in _QUOTED.sub("", sql):
            message = (
                f"{owner} puts a period or a date into SQL without quotes, where 2024-01 is a "
                "subtraction. Write '{{ period }}' or DATE '{{ period.end }}'."
            )
            raise ModelError([query_problem(query, 1, message)])
        return sql.replace(_MARK, "")
