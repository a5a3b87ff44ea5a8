"""XML as a stream of tags, for record files and for the parts of a workbook.

Expat builds no tree, knows each tag's exact line, and has no means of opening another file or the network.
"""

import re
from collections.abc import Iterator
from typing import IO, NoReturn
from xml.parsers import expat

from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.limits import MAX_DEPTH, MAX_LINE, TOO_DEEP

Tag = tuple[str, dict[str, str] | None, str, int]
"""Its name without a prefix, its attributes or None for an end tag, the text before it, and its line."""

_BLOCK = 1 << 16
_MAX_NAMES = 20_000
_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)[^\s&#;<]{1,200};")
_NO_ENTITIES = "Entities and default values from a DOCTYPE are not expanded. Deliver the file without them."


def tags(file: IO[str] | IO[bytes], delivery: InputFile, with_lines: bool = True) -> Iterator[Tag]:
    """The tags of an XML file, as a stream.

    `with_lines` is false for a workbook, where the lines of its parts mean nothing to the user.
    """
    names: dict[str, str] = {}
    parser = expat.ParserCreate(intern=names)
    found: list[Tag] = []
    text, depth, external = "", 0, False

    def refuse(message: str) -> NoReturn:
        raise delivery.error(message, parser.CurrentLineNumber if with_lines else None) from None

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal text, depth
        found.append((name.rpartition(":")[2], attributes, text, parser.CurrentLineNumber))
        text = ""
        if (depth := depth + 1) > MAX_DEPTH:
            refuse(TOO_DEEP)

    def end(name: str) -> None:
        nonlocal text, depth
        found.append((name.rpartition(":")[2], None, text, 0))
        text, depth = "", depth - 1

    def characters(data: str) -> None:
        nonlocal text
        text += data

    def doctype(name: str, system: str | None, public: str | None, internal: bool) -> None:
        nonlocal external
        external = system is not None

    def attribute_list(element: str, name: str, kind: str, default: str | None, required: bool) -> None:
        if default is not None:
            refuse(_NO_ENTITIES)

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = characters, doctype
    parser.AttlistDeclHandler = attribute_list
    parser.EntityDeclHandler = lambda *_: refuse(_NO_ENTITIES)
    parser.SkippedEntityHandler = lambda *_: refuse(_NO_ENTITIES)
    quiet, tail = 0, ""
    while True:
        block = file.read(_BLOCK)
        try:
            parser.Parse(block, not block)
        except expat.ExpatError as error:
            refuse(f"the XML is malformed or cut short: {expat.ErrorString(error.code)}.")
        # Expat drops an unknown entity from an attribute without a word, if a DTD might have defined it.
        if external:
            tail = tail[-256:] + (block if isinstance(block, str) else block.decode("latin-1"))
            if entity := _ENTITY.search(tail):
                refuse(f"it holds {shown(entity[0])}. {_NO_ENTITIES}")
        quiet = 0 if found else quiet + len(block)
        if quiet > 4 * MAX_LINE:
            refuse(f"a value is longer than {MAX_LINE:,} characters, which is the limit.")
        if len(names) > _MAX_NAMES:
            refuse(f"there are more than {_MAX_NAMES:,} different names, which is the limit.")
        yield from found
        found.clear()
        if not block:
            return
