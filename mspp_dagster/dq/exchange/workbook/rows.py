"""The rows of each sheet by their headings, wherever on the sheet those stand."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from mspp_dagster.dq.exchange.limits import MAX_HELD_CHARACTERS, MAX_SHEET_ROWS
from mspp_dagster.dq.exchange.names import MessagePlace, parted
from mspp_dagster.dq.exchange.workbook.cells import from_cell, number_in
from mspp_dagster.dq.exchange.workbook.layout import ACTIONS, PARAMETER, SHEETS, SUBJECTS, Sheet
from mspp_dagster.errors import DataError, UsageError, suggest
from mspp_dagster.formats.readers.delivery import InputFile, printable, shown
from mspp_dagster.formats.readers.format_detection import Format, format_of
from mspp_dagster.formats.readers.headings import loosely
from mspp_dagster.formats.readers.staging import Rows
from mspp_dagster.formats.readers.text.records import TextRecord
from mspp_dagster.formats.readers.workbooks.ods import ods_sheets
from mspp_dagster.formats.readers.workbooks.xls import xls_sheets
from mspp_dagster.formats.readers.workbooks.xlsx import xlsx_sheets
from mspp_dagster.model.tables import ReadOptions, Shape

_TITLE_ROWS = 30
_FLAGS = dict.fromkeys(["yes", "y", "true", "1"], True) | dict.fromkeys(["no", "n", "false", "0"], False)


@dataclass(frozen=True)
class Row(MessagePlace):
    """One row of a sheet, whose cells are asked for by heading."""

    sheet: Sheet
    cells: Mapping[str, str]
    """Those that are filled, by heading."""

    def text(self, heading: str) -> str | None:
        """A cell's text, or None if it is empty."""
        return from_cell(self.cells[heading]) if heading in self.cells else None

    def needed(self, heading: str) -> str:
        """A cell's text. Raises UsageError if it is empty."""
        if (text := self.text(heading)) is None:
            raise self.error(f"{heading} is empty. Fill it in, or delete the row.")
        return text

    def names(self, heading: str) -> list[str]:
        """The names that a cell lists."""
        return parted(self.text(heading) or "", self)

    def number(self, heading: str) -> str:
        """A cell's number in the model's spelling. Raises UsageError if it is empty."""
        self.needed(heading)
        return number_in(self.cells[heading], self)

    def choice(self, heading: str) -> str | None:
        """A cell's choice, in lower case. Any other text is refused, unless the column takes other values."""
        [column] = (column for column in self.sheet.columns if column.heading == heading)
        if (text := self.text(heading)) is None or (column.is_open and text.lower() not in column.choices):
            return text
        if text.lower() not in column.choices:
            raise self.error(f"{heading} is {shown(text)}.{suggest(text[:100], column.choices)}")
        return text.lower()

    def flag(self, heading: str) -> bool | None:
        """A cell's yes or no, or None if it is empty."""
        if (text := self.text(heading)) is not None and text.lower() not in _FLAGS:
            raise self.error(f"{heading} is {shown(text)}. Write yes or no.")
        return None if text is None else _FLAGS[text.lower()]


def rows_by_sheet(path: Path, folder: Path) -> dict[Sheet, list[Row]]:
    """The rows of each known sheet of a workbook. Raises UsageError if it lists no subject."""
    found: dict[Sheet, list[Row]] = {}
    try:
        for name, records in _sheets(InputFile(path, path.name, Shape(), ReadOptions()), folder).items():
            place = f"{path.name}, sheet {printable(name)}"
            sheet = next((candidate for candidate in SHEETS if _key(candidate.name) == _key(name)), None)
            if sheet is None or sheet in found:
                _refuse_if_ours(records(), place)
            else:
                found[sheet] = list(_rows(records(), sheet, place))
    except DataError as error:
        raise UsageError(str(error)) from None
    if not found.get(SUBJECTS):
        raise UsageError(f"{path.name}: there is no sheet {SUBJECTS.name} that lists a subject. Fill one in.")
    return {sheet: found.get(sheet, []) for sheet in SHEETS}


def _sheets(delivery: InputFile, folder: Path) -> Mapping[str, Rows]:
    match format_of(delivery):
        case Format.XLSX:
            return xlsx_sheets(delivery)
        case Format.ODS:
            return ods_sheets(delivery)
        case Format.XLS:
            return xls_sheets(delivery, folder)
    raise delivery.error("this is not a workbook. Save it as XLSX or ODS.")


def _key(name: str) -> str:
    return re.sub(r"[ *:-]", "", loosely(name))


def _lacking(sheet: Sheet, record: TextRecord) -> list[str]:
    present = set(map(_key, record.fields))
    return [
        column.heading for column in sheet.columns if column.required and _key(column.heading) not in present
    ]


def _refuse_if_ours(records: Iterator[TextRecord], place: str) -> None:
    """Other sheets are the user's own, but passing over a renamed one would drop part of a definition."""
    for record in islice(records, _TITLE_ROWS):
        for sheet in SHEETS:
            if sheet is not SUBJECTS and not _lacking(sheet, record):
                raise UsageError(
                    f"{place}, row {record.line}: these are the headings of the sheet {sheet.name}. "
                    "Keep all such rows on one sheet of that name."
                )


def _rows(records: Iterator[TextRecord], sheet: Sheet, place: str) -> Iterator[Row]:
    top = list(islice(records, _TITLE_ROWS))
    if not top:
        return
    known = {_key(column.heading) for column in sheet.columns}
    header = max(top, key=lambda record: len(known.intersection(map(_key, record.fields))))
    headings = _headings(header, sheet, MessagePlace(f"{place}, row {header.line}"))
    size = 0
    for part in (top[top.index(header) + 1 :], records):
        for record in part:
            cells = {headings[n]: cell for n, cell in enumerate(record.fields) if cell and n in headings}
            row = Row(f"{place}, row {record.line}", sheet, cells)
            if record.fault:
                raise row.error(record.fault)
            size += sum(map(len, cells.values()))
            if record.line - header.line > MAX_SHEET_ROWS or size > MAX_HELD_CHARACTERS:
                limit = f"{MAX_SHEET_ROWS:,} rows or {MAX_HELD_CHARACTERS:,} characters"
                raise row.error(f"the sheet has more than {limit}, which is the limit.")
            if cells and record.fields != header.fields:
                yield row


def _headings(header: TextRecord, sheet: Sheet, row: MessagePlace) -> dict[int, str]:
    """By position, in the layout's spelling. The user's own columns are left out."""
    if header.fault:
        raise row.error(header.fault)
    known = {_key(column.heading): column.heading for column in sheet.columns}
    absent = known.keys() - set(map(_key, header.fields))
    headings: dict[int, str] = {}
    for position, given in enumerate(header.fields):
        heading = known.get(_key(given))
        if sheet is ACTIONS and given.lower().startswith(PARAMETER.lower()):
            heading = PARAMETER + from_cell(given[len(PARAMETER) :].strip())
        if heading in headings.values():
            raise row.error(f"the heading {shown(given)} appears twice. Keep one.")
        if heading:
            headings[position] = heading
        elif close := get_close_matches(_key(given[:100]), absent, 1, 0.8):
            raise row.error(
                f'{shown(given)} is not a heading. Write "{known[close[0]]}", or something unlike it.'
            )
    if lacking := _lacking(sheet, header):
        raise row.error(f'there is no column "{lacking[0]}". Add it, as in the template.')
    return headings
