"""Subjects as an XLSX workbook, with a guide and drop-down lists for whoever fills it in."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from mspp_dagster.dq.exchange.workbook.cells import CLOSE, OPEN, to_cell
from mspp_dagster.dq.exchange.workbook.contents import Cells, contents
from mspp_dagster.dq.exchange.workbook.layout import DIMENSIONS, GUIDE, SHEETS, SUBJECTS, Sheet, SheetColumn
from mspp_dagster.errors import UsageError
from mspp_dagster.formats.exports.workbook import MAX_CHARACTERS
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.model.quality.entries import SubjectEntry

_SPARE_ROWS = 2_000
_INTRODUCTION = (
    "Fill in the sheets from left to right, save the workbook, and run: mspp dq import FILE",
    "An import replaces the whole definition of each subject that is listed here.",
    "You may add columns and sheets of your own, and a title above the headings.",
    f"A text between {OPEN} and {CLOSE} is read exactly, with any spaces or line breaks at its ends.",
)
_LISTED_ON = {"Subject": (SUBJECTS, "A"), "Dimension": (DIMENSIONS, "B")}


def write_definitions(subjects: Mapping[str, SubjectEntry], path: Path) -> None:
    """Write subjects to an XLSX file, after a sheet with the guide."""
    if path.suffix.lower() != ".xlsx":
        raise UsageError(f"{path.name}: a workbook is written as XLSX. Name it {path.stem}.xlsx.")
    rows: dict[Sheet, list[dict[str, str]]] = {sheet: [] for sheet in SHEETS}
    for name, subject in subjects.items():
        for sheet, cells in contents(subject):
            rows[sheet].append(_filled(name, cells))
    book = Workbook(str(path), {"in_memory": True})
    _write_guide(book)
    for sheet in SHEETS:
        _write_sheet(book, sheet, rows[sheet])
    try:
        book.close()
    except FileCreateError as error:
        raise UsageError(f"The workbook cannot be written: {error}.") from None


def _filled(subject: str, cells: Cells) -> dict[str, str]:
    filled = {key: to_cell(text) for key, text in {"Subject": subject, **cells}.items() if text is not None}
    for heading, text in filled.items():
        if len(text.encode("utf-16-le")) // 2 > MAX_CHARACTERS:
            raise UsageError(
                f"{heading} of {shown(subject)} is longer than a cell's {MAX_CHARACTERS:,} characters. "
                "Nothing was written: export the subject as DQME."
            )
    return filled


def _write_guide(book: Any) -> None:
    page, bold = book.add_worksheet(GUIDE), book.add_format({"bold": True})
    page.hide_gridlines(2)
    page.set_column(0, 0, 18)
    page.set_column(1, 1, 110)
    page.write_string(0, 0, "Data quality definitions", book.add_format({"bold": True, "font_size": 14}))
    page.write_column(1, 0, _INTRODUCTION)
    row = 1 + len(_INTRODUCTION)
    for sheet in SHEETS:
        page.write_row(row + 1, 0, [sheet.name, sheet.help], bold)
        row += 2
        for column in sheet.columns:
            if not column.is_rare:
                page.write_row(row, 0, [column.heading, column.help])
                row += 1


def _write_sheet(book: Any, sheet: Sheet, rows: list[dict[str, str]]) -> None:
    page = book.add_worksheet(sheet.name)
    # With the text format, a spreadsheet leaves 2014-03, 0.70 and a metric that starts with - as typed.
    text_style = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
    heading_style = book.add_format({"num_format": "@", "bold": True, "bg_color": "#DDE5F0", "bottom": 1})
    used = dict.fromkeys(heading for row in rows for heading in row)
    columns = {
        candidate.heading: candidate
        for candidate in sheet.columns
        if candidate.heading in used or not candidate.is_rare
    }
    columns |= {
        heading: SheetColumn(heading, "A parameter of the action.", 26)
        for heading in used
        if heading not in columns
    }
    page.freeze_panes(1, 0)
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    last = len(rows) + _SPARE_ROWS
    for position, column in enumerate(columns.values()):
        page.set_column(position, position, column.width, text_style)
        page.write_string(0, position, column.heading, heading_style)
        page.data_validation(0, position, 0, position, {"validate": "any", "input_message": column.help})
        if drop_down := _drop_down(sheet, column):
            page.data_validation(1, position, last, position, {"validate": "list", **drop_down})
        for number, row in enumerate(rows, 1):
            if column.heading in row:
                page.write_string(number, position, row[column.heading], text_style)


def _drop_down(sheet: Sheet, column: SheetColumn) -> dict[str, object] | None:
    if column.choices:
        return {"source": list(column.choices), "show_error": not column.is_open}
    home, letter = _LISTED_ON.get(column.heading, (sheet, ""))
    if home is sheet:
        return None
    return {"source": f"={home.name}!${letter}$2:${letter}${_SPARE_ROWS}", "show_error": False}
