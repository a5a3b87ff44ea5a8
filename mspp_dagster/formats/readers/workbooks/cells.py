"""Gathering a sheet's cells into a row, and the cells that have no value to give."""

from typing import NamedTuple

from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.limits import MAX_COLUMNS, MAX_LINE, TOO_LONG, TOO_WIDE
from mspp_dagster.formats.readers.text.records import WHITESPACE, TextRecord

DAMAGED = "the workbook is damaged or cut short."


class Fault(NamedTuple):
    """What is wrong with a cell. It is an error only in the header or the data, not in a title."""

    message: str


UNCALCULATED = Fault(
    "the formula has no stored result. Recalculate the workbook in a spreadsheet and save it."
)


def error_cell(text: str) -> Fault:
    return Fault(f"the cell holds the error {shown(text)}. Correct it or clear it.")


class RowInProgress:
    """The cells of a sheet's row that have been read so far."""

    def __init__(self, line: int, delivery: InputFile) -> None:
        self.line = line
        self.size = 0
        self._delivery = delivery
        self._fields: list[str] = []
        self._fault: str | None = None

    def put(self, position: int, value: str | Fault, times: int = 1) -> None:
        """Add a cell, or several alike.

        Cells come from left to right. An empty one costs nothing, wherever it claims to be.
        """
        if self._fault:
            return
        if isinstance(value, Fault):
            self._fault, value, times = value.message, "#", 1
        if not (value := value.strip(WHITESPACE)):
            return
        if position + times > MAX_COLUMNS:
            raise self._delivery.error(TOO_WIDE, self.line)
        if (gap := position - len(self._fields)) < 0:
            raise self._delivery.error(DAMAGED, self.line)
        self.size += gap + (len(value) + 1) * times
        if self.size > MAX_LINE + MAX_COLUMNS:
            raise self._delivery.error(TOO_LONG, self.line)
        self._fields += [""] * gap + [value] * times

    def record(self) -> TextRecord | None:
        return TextRecord(self.line, self._fields, self._fault) if self._fields else None
