"""The model as it is written, for pages that only look at it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mspp_dagster.console.request_context import RequestContext
from mspp_dagster.control.editing.outline import ModelOutline, listed
from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.reads import parse_read
from mspp_dagster.model.statuses import SOURCE_DEFAULTS, is_derived

_TYPES = ["text", "integer", "number", "decimal(18,2)", "boolean", "date", "timestamp"]


@dataclass(frozen=True)
class WrittenModel:
    """The model's entries as they are written, with its statuses and its errors."""

    outline: ModelOutline
    statuses: Mapping[str, tuple[str, ...]]
    problems: list[Problem]
    """In its structure. Its code is not looked at."""

    @property
    def offers(self) -> dict[str, list[str]]:
        settable = {name: values for name, values in self.statuses.items() if not is_derived(name)}
        return {
            "datasets": list(self.outline.entries["datasets"]),
            "concepts": list(self.outline.entries["concepts"]),
            "types": _TYPES,
            "statuses": list(settable),
            "values": list(dict.fromkeys(value for values in settable.values() for value in values)),
        }


def seen(visit: RequestContext) -> WrittenModel:
    try:
        statuses, problems = visit.project.model().statuses, []
    except ModelError as error:
        statuses, problems = visit.server_state.model.statuses, error.problems
    return WrittenModel(visit.project.editor.outline, statuses, problems)


@dataclass(frozen=True)
class RequirementTarget:
    """Something that a process can require statuses of."""

    name: str
    part: str
    statuses: dict[str, list[str]]
    defaults: Mapping[str, tuple[str, ...]]


def requirement_targets(
    entry: Any, ticked: list[str], statuses: Mapping[str, tuple[str, ...]]
) -> list[RequirementTarget]:
    """What a process can require statuses of, with what is ticked among them even if it is wrong, so that
    it can be unticked.
    """
    parts: dict[str, str] = {}
    for text in listed(entry, "reads"):
        with suppress(ValueError):
            read = parse_read(text)
            parts[read.alias] = "source" if read.alias == text else f"source, {text}"
    sources, boxes = set(parts), [tick.split("|", 2) for tick in ticked]
    parts = parts | {
        name: "target" for name in (*listed(entry, "writes"), *listed(entry, "sets")) if name not in parts
    }
    found = {
        name: RequirementTarget(
            name,
            parts.get(name, ""),
            {status: list(values) for status, values in statuses.items()},
            SOURCE_DEFAULTS if name in sources else {},
        )
        for name in (*parts, *(box[0] for box in boxes))
    }
    for name, status, value in boxes:
        if value not in (values := found[name].statuses.setdefault(status, [])):
            values.append(value)
    return list(found.values())
