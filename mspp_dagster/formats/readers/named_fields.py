"""A table from records that name their own fields, as in XML and JSON. Any record may bring a new column."""

from collections.abc import Callable, Iterator
from pathlib import Path

from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.headings import column_names, required
from mspp_dagster.formats.readers.limits import MAX_COLUMNS, TOO_WIDE
from mspp_dagster.formats.readers.staging import stage
from mspp_dagster.formats.readers.text.records import WHITESPACE, TextRecord
from mspp_dagster.formats.readers.text_table import TextTable

MAX_NAME = 1_000

Fields = list[tuple[str, str]]


def named_table(
    records: Callable[[], Iterator[tuple[int, Fields]]],
    delivery: InputFile,
    folder: Path,
    stored_numbers: bool,
) -> TextTable:
    positions: dict[str, int] = {}

    def admit(fields: Fields, line: int) -> None:
        for name, _ in fields:
            positions.setdefault(name, len(positions))
            if len(name) > MAX_NAME:
                raise delivery.error(
                    f"a name is longer than {MAX_NAME:,} characters, which is the limit.", line
                )
            if "\0" in name or name != name.encode(errors="replace").decode():
                raise delivery.error(f"{shown(name)} cannot be the name of a column.", line)
        if len(positions) > MAX_COLUMNS:
            raise delivery.error(TOO_WIDE, line)

    def rows() -> Iterator[TextRecord]:
        for line, fields in records():
            values = dict(fields)
            if not values.keys() <= positions.keys():
                admit(fields, line)
            if len(values) < len(fields):
                raise delivery.error(twice(fields), line)
            yield TextRecord(line, [values.get(name, "").strip(WHITESPACE) for name in positions])

    staged = stage(rows, delivery, folder)
    headings = [name.strip() or f"column_{n}" for n, name in enumerate(positions, 1)]
    if not (headings := headings or ([] if staged.sample else required(delivery.shape))):
        raise delivery.error("there are no records with fields, so the columns are not known.")
    names = dict(enumerate(column_names(headings, delivery)))
    return staged.table(names, point_is_usual=True, stored_numbers=stored_numbers)


def twice(fields: Fields) -> str:
    last = {name: n for n, (name, _) in enumerate(fields)}
    name = next(name for n, (name, _) in enumerate(fields) if last[name] != n)
    return f"the field {shown(name)} appears twice in one record."
