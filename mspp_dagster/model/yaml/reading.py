"""Reads `mspp.yaml` and what it includes, and checks each entry's keys and values.

Entries are checked one by one, so that a slip in one neither hides the slips in the others nor
makes every mention of it look unknown.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from mspp_dagster.errors import ModelError, Problem, suggest
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.linkage.entries import ConceptEntry
from mspp_dagster.model.quality.entries import SubjectEntry
from mspp_dagster.model.reads import NAME
from mspp_dagster.model.schema import model_file
from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.workflows import workflow_form
from mspp_dagster.model.yaml.document import Place, Steps, read_document

MODEL_FILE = "mspp.yaml"

E = TypeVar("E", bound=Entry)

_WORDING = {
    "missing": "is missing.",
    "model_type": "must be a mapping, like {key: value}.",
    "dict_type": "must be a mapping, like {key: value}.",
    "list_type": "must be a list, like [a, b].",
    "string_type": "must be text. Put quotes around a value that starts with a brace or a bracket.",
    "int_parsing": "must be a whole number.",
    "bool_parsing": "must be true or false.",
}


@dataclass(frozen=True)
class Checked(Generic[E]):
    """An entry with its wrong keys left out. It is None when too little remains."""

    entry: E | None
    place: Place
    dropped: frozenset[str | int] = frozenset()

    @property
    def whole(self) -> bool:
        """Whether nothing was left out. Otherwise, what now seems to be missing may not be."""
        return self.entry is not None and not self.dropped

    def lost(self, key: str) -> bool:
        return key in self.dropped


@dataclass
class Entries:
    """The checked entries of all a model's files, by section and name, before names are resolved."""

    top: Checked[model_file.ModelFile]
    settings: model_file.SettingsEntry
    statuses: dict[str, tuple[list[str], Place]] = field(default_factory=dict)
    concepts: dict[str, Checked[ConceptEntry]] = field(default_factory=dict)
    datasets: dict[str, Checked[model_file.DatasetEntry]] = field(default_factory=dict)
    processes: dict[str, Checked[model_file.ProcessEntry]] = field(default_factory=dict)
    schedules: dict[str, Checked[model_file.ScheduleEntry]] = field(default_factory=dict)
    quality: dict[str, Checked[SubjectEntry]] = field(default_factory=dict)
    workflows: dict[str, Checked[Any]] = field(default_factory=dict)


_SECTIONS: list[tuple[str, str, type[Entry] | None]] = [
    ("concepts", "concept", ConceptEntry),
    ("datasets", "dataset", model_file.DatasetEntry),
    ("processes", "process", model_file.ProcessEntry),
    ("schedules", "schedule", model_file.ScheduleEntry),
    ("quality", "subject", SubjectEntry),
    ("workflows", "workflow", None),
]


def read_entries(files: ModelFiles, problems: list[Problem]) -> Entries:
    data, place = _read_mapping(files, MODEL_FILE, problems)
    settings = _from_environment(data.get("settings"), place / "settings", problems)
    entries = Entries(
        _check(model_file.ModelFile, _outline(data, "settings"), place, "the model", problems),
        _check(model_file.SettingsEntry, settings, place / "settings", "settings", problems).entry
        or model_file.SettingsEntry(),
    )
    _add_part(entries, entries.top, data, problems)
    for name in _included(files, entries.top, problems):
        data, place = _read_mapping(files, name, problems)
        part = _check(model_file.PartFile, _outline(data), place, "an included file", problems)
        _add_part(entries, part, data, problems)
    return entries


def _read_mapping(files: ModelFiles, name: str, problems: list[Problem]) -> tuple[dict[str, Any], Place]:
    data, place = read_document(files, name, problems)
    if not isinstance(data, dict) and (data is not None or name == MODEL_FILE):
        raise ModelError([place.problem("A model file is a mapping with keys like datasets and processes.")])
    return data or {}, place


def _outline(data: dict[str, Any], *others: str) -> dict[str, Any]:
    """The file without the sections whose entries are checked on their own."""
    apart = [*(section for section, _, _ in _SECTIONS), *others]
    return {key: value for key, value in data.items() if not (key in apart and isinstance(value, dict))}


