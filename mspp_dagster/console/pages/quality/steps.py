"""The wizard's state, which travels in its form, and what its fields and buttons do to it."""

import secrets
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.datastructures import FormData

from mspp_dagster.console.forms.fields import named
from mspp_dagster.console.pages.quality.drafts import (
    ActionPart,
    DimensionPart,
    RulePart,
    SubjectDraft,
    UsePart,
)
from mspp_dagster.console.pages.quality.suggestions import OfferedRule
from mspp_dagster.dq.suggesting.subjects import metric_of
from mspp_dagster.errors import UsageError
from mspp_dagster.model.quality.dqmdl import parse_metric

STEPS = {"data": "Data", "rules": "Rules", "dimensions": "Dimensions", "review": "Review"}
_NEW = {"rules": RulePart, "dimensions": DimensionPart, "contexts": UsePart, "actions": ActionPart}
_BROKEN = "The form is not as the wizard made it. Open the wizard again."


class WizardState(BaseModel):
    """The wizard's draft and the step that it is at, which travel in its form."""

    draft: SubjectDraft
    id: str = Field(default_factory=lambda: secrets.token_urlsafe(9), max_length=40)
    """The same on all the pages of one draft."""
    step: Literal["data", "rules", "dimensions", "review"] = "data"
    offers: list[OfferedRule] = []
    removes: bool = False
    """Whether the review is of taking the subject out of the model."""
    comment: str = ""
    overrule: str = ""
    """Stands for the change of someone else that the user has chosen to replace."""

    @staticmethod
    def of(fields: FormData) -> "WizardState":
        """The state that a posted form carries, with its fields laid over the draft.

        A field is named by its path in the draft, like `draft.rules.0.text`.
        """
        try:
            data = WizardState.model_validate_json(str(fields.get("state", ""))).model_dump()
            for path, text in named(fields, "draft.").items():
                *way, key = path.split(".")
                holder = _at(data["draft"], way)
                if key == "scopes":
                    holder[key] = list(dict.fromkeys(filter(None, fields.getlist("draft.scopes"))))
                elif holder[key] != (text := text.replace("\r\n", "\n")):
                    holder[key] = text.strip() if key == "name" else text
            data |= {key: str(fields[key]) for key in ("comment", "overrule") if key in fields}
            state = WizardState.model_validate(data)
            state.draft.check()
            return state
        except (AttributeError, LookupError, TypeError, ValueError):
            raise UsageError(_BROKEN) from None

    def go(self, step: str, removes: bool = False) -> "WizardState":
        if step not in STEPS:
            raise UsageError(_BROKEN)
        return self.model_copy(update={"step": step, "removes": removes, "offers": []})

    def drafts_before(self) -> dict[str, SubjectDraft]:
        """For each step before this one, the draft without what later steps fill in."""
        drafts = {
            "data": self.draft.model_copy(update={"rules": [], "scopes": [], "dimensions": []}),
            "rules": self.draft.model_copy(update={"dimensions": []}),
            "dimensions": self.draft,
        }
        return {step: drafts[step] for step in list(STEPS)[: list(STEPS).index(self.step)]}

    def add(self, path: list[str]) -> None:
        if (parts := self._parts(path)) is self.draft.dimensions:
            parts.append(DimensionPart(metric=_share_passed(self.draft)))
        else:
            parts.append(_NEW[path[-1]]())

    def remove(self, path: list[str]) -> None:
        parts = self._parts(path[:-1])
        del parts[self.index(path[-1], parts)]

    @staticmethod
    def index(text: str, parts: list[Any]) -> int:
        if text not in map(str, range(len(parts))):
            raise UsageError(_BROKEN)
        return int(text)

    def _parts(self, path: list[str]) -> list[Any]:
        found: Any = self.draft
        for step in path:
            if isinstance(found, list):
                found = found[self.index(step, found)]
            elif step in _NEW and hasattr(found, step):
                found = getattr(found, step)
            else:
                raise UsageError(_BROKEN)
        if not isinstance(found, list):
            raise UsageError(_BROKEN)
        return found


def _at(data: Any, way: list[str]) -> Any:
    for step in way:
        data = data[int(step) if isinstance(data, list) else step]
    return data


def unused_rules(draft: SubjectDraft) -> list[str]:
    """The rules that no metric names. A metric that cannot be read names none."""
    names, used = [rule.name for rule in draft.rules if rule.name], set[str]()
    for dimension in draft.dimensions:
        with suppress(ValueError):
            used |= parse_metric(dimension.metric, names).rules
    return [name for name in names if name not in used]


def _share_passed(draft: SubjectDraft) -> str:
    rules = unused_rules(draft) or [rule.name for rule in draft.rules if rule.name]
    return metric_of(rules, "") if rules else ""
