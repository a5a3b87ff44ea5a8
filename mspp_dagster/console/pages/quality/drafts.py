"""A subject as the wizard's fields hold it. What no field has changed stays exactly as it was written."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, TypeAdapter, ValidationError

from mspp_dagster.errors import UsageError
from mspp_dagster.model.quality import actions
from mspp_dagster.model.quality.entries import (
    ActionEntry,
    BandsEntry,
    ContextEntry,
    DimensionEntry,
    Rule,
    SubjectEntry,
    same_name,
)

_STATES = tuple(BandsEntry.model_fields)
_TARGETS = {
    actions.EMAIL: ("email_address", "to"),
    actions.ALERT: ("channel",),
    actions.REPORT: ("report_name",),
}


class DraftPart(BaseModel):
    """A named part of a draft: its fields, and what it was `written` as in the model."""

    name: str = ""
    written: Any = None

    @classmethod
    def of(cls, name: str, written: Any) -> Self:
        return cls(name=name, written=written, **cls._fields(written))

    @classmethod
    def _fields(cls, written: Any) -> dict[str, Any]:
        raise NotImplementedError

    def _keys(self) -> dict[str, Any]:
        """What its fields say. A key whose value is empty is left out of the model."""
        raise NotImplementedError

    def check(self) -> None:
        """Raises unless what it and its parts were written as can be read."""
        if self.written is not None:
            self._fields(self.written)
        for field in vars(self).values():
            for part in field if isinstance(field, list) else ():
                if isinstance(part, DraftPart):
                    part.check()

    def value(self) -> Any:
        """This part as it goes into the model."""
        was = {} if self.written is None else self.of(self.name, self.written)._keys()
        changed = {key: value for key, value in self._keys().items() if value != was.get(key)}
        if not changed:
            return self.written
        kept = {"sql": self.written} if isinstance(self.written, str) else self.written or {}
        return {key: value for key, value in (kept | changed).items() if value or key not in changed}


def _by_name(noun: str, parts: Sequence[DraftPart]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for part in parts:
        if not part.name.strip():
            raise UsageError(f"Give each {noun} a name, or remove it.")
        if part.name in found:
            raise UsageError(f'There are two {noun}s named "{part.name}". Rename one.')
        found[part.name] = part.value()
    return found


def _listed(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


class RulePart(DraftPart):
    """A rule in a draft."""

    kind: Literal["sql", "unique", "english"] = "sql"
    text: str = ""
    nulls: Literal["fail", "skip"] = "fail"

    @classmethod
    def _fields(cls, written: Any) -> dict[str, Any]:
        rule = TypeAdapter(Rule).validate_python(written)
        kind = "sql" if rule.sql else "unique" if rule.unique else "english"
        return {
            "kind": kind,
            "text": rule.sql or ", ".join(rule.unique) or rule.english or "",
            "nulls": rule.nulls,
        }

    def _keys(self) -> dict[str, Any]:
        said = _listed(self.text, ",") if self.kind == "unique" else self.text
        return dict.fromkeys(["sql", "unique", "english"]) | {
            self.kind: said,
            "nulls": self.nulls.replace("fail", ""),
        }

    def value(self) -> Any:
        value = super().value()
        return value["sql"] if value is not self.written and list(value) == ["sql"] else value


class ActionPart(DraftPart):
    """An action in a draft."""

    start: str = "any"
    end: str = "critical"
    type: str = actions.ALERT
    to: str = ""

    @classmethod
    def _fields(cls, written: Any) -> dict[str, Any]:
        entry = ActionEntry.model_validate(written)
        to = actions.parameter(entry, *_TARGETS.get(actions.kind(entry), ()))
        return {"start": entry.start, "end": entry.end, "type": actions.kind(entry), "to": to}

    def _keys(self) -> dict[str, Any]:
        own, params = _TARGETS.get(self.type, ()), (self.written or {}).get("params") or {}
        params = {key: value for key, value in params.items() if same_name(key) not in own}
        params |= {own[0]: self.to.strip()} if own and self.to.strip() else {}
        states = {"start": self.start, "end": self.end}
        return {key: text.replace("any", "") for key, text in states.items()} | {
            "type": self.type,
            "params": params,
        }


class UsePart(DraftPart):
    """A context, and the general use of a dimension."""

    normal: str = "0.99 to 1"
    warning: str = "0.95 to 0.99"
    critical: str = "0 to 0.95"
    actions: list[ActionPart] = []

    @classmethod
    def _fields(cls, written: Any) -> dict[str, Any]:
        bands = ContextEntry.model_validate({"assess": written["assess"]}).assess
        ranges = {state: "; ".join(map(" to ".join, getattr(bands, state))) for state in _STATES}
        return ranges | {"actions": [ActionPart.of("", action) for action in written.get("actions") or ()]}

    def _keys(self) -> dict[str, Any]:
        bands = {state: ranges for state in _STATES if (ranges := self._ranges(state))}
        return {"assess": bands, "actions": [action.value() for action in self.actions]}

    def _ranges(self, state: str) -> list[Any]:
        ranges = [re.split(r"\s+to\s+", text) for text in _listed(getattr(self, state), ";")]
        if any(len(ends) != 2 for ends in ranges):
            raise UsageError(
                f"Write the {state} band of {self.name} like 0.97 to 1, and put ; between several."
            )
        return ranges[0] if len(ranges) == 1 else ranges


class DimensionPart(UsePart):
    """A dimension in a draft, with its general use and its contexts."""

    metric: str = ""
    contexts: list[UsePart] = []

    @classmethod
    def _fields(cls, written: Any) -> dict[str, Any]:
        contexts = [UsePart.of(*context) for context in (written.get("contexts") or {}).items()]
        metric = DimensionEntry.model_validate(written).metric or ""
        return super()._fields(written) | {"metric": metric, "contexts": contexts}

    def _keys(self) -> dict[str, Any]:
        return {"metric": self.metric.strip(), **super()._keys(), "contexts": _by_name("use", self.contexts)}


class SubjectDraft(DraftPart):
    """A whole subject as the wizard's fields hold it."""

    description: str = ""
    judged: str = ""
    lookups: str = ""
    query: str = ""
    first: str = ""
    categories: str = ""
    samples: str = ""
    scopes: list[str] = []
    rules: list[RulePart] = []
    dimensions: list[DimensionPart] = []

    @classmethod
    def _fields(cls, written: Any) -> dict[str, Any]:
        entry, periods = SubjectEntry.model_validate(written), written.get("periods")
        return {
            "description": entry.description,
            "judged": next(iter(entry.reads), ""),
            "lookups": ", ".join(entry.reads[1:]),
            "query": entry.sql or "",
            "first": periods.get("from") or "" if isinstance(periods, dict) else "",
            "categories": "; ".join(entry.categories),
            "samples": written.get("samples") or "",
            "scopes": entry.scopes,
            "rules": [RulePart.of(*rule) for rule in (written.get("rules") or {}).items()],
            "dimensions": [
                DimensionPart.of(*dimension) for dimension in (written.get("dimensions") or {}).items()
            ],
        }

    def entry(self) -> SubjectEntry:
        """The draft as the model would read it. Raises UsageError if it cannot."""
        try:
            return SubjectEntry.model_validate(self.value() or {})
        except ValidationError as error:
            lines = (
                f"{' / '.join(map(str, detail['loc']))}: {detail['msg'].removeprefix('Value error, ')}"
                for detail in error.errors()
            )
            raise UsageError("\n".join(lines)) from None

    @property
    def reads(self) -> list[str]:
        if self.lookups.strip() and not self.judged:
            raise UsageError("Lookups need a dataset to judge. Choose one, or take them out.")
        return _listed(f"{self.judged},{self.lookups}", ",")

    def _keys(self) -> dict[str, Any]:
        written = (self.written or {}).get("periods")
        periods = (written if isinstance(written, dict) else {}) | {"from": self.first.strip()}
        filled = [rule for rule in self.rules if rule.name.strip() or rule.text.strip()]
        return {
            "description": self.description,
            "reads": self.reads,
            "sql": self.query if self.query.strip() else "",
            "periods": {key: value for key, value in periods.items() if value},
            "categories": _listed(self.categories, ";"),
            "scopes": self.scopes,
            "samples": self.samples.strip(),
            "rules": _by_name("rule", filled),
            "dimensions": _by_name("dimension", self.dimensions),
        }
