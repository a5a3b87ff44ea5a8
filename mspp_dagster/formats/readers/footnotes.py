"""Notes below a blank row at the end of a table, which are not data."""

import re
from collections.abc import Iterable, Iterator, Sequence

from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.stored_values import STORED_MARK
from mspp_dagster.formats.readers.text.records import TextRecord

MAX_NOTES = 200
_ROWS_COMPARED = 1_000
_FIGURE = re.compile(f"[-+(]?[.,]?[0-9][-0-9.,/:%)eE+ {STORED_MARK}]*")
_DATE = re.compile(r"(19|20)[0-9]{2}([-/.][0-9]{1,2}){0,2}( [0-9:]+)?|([0-9]{1,2}[-/.]){2}(19|20)[0-9]{2}")
_MARKED = re.compile(r"[#*©†¹²³]|\(?\w{1,2}\) |[^\W\d][\w .()/-]{2,30}:( |$)")
"""How notes start: `Source: `, `* `, `(1) `."""


class Footnotes:
    """A filter that tells notes from data by the rows above them. In doubt a row is data."""

    def __init__(
        self, delivery: InputFile, width: int, is_ragged: bool, above: Iterable[Sequence[str]] = ()
    ) -> None:
        """`is_ragged` says that a row of data may stop before its last empty fields, as in a sheet."""
        self.found: list[TextRecord] = []
        self._width, self._is_ragged = width, is_ragged
        self._most = MAX_NOTES if delivery.may_have_notes else 0
        self._above = list(above)

    def dropped_from(self, records: Iterable[TextRecord]) -> Iterator[TextRecord]:
        """The records without the blank ones, and without the notes, which end up in `found`."""
        held: list[TextRecord] = []
        is_apart = False
        for record in records:
            if not record.fault and not any(record.fields):
                is_apart = True
                continue
            if is_apart:
                if len(held) < self._most and self._is_note(record, follows_note=bool(held)):
                    held.append(record)
                    continue
                yield from held
                held, is_apart = [], False
            if len(self._above) < _ROWS_COMPARED:
                self._above.append(record.fields)
            yield record
        self.found = held

    def _column(self, position: int) -> list[str]:
        return [row[position] for row in self._above if position < len(row) and row[position]]

    def _is_note(self, record: TextRecord, follows_note: bool) -> bool:
        cells = {position: field for position, field in enumerate(record.fields) if field}
        if record.fault:
            return False
        position, first = next(iter(cells.items()))
        above = self._column(position)
        is_marked = bool(_MARKED.match(first)) and not any(map(_MARKED.match, above))
        is_longer = bool(self._above) and len(first) > max(map(len, above), default=0)
        has_words = re.search(r"[^\W\d]{3}", first) is not None
        if self._width == 1:
            is_under_figures = len(above) > 1 and all(re.search(r"\d", value) for value in above)
            is_prose = has_words and " " in first and not re.search(r"\d|  ", first)
            return bool(above) and (is_marked or (is_prose and is_under_figures))
        if len(cells) == 1:
            return is_marked or (has_words and (follows_note or is_longer or " " in first))
        could_be_data = len(record.fields) == self._width or (self._is_ragged and max(cells) < self._width)
        if is_marked and not could_be_data:
            return True
        if any(_FIGURE.fullmatch(cell) and not _DATE.fullmatch(cell) for cell in list(cells.values())[1:]):
            return False
        is_prose = follows_note or (is_longer and first.count(" ") >= 2)
        return is_marked or (is_prose and (not could_be_data or self._has_words_under_figures(cells)))

    def _has_words_under_figures(self, cells: dict[int, str]) -> bool:
        return any(
            re.search(r"[^\W\d][^\d]{3}", cell)
            and (above := self._column(n))
            and all(map(_FIGURE.fullmatch, above))
            for n, cell in cells.items()
        )


def remark_on(notes: Sequence[TextRecord], delivery: InputFile) -> None:
    if not notes:
        return
    start = shown(next(filter(None, notes[0].fields)))
    what = f"the note {start} below the table was"
    if len(notes) > 1:
        what = f"{len(notes)} rows of notes below the table, from {start} on, were"
    delivery.remark(f"{what} left out.", notes[0].line)


def with_blanks(rows: Iterable[TextRecord], after: int) -> Iterator[TextRecord]:
    """The rows, numbered one by one from `after`, with a blank record wherever a number is passed over."""
    for row in rows:
        if row.line > after + 1:
            yield TextRecord(row.line - 1, [])
        after = row.line
        yield row
