"""Characters that XML cannot hold, which an element with `escaped="true"` spells like `_x001A_`."""

import re

UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_NEEDS_ESCAPE = re.compile(rf"{UNWRITABLE.pattern}|_(?=x[0-9A-F]{{4}})")
_ESCAPE = re.compile("_x(00[0-9A-F]{2}|FFF[EF])_")


def escaped(text: str) -> str:
    """The text with each character that XML cannot hold spelled like `_x001A_`."""
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescaped(text: str) -> str:
    """The text that `escaped` was given."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
