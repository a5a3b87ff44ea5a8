"""A model file as plain data, with the line of every key and item.

Every scalar stays the text that was typed, and the schema gives it its type. So `NO` is Norway,
`01` keeps its zero and `2014-03-01` is a period, whichever YAML version the author had in mind.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.files import ModelFiles

MAX_BYTES = 20_000_000
MAX_DEPTH = 30
MAX_VALUES = 2_000_000

Steps = tuple[str | int, ...]


@dataclass(frozen=True)
class Place:
    """A value's position in a model file. Dividing by a key or an index goes one level in."""

    file: str
    lines: dict[Steps, int]
    steps: Steps = ()

    def __truediv__(self, step: str | int) -> "Place":
        return Place(self.file, self.lines, (*self.steps, step))

    @property
    def line(self) -> int:
        steps = self.steps
        while steps and steps not in self.lines:
            steps = steps[:-1]
        return self.lines.get(steps, 1)

    def problem(self, message: str) -> Problem:
        return Problem(self.file, self.line, message)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def read_document(files: ModelFiles, name: str, problems: list[Problem]) -> tuple[Any, Place]:
    """Parse one file. Duplicate keys go to `problems`; a file that is not YAML raises ModelError."""
    try:
        content = files.read(name)
        if len(content) > MAX_BYTES:
            raise ModelError([Problem(name, 1, "The file is over 20 MB. Split it with include.")])
        loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
        parser = _Parser(yaml.parse(content, loader), Place(name, {}), problems)
        return parser.document(), parser.place
    except OSError as error:
        raise ModelError([Problem(name, 1, f"The file cannot be read: {error.strerror}.")]) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        message = f"This line is not UTF-8 text ({error.reason}). Save the file with the encoding UTF-8."
        raise ModelError([Problem(name, line, message)]) from None
    except yaml.MarkedYAMLError as error:
        raise ModelError([_syntax_problem(error, content, name)]) from None


def _syntax_problem(error: yaml.MarkedYAMLError, content: bytes, name: str) -> Problem:
    index = error.problem_mark.line if error.problem_mark else 0
    line = b"".join(content.splitlines()[index : index + 1])
    if b"\t" in line:
        hint = "Indent with spaces, not tabs."
    elif "\xa0".encode() in b"".join(content.splitlines()[max(0, index - 1) : index + 1]):
        hint = "There is a non-breaking space here or just above. Type a plain space."
    elif b"{period" in line or b"{{" in line or b"${" in line:
        hint = "Put quotes around a value that contains braces."
    else:
        hint = "Check the indentation, and that brackets and quotes are closed."
    return Problem(name, index + 1, f"This is not valid YAML: {error.problem}. {hint}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Parser:
    """The builder of plain data from YAML's events, which notes the line of each key and item."""

    def __init__(self, events: Iterator[Any], place: Place, problems: list[Problem]) -> None:
        self.events = events
        self.place = place
        self.problems = problems
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if found is not None and value is not None:
                    raise self._refuse(event, "A second YAML document starts here. Remove the ---.")
                found = value if found is None else found
        return found

    def _value(self, event: Any, steps: Steps) -> Any:
        if len(steps) > MAX_DEPTH or self.values > MAX_VALUES:
            raise self._refuse(event, f"The file passes {MAX_DEPTH} levels or {MAX_VALUES:,} values.")
        before = self.values
        self.values += 1
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._refuse(event, f"*{event.anchor} is not defined above. If it is text, quote it.")
            value, size = self.anchors[event.anchor]
            self.values += size
            return value
        if isinstance(event, yaml.ScalarEvent):
            # In a list, NULL is a word: `missing: [NULL]`.
            in_list = bool(steps) and isinstance(steps[-1], int)
            empty = not event.style and not in_list and event.value in ("", "~", "null")
            value = None if empty else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(steps)
        else:
            value = self._mapping(steps)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def _sequence(self, steps: Steps) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            self.place.lines[*steps, len(items)] = _line(event)
            items.append(self._value(event, (*steps, len(items))))
        return items

    def _mapping(self, steps: Steps) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refuse(event, "Put quotes around a value that starts with a brace.")
            key, inner = event.value, (*steps, event.value)
            line = _line(event)
            first_line = self.place.lines.setdefault(inner, line)
            value = self._value(next(self.events), inner)
            if key == "<<":
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise self._refuse(event, "<< takes an alias of a mapping, such as *defaults.")
                    merged = other | merged
            elif key in own:
                message = f'"{key}" is already given on line {first_line}. Keep one of the two.'
                self.problems.append(Problem(self.place.file, line, message))
            else:
                own[key] = value
        return merged | own

    def _refuse(self, event: Any, message: str) -> ModelError:
        return ModelError([Problem(self.place.file, _line(event), message)])
