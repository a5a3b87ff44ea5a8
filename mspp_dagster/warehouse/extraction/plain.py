"""A quick way through CSV and JSON Lines that hold nothing unusual.

The readers of datasets define what a file means, and word its errors. Each block is first shown to be of a
form on which Polars agrees with them. At the first that is not, `NotPlain` hands the file over.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import polars as pl

from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.format_detection import Format
from mspp_dagster.formats.readers.headings import column_names
from mspp_dagster.formats.readers.limits import MAX_DEPTH, MAX_LINE
from mspp_dagster.formats.readers.named_fields import MAX_NAME
from mspp_dagster.formats.readers.stored_values import STORED_MARK
from mspp_dagster.formats.readers.text.layout import find_layout
from mspp_dagster.formats.readers.text.records import SPACES, WHITESPACE, encoding_of
from mspp_dagster.model.byte_order_marks import is_utf8, without_utf8_mark

_BLOCK = 1 << 23
_CACHED = 1 << 18
_SHAPES, _FIELDS = 16, 32
"""With more of either, patterns are slower than parsing JSON in Python."""
_VALUE = r'("(?:[^"\\\x00-\x1f]|\\.)*"|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+][0-9]+)?|true|false|null)'


class NotPlain(Exception):  # noqa: N818
    """The file holds something unusual, and must go to the readers of datasets."""


def plain_frames(delivery: InputFile, kind: Format, rows: int) -> Iterator[pl.DataFrame]:
    """A file's rows as text, in frames of at least so many rows. Raises NotPlain at the first doubt."""
    _require(is_utf8(encoding_of(delivery)))
    _require(not delivery.options.missing and kind in (Format.DELIMITED, Format.JSON_LINES))
    with _handing_over(), delivery.path.open("rb") as file:
        kind.check_options(delivery)
        if without_utf8_mark(file.read(3)):
            file.seek(0)
        if kind is Format.JSON_LINES:
            yield from _json_table(file, delivery).iter_slices(rows)
            return
        held: list[pl.DataFrame] = []
        for frame in _delimited_frames(file, delivery):
            if sum(map(len, held)) >= rows:
                yield pl.concat(held)
                held = []
            held.append(frame)
        _require(bool(held))
        yield pl.concat(held)


def _require(is_plain: bool) -> None:
    if not is_plain:
        raise NotPlain


@contextmanager
def _handing_over() -> Iterator[None]:
    try:
        yield
    except (DataError, pl.exceptions.PolarsError, ValueError, RecursionError):
        raise NotPlain from None


def _blocks(file: BinaryIO, heading: bytes) -> Iterator[bytes]:
    """Whole lines that end in a line feed.

    The heading keeps Polars from taking the first for a file's mark.
    """
    while start := file.read(_BLOCK):
        block = b"".join((heading, start, file.readline(MAX_LINE)))
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n")
        if not block.endswith(b"\n") or block.endswith(b"\n\n"):
            block = block.rstrip(b"\n") + b"\n"
        step = MAX_LINE // 2 - 1
        _require(all(block.find(b"\n", at, at + step) >= 0 for at in range(0, len(block), step)))
        _require(b"\r" not in block and b"\0" not in block)
        yield block


def _delimited_frames(file: BinaryIO, delivery: InputFile) -> Iterator[pl.DataFrame]:
    layout = find_layout(delivery)
    header, delimiter = layout.header, layout.delimiter
    if header is None or header.fault or layout.start != 1 or delimiter not in (",", ";", "\t", "|"):
        raise NotPlain
    _require(all(header.fields) and len(header.fields) == layout.width > 1)
    names = column_names(header.fields, delivery)
    first = file.readline(MAX_LINE).removesuffix(b"\n").removesuffix(b"\r")
    _require(b"\r" not in first and _are_rows(first + b"\n", delimiter, layout.width))
    for block in _blocks(file, f"{delimiter.join(f'c{n}' for n in range(layout.width))}\n".encode()):
        is_bare = block.isascii() and b'"' not in block
        _require((_are_bare_rows if is_bare else _are_rows)(block, delimiter, layout.width))
        frame = pl.read_csv(block, separator=delimiter, infer_schema=False)
        if not is_bare:
            frame = frame.select(pl.all().replace("", None))
        if frame["c0"].has_nulls():
            filled = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
            # Notes below a blank row would be the last rows, and leave fields empty.
            _require(filled.height == frame.height or not any(None in row for row in filled.tail(1).rows()))
            frame = filled
        frame.columns = names
        yield frame


