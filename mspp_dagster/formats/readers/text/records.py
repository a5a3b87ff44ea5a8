"""Decoding a text file and splitting it into records, each with the line on which it starts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, TextIO

from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.limits import MAX_LINE, TOO_LONG
from mspp_dagster.model.byte_order_marks import marked_encoding

# Exactly what the engine's trim() removes, so that both ways of splitting a file give the same values.
SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
WHITESPACE = SPACES + "\t\r\n"

_QUOTED = re.compile(r'((?:[^"]++|"")*+)(" *)?')
_OPENING_QUOTE = re.compile(' *"')


class TextRecord(NamedTuple):
    """The fields of one record, with the line on which it starts."""

    line: int
    fields: list[str]
    fault: str | None = None
    """What is wrong with its last field. That is no error in a title, or while a delimiter is being tried."""


def encoding_of(delivery: InputFile) -> str:
    with delivery.path.open("rb") as file:
        opening = file.read(4)
    return marked_encoding(opening) or delivery.options.encoding or "utf-8"


@contextmanager
def decoded(delivery: InputFile) -> Iterator[TextIO]:
    encoding = encoding_of(delivery)
    example = "Set `encoding` under `read:`, such as `encoding: windows-1250`."
    try:
        file = delivery.path.open(encoding=encoding, newline="")
    except LookupError:
        raise delivery.error(f'"{encoding}" is not a known encoding. {example}') from None
    with file:
        try:
            yield file
        except UnicodeError:
            line = _undecodable_line(delivery, encoding)
            raise delivery.error(
                f"the text is not {encoding.removesuffix('-sig')}. {example}", line
            ) from None


def _undecodable_line(delivery: InputFile, encoding: str) -> int | None:
    """The decoder works in blocks and knows no lines, but two ways of passing over bad bytes part there."""
    reopen = partial(delivery.path.open, "r", encoding=encoding)
    with reopen(errors="replace") as marked, reopen(errors="ignore") as dropped:
        try:
            lines = enumerate(iter(partial(marked.readline, MAX_LINE), ""), 1)
            return next((number for number, text in lines if text != dropped.readline(MAX_LINE)), None)
        except UnicodeError:
            return None


def split(file: TextIO, delimiter: str, delivery: InputFile) -> Iterator[TextRecord]:
    """The records, blank ones included, with trimmed fields. It never reads ahead of the one it yields.

    The `csv` module would not do: it allows no spaces around quotes, and its size limit is process-wide.
    """
    lines = numbered_lines(file, delivery)
    for number, text in lines:
        if '"' in text:
            fields, fault = _split_quoted(text, lines, delimiter)
        else:
            fields, fault = text.rstrip("\r\n").split(delimiter), None
        yield TextRecord(number, [field.strip(SPACES) for field in fields], fault)


def numbered_lines(file: TextIO, delivery: InputFile) -> Iterator[tuple[int, str]]:
    for number, text in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if "\0" in text:
            message = "there are NUL bytes, so this is not text. If it is UTF-16, set `encoding: utf-16-le`"
            raise delivery.error(f"{message} under `read:`.", number)
        if len(text) > MAX_LINE:
            raise delivery.error(TOO_LONG, number)
        yield number, text


def _split_quoted(text: str, more: Iterator[tuple[int, str]], delimiter: str) -> tuple[list[str], str | None]:
    fields: list[str] = []
    at, size = 0, len(text)
    while True:
        if not (opening := _OPENING_QUOTE.match(text, at)) or text.startswith(delimiter, at):
            if (end := text.find(delimiter, at)) < 0:
                return [*fields, text[at:].rstrip("\r\n")], None
            fields.append(text[at:end])
            at = end + len(delimiter)
            continue
        parts, at = [], opening.end()
        while (quoted := _QUOTED.match(text, at)) and not quoted[2]:
            parts.append(quoted[1])
            text, at = next(more, (0, ""))[1], 0
            if not text:
                return [*fields, parts[0]], "a quote is opened and never closed."
            if (size := size + len(text)) > MAX_LINE:
                return [*fields, parts[0]], f"a quote is not closed, or {TOO_LONG}"
        assert quoted  # The pattern matches the empty string.
        fields.append("".join([*parts, quoted[1]]).replace('""', '"'))
        at = quoted.end(1) + 1 if delimiter == " " else quoted.end()
        if text[at : at + 1] in "\r\n":
            return fields, None
        if not text.startswith(delimiter, at):
            return fields, 'a quote is not closed, or one inside the field is not doubled ("").'
        at += len(delimiter)
