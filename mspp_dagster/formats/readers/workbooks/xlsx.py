"""XLSX, streamed from its XML.

A workbook library would hide what must be refused or kept here: it gives a formula without a result as an
empty cell, passes ids through a float, and allocates whatever range a sheet claims.
"""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial

from mspp_dagster.formats.readers.archives import opened_zip
from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.limits import MAX_LINE, TOO_LONG
from mspp_dagster.formats.readers.staging import Rows
from mspp_dagster.formats.readers.stored_values import from_moment
from mspp_dagster.formats.readers.text.records import TextRecord
from mspp_dagster.formats.readers.workbooks.cells import (
    DAMAGED,
    UNCALCULATED,
    Fault,
    RowInProgress,
    error_cell,
)
from mspp_dagster.formats.readers.workbooks.number_formats import Rendering, plain, rendering
from mspp_dagster.formats.readers.xml.events import Tag, tags

_ESCAPE = re.compile("_x(00[0-9A-Fa-f]{2})_")
_TRUE = ("1", "true")


@dataclass(frozen=True)
class _Workbook:
    """What all the sheets of a workbook share: its strings and its number formats."""

    strings: list[str]
    styles: dict[str, Rendering]
    awaits_calculation: bool
    """Programs that write formulas without computing them store a zero, and ask for a calculation on load."""


def xlsx_sheets(delivery: InputFile) -> dict[str, Rows]:
    with _well_formed(delivery):
        targets, kinds = {}, {}
        for name, found, _, _ in _part(delivery, "xl/_rels/workbook.xml.rels"):
            if name == "Relationship" and found:
                target = posixpath.normpath(posixpath.join("/xl", found["Target"])).lstrip("/")
                kind = found["Type"].rpartition("/")[2]
                kinds[kind] = target
                if kind == "worksheet":
                    targets[found["Id"]] = target
        parts, settings = {}, {}
        for name, found, _, _ in _part(delivery, "xl/workbook.xml"):
            if name == "sheet" and found:
                (link,) = (value for key, value in found.items() if key.endswith(":id"))
                parts[found["name"]] = targets.get(link)
            elif name in ("workbookPr", "calcPr") and found:
                settings.update(found)
        workbook = _Workbook(
            list(_strings(delivery, kinds["sharedStrings"])) if "sharedStrings" in kinds else [],
            _styles(delivery, kinds["styles"], settings.get("date1904") in _TRUE)
            if "styles" in kinds
            else {},
            settings.get("fullCalcOnLoad") in _TRUE,
        )
    return {name: partial(_rows, delivery, part, workbook) for name, part in parts.items() if part}


@contextmanager
def _well_formed(delivery: InputFile) -> Iterator[None]:
    try:
        yield
    except (LookupError, ValueError, OverflowError):
        raise delivery.error(DAMAGED) from None


def _part(delivery: InputFile, name: str) -> Iterator[Tag]:
    with opened_zip(delivery) as archive:
        spelled = {member.lower(): member for member in archive.namelist()}
        with archive.open(spelled[name.lower()]) as file:
            yield from tags(file, delivery, with_lines=False)


def _strings(delivery: InputFile, part: str) -> Iterator[str]:
    stream = _part(delivery, part)
    for name, attributes, _, _ in stream:
        if name == "si" and attributes is not None:
            yield _rich_text(stream, "si", delivery)


def _rich_text(stream: Iterator[Tag], closing: str, delivery: InputFile) -> str:
    value, phonetic = "", False
    for name, attributes, text, _ in stream:
        if name == closing:
            break
        if name == "rPh":
            phonetic = attributes is not None
        elif name == "t" and attributes is None and not phonetic and len(value := value + text) > MAX_LINE:
            raise delivery.error(TOO_LONG)
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value) if "_x" in value else value


def _styles(delivery: InputFile, part: str, from_1904: bool) -> dict[str, Rendering]:
    codes, formats, section = {}, [], None
    for name, found, _, _ in _part(delivery, part):
        if name in ("numFmts", "cellXfs"):
            section = None if found is None else name
        elif found is not None and (section, name) == ("numFmts", "numFmt"):
            codes[int(found["numFmtId"])] = found["formatCode"]
        elif found is not None and (section, name) == ("cellXfs", "xf"):
            formats.append(int(found.get("numFmtId", 0)))
    renderings = {number: rendering(number, codes.get(number), from_1904) for number in set(formats)}
    return {str(n): renderings[number] for n, number in enumerate(formats) if renderings[number] is not plain}


def _rows(delivery: InputFile, part: str, workbook: _Workbook) -> Iterator[TextRecord]:
    stream = _part(delivery, part)
    row, position = RowInProgress(0, delivery), -1
    with _well_formed(delivery):
        for name, attributes, _, _ in stream:
            if name == "c" and attributes is not None:
                place = attributes.get("r")
                position = _position(place.rstrip("0123456789")) if place else position + 1
                row.put(position, _cell(attributes, stream, workbook, delivery))
            elif name == "row" and attributes is not None:
                if not row.line < (line := int(attributes.get("r", row.line + 1))) < 2**31:
                    raise delivery.error(DAMAGED)
                row, position = RowInProgress(line, delivery), -1
            elif name == "row" and (record := row.record()):
                yield record
            elif name == "sheetData" and attributes is None:
                for _ in stream:  # The checksum is at the end.
                    pass


@lru_cache(maxsize=4096)
def _position(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(letters)
    return sum((ord(letter) - 64) * int(26**n) for n, letter in enumerate(reversed(letters))) - 1


def _cell(
    cell: dict[str, str], stream: Iterator[Tag], workbook: _Workbook, delivery: InputFile
) -> str | Fault:
    """Takes the tags up to the cell's end."""
    value, is_formula, kind = None, False, cell.get("t", "n")
    for name, attributes, text, _ in stream:
        if name == "v":
            value = text
        elif name == "c":
            break
        elif name == "f":
            is_formula = True
        elif name == "is" and attributes is not None:
            value = _rich_text(stream, "is", delivery)
    if is_formula and (value is None or (not value and kind != "str")):
        return UNCALCULATED
    if is_formula and value == "0" and workbook.awaits_calculation:
        return UNCALCULATED
    if kind == "e":
        return error_cell(value or "")
    if not value:
        return ""
    match kind:
        case "n":
            return workbook.styles.get(cell.get("s", "0"), plain)(value)
        case "s" if value.isdigit():
            return workbook.strings[int(value)]
        case "b":
            return "true" if value in _TRUE else "false"
        case "d":
            return from_moment(datetime.fromisoformat(value)) if "-" in value[:5] else value
        case "str" | "inlineStr":
            return value
    raise ValueError(kind)
