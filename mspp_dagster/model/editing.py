"""Puts a new dataset into the text of a model file, and leaves every other character where it is."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

_WORD = re.compile(r"[^\W\d][\w./-]*( [\w./-]+)*|\d{4}-[HQW]?\d\d?(-\d\d)?|[1-9]\d{0,8}|0|0\.\d*[1-9]")
# The model takes these as text, but other programs that read YAML do not.
_NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_BREAK = re.compile(r"\r\n|\n|\r")
_WIDTH = 100


def scalar(text: str, is_key: bool = False) -> str:
    """YAML for exactly this text, on one line and with nothing unprintable in it."""
    is_word = _WORD.fullmatch(text) and text.isprintable() and not (is_key and text[0].isdigit())
    if is_word and (text.lower() not in _NOT_TEXT or (not is_key and text in ("true", "false"))):
        return text
    return f'"{"".join(map(_escaped, text))}"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if character.isprintable():
        return character
    code = ord(character)
    return {"\n": r"\n", "\t": r"\t"}.get(character, f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}")


def can_be_key(text: str) -> bool:
    """A key has at most 1,024 characters, and `<<` merges mappings."""
    return len(scalar(text, True).encode()) < 1000 and text not in ("<<", "")


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{scalar(key, True)}: {_flow(inner)}" for key, inner in value.items()) + "}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else scalar(value)


def block(mapping: Mapping[str, Any], indent: int = 0, step: int = 2, levels: int = 1) -> list[str]:
    """Lines for a mapping. Below the first `levels`, an inner mapping stays on one line if it fits."""
    lines = []
    for key, value in mapping.items():
        opening = f"{' ' * indent}{scalar(key, True)}:"
        line = f"{opening} {_flow(value)}"
        if isinstance(value, Mapping) and value and (levels > 0 or len(line) > _WIDTH):
            lines += [opening, *block(value, indent + step, step, levels - 1)]
        else:
            lines.append(line)
    return lines


def insertions(text: str, name: str, entry: Mapping[str, Any]) -> Iterator[str]:
    """The text with the dataset in it, in one way after another, the tidiest first.

    Anchors and unusual layouts can defeat each of them, so the caller checks what the result means.
    """
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError:
        return
    dataset = {name: entry}
    if not isinstance(root, yaml.MappingNode):
        yield _with_lines(text, len(text), block({"datasets": dataset}, levels=2))
        return
    key, section = next((pair for pair in root.value if pair[0].value == "datasets"), (None, None))
    if root.flow_style and key is None:
        yield _with_member(text, root, {"datasets": dataset})
    elif key is None or section is None:
        indent = root.value[0][0].start_mark.column
        yield from _in_block(text, root, block({"datasets": dataset}, indent, _step(root), levels=2))
    elif isinstance(section, yaml.MappingNode) and section.value and not section.flow_style:
        indent = section.value[0][0].start_mark.column
        yield from _in_block(text, section, block(dataset, indent, max(1, indent - key.start_mark.column)))
    else:
        start, end = section.start_mark.index, section.end_mark.index
        if not root.flow_style and re.fullmatch(r"|~|null|\{ *\}", text[start:end]):
            before = text[:start].rstrip(" ") if text[start:end] else text[:start]
            lines = block(dataset, key.start_mark.column + _step(root), _step(root))
            emptied = before + text[end:]
            yield _with_lines(emptied, _next_line(emptied, len(before)), lines)
        if isinstance(section, yaml.MappingNode):
            yield _with_member(text, section, dataset)
        else:
            yield f"{text[:start].rstrip(' ')} {_flow(dataset)}{text[end:]}"


def _step(root: yaml.MappingNode) -> int:
    """The indentation that the file uses."""
    for key, value in root.value:
        if isinstance(value, yaml.MappingNode) and not value.flow_style:
            return max(2, int(value.value[0][0].start_mark.column - key.start_mark.column))
    return 2


def _in_block(text: str, mapping: yaml.MappingNode, lines: list[str]) -> Iterator[str]:
    first, position = mapping.value[0][0].start_mark, mapping.end_mark.index
    # The mapping ends where the next key starts. The comments above that key are the key's own,
    # unless they are indented like the entries here.
    if position < len(text):
        position -= mapping.end_mark.column
    for line in reversed(text[:position].splitlines(keepends=True)):
        is_inside = len(line) - len(line.lstrip()) >= max(1, first.column)
        if line.strip() and (is_inside or not line.lstrip().startswith("#")):
            break
        position -= len(line)
    yield _with_lines(text, position, lines)
    yield _with_lines(text, first.index - first.column, lines)


def _with_member(text: str, mapping: yaml.MappingNode, member: Mapping[str, Any]) -> str:
    closing = mapping.end_mark.index - 1
    tokens: Iterator[Any] = yaml.scan(text, yaml.BaseLoader)
    *_, last = (token for token in tokens if token.start_mark.index < closing)
    separator = {"{": "", ",": " ", ":": " , "}.get(last.id, ", ")
    return f"{text[: last.end_mark.index]}{separator}{_flow(member)[1:-1]}{text[last.end_mark.index :]}"


def _next_line(text: str, position: int) -> int:
    found = _BREAK.search(text, position)
    return found.end() if found else len(text)


def _with_lines(text: str, position: int, lines: list[str]) -> str:
    ending = found[0] if (found := _BREAK.search(text)) else "\n"
    opening = "" if position == 0 or text[position - 1] in "\r\n" else ending
    return text[:position] + opening + "".join(line + ending for line in lines) + text[position:]
