"""An untrusted message as a stream of elements that the grammar allows, each with its line."""

import re
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from lxml import etree

from mspp_dagster.dq.exchange.dqme.escapes import unescaped
from mspp_dagster.dq.exchange.dqme.grammar import NAMESPACE, NAMESPACES, ElementForm, document
from mspp_dagster.dq.exchange.limits import MAX_HELD_CHARACTERS, MAX_TEXT
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.formats.readers.delivery import printable, shown

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
BLANKS = " \t\r\n"

_BLOCK = 1 << 16
_TOO_LONG = f"a value is longer than {MAX_TEXT:,} characters, which is the limit."


class MessageNode:
    """One element of a message, with its attributes and its line."""

    __slots__ = ("attributes", "children", "file", "form", "line", "parent", "pieces", "size")

    def __init__(
        self, form: ElementForm, attributes: dict[str, str], file: str, line: int, parent: Any
    ) -> None:
        self.form, self.attributes, self.file, self.line = form, attributes, file, line
        self.parent: MessageNode = parent
        self.pieces: list[str] = []
        self.size = 0
        """Of its text, which the parser hands over in pieces."""
        self.children: list[MessageNode] = []
        """Empty unless `gather` fills it."""

    @property
    def place(self) -> str:
        """Its file and line, to start an error with."""
        return f"{self.file}, line {self.line}"

    def error(self, message: str) -> UsageError:
        """An error about this element, for the caller to raise."""
        return UsageError(f"{self.place}: {message}")

    @property
    def text(self) -> str:
        """Its text, unescaped, and stripped unless it asks to preserve white space."""
        text = "".join(self.pieces)
        if self.attributes.get(XML_SPACE) != "preserve":
            text = text.strip(BLANKS)
        return unescaped(text) if self.flag("escaped") else text

    def flag(self, name: str) -> bool | None:
        """The value of a boolean attribute, or None if it is not given."""
        if (value := self.attributes.get(name)) is None:
            return None
        if (word := value.strip()) not in ("true", "1", "false", "0"):
            raise self.error(f"{name} is {shown(value)}. Write true or false.")
        return word in ("true", "1")

    def all(self, name: str) -> list["MessageNode"]:
        """Its children of this name."""
        return [child for child in self.children if child.form.name == name]

    def one(self, name: str) -> "MessageNode | None":
        """Its only child of this name, or None. Raises UsageError if there are several."""
        found = self.all(name)
        if len(found) > 1:
            raise found[1].error(f"{self.form.name} has a second {name}. Keep one.")
        return found[0] if found else None


def gather(stream: Iterator[MessageNode], limit: int) -> None:
    """Take the rest of a message, and give each element its children."""
    size, previous = 0, None
    for count, node in enumerate(stream, 1):
        node.parent.children.append(node)
        # An element's text is whole only once the next has begun.
        size += sum(map(len, node.attributes.values())) + (previous.size if previous else 0)
        previous = node
        if count > limit or size > MAX_HELD_CHARACTERS:
            raise node.error(
                f"there are more than {limit:,} elements or {MAX_HELD_CHARACTERS:,} characters, "
                "which is the limit for this kind of message."
            )


class _Target:
    """What lxml calls instead of building a tree."""

    def __init__(self, file: str) -> None:
        self.file, self.line = file, 1
        self.found: list[MessageNode] = []
        self._open = MessageNode(document(), {}, file, 1, None)

    def refuse(self, message: str) -> NoReturn:
        raise UsageError(f"{self.file}, line {self.line}: {message}") from None

    def doctype(self, *_: object) -> None:
        self.refuse("a message may have no DOCTYPE and no entities. Send it without them.")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        form = self._open.form.children.get(tag) or self._refuse_element(tag)
        self._open = node = MessageNode(form, attributes, self.file, self.line, self._open)
        if form.choices or "escaped" in attributes or not form.attributes.issuperset(attributes):
            _check_attributes(node)
        for name in form.required:
            if name not in attributes:
                self.refuse(f"{form.name} lacks the attribute {name}.")
        self.found.append(node)

    def data(self, text: str) -> None:
        node = self._open
        if node.form.has_text:
            node.pieces.append(text)
            node.size += len(text)
            if node.size > MAX_TEXT:
                raise node.error(_TOO_LONG)
        elif not text.isspace():
            raise node.error(f"{node.form.name} may not hold text, but holds {shown(text.strip())}.")

    def end(self, _: str) -> None:
        self._open = self._open.parent

    def close(self) -> None:
        """Do nothing, but lxml requires the method."""

    def _refuse_element(self, tag: str) -> NoReturn:
        namespace, _, name = tag.lstrip("{").rpartition("}")
        form = self._open.form
        allowed = list(dict.fromkeys(child.name for child in form.children.values()))
        if name in allowed and namespace not in NAMESPACES:
            self.refuse(f'{name} is not in the namespace of DQME. Give it xmlns="{NAMESPACE}".')
        what = f"an element of {form.name}" if form.name else "a DQME message"
        self.refuse(f"{shown(name)} is not {what}.{suggest(name[:100], allowed)}")


def _check_attributes(node: MessageNode) -> None:
    form, attributes = node.form, node.attributes
    is_escaped = node.flag("escaped")
    for name, value in list(attributes.items()):
        if name not in form.attributes and (name[0] != "{" or name[1:].partition("}")[0] in NAMESPACES):
            name = name.rpartition("}")[2]
            hint = suggest(name[:100], sorted(form.attributes))
            hint = " Write it without a prefix." if name in form.attributes else hint
            raise node.error(f"{shown(name)} is not an attribute of {form.name}.{hint}")
        if choices := form.choices.get(name):
            attributes[name] = value.strip()
            if attributes[name] not in choices:
                raise node.error(f"{name} is {shown(value)}.{suggest(value[:100], choices)}")
        elif is_escaped:
            attributes[name] = unescaped(value)


def nodes(path: Path) -> Generator[MessageNode, None, None]:
    """Each element as its start tag ends. The grammar has no recursion, so it bounds the nesting too."""
    target = _Target(path.name)
    parser = etree.XMLParser(target=target, no_network=True, load_dtd=False)  # type: ignore[arg-type]
    found, feed, quiet = target.found, parser.feed, 0
    try:
        with path.open("rb") as file:
            # libxml2 counts an element's line in 16 bits, so it is fed by the line and they are counted here.
            for piece in iter(partial(file.readline, _BLOCK), b""):
                feed(piece)
                quiet += len(piece)
                if found:
                    if quiet > MAX_TEXT and any(len(v) > MAX_TEXT for v in found[0].attributes.values()):
                        target.refuse(_TOO_LONG)
                    yield from found
                    found.clear()
                    quiet = 0
                elif quiet > 8 * MAX_TEXT:
                    target.refuse(_TOO_LONG)
                target.line += piece[-1] == 10
        parser.close()
        yield from found
    except etree.XMLSyntaxError as error:
        target.line = error.lineno or target.line
        reason = re.sub(r",? line \d+(, column \d+)?", "", str(error.msg)).strip(" \n.")[:200]
        target.refuse(f"the XML is malformed or cut short: {''.join(map(printable, reason))}.")
    # libxml2 carries on after some errors, such as a prefix that was never declared.
    if errors := parser.feed_error_log.filter_from_errors():
        target.line = errors[0].line
        target.refuse(f"the XML is malformed: {printable(errors[0].message.strip())}.")
