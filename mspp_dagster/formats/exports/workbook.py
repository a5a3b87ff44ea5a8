"""Rows as one sheet of an XLSX workbook, written a row at a time."""

from collections import Counter
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import StorageError, UsageError
from mspp_dagster.formats.exports.cells import CellKind, kind_of

MAX_ROWS = 1_048_575
"""Below the header."""
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767

_INSTEAD = "Nothing was written: export it as .csv or .parquet."


def write_workbook(rows: Rows, path: Path) -> list[str]:
    """Write the rows as a workbook. Returns a warning for each column in which figures had to become text."""
    for noun, count, limit in (("columns", len(rows.columns), MAX_COLUMNS), ("rows", len(rows), MAX_ROWS)):
        if count > limit:
            raise UsageError(f"There are {count:,} {noun}, and a sheet holds {limit:,}. {_INSTEAD}")
    kinds = [kind_of(form) for form in rows.columns.values()]
    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    try:
        with Workbook(str(path), options) as book:
            as_text = _fill(book, rows, kinds)
    except FileCreateError as error:
        raise StorageError(f"The workbook cannot be written: {error}.") from None
    return [
        f"Column {name} has {kind.beyond}, in {as_text[column]:,} of its rows. "
        "They are written as text, which a spreadsheet's sums leave out."
        for column, (name, kind) in enumerate(zip(rows.columns, kinds, strict=True))
        if kind and as_text[column]
    ]


def _fill(book: Any, rows: Rows, kinds: list[CellKind | None]) -> Counter[int]:
    names, sheet = list(rows.columns), book.add_worksheet("Data")
    # With the text format, a code or a formula is still text after someone has edited its cell.
    text_style = book.add_format({"num_format": "@"})
    heading_style = book.add_format({"num_format": "@", "bold": True})
    styles = [kind and book.add_format({"num_format": kind.number_format}) for kind in kinds]
    booleans = {column for column, form in enumerate(rows.columns.values()) if form == "BOOLEAN"}

    def write_text(row: int, column: int, text: str, style: Any) -> None:
        # Excel counts in UTF-16, where a character may take two places.
        if len(text) > MAX_CHARACTERS // 2 and len(text.encode("utf-16-le")) // 2 > MAX_CHARACTERS:
            place = f"Row {row:,} of column {names[column]}" if row else f"Heading {column + 1}"
            raise UsageError(f"{place} is longer than a cell's {MAX_CHARACTERS:,} characters. {_INSTEAD}")
        sheet.write_string(row, column, text, style)

    sheet.freeze_panes(1, 0)
    for column, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        sheet.set_column(column, column, max(kind.width if kind else 14, min(len(name) + 2, 40)))
        write_text(0, column, name, heading_style)
    as_text: Counter[int] = Counter()
    for row, values in enumerate(rows.as_text(), 1):
        for column, text in enumerate(values):
            if text is None:
                continue
            kind = kinds[column]
            if kind and (number := kind.number(text)) is not None:
                sheet.write_number(row, column, number, styles[column])
            elif column in booleans:
                sheet.write_boolean(row, column, text == "true")
            else:
                as_text[column] += 1
                write_text(row, column, text, text_style)
    return as_text
