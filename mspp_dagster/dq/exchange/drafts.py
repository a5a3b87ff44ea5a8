"""A definition that is put together piece by piece, so that each fault is told where it stands."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from mspp_dagster.dq.exchange.names import Located, checked_name
from mspp_dagster.formats.readers.delivery import printable, shown
from mspp_dagster.model.quality.entries import (
    ActionEntry,
    BandsEntry,
    DimensionEntry,
    RuleEntry,
    SubjectEntry,
    same_name,
)
from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.schema.periods_entry import NO_PERIODS, PeriodsEntry

E = TypeVar("E", bound=Entry)

BANDS = tuple(BandsEntry.model_fields)


def validated(form: type[E], keys: Mapping[str, Any], source: Located) -> E:
    """An entry of the model made from `keys`, or a UsageError that names `source`.

    A key whose value is None is left out.
    """
    try:
        return form.model_validate(dict(keys))
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "value_error":
            reason = str(first["ctx"]["error"])[-300:]
            raise source.error("".join(map(printable, reason))) from None
        if first["type"] == "missing":
            raise source.error(f"the {first['loc'][-1]} is missing.") from None
        raise source.error(f"{first['loc'][-1]} is {shown(str(first['input']))}. {first['msg']}.") from None


class Named(dict[str, Any]):
    """Things of one kind, no two of which may have the same name."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._taken: set[str] = set()

    def add(self, name: str, value: Any, source: Located) -> None:
        """Add a thing. Raises UsageError if its name is invalid, or taken in any spelling."""
        if (key := same_name(checked_name(name, self._noun, source))) in self._taken:
            raise source.error(
                f"the {self._noun} {shown(name)} is defined twice. "
                "Letter case, spaces and underscores do not tell names apart."
            )
        self._taken.add(key)
        self[name] = value


class DimensionDraft:
    """A dimension whose bands and actions are still being added, context by context."""

    def __init__(self, keys: Mapping[str, str | None]) -> None:
        is_dqmdl = (keys.get("lang") or "").strip().lower() in ("", "dqmdl")
        self._keys = {**keys, "lang": None} if is_dqmdl else keys
        self._contexts: dict[str | None, dict[str, Any]] = {None: {"assess": {}, "actions": []}}
        self._spellings: dict[str, str] = {}

    def add_band(self, context: str | None, band: str, low: str, high: str, source: Located) -> None:
        """Add a range to a band. The context None is the dimension's general use."""
        ranges = getattr(validated(BandsEntry, {band: [low, high]}, source), band)
        self._context(context, source)["assess"].setdefault(band, []).extend(ranges)

    def add_action(self, context: str | None, keys: Mapping[str, Any], source: Located) -> None:
        """Add an action. The context None is the dimension's general use."""
        self._context(context, source)["actions"].append(validated(ActionEntry, keys, source))

    def _context(self, name: str | None, source: Located) -> dict[str, Any]:
        if name is not None:
            name = self._spellings.setdefault(same_name(checked_name(name, "context", source)), name)
        return self._contexts.setdefault(name, {"assess": {}, "actions": []})

    def entry(self) -> DimensionEntry:
        """The finished dimension, as the model has it."""
        others = {name: keys for name, keys in self._contexts.items() if name is not None}
        return DimensionEntry.model_validate({**self._keys, **self._contexts[None], "contexts": others})


def rule_keys(language: str | None, text: str) -> dict[str, str | None]:
    """The keys of a rule's entry for a text in this language. Only SQL runs; any other is kept as words."""
    match (language or "").strip().lower():
        case "sql":
            return {"sql": text}
        case "english" | "":
            return {"english": text}
    return {"english": text, "lang": language}


def rule_text(rule: RuleEntry) -> tuple[str, str] | None:
    """The language and the text that `rule_keys` takes. None for a rule that only has `unique`."""
    if rule.sql is not None:
        return "sql", rule.sql
    if rule.english is None:
        return None
    # A rule that is evaluated elsewhere must not come back as one that runs here.
    is_other = "lang" in rule_keys(rule.lang, "")
    return str(rule.lang) if is_other else "english", rule.english


def periods_from(
    choice: str | None, frequency: str | None, first: str | None, last: str | None, source: Located
) -> PeriodsEntry | None:
    """A subject's `periods` from the four texts in which a message or a workbook gives them."""
    narrowed = (frequency, first, last) != (None, None, None)
    if choice == "none":
        if narrowed:
            raise source.error("a subject without periods has no frequency, and no first or last period.")
        return NO_PERIODS
    keys = {"frequency": frequency, "from": first, "to": last}
    return validated(PeriodsEntry, keys, source) if narrowed or choice else None


def periods_texts(subject: SubjectEntry) -> tuple[str | None, str | None, str | None, str | None]:
    """A subject's `periods` as the four texts that `periods_from` takes."""
    if (periods := subject.periods) is None:
        return None, None, None, None
    if periods.frequency or periods.first or periods.to:
        return None, periods.frequency, periods.first, periods.to
    return "none" if periods is NO_PERIODS else "inherit", None, None, None


def bands_of(dimension: DimensionEntry) -> list[tuple[str | None, str, str, str]]:
    """Each range as its context, band, low end and high end."""
    others = [(name, context.assess) for name, context in dimension.contexts.items()]
    return [
        (context, band, low, high)
        for context, bands in [(None, dimension.assess), *others]
        for band in BANDS
        for low, high in getattr(bands, band)
    ]


def actions_of(dimension: DimensionEntry) -> list[tuple[str | None, ActionEntry]]:
    """A dimension's actions, each with its context, which is None for the general ones."""
    others = [(name, action) for name, context in dimension.contexts.items() for action in context.actions]
    return [*((None, action) for action in dimension.actions), *others]
