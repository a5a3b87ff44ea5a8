"""The byte order marks with which a text may start, and what they say about its encoding."""

import codecs
from typing import NamedTuple

UTF8_OPTIONAL_MARK = "utf-8-sig"
"""The codec that reads UTF-8 with or without a mark. Use it wherever a whole text is decoded."""

MARK_CHARACTER = "\ufeff"
"""What is left of a mark in a text that was decoded as plain UTF-8."""

MARK_BYTES = codecs.BOM_UTF8 + codecs.BOM_UTF16_LE
"""Every byte but zero that occurs in a mark, for `lstrip`."""

_READERS = {
    codecs.BOM_UTF32_LE: "utf-32",  # Before UTF-16, whose mark it starts with.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: UTF8_OPTIONAL_MARK,
}
_EDITABLE = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def marked_encoding(opening: bytes) -> str | None:
    """The codec that reads a text with these first four bytes and drops its mark. None if it has no mark."""
    return next((name for mark, name in _READERS.items() if opening.startswith(mark)), None)


def is_utf8(encoding: str) -> bool:
    """Whether this names UTF-8, with or without a mark."""
    return encoding.lower() in ("utf-8", "utf8", UTF8_OPTIONAL_MARK)


def has_utf16_mark(opening: bytes) -> bool:
    return opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def without_utf8_mark(opening: bytes) -> bytes:
    """The bytes after the mark of UTF-8, or all of them. It is for what cannot be decoded yet."""
    return opening.removeprefix(codecs.BOM_UTF8)


class TextEncoding(NamedTuple):
    """How a file turns text into bytes, so that an edit can be saved with the mark that the file had."""

    mark: bytes
    encoding: str

    @staticmethod
    def of(content: bytes) -> "TextEncoding":
        mark = next((mark for mark in _EDITABLE if content.startswith(mark)), b"")
        return TextEncoding(mark, _EDITABLE.get(mark, "utf-8"))

    def decode(self, content: bytes) -> str:
        return content[len(self.mark) :].decode(self.encoding, "replace")

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)
