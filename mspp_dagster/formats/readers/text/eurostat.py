"""Eurostat's TSV, which has its keys in one field, periods across, and flags after the values."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.headings import column_names
from mspp_dagster.formats.readers.staging import stage
from mspp_dagster.formats.readers.text.records import TextRecord, decoded, split
from mspp_dagster.formats.readers.text_table import TextTable
from mspp_dagster.model.byte_order_marks import without_utf8_mark

_CORNER = re.compile(rb"([\w,]+\\\w+) *\t")
_TIME = ("time", "time_period")
_CELL = re.compile(r"(:|[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?) *([A-Za-z@][A-Za-z@ ]*)?")


def is_eurostat(opening: bytes) -> bool:
    corner = _CORNER.match(without_utf8_mark(opening))
    return bool(corner and set(_TIME) & set(re.split(r"[,\\]", corner[1].decode().lower())))


def eurostat_table(delivery: InputFile, folder: Path) -> TextTable:
    """One row for each cell."""
    with decoded(delivery) as file:
        corner, *across = next(split(file, "\t", delivery)).fields
    keys = ["TIME_PERIOD" if key.lower() in _TIME else key for key in re.split(r"[,\\]", corner)]
    headings = [*keys, "OBS_VALUE", "OBS_FLAG"]
    names = column_names(headings, delivery, 1)
    if "" in across or len(set(across)) < len(across):
        raise delivery.error("a heading is empty or appears twice.", 1)
    staged = stage(lambda: _cells(delivery, len(keys) - 1, across), delivery, folder)
    table = staged.table(dict(enumerate(names)), point_is_usual=True, stored_numbers=False)
    types = {"TIME_PERIOD": None, "OBS_VALUE": "number"}
    implied = {name: types.get(heading, "text") for name, heading in zip(names, headings, strict=True)}
    return replace(table, implied=implied)


def _cells(delivery: InputFile, key_count: int, across: list[str]) -> Iterator[TextRecord]:
    with decoded(delivery) as file:
        for line, (key, *cells), fault in split(file, "\t", delivery):
            if line == 1 or not (key or any(cells) or fault):
                continue
            keys = [part.strip() for part in key.split(",")]
            if fault or (len(keys), len(cells)) != (key_count, len(across)):
                found = f"{len(keys)} keys and {len(cells)} values"
                raise delivery.error(
                    fault or f"the row has {found} instead of {key_count} and {len(across)}.", line
                )
            for heading, cell in zip(across, cells, strict=True):
                value, flag = parts.groups("") if (parts := _CELL.fullmatch(cell)) else (cell, "")
                yield TextRecord(line, [*keys, heading, "" if value == ":" else value, flag])
