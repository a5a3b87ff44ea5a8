"""Handing rows that were split in Python to the engine, through a temporary file."""

import csv
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mspp_dagster.engines.quoting import file_literal
from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.limits import MAX_LINE, TOO_LARGE, TOO_LONG, allowance
from mspp_dagster.formats.readers.text.records import TextRecord
from mspp_dagster.formats.readers.text_table import TextTable

SAMPLE_ROWS = 1_000

Rows = Callable[[], Iterator[TextRecord]]
"""Reads a file from its start, with trimmed fields. A row may stop before its last empty fields."""


@dataclass(frozen=True)
class StagedText:
    """Rows of text in a temporary file, from which the engine reads them."""

    path: Path
    rows: Rows
    sample: list[TextRecord]
    width: int
    filled: set[int]
    """The positions that have a value in some row."""

    def query(self, positions: list[int]) -> str:
        width = max(self.width, max(positions) + 1)
        columns = ", ".join(["line: 'BIGINT'", *(f"f{n}: 'VARCHAR'" for n in range(width))])
        kept = ", ".join(f"coalesce(f{n}, '') AS c{position}" for position, n in enumerate(positions))
        # The limit counts characters, and the engine bytes. Only one thread can be sure where rows start.
        return (
            f"SELECT line, {kept} FROM read_csv({file_literal(self.path)}, columns = {{{columns}}}, "
            f"max_line_size = {5 * MAX_LINE}, buffer_size = {10 * MAX_LINE}, parallel = false, "
            "auto_detect = false, delim = ',', quote = '\"', escape = '\"', new_line = '\\n', "
            "header = false, null_padding = true, compression = 'none', hive_partitioning = false)"
        )

    def table(self, names: Mapping[int, str], *, point_is_usual: bool, stored_numbers: bool) -> TextTable:
        """The columns at these positions, under these names."""

        def picked(row: TextRecord) -> TextRecord:
            return TextRecord(row.line, [row.fields[n] if n < len(row.fields) else "" for n in names])

        return TextTable(
            names=list(names.values()),
            query=self.query(list(names)),
            sample=[picked(row).fields for row in self.sample],
            rows=lambda: map(picked, self.rows()),
            point_is_usual=point_is_usual,
            stored_numbers=stored_numbers,
        )


def stage(rows: Rows, delivery: InputFile, folder: Path) -> StagedText:
    path, room = folder / "staged.csv", allowance(delivery.path.stat().st_size)
    sample: list[TextRecord] = []
    blank: list[int] = []
    width = size = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        write = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
        for count, row in enumerate(rows()):
            line, fields, _ = row
            if sum(map(len, fields)) > MAX_LINE:
                raise delivery.error(TOO_LONG, line)
            try:
                size += write((line, *fields))
            except UnicodeEncodeError:
                raise delivery.error("a value holds half of a Unicode character.", line) from None
            if size > room:
                raise delivery.error(TOO_LARGE, line)
            if len(fields) > width:
                blank += range(width, len(fields))
                width = len(fields)
            if blank:
                blank = [n for n in blank if n >= len(fields) or not fields[n]]
            if count < SAMPLE_ROWS and size < 4 * MAX_LINE:
                sample.append(row)
    return StagedText(path, rows, sample, width, set(range(width)) - set(blank))
