"""XLSX, ODS and XLS: choosing the sheet. Each format only turns a sheet into numbered rows of text."""

from collections.abc import Mapping
from pathlib import Path

from mspp_dagster.storage.readers.delivery import Delivery, shown
from mspp_dagster.storage.readers.grid import grid_table
from mspp_dagster.storage.readers.headings import loosely
from mspp_dagster.storage.readers.staging import Rows
from mspp_dagster.storage.readers.text_table import TextTable


def sheet_table(sheets: Mapping[str, Rows], delivery: Delivery, folder: Path) -> TextTable:
    return grid_table(sheets[_chosen(sheets, delivery)], delivery, folder, stored_numbers=True)


def _chosen(sheets: Mapping[str, Rows], delivery: Delivery) -> str:
    if given := delivery.options.sheet:
        found = [given] if given in sheets else [name for name in sheets if loosely(name) == loosely(given)]
        if len(found) != 1:
            raise delivery.error(f"`sheet` is {shown(given)}, but the sheets are {_listed(list(sheets))}.")
        return found[0]
    filled = [name for name, rows in sheets.items() if len(sheets) == 1 or next(rows(), None)]
    if len(filled) > 1:
        raise delivery.error(f"several sheets hold data: {_listed(filled)}. Set `sheet` under `read:`.")
    if not filled:
        raise delivery.error("no sheet holds any data.")
    return filled[0]


def _listed(names: list[str]) -> str:
    return ", ".join(map(shown, names[:20])) + ", ..." * (len(names) > 20)
