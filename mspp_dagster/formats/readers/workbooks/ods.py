"""OpenDocument spreadsheets, streamed from their XML for the reasons given in `xlsx`."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from mspp_dagster.formats.readers.archives import opened_zip
from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.limits import MAX_LINE, TOO_LARGE, TOO_LONG, allowance
from mspp_dagster.formats.readers.staging import Rows
from mspp_dagster.formats.readers.stored_values import from_duration, from_moment
from mspp_dagster.formats.readers.text.records import TextRecord
from mspp_dagster.formats.readers.workbooks.cells import (
    DAMAGED,
    UNCALCULATED,
    Fault,
    RowInProgress,
    error_cell,
)
from mspp_dagster.formats.readers.workbooks.number_formats import plain
from mspp_dagster.formats.readers.xml.events import Tag, tags

_CELLS = ("table-cell", "covered-table-cell")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|Err:\d+")


def ods_sheets(delivery: InputFile) -> dict[str, Rows]:
    # All sheets are in one part, so the pass that finds their names also finds the empty ones.
    stream = _content(delivery)
    return {
        name: partial(_sheet, delivery, name) if _has_cells(stream) else partial(iter, ())
        for name in _sheet_names(stream)
    }


def _content(delivery: InputFile) -> Iterator[Tag]:
    with opened_zip(delivery) as archive, archive.open("content.xml") as file:
        yield from tags(file, delivery, with_lines=False)


def _sheet_names(stream: Iterator[Tag]) -> Iterator[str]:
    """Stops at the start of each sheet. A table without a name is the cache of a link."""
    for name, attributes, _, _ in stream:
        if name == "table" and attributes and "table:name" in attributes:
            yield attributes["table:name"]


def _has_cells(stream: Iterator[Tag]) -> bool:
    for name, attributes, _, _ in stream:
        if name == "table":
            break
        if name == "p" or (
            attributes and ("office:value-type" in attributes or "table:formula" in attributes)
        ):
            return True
    return False


def _sheet(delivery: InputFile, sheet: str) -> Iterator[TextRecord]:
    stream = _content(delivery)
    next(name for name in _sheet_names(stream) if name == sheet)
    try:
        yield from _rows(stream, delivery)
    except (LookupError, ValueError, OverflowError):
        raise delivery.error(DAMAGED) from None


def _rows(stream: Iterator[Tag], delivery: InputFile) -> Iterator[TextRecord]:
    room = allowance(delivery.path.stat().st_size)
    row, line, position, copies = RowInProgress(1, delivery), 1, 0, 1
    for name, attributes, _, _ in stream:
        if name in _CELLS and attributes is not None:
            times = _count(attributes, "table:number-columns-repeated")
            row.put(position, _value(attributes, _text(stream, delivery, line)), times)
            position += times
        elif name == "table-row" and attributes is not None:
            row, position = RowInProgress(line, delivery), 0
            copies = _count(attributes, "table:number-rows-repeated")
        elif name == "table-row":
            if record := row.record():
                # One attribute can repeat a row a billion times, so the size is known before it is spent.
                if (room := room - copies * (row.size + 3 * len(record.fields) + 10)) < 0:
                    raise delivery.error(TOO_LARGE, line)
                yield from (record._replace(line=line + n) for n in range(copies))
            line += copies
        elif name == "table":
            return


def _count(attributes: dict[str, str], name: str) -> int:
    if not 0 < (count := int(attributes.get(name, 1))) < 2**31:
        raise ValueError(count)
    return count


def _text(stream: Iterator[Tag], delivery: InputFile, line: int) -> str | None:
    """The text that a cell shows, if any, without comments and drawings. Takes the tags up to its end."""
    value, depth, paragraphs, in_paragraph = "", 0, 0, False
    for name, attributes, text, _ in stream:
        if in_paragraph:
            value += text
        if attributes is None:
            if (depth := depth - 1) < 0:
                break
            in_paragraph = in_paragraph and depth > 0
        elif (depth := depth + 1) == 1 and name == "p":
            if paragraphs:
                value += "\n"
            paragraphs, in_paragraph = paragraphs + 1, True
        elif in_paragraph and name == "s":
            value += " " * min(_count(attributes, "text:c"), MAX_LINE + 1)
        elif in_paragraph:
            value += {"tab": "\t", "line-break": "\n"}.get(name, "")
        if len(value) > MAX_LINE:
            raise delivery.error(TOO_LONG, line)
    return value if paragraphs else None


def _value(cell: dict[str, str], shown: str | None) -> str | Fault:
    text = shown or ""
    kind, is_formula = cell.get("office:value-type"), "table:formula" in cell
    if "error" in (kind, cell.get("calcext:value-type")) or (is_formula and _ERROR.fullmatch(text)):
        return error_cell(text)
    match kind:
        case "float" | "percentage" | "currency":
            if is_formula and not cell.get("office:value"):
                return UNCALCULATED
            number = plain(cell["office:value"])
            # A number that is shown with leading zeros is a code.
            return text if text.isdigit() and text.lstrip("0") == number else number
        case "date":
            return from_moment(datetime.fromisoformat(cell["office:date-value"]))
        case "time":
            if not (parts := _DURATION.fullmatch(cell["office:time-value"])):
                raise ValueError(kind)
            days, hours, minutes, seconds = map(float, parts.groups("0")[1:])
            duration = timedelta(days, seconds, hours=hours, minutes=minutes)
            return from_duration(-duration if parts[1] else duration)
        case "boolean":
            return cell["office:boolean-value"]
        case _ if is_formula and shown is None and "office:string-value" not in cell:
            return UNCALCULATED
    return cell.get("office:string-value") or text
