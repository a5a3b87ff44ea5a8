"""An example of each call of the API, as a curl command."""

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from mspp_dagster.console.api.reference.example_arguments import WORKFLOW, Arguments, Blank, example_arguments
from mspp_dagster.console.api.reference.operations import Operation
from mspp_dagster.project.verbs.for_console.example_names import ExampleNames
from mspp_dagster.warehouse.example_event import example_event
from mspp_dagster.work.running.leases import now

_WAIT_SECONDS = 600
_SAVED_AS = {
    "backup": "backup.zip",
    "dq_report_file": "report.html",
    "dq_workbook": "definitions.xlsx",
    "events_export": "events.xes",
}
"""The calls that answer with a file, which is not for a terminal."""


@dataclass(frozen=True)
class CallExample:
    """A command for a POSIX shell, and the words in it that its reader must replace."""

    command: str
    blanks: list[Blank]


def examples(calls: Sequence[Operation], names: ExampleNames, server: str) -> dict[str, list[CallExample]]:
    """The examples by the id of their call. Recording events has one for each workflow, and others one."""
    arguments = example_arguments(names)
    return {
        call.id: _of_recording(call, names, server)
        if call.id == "events_record"
        else [_example(call, arguments.get(call.id, {}), server)]
        for call in calls
    }


def _of_recording(call: Operation, names: ExampleNames, server: str) -> list[CallExample]:
    events = [example_event(workflow, now().replace(microsecond=0)) for workflow in names.workflows]
    return [
        _example(call, {"workflow": event.workflow, "source": event.source}, server, [event.fields])
        for event in events
    ] or [_example(call, {"workflow": WORKFLOW}, server, [])]


def _example(call: Operation, arguments: Arguments, server: str, body: object = None) -> CallExample:
    """Puts each argument where the call takes it. One that is None is left out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    given |= {"wait": _WAIT_SECONDS} if call.is_task else {}
    places = {argument.name: argument.place for argument in call.arguments}

    def placed(place: str) -> Arguments:
        return {name: value for name, value in given.items() if places[name] == place}

    path = call.path.format(**dict(_as_texts(placed("path"))))
    address = f"{server}{path}?{urlencode(list(_as_texts(placed('query'))))}".rstrip("?")
    options = [_form_option(name, text) for name, text in _as_texts(placed("form"))]
    if body is None and "JSON" in places.values():
        body = placed("JSON")
    if body is not None:
        options.append(f"--json {shlex.quote(_as_json(body))}")
    if call.method == "POST" and not options:
        options.append("-X POST")
    if call.id in _SAVED_AS:
        options.append(f"-o {_SAVED_AS[call.id]}")
    lines = [f'curl -H "Authorization: Bearer $TOKEN" {shlex.quote(address)}', " ".join(options)]
    return CallExample(" \\\n  ".join(filter(None, lines)), list(_blanks_in(given)))


def _form_option(name: str, text: str) -> str:
    if name == "file":
        return f"-F file=@{text}"
    return f"-F {shlex.quote(f'{name}={text}')}"


def _as_texts(arguments: Arguments) -> Iterator[tuple[str, str]]:
    """The arguments as a query or a form has them, where a list repeats its name."""
    for name, given in arguments.items():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, Blank):
                yield name, value.word
            else:
                yield name, value if isinstance(value, str) else json.dumps(value)


def _as_json(value: object) -> str:
    """JSON in which a blank for a number has no quotes."""
    if isinstance(value, Blank):
        return value.word if value.is_number else json.dumps(value.word)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(name)}: {_as_json(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _blanks_in(value: object) -> Iterator[Blank]:
    if isinstance(value, Blank):
        yield value
    elif isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _blanks_in(inner)
