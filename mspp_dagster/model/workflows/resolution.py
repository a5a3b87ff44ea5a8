"""Checks that the parts of a workflow fit each other and the rest of the model."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mspp_dagster.errors import Problem, suggest
from mspp_dagster.model.schema import values
from mspp_dagster.model.schema.model_file import SettingsEntry
from mspp_dagster.model.workflows.definitions import BUILT_IN, Workflow
from mspp_dagster.model.workflows.entries import MappingEntry, SlaEntry, SourceEntry, TriggerEntry
from mspp_dagster.model.yaml.document import Place
from mspp_dagster.model.yaml.reading import Entries

Faults = Iterator[tuple[Place, str]]

_FIRST_PHASE = {"event", "source", "changes", "deletes", "key", "set", "take"}
_SECOND_PHASE = {"entity", "operation", "changed", "instance", "resource", "all", "starts", "ends"}
_HISTORY_COLUMNS = ("valid_from", "valid_to", "operation", "version", "instance_key", "workflow_key")


def resolve_workflows(entries: Entries, problems: list[Problem]) -> dict[str, Workflow]:
    workflows = {}
    for name, checked in entries.workflows.items():
        if checked.entry is not None and checked.whole:
            faults = list(_faults(Workflow(name, checked.place, checked.entry), entries.settings))
            workflows[name] = Workflow(name, checked.place, checked.entry, is_sound=not faults)
            problems += [place.problem(f"workflow {name}: {message}") for place, message in faults]
    return workflows


def _unknown(place: Place, names: Iterable[str | None], known: Iterable[str], noun: str) -> Faults:
    for name in names:
        if name is not None and name not in known:
            yield place, f'"{name}" is not {noun}.{suggest(name, known)}'


def _faults(workflow: Workflow, settings: SettingsEntry) -> Faults:
    entry, place = workflow.entry, workflow.place
    if workflow.name.lower() == BUILT_IN:
        if workflow.name != BUILT_IN or workflow.is_mapped or entry.log or entry.sources:
            yield place, f"{BUILT_IN} is built in. It takes phases, flow, ends_with, slas and publish."
    elif workflow.is_mapped:
        yield from _mapped(workflow)
    for name, source in entry.sources.items():
        yield from _source(workflow, source, place / "sources" / name, settings)
    for name, sla in entry.slas.items():
        yield from _sla(workflow, sla, place / "slas" / name, settings)
    if entry.publish:
        yield from _unknown(
            place / "publish", [entry.publish.connection], settings.connections, "a connection"
        )


def _mapped(workflow: Workflow) -> Faults:
    entry, place = workflow.entry, workflow.place
    if entry.log:
        yield place / "log", "it has either a log, or events, entities and mappings."
    if not workflow.mapped_tasks:
        yield place / "mappings", "no mapping starts or ends a task."
    if not all(source.key or source.time for source in map(workflow.source, entry.sources or [""])):
        yield place / "events", "name the field that holds an event's time, like events: {time: at}."
    yield from _column_names(place / "events" / "fields", list(workflow.events.fields), ())
    for name, entity in entry.entities.items():
        reserved = [*_HISTORY_COLUMNS, *(f"previous_{attribute}" for attribute in entity.attributes)]
        yield from _column_names(place / "entities" / name, [entity.key, *entity.attributes], reserved)
    for name, mapping in entry.mappings.items():
        yield from _mapping(workflow, mapping, place / "mappings" / name)
    steps = [*workflow.mapped_tasks, *entry.phases]
    yield from _unknown(place / "flow", workflow.steps, steps, "a task or a phase")
    yield from _unknown(place / "ends_with", entry.ends_with, steps, "a task or a phase")


def _column_names(place: Place, names: list[str], reserved: Iterable[str]) -> Faults:
    taken = {name.lower() for name in reserved}
    for name in names:
        if name.startswith("_") or name.lower() in taken:
            yield place, f'the name "{name}" is taken, or starts with an underscore. Choose another.'
        taken.add(name.lower())


def _mapping(workflow: Workflow, mapping: MappingEntry, place: Place) -> Faults:
    given, entities = mapping.model_fields_set, workflow.entry.entities
    first, second = sorted(given & _FIRST_PHASE), sorted(given & _SECOND_PHASE)
    if first and second:
        yield (
            place,
            (
                f"a mapping has {first[0]}, to change an entity, or {second[0]}, to start or end something. "
                "Split this one in two."
            ),
        )
    elif second:
        if not mapping.starts and not mapping.ends:
            yield place, "the mapping needs starts or ends."
        if mapping.all and given & TriggerEntry.model_fields.keys():
            yield place, "with all, the entity, the condition and the resource belong to each of its parts."
        for index, trigger in enumerate(mapping.all or [mapping]):
            yield from _trigger(workflow, trigger, place / "all" / index)
    elif (mapping.changes is None) == (mapping.deletes is None):
        yield place, "the mapping needs one of changes, deletes, starts and ends."
    elif (name := mapping.changes or mapping.deletes) not in entities:
        yield from _unknown(place, [name], entities, "an entity")
    else:
        attributes = entities[name].attributes
        yield from _unknown(place, [*mapping.set, *mapping.take], attributes, f"an attribute of {name}")
        yield from _unknown(place / "source", mapping.source, workflow.entry.sources, "a source")
        for attribute in mapping.set.keys() & mapping.take.keys():
            yield place, f"{attribute} is under both set and take."
        sources = map(workflow.source, mapping.source or ["", *workflow.entry.sources])
        if mapping.event and not any(source.type or source.key for source in sources):
            yield place / "event", "name the field that holds an event's type, like events: {type: kind}."


def _trigger(workflow: Workflow, trigger: TriggerEntry, place: Place) -> Faults:
    entities = workflow.entry.entities
    if trigger.entity is None:
        yield place, "name the entity whose change starts or ends it."
    elif trigger.entity not in entities:
        yield from _unknown(place, [trigger.entity], entities, "an entity")
    else:
        attributes = entities[trigger.entity].attributes
        yield from _unknown(place, trigger.changed, attributes, f"an attribute of {trigger.entity}")


def _source(workflow: Workflow, source: SourceEntry, place: Place, settings: SettingsEntry) -> Faults:
    if sum(origin is not None for origin in (source.file, source.follow, source.connection)) > 1:
        yield place, "a source has only one of file, follow and connection."
    polled = [part for part in (source.table, source.query) if part is not None]
    if len(polled) != (0 if source.connection is None else 1):
        yield place, "a polled source has a connection, and either a table or a query."
    yield from _unknown(place / "connection", [source.connection], settings.connections, "a connection")
    for key, needed in (("cursor", "connection"), ("lookback", "cursor"), ("pattern", "follow")):
        if getattr(source, key) is not None and getattr(source, needed) is None:
            yield place / key, f"{key} needs {needed}."
    if source.lookback and not (source.lookback.isdecimal() or _fits(values.Duration, source.lookback)):
        yield place / "lookback", "lookback is a number like 1000, or a length of time like 5m."
    if not workflow.is_mapped and (source.key or source.type):
        yield place, "key and type are for a workflow with entities and mappings."
    if source.key and (source.id or source.type):
        yield place, "the rows of a source with a key have no id, and their type is the kind of change."
    try:
        if source.pattern is not None and not re.compile(source.pattern).groupindex:
            yield place / "pattern", r"the pattern needs named groups, like (?P<at>\S+)."
    except re.error as error:
        yield place / "pattern", f"the pattern is not a regular expression: {error}."


def _sla(workflow: Workflow, sla: SlaEntry, place: Place, settings: SettingsEntry) -> Faults:
    if (sla.within is None) == (sla.silent is None):
        yield place, "an SLA has either within or silent."
    if ((sla.task or sla.silent) and (sla.after or sla.until)) or (sla.task and sla.silent):
        yield place, "an SLA has only one of silent, task, and after or until."
    if not (workflow.has_end or sla.task or sla.until):
        yield place, "this SLA must know when an instance is over. Name its last tasks under ends_with."
    if workflow.is_mapped:
        yield from _unknown(place, [sla.task, sla.after, sla.until], workflow.mapped_tasks, "a task")
    others = [name for name in sla.notify if not _fits(values.Address, name)]
    yield from _unknown(place / "notify", others, settings.channels, "an address or a channel")


def _fits(form: Any, text: str) -> bool:
    try:
        TypeAdapter(form).validate_python(text)
    except ValidationError:
        return False
    return True
