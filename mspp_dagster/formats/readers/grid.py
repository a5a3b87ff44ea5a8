"""A table among numbered rows whose columns have fixed places: a sheet, or fixed-width text."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.footnotes import Footnotes, remark_on, with_blanks
from mspp_dagster.formats.readers.headings import column_names, loosely, required
from mspp_dagster.formats.readers.staging import Rows, StagedText, stage
from mspp_dagster.formats.readers.stored_values import unmarked
from mspp_dagster.formats.readers.text.layout import ROWS_INSPECTED, extent, first_records, header_position
from mspp_dagster.formats.readers.text.records import TextRecord
from mspp_dagster.formats.readers.text_table import TextTable


def grid_table(rows: Rows, delivery: InputFile, folder: Path, stored_numbers: bool) -> TextTable:
    """The table of text in a grid of rows, under its header.

    `rows` leaves blank rows out. A row with a fault ends at the field that has it.
    """
    header = _header(rows, delivery)
    given = list(map(unmarked, header.fields[: extent(header)])) if header else list(delivery.shape.columns)
    given = [heading.strip() for heading in given]
    above = (header.line if header else 0) + delivery.options.skip
    # A header that was only guessed may be a title, and then the rows are wider. A merged heading is too.
    guessed = delivery.options.header is None

    def body() -> Iterator[TextRecord]:
        # The fields of fixed-width text cut a note into pieces, so its reader has dropped them already.
        notes = Footnotes(delivery, len(given), is_ragged=True)
        below = (row for row in rows() if row.line > above)
        for row in below if delivery.options.widths else notes.dropped_from(with_blanks(below, above)):
            if row.fault:
                heading = "".join(given[len(row.fields) - 1 : len(row.fields)])
                raise delivery.error(row.fault, row.line, heading or str(len(row.fields)))
            if guessed and len(row.fields) > len(given) < (last := extent(row)):
                message = f"{shown(row.fields[last - 1])} has no heading. Add one, or set `header`"
                raise delivery.error(f"{message} under `read:`.", row.line, str(last))
            yield row
        remark_on(notes.found, delivery)

    def named(staged: StagedText) -> dict[int, str]:
        headings = dict(enumerate(given))
        kept = sorted(staged.filled | {n for n, heading in headings.items() if heading})
        if not kept:
            raise delivery.error("there are no rows, and no declared columns to stand in for a header.")
        spelled = [headings.get(n) or f"column_{n + 1}" for n in kept]
        return dict(zip(kept, column_names(spelled, delivery, header and header.line), strict=True))

    if header:  # A wrong header is better told before the faults that follow from it.
        column_names([heading for heading in given if heading], delivery, header.line)
    staged = stage(body, delivery, folder)
    if not header and given and staged.sample:
        _check_alignment(given, staged, delivery)
    return staged.table(named(staged), point_is_usual=False, stored_numbers=stored_numbers)


def has_required_columns(rows: Rows, delivery: InputFile) -> bool:
    try:
        header = _header(rows, delivery)
    except DataError:
        return False
    headings = {loosely(unmarked(heading)) for heading in header.fields} if header else set()
    return headings.issuperset(map(loosely, required(delivery.shape)))


def _header(rows: Rows, delivery: InputFile) -> TextRecord | None:
    if (number := delivery.options.header) == 0:
        return None
    if number:
        header = next(
            (row for row in takewhile(lambda r: r.line <= number, rows()) if row.line == number), None
        )
        if not header:
            raise delivery.error(f"row {number} is blank or absent, so it cannot be the `header`.")
    else:
        first, _ = first_records(rows(), ROWS_INSPECTED)
        width = max((len(row.fields) for row in first), default=0)
        top: list[TextRecord] = []
        for row in first:
            if top and row.line > top[-1].line + 1:
                top.append(TextRecord(row.line - 1, [""] * width))
            top.append(row._replace(fields=row.fields + [""] * (width - len(row.fields))))
        if (position := header_position(top, set(map(loosely, required(delivery.shape))))) is None:
            raise delivery.error("there is no header, only blank rows.")
        header = top[position]
    if header.fault:
        raise delivery.error(header.fault, header.line)
    return header


def _check_alignment(declared: list[str], staged: StagedText, delivery: InputFile) -> None:
    if 0 not in staged.filled and max(staged.filled) >= len(declared):
        raise delivery.error(
            f"the first column is empty, and `columns` would call it {declared[0]}. "
            "Without a header, declare every column, starting with the empty one."
        )
