"""Writing elements one after another, indented."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lxml import etree

from mspp_dagster.dq.exchange.dqme.escapes import UNWRITABLE, escaped
from mspp_dagster.dq.exchange.dqme.nodes import BLANKS, XML_SPACE

Attributes = Mapping[str, str | None]
"""Those that are None are left out."""


class Elements:
    """A writer of indented XML elements.

    Tags carry no namespace here. They take the one that the root declares as the default.
    """

    def __init__(self, xml_file: Any) -> None:
        self._file = xml_file
        self._indent = "\n"

    @contextmanager
    def parent(self, tag: str, attributes: Attributes) -> Iterator[None]:
        """Write an element around those that are written within the `with` block."""
        outer = self._indent
        if outer != "\n":
            self._file.write(outer)
        with self._file.element(tag, _writable(attributes, "")[0]):
            self._indent += "  "
            yield
            self._indent = outer
            self._file.write(outer)

    def leaf(self, tag: str, attributes: Attributes, text: str = "") -> None:
        """Write an element without children. White space at the ends of its text is preserved."""
        given, text = _writable(attributes, text)
        element = etree.Element(tag, given)
        if text:
            element.text = text
            if text != text.strip(BLANKS):
                element.set(XML_SPACE, "preserve")
        self._file.write(self._indent, element)


def _writable(attributes: Attributes, text: str) -> tuple[dict[str, str], str]:
    given = {name: value for name, value in attributes.items() if value is not None}
    if not UNWRITABLE.search("".join(given.values()) + text):
        return given, text
    return {name: escaped(value) for name, value in given.items()} | {"escaped": "true"}, escaped(text)
