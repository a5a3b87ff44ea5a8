"""The outline of an XML file, which tells the element that stands for a row and the groups around it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mspp_dagster.errors import suggest
from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.named_fields import Fields
from mspp_dagster.formats.readers.xml.events import Tag

_FIELD_TAGS = {"col", "column", "field", "cell"}
_MAX_PATHS = 20_000


@dataclass
class XmlOutline:
    """All the elements with one path."""

    name: str
    children: dict[str, "XmlOutline"] = field(default_factory=dict)
    repeats: bool = False
    has_attributes: bool = False
    has_text: bool = False
    last_parent: int = -1

    def descendants(self) -> Iterator["XmlOutline"]:
        for child in self.children.values():
            yield child
            yield from child.descendants()

    def outermost_repeating(self) -> Iterator["XmlOutline"]:
        for child in self.children.values():
            yield from [child] if child.repeats else child.outermost_repeating()


def field_name(tag: str, attributes: dict[str, str]) -> str | None:
    """The name of a field that is written like `<col name="code">`."""
    return attributes.get("name") if tag.lower() in _FIELD_TAGS else None


def own_attributes(attributes: dict[str, str]) -> Fields:
    """An element's attributes by their local names, without those that speak to the parser."""
    return [
        (name.rpartition(":")[2], value)
        for name, value in attributes.items()
        if name != "xmlns" and not name.startswith(("xmlns:", "xsi:"))
    ]


def outline(stream: Iterator[Tag], delivery: InputFile) -> XmlOutline:
    """The outline of the document, whose only child is the root element."""
    path, paths = [(XmlOutline(""), 0)], 0
    for serial, (name, attributes, text, line) in enumerate(stream, 1):
        parent, parent_serial = path[-1]
        if attributes is None:
            parent.has_text = parent.has_text or bool(text.strip())
            path.pop()
            continue
        label = field_name(name, attributes) if attributes else None
        key = name if label is None else f"{name} {label}"
        if (node := parent.children.get(key)) is None:
            node = parent.children[key] = XmlOutline(name)
            if (paths := paths + 1) > _MAX_PATHS:
                raise delivery.error(
                    f"there are more than {_MAX_PATHS:,} kinds of element, which is the limit.", line
                )
        node.repeats = node.repeats or node.last_parent == parent_serial
        node.last_parent = parent_serial
        if attributes and label is None and not node.has_attributes:
            node.has_attributes = bool(own_attributes(attributes))
        path.append((node, serial))
    return path[0][0]


def find_record(document: XmlOutline, delivery: InputFile) -> str | None:
    """The name of the element that stands for a row, or None in a file without rows."""
    every = list(document.descendants())
    is_empty = not any(node.has_text or node.has_attributes for node in every[1:])
    if given := (delivery.options.record or "").rpartition(":")[2]:
        names = [node.name for node in every]
        if given in names or is_empty:
            return given
        raise delivery.error(f"there is no element {shown(given)} for `record`.{suggest(given, names)}")
    repeating = list(document.outermost_repeating())
    structured = [node for node in repeating if node.children or node.has_attributes]
    if not structured and any(node.repeats and _has_siblings(node, every) for node in repeating):
        repeating = []  # A list inside the only record.
    if len(candidates := list(dict.fromkeys(node.name for node in structured or repeating))) > 1:
        several = ", ".join(map(shown, candidates[:10]))
        raise delivery.error(f"several elements could be the rows: {several}. Set `record` under `read:`.")
    if candidates:
        return candidates[0]
    # Nothing repeats, so there is one record at most: the innermost element that holds all the values.
    node = every[0]
    while len(node.children) == 1 and not (only := next(iter(node.children.values()))).has_text:
        node = only
    return None if node is every[0] and not node.children else node.name


def _has_siblings(node: XmlOutline, every: list[XmlOutline]) -> bool:
    return any(parent.children.get(node.name) is node and len(parent.children) > 1 for parent in every)
