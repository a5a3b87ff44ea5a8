"""Which elements and attributes DQME allows where, as the schema says.

lxml's own validation needs a tree, or gives no lines for a stream, and it knows one namespace only.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from lxml import etree

SCHEMA = Path(__file__).parents[1] / "dqme.xsd"
NAMESPACE = "http://www.mitre.org/dqme"
NAMESPACES = (NAMESPACE, "https://www.mitre.org/dqme")

_XS = "{http://www.w3.org/2001/XMLSchema}"


@dataclass(slots=True)
class ElementForm:
    """What the schema allows in one element: its children, its attributes and its text."""

    name: str
    children: dict[str, "ElementForm"] = field(default_factory=dict)
    """By tag, in each namespace."""
    attributes: set[str] = field(default_factory=set)
    required: list[str] = field(default_factory=list)
    choices: dict[str, list[str]] = field(default_factory=dict)
    has_text: bool = False


@cache
def document() -> ElementForm:
    """The form whose children are the three messages."""
    schema = etree.fromstring(SCHEMA.read_bytes())
    declared = {
        part.get("name"): part for part in schema.iterchildren(f"{_XS}*") if part.tag != f"{_XS}element"
    }

    def parts(kind: Any) -> Iterator[Any]:
        for part in kind.iter(f"{_XS}*"):
            yield part
            if (shared := part.get("base") or part.get("ref")) and shared in declared:
                yield from parts(declared[shared])

    def form_of(name: str, content: Iterator[Any]) -> ElementForm:
        form = ElementForm(name)
        for part in content:
            key, kind = part.get("name"), part.get("type")
            if part.tag == f"{_XS}element":
                child = form_of(key, parts(declared[kind]))
                form.children |= {f"{{{namespace}}}{key}": child for namespace in NAMESPACES}
            elif part.tag == f"{_XS}attribute":
                form.attributes.add(key)
                if part.get("use") == "required":
                    form.required.append(key)
                values = declared[kind].iter(f"{_XS}enumeration") if kind in declared else ()
                if choices := [str(value.get("value")) for value in values]:
                    form.choices[key] = choices
            form.has_text |= part.tag == f"{_XS}simpleContent"
        return form

    return form_of("", schema.iterchildren(f"{_XS}element"))