def _included(files: ModelFiles, top: Checked[model_file.ModelFile], problems: list[Problem]) -> list[str]:
    names: dict[Path, str] = {}
    for index, pattern in enumerate(top.entry.include if top.entry else []):
        found = files.matching(pattern)
        if not found:
            problems.append((top.place / "include" / index).problem(f'include "{pattern}" matches no file.'))
        names.update({(files.root / name).resolve(): name for name in found})
    names.pop((files.root / MODEL_FILE).resolve(), None)
    return list(names.values())


def _add_part(entries: Entries, part: Checked[Any], data: dict[str, Any], problems: list[Problem]) -> None:
    for name, values in part.entry.statuses.items() if part.entry else []:
        place = part.place / "statuses" / name
        if name in entries.statuses:
            problems.append(
                place.problem(f"status {name} is already defined at {entries.statuses[name][1]}.")
            )
        entries.statuses[name] = values, place
    for section, noun, form in _SECTIONS:
        known: dict[str, Checked[Any]] = getattr(entries, section)
        # SQL and some file systems ignore case.
        taken = {name.lower(): entry.place for name, entry in known.items()}
        for name, body in data[section].items() if isinstance(data.get(section), dict) else []:
            place = part.place / section / name
            if name.lower() in taken:
                problems.append(place.problem(f"{noun} {name} is already defined at {taken[name.lower()]}."))
                continue
            if form is not SubjectEntry and (not re.fullmatch(NAME, name) or len(name) > 100):
                advice = "Use up to 100 ASCII letters, digits and underscores; title takes any text."
                problems.append(place.problem(f'"{name}" cannot name a {noun}. {advice}'))
            taken[name.lower()] = place
            known[name] = _check(form or workflow_form(), body, place, f"{noun} {name}", problems)


def _from_environment(value: Any, place: Place, problems: list[Problem]) -> Any:
    if isinstance(value, dict):
        return {key: _from_environment(inner, place / key, problems) for key, inner in value.items()}
    if not isinstance(value, str):
        return value

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            problems.append(place.problem(f"The environment variable {match[1]} is not set."))
        return os.environ.get(match[1], match[0])

    return re.sub(r"\$\{(\w+)\}", look_up, value)


def _check(form: type[E], data: Any, place: Place, what: str, problems: list[Problem]) -> Checked[E]:
    try:
        return Checked(form.model_validate(data), place)
    except ValidationError as failure:
        errors = failure.errors()
    reported: set[Steps] = set()
    for error in errors:
        steps = _steps_in(data, error)
        if steps not in reported:  # A value that fits neither of two forms gives two errors.
            reported.add(steps)
            at = Place(place.file, place.lines, place.steps + steps)
            problems.append(at.problem(_describe(error, steps, form, what)))
    dropped = frozenset(steps[0] for steps in reported if steps)
    remains = {key: data[key] for key in data.keys() - dropped} if isinstance(data, dict) else data
    try:
        return Checked(form.model_validate(remains), place, dropped)
    except ValidationError:
        return Checked(None, place, dropped)


def _steps_in(data: Any, error: Mapping[str, Any]) -> Steps:
    """The part of an error's location that is in the file; Pydantic adds steps of its own."""
    steps: list[str | int] = []
    for step in error["loc"]:
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int)):
            steps.append(step)
            data = data[step]
    return (*steps, error["loc"][-1]) if error["type"] == "missing" else tuple(steps)


def _describe(error: Mapping[str, Any], steps: Steps, form: type[Entry], what: str) -> str:
    keys = [step for step in steps if isinstance(step, str)]
    if error["type"] == "extra_forbidden":
        inside = f" under {'.'.join(keys[:-1])}" if len(keys) > 1 else ""
        known = form.at(keys[:-1]).key_names()
        return f'{what} has the unknown key "{keys[-1]}"{inside}.{suggest(keys[-1], known)}'
    subject = f"{what}: {'.'.join(keys)}" if keys else what
    if error["type"] == "value_error":
        return f"{subject}: {error['ctx']['error']}"
    if error["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", error["ctx"]["expected"])
        return f'{subject} cannot be "{error["input"]}".{suggest(str(error["input"]), choices)}'
    if error["input"] is None and error["type"] != "missing":
        return f"{subject} has no value."
    return f"{subject} {_WORDING.get(error['type']) or error['msg'].replace('Input should', 'must') + '.'}"