def _are_rows(block: bytes, delimiter: str, width: int) -> bool:
    """Whether each line has all its fields, none of them padded, and quotes only around a whole field."""
    mark = f"\\x{ord(delimiter):02x}"

    def unpadded(excluded: str, also: str = "") -> str:
        edge = f"(?:[^{excluded}{SPACES}]{also})"
        return f"(?:{edge}(?:(?:[^{excluded}]{also})*{edge})?)?"

    bare, quoted = unpadded(f'"\\n{mark}'), unpadded('"\\n', '|""')
    field = f'(?:{bare}|"{quoted}")'
    pattern = rf"\A(?:{field}(?:{mark}{field}){{{width - 1}}}\n)*\z"
    return bool(pl.Series([block]).cast(pl.String).str.contains(pattern).item())


def _are_bare_rows(block: bytes, delimiter: str, width: int) -> bool:
    """The same for ASCII without quotes, in an eighth of the time.

    It counts the fields of all lines together. If one lacks any, another has too many, which Polars refuses.
    """
    codes, lines, marks = np.frombuffer(block, np.uint8), 0, 0
    for at in range(0, len(codes) - 1, _CACHED):
        some = codes[at : at + _CACHED + 1]
        is_end, is_mark, is_space = (some == ord(character) for character in ("\n", delimiter, " "))
        lines += int(np.count_nonzero(is_end[1:]))
        marks += int(np.count_nonzero(is_mark[1:]))
        is_end |= is_mark
        if (is_end[1:] & is_space[:-1]).any() or (is_end[:-1] & is_space[1:]).any():
            return False
    return marks == lines * (width - 1)


def _json_table(file: BinaryIO, delivery: InputFile) -> pl.DataFrame:
    """Lines of one shape, which is their keys in order, are split by one pattern."""
    positions: dict[str, int] = {}
    frames = []
    for block in _blocks(file, b"\n"):
        _require(STORED_MARK.encode() not in block)
        lines = pl.read_lines(block, name="line").filter(pl.col("line") != "").with_row_index("row")
        shaped = list[pl.DataFrame]()
        while lines.height:
            names: list[str] = []
            example = json.loads(lines["line"][0], object_pairs_hook=tuple)
            pattern = f"^ *{_pattern(example, '', names, 1)} *$"
            _require(len(shaped) < _SHAPES and 0 < len(set(names)) == len(names) <= _FIELDS)
            values = lines["line"].str.extract_groups(pattern).struct.unnest()
            fits = values.to_series().is_not_null()
            _require(fits[0])
            columns = (
                _text(column.filter(fits)).alias(str(positions.setdefault(name, len(positions))))
                for name, column in zip(names, values.iter_columns(), strict=True)
            )
            shaped.append(pl.DataFrame([lines["row"].filter(fits), *columns]))
            lines = lines.filter(~fits)
        frames += [pl.concat(shaped, how="diagonal").sort("row").drop("row")] if shaped else []
    _require(bool(frames))
    table = pl.concat(frames, how="diagonal")
    table.columns = column_names(list(positions), delivery)
    return table


def _pattern(record: object, prefix: str, names: list[str], depth: int) -> str:
    """For objects with the keys of this one. It adds the names of their columns to `names`."""
    if not isinstance(record, tuple) or depth >= MAX_DEPTH:
        raise NotPlain
    members = []
    for key, value in record:
        name = prefix + key
        _require(key.isprintable() and bool(key.strip()) and len(name) < MAX_NAME)
        if not isinstance(value, tuple):
            names.append(name)
        inner = _pattern(value, f"{name}_", names, depth + 1) if isinstance(value, tuple) else _VALUE
        members.append(f"{pl.escape_regex(json.dumps(key, ensure_ascii=False))} *: *{inner}")
    return rf"\{{ *{' *, *'.join(members)} *\}}"


def _text(values: pl.Series) -> pl.Series:
    """From JSON's spelling. A number keeps its digits."""
    texts = values.replace("null", None).str.strip_prefix('"').str.strip_suffix('"')
    if (escaped := texts.filter(texts.str.contains("\\", literal=True)).unique()).len():
        meant = [json.loads(f'"{text}"') for text in escaped]
        _require(not any(b"\0" in text.encode() or STORED_MARK in text for text in meant))
        texts = texts.replace(escaped, meant)
    return texts.str.strip_chars(WHITESPACE)
