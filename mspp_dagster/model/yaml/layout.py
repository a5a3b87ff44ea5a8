"""Where each key and value stands in the text of a YAML file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

_YAML_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")


@dataclass
class YamlNode:
    """The span of one value in a YAML text, with its members."""

    start: int
    end: int
    """Of its own last character: the comments that follow are not its."""
    is_flow: bool = False
    is_literal: bool = False
    members: list["Member"] = field(default_factory=list)
    """Empty for a scalar, and for an alias."""

    def find(self, step: str | int) -> "Member | None":
        return next((member for member in self.members if member.step == step), None)


@dataclass
class Member:
    """A key of a mapping or an item of a list, with where it starts and its value."""

    step: str | int
    start: int
    """Of its key, or of its dash."""
    opened: int
    """Just after its colon."""
    value: YamlNode


def layout(text: str) -> YamlNode | None:
    """The root node of a YAML text, or None for one without a document. Raises yaml.YAMLError."""
    events = yaml.parse(text, yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader)
    first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    return _Reader(text, events).node(first) if first else None


class _Reader:
    """The builder of nodes from YAML's events."""

    def __init__(self, text: str, events: Iterator[Any]) -> None:
        self._text = text
        self._events = events
        # The two parsers agree on lines and columns, but not on offsets.
        self._lines = [0, *(found.end() for found in _YAML_BREAK.finditer(text)), len(text)]

    def _at(self, mark: Any) -> int:
        return int(self._lines[mark.line] + mark.column)

    def node(self, event: Any) -> YamlNode:
        node = YamlNode(self._at(event.start_mark), self._at(event.end_mark))
        if not isinstance(event, yaml.CollectionStartEvent):
            node.is_literal = getattr(event, "style", None) in ("|", ">")
            node.end = node.start + len(self._text[node.start : node.end].rstrip())
            return node
        node.is_flow = bool(event.flow_style)
        while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
            first = self.node(inner)
            if isinstance(event, yaml.MappingStartEvent):
                opened = self._text.find(":", first.end) + 1
                member = Member(inner.value, first.start, opened, self.node(next(self._events)))
            else:
                start = first.start if node.is_flow else self._text.rfind("-", 0, first.start)
                member = Member(len(node.members), start, start, first)
            node.members.append(member)
        node.end = self._at(inner.end_mark) if node.is_flow else node.members[-1].value.end
        return node
