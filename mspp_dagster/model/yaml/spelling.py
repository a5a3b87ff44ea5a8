"""Spells plain data as YAML for a model file."""

import re
from collections.abc import Mapping
from typing import Any

_WORD = re.compile(r"[^\W\d][\w./-]*( [\w./-]+)*|\d{4}-[HQW]?\d\d?(-\d\d)?|[1-9]\d{0,8}|0|0\.\d*[1-9]")
# The model takes these as text, but other programs that read YAML do not.
_NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_PHRASE = re.compile(r"[A-Za-z][\w@.*/()=<>+-]*( [\w@.*/()=<>+-]+)*|[1-9]\d*[smhdw]")
_WIDTH = 100


def as_typed(value: Any) -> Any:
    """A Python value as the text that a model file would have for it."""
    if isinstance(value, Mapping):
        return {str(key): as_typed(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return [as_typed(inner) for inner in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def scalar(text: str, is_key: bool = False) -> str:
    """YAML for exactly this text, on one line and with nothing unprintable in it."""
    is_plain = _WORD.fullmatch(text) or (not is_key and _PHRASE.fullmatch(text))
    is_word = is_plain and text.isprintable() and not (is_key and text[0].isdigit())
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


def flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{scalar(key, True)}: {flow(inner)}" for key, inner in value.items()) + "}"
    return f"[{', '.join(map(flow, value))}]" if isinstance(value, list) else scalar(value)


def block(
    mapping: Mapping[str, Any], indent: int = 0, step: int = 2, levels: int = 1, literal: bool = False
) -> list[str]:
    """Lines for a mapping. Below the first `levels`, an inner mapping stays on one line if it fits.

    With `literal`, text of several lines is written as such, where YAML allows it.
    """
    lines = []
    for key, value in mapping.items():
        opening = f"{' ' * indent}{scalar(key, True)}:"
        line = f"{opening} {flow(value)}"
        margin = " " * (indent + step)
        if (
            isinstance(value, Mapping)
            and value
            and (levels > 0 or len(line) > _WIDTH or (literal and r"\n" in line))
        ):
            lines += [opening, *block(value, indent + step, step, levels - 1, literal)]
        elif isinstance(value, list) and len(value) > 1 and len(line) > _WIDTH and literal:
            lines += [opening, *(f"{margin}- {flow(item)}" for item in value)]
        elif isinstance(value, str) and literal and _can_be_literal(value):
            lines.append(opening + (" |" if value.endswith("\n") else " |-"))
            lines += [
                margin + text_line if text_line else "" for text_line in value.removesuffix("\n").split("\n")
            ]
        else:
            lines.append(line)
    return lines


def _can_be_literal(text: str) -> bool:
    is_clean = text.replace("\n", "").isprintable() and not text[:1].isspace() and not text.endswith("\n\n")
    return "\n" in text and is_clean
