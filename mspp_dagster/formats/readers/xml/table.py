"""XML in which one element stands for each row."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.headings import loosely, required
from mspp_dagster.formats.readers.limits import MAX_COLUMNS, MAX_LINE, TOO_LONG, TOO_WIDE
from mspp_dagster.formats.readers.named_fields import MAX_NAME, Fields, named_table, twice
from mspp_dagster.formats.readers.text.records import decoded
from mspp_dagster.formats.readers.text_table import TextTable
from mspp_dagster.formats.readers.xml.events import Tag, tags
from mspp_dagster.formats.readers.xml.outline import (
    XmlOutline,
    field_name,
    find_record,
    outline,
    own_attributes,
)

_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")


@dataclass
class _Open:
    """An element inside a record, or the record itself."""

    column: str
    prefix: str
    text: list[str] = field(default_factory=list)
    is_value: bool = True
    """Whether it is a column even when it is empty, which a mere holder of other fields is not."""


def xml_table(delivery: InputFile, folder: Path) -> TextTable:
    with delivery.path.open("rb") as file:
        declaration = _DECLARATION.match(file.read(256))
    # A declaration that can be read as ASCII is not in UTF-16, whatever the exporting program put there.
    if declaration and not delivery.options.encoding and declaration[1].lower() != b"utf-16":
        delivery = replace(delivery, options=replace(delivery.options, encoding=declaration[1].decode()))
    document = outline(_tags(delivery), delivery)
    record = find_record(document, delivery)
    return named_table(lambda: _records(delivery, document, record), delivery, folder, stored_numbers=False)


def _tags(delivery: InputFile) -> Iterator[Tag]:
    with decoded(delivery) as file:
        yield from tags(file, delivery)


def _records(delivery: InputFile, document: XmlOutline, record: str | None) -> Iterator[tuple[int, Fields]]:
    stream = _tags(delivery)
    declared = set(map(loosely, required(delivery.shape)))
    around: list[tuple[XmlOutline, Fields]] = [(document, [])]
    for name, attributes, _, line in stream:
        if attributes is None:
            around.pop()
            continue
        parent, inherited = around[-1]
        if name == record:
            own = _fields(name, attributes, stream, delivery, line)
            taken = dict(own) if inherited else {}
            # An attribute from outside gives way to the record's own field of that name.
            yield line, [(f"parent_{key}" if key in taken else key, value) for key, value in inherited] + own
        else:
            # The attributes of a group, such as the key of an SDMX series, belong to each of its records.
            # Those of an element that occurs once describe the file, and are left out unless declared.
            node = parent.children.get(name) or XmlOutline(name)
            pairs = [
                pair for pair in own_attributes(attributes) if node.repeats or loosely(pair[0]) in declared
            ]
            taken = dict(inherited)
            around.append((node, inherited + [(f"{name}_{k}" if k in taken else k, v) for k, v in pairs]))


def _fields(
    record: str, attributes: dict[str, str], stream: Iterator[Tag], delivery: InputFile, line: int
) -> Fields:
    """Takes the tags up to the record's end. A nested field is named by its path, as `address_city`."""
    fields = own_attributes(attributes)
    path = [_Open(record, "", is_value=False)]
    size = 0
    for name, found, text, _ in stream:
        path[-1].text.append(text)
        size += len(text)
        if found is None:
            done = path.pop()
            if (value := "".join(done.text)).strip() or done.is_value:
                fields.append((done.column, value))
            if not path:
                break
        else:
            label = field_name(name, found)
            column = (path[-1].prefix + (name if label is None else label))[: MAX_NAME + 1]
            extra = [pair for pair in own_attributes(found) if label is None or pair[0] != "name"]
            fields += [(f"{column}_{key}", value) for key, value in extra]
            size += 1 + sum(map(len, found.values()))
            path[-1].is_value = False
            path.append(_Open(column, f"{column}_", is_value=label is not None or not extra))
        if size > MAX_LINE or len(fields) > MAX_COLUMNS:
            break
    if len(dict(fields)) < len(fields):
        raise delivery.error(f"{twice(fields)} Set `record` under `read:` to the element that repeats.", line)
    if path:
        raise delivery.error(TOO_LONG if size > MAX_LINE else TOO_WIDE, line)
    return fields
