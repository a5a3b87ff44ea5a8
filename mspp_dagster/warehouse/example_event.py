"""An invented event in the form that a workflow takes, for showing people what to send."""

import re
from dataclasses import dataclass
from datetime import datetime

from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.model.workflows.entries import MappingEntry
from mspp_dagster.warehouse.extraction.xes import XES_NAMES

_TEXT, _IDENTIFIER = "example", "example-1"
_EQUALITY = re.compile(r"(\w+)\s*(?:=|IN\s*\()\s*'([^']*)'", re.IGNORECASE)


@dataclass(frozen=True)
class ExampleEvent:
    """One event of a workflow. It is made from the model alone, so it quotes no record."""

    workflow: str
    source: str | None
    fields: dict[str, object]


def example_event(workflow: Workflow, at: datetime) -> ExampleEvent:
    """An event that happened at this time, with the fields that the workflow declares."""
    if not workflow.is_mapped:
        return ExampleEvent(workflow.name, None, _log_fields(workflow, at))
    mappings = (mapping for mapping in workflow.entry.mappings.values() if mapping.changes)
    mapping = next(mappings, MappingEntry())
    source = next(iter(mapping.source or workflow.entry.sources), None)
    return ExampleEvent(workflow.name, source, _raw_fields(workflow, mapping, source or "", at))


def _log_fields(workflow: Workflow, at: datetime) -> dict[str, object]:
    log = workflow.log
    tasks = (step for step in workflow.first_steps if step not in workflow.entry.phases)
    values = {
        log.instance or XES_NAMES["instance"]: _IDENTIFIER,
        log.task or XES_NAMES["task"]: next(tasks, _TEXT),
        log.time or XES_NAMES["time"]: at.isoformat(),
        log.started: at.isoformat(),
        log.lifecycle: next((own for own, kind in log.lifecycles.items() if kind == "complete"), "complete"),
        log.resource: _TEXT,
        log.id: _event_id(at),
    }
    return {name: value for name, value in values.items() if name}


def _raw_fields(workflow: Workflow, mapping: MappingEntry, source: str, at: datetime) -> dict[str, object]:
    """The declared fields, with values that this mapping applies to where its condition names them."""
    own, declared = workflow.source(source), workflow.events.fields
    values = {name: _value_of(form, at) for name, form in declared.items()}
    keys = [*own.key, *(entity.key for entity in workflow.entry.entities.values())]
    values |= {name: _IDENTIFIER for name in keys if declared.get(name) == "text"}
    values |= {name: _IDENTIFIER for name in own.key if name not in declared}
    values |= {name: text for name, text in _EQUALITY.findall(mapping.when or "") if name in declared}
    about = {own.time: at.isoformat(), own.type: next(iter(mapping.event), _TEXT), own.id: _event_id(at)}
    first: dict[str, object] = {name: value for name, value in about.items() if name}
    return first | {name: value for name, value in values.items() if name not in first}


def _event_id(at: datetime) -> str:
    # An id that is known, on an event with another time, would be rejected.
    return f"example-{at:%Y%m%d%H%M%S}"


def _value_of(form: str, at: datetime) -> object:
    by_type = {"text": _TEXT, "boolean": True, "date": at.date().isoformat(), "timestamp": at.isoformat()}
    return by_type.get(form, 0 if form.startswith("decimal") else 1)
