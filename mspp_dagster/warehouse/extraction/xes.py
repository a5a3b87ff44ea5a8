"""Reads an XES log (IEEE 1849) as a table: a row for each event, with its trace's attributes as `case:`."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.limits import MAX_COLUMNS, TOO_WIDE
from mspp_dagster.formats.readers.xml.events import tags
from mspp_dagster.model.byte_order_marks import MARK_BYTES

XES_NAMES = {
    "instance": "case:concept:name",
    "task": "concept:name",
    "time": "time:timestamp",
    "lifecycle": "lifecycle:transition",
    "resource": "org:resource",
    "started": "start_timestamp",
}

_CHUNK = 100_000
_ROOT = re.compile(rb"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^>]*>\s*)*+<(?:\w+:)?log[\s>/]", re.DOTALL)

Event = dict[str, str]


def is_xes(path: Path) -> bool:
    """Whether a file is XES, by its name or by how it starts."""
    with path.open("rb") as file:
        opening = file.read(1 << 14).replace(b"\0", b"").lstrip(MARK_BYTES)
    root = _ROOT.match(opening)
    return path.suffix.lower() == ".xes" or bool(root and re.search(rb"xes|<trace\b", opening))


def read_xes(delivery: InputFile) -> Iterator[pl.DataFrame]:
    """A log's events as frames of text, a few whole traces at a time."""
    names = dict.fromkeys(list(XES_NAMES.values())[:3])
    events: list[Event] = []

    def frame() -> pl.DataFrame:
        for event in events:
            if not event.keys() <= names.keys():
                names.update(dict.fromkeys(event))
        if len(names) > MAX_COLUMNS:
            raise delivery.error(TOO_WIDE)
        return pl.DataFrame(
            [pl.Series(name, [attributes.get(name) for attributes in events], pl.String) for name in names]
        )

    for trace in _traces(delivery):
        events += trace
        if len(events) >= _CHUNK:
            yield frame()
            events.clear()
    yield frame()


def _traces(delivery: InputFile) -> Iterator[list[Event]]:
    """Attributes of attributes are left out, and so are the defaults under `global`, which are fillers."""
    depth = own_depth = 0  # The latter is that of the open trace or event.
    in_trace = False
    case: Event = {}
    events: list[Event] = []
    with delivery.path.open("rb") as file:
        for name, attributes, _, line in tags(file, delivery):
            if attributes is None:
                if depth == own_depth:
                    own_depth -= 1
                    if depth == 2:
                        yield [event | case for event in events]
                        case, events, own_depth = {}, [], 0
                depth -= 1
                continue
            depth += 1
            if depth == 1 and name != "log":
                raise delivery.error("this is not an XES log: its root element is not <log>.", line)
            if name == "event" and (depth == 2 or (depth == 3 and in_trace)):
                events.append({})
                own_depth = depth
            elif name == "trace" and depth == 2:
                own_depth = 2
            elif own_depth and depth == own_depth + 1 and "key" in attributes:
                owner, prefix = (events[-1], "") if own_depth == 3 or not in_trace else (case, "case:")
                owner[prefix + attributes["key"]] = attributes.get("value", "").strip()
            if depth == 2:
                in_trace = name == "trace"
