"""dBase and FoxPro tables. Their header gives each column's type, which stands in for a declaration."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from mspp_dagster.formats.readers.dbf.header import DbfField, DbfHeader, not_decodable, read_header
from mspp_dagster.formats.readers.dbf.memos import Memos, opened_memos
from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.headings import column_names
from mspp_dagster.formats.readers.limits import MAX_LINE, TOO_LONG
from mspp_dagster.formats.readers.staging import stage
from mspp_dagster.formats.readers.stored_values import from_digits, from_float, from_moment
from mspp_dagster.formats.readers.text.records import SPACES, TextRecord
from mspp_dagster.formats.readers.text_table import TextTable

_TYPES = {"D": "date", "T": "timestamp", "L": "boolean", "I": "integer", "Y": "number", "B": "number"}
_NUMBER = re.compile(r"(?:\+|(-))?0*([0-9]*)(?:[.,]([0-9]*))?([eE][-+]?[0-9]+)?")
_LOGICAL = {**dict.fromkeys("TtYy", "true"), **dict.fromkeys("FfNn", "false"), "?": ""}
_JULIAN_DAY_OF_YEAR_1 = 1_721_426


def dbf_table(delivery: InputFile, folder: Path) -> TextTable:
    header = read_header(delivery)
    names = column_names([field.name or f"column_{n}" for n, field in enumerate(header.fields, 1)], delivery)
    staged = stage(lambda: _records(delivery, header), delivery, folder)
    table = staged.table(dict(enumerate(names)), point_is_usual=False, stored_numbers=True)
    return replace(table, implied=dict(zip(names, map(_type, header.fields), strict=True)))


def _type(field: DbfField) -> str | None:
    if field.kind not in "NF":
        return _TYPES.get(field.kind, "text")
    # A wide field without decimals may hold ids too long for an integer, so its values decide.
    return "number" if field.decimals else None


def _records(delivery: InputFile, header: DbfHeader) -> Iterator[TextRecord]:
    missing = delivery.options.missing
    with delivery.path.open("rb") as file, opened_memos(delivery, header) as memos:
        file.seek(header.start)
        for number in range(1, header.count + 1):
            raw = file.read(header.record_length)
            if raw.startswith(b"*"):
                continue
            if len(raw) < header.record_length or raw[0] not in b" \0":
                raise delivery.error(
                    "the record is marked neither live nor deleted, so it is damaged.", number
                )
            flags = int.from_bytes(raw[header.flags], "little")
            values, size = [], 0
            for field in header.fields:
                content = b"" if flags & field.null_bit else raw[field.place]
                if content and flags & field.short_bit:
                    content = content[: content[-1]]
                try:
                    values.append(_text(field, content, header.encoding, memos, missing) if content else "")
                except UnicodeError:
                    raise delivery.error(not_decodable(header.encoding), number, field.name) from None
                except ValueError as error:
                    raise delivery.error(str(error), number, field.name) from None
                if (size := size + len(values[-1])) > MAX_LINE:
                    raise delivery.error(TOO_LONG, number)
            yield TextRecord(number, values)


def _text(field: DbfField, content: bytes, encoding: str, memos: Memos, missing: tuple[str, ...]) -> str:
    if field.kind in "CV":
        return content.rstrip(b"\0 ").decode(encoding).strip(SPACES)
    if field.kind in "IYBT":
        return _binary(field.kind, content)
    text = content.strip(b"\0 ").decode("latin-1")
    if field.kind == "M":
        if len(content) != 4 and not re.fullmatch("[0-9]{0,10}", text):
            raise ValueError(f"{shown(text)} does not point to a memo.")
        block = int.from_bytes(content, "little") if len(content) == 4 and text else int(text or 0)
        return memos(block).decode(encoding).strip(SPACES) if block else ""
    if not text or text in missing:
        return ""
    if field.kind == "L":
        return _LOGICAL.get(text, text)
    if field.kind == "D":
        return "" if text == "00000000" else f"{text[:4]}-{text[4:6]}-{text[6:]}"
    # Asterisks mean an overflow to dBase, and no value to GIS programs.
    if not (parts := _NUMBER.fullmatch(text)) or not re.search("[0-9]", text.lower().partition("e")[0]):
        raise ValueError(f"{shown(text)} is not a number. If it stands for no value, list it in `missing`.")
    sign, whole, fraction, exponent = parts.groups("")
    decimals = f".{fraction}" if fraction else ""
    return from_digits(f"{sign}{whole or 0}{decimals}{exponent}")


def _binary(kind: str, content: bytes) -> str:
    if kind == "B":
        (value,) = struct.unpack("<d", content)
        if not math.isfinite(value):
            raise ValueError(f"{value} is not a number.")
        return from_float(value)
    if kind != "T":
        whole = int.from_bytes(content, "little", signed=True)
        return str(whole) if kind == "I" else from_digits(f"{Decimal(whole).scaleb(-4):f}")
    day, milliseconds = struct.unpack("<LL", content)
    if not day or content.isspace():
        return ""
    try:
        return from_moment(datetime.min + timedelta(day - _JULIAN_DAY_OF_YEAR_1, milliseconds=milliseconds))
    except OverflowError:
        raise ValueError("the timestamp is damaged.") from None
