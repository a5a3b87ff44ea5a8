"""A DBF's header: its fields, and the checks without which they could be read from the wrong bytes."""

import codecs
import re
import struct
from dataclasses import dataclass

from mspp_dagster.formats.readers.dbf.code_pages import ENCODINGS
from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.model.byte_order_marks import UTF8_OPTIONAL_MARK
from mspp_dagster.storage.files.companions import companions

_VERSIONS = {0x03, 0x30, 0x31, 0x32, 0x43, 0x63, 0x83, 0x8B, 0xCB, 0xE5, 0xF5, 0xFB}
_VISUAL_FOXPRO = (0x30, 0x31, 0x32)
_LENGTHS = {"I": 4, "Y": 8, "T": 8, "B": 8, "D": 8, "L": 1}


@dataclass(frozen=True)
class DbfField:
    """One field of a DBF: its name, its type's letter, and its bytes within a record."""

    name: str
    kind: str
    place: slice
    decimals: int
    null_bit: int
    """Its bit in Visual FoxPro's hidden field of flags, or zero."""
    short_bit: int
    """Likewise, for a varchar that does not fill its field and has its length in the last byte."""


@dataclass(frozen=True)
class DbfHeader:
    """What a DBF says of itself: its version, encoding and fields, and where its records lie."""

    version: int
    count: int
    start: int
    record_length: int
    encoding: str
    fields: list[DbfField]
    flags: slice


def read_header(delivery: InputFile) -> DbfHeader:
    with delivery.path.open("rb") as file:
        raw = file.read(1 << 16)
        if len(raw) < 33 or raw[0] not in _VERSIONS:
            raise delivery.error("this is not a DBF of dBase III to 5 or of FoxPro.")
        if raw[15]:
            raise delivery.error("the file is encrypted. Deliver it without a password.")
        count, start, length = struct.unpack_from("<LHH", raw, 4)
        encoding = _encoding(delivery, raw[29])
        fields, flags, needed = _fields(raw[:start], encoding, delivery)
        if needed != length:
            raise delivery.error(
                f"the header gives a record {length:,} bytes, but its fields add up to {needed:,}, "
                "so values would be read from the wrong places. Export the file again."
            )
        end = start + count * length
        size = delivery.path.stat().st_size
        file.seek(min(end, size))
        if size < end or (size >= end + length and file.read(1) not in b"\x1a\0"):
            held = max(size - start, 0) // length
            raise delivery.error(f"the header counts {count:,} records, but the file holds {held:,}.")
    return DbfHeader(raw[0], count, start, length, encoding, fields, flags)


def _fields(raw: bytes, encoding: str, delivery: InputFile) -> tuple[list[DbfField], slice, int]:
    fields, flags, offset, bit = [], slice(0), 1, 1
    for at in range(32, len(raw) - 31, 32):
        if raw[at] == 0x0D:
            break
        kind, length, decimals = chr(raw[at + 11]), raw[at + 16], raw[at + 17]
        try:
            name = raw[at : at + 11].partition(b"\0")[0].decode(encoding)
        except UnicodeError:
            raise delivery.error(not_decodable(encoding)) from None
        place, offset = slice(offset, offset + length), offset + length
        if kind == "0":
            flags = place
            continue
        if kind not in "CNFMV" and _LENGTHS.get(kind) != length:
            raise delivery.error(f"its type {shown(kind)} is not supported.", column=name)
        short_bit = bit if kind == "V" else 0
        bit <<= bool(short_bit)
        null_bit = bit if raw[0] in _VISUAL_FOXPRO and raw[at + 18] & 2 else 0
        bit <<= bool(null_bit)
        fields.append(DbfField(name, kind, place, decimals, null_bit, short_bit))
    if not fields:
        raise delivery.error("the header has no fields.")
    return fields, flags, offset


def not_decodable(encoding: str) -> str:
    return f"the text is not {encoding}. Set `encoding` under `read:`, such as `encoding: windows-1250`."


def _encoding(delivery: InputFile, code_page: int) -> str:
    named = delivery.options.encoding
    for path in companions(delivery.path):
        if path.suffix.lower() == ".cpg" and not named:
            with path.open(encoding=UTF8_OPTIONAL_MARK, errors="replace") as file:
                named = re.sub(r"(?i)^(ansi|oem)\s*", "", file.read(100).strip())
            named = re.sub(r"^8859-?", "iso8859-", named)
            named = f"cp{named}" if named.isdigit() else named
    if not named and code_page not in ENCODINGS:
        raise delivery.error(f"its code page ({code_page}) is not known. Set `encoding` under `read:`.")
    named = named or ENCODINGS[code_page]
    try:
        "".encode(named)
    except (LookupError, ValueError):
        raise delivery.error(
            f"{shown(named)} is not a known encoding. Set `encoding` under `read:`."
        ) from None
    return codecs.lookup(named).name
