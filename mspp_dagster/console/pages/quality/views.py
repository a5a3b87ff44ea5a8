"""Where someone is in the analysis of a subject, as an address."""

from dataclasses import dataclass, replace
from typing import Any

from starlette.datastructures import QueryParams

from mspp_dagster.console.forms.fields import named
from mspp_dagster.console.rendering import url
from mspp_dagster.dq.reports.drilling import Focus

SPANS = (12, 36, 120)
"""How many periods a trend can cover."""
NO_PERIOD = "none"
"""Asks for results without a period, of a subject that may also have some with one."""
_SCOPE = "in."


@dataclass(frozen=True)
class View:
    """A place in the analysis of a subject: the period, dimension, rule and scopes being looked at."""

    name: str
    period: str = ""
    context: str = ""
    dimension: str = ""
    rule: str = ""
    by: str = ""
    last: int = SPANS[0]
    within: tuple[tuple[str, str | None], ...] = ()

    @staticmethod
    def of(name: str, query: QueryParams) -> "View":
        """The view that an address asks for.

        A scope's value is given as `in.SCOPE=VALUE`, and an empty one as `empty=SCOPE`.
        """
        within: dict[str, str | None] = dict.fromkeys(query.getlist("empty"))
        within |= named(query, _SCOPE)
        texts = (query.get(key, "") for key in ("period", "context", "dimension", "rule", "by"))
        period, context, dimension, rule, by = texts
        last = next((span for span in SPANS if str(span) == query.get("last")), SPANS[0])
        return View(name, period, context, dimension, rule, by, last, tuple(within.items()))

    @property
    def when(self) -> str:
        """The period as the verbs take it."""
        return "" if self.period == NO_PERIOD else self.period

    @property
    def focus(self) -> Focus:
        return Focus(self.context, self.dimension, self.rule, self.by, dict(self.within))

    def parameters(self, *without: str) -> dict[str, object]:
        found: dict[str, object] = {
            key: value for key, value in vars(self).items() if value and key != "within"
        }
        found |= {_SCOPE + scope: [value] for scope, value in self.within if value is not None}
        found["empty"] = [scope for scope, value in self.within if value is None]
        left_out = {*without, "last"} if self.last == SPANS[0] else without
        return {key: value for key, value in found.items() if key not in left_out}

    def link(self, **changes: Any) -> str:
        return url("/quality/subject", **replace(self, **changes).parameters())

    def into(self, scope: str, value: str | None) -> str:
        return self.link(by="", within=(*self.within, (scope, value)))

    def out_of(self, scope: str) -> str:
        return self.link(by=scope, within=tuple(step for step in self.within if step[0] != scope))
