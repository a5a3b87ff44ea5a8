"""XLSX, ODS and XLS: choosing the sheet. Each format only turns a sheet into numbered rows of text."""

from collections.abc import Mapping
from pathlib import Path

from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.grid import grid_table, has_required_columns
from mspp_dagster.formats.readers.headings import loosely, required
from mspp_dagster.formats.readers.staging import Rows
from mspp_dagster.formats.readers.text_table import TextTable


def sheet_table(sheets: Mapping[str, Rows], delivery: InputFile, folder: Path) -> TextTable:
    return grid_table(sheets[_chosen(sheets, delivery)], delivery, folder, stored_numbers=True)


def _chosen(sheets: Mapping[str, Rows], delivery: InputFile) -> str:
    if given := delivery.options.sheet:
        found = [given] if given in sheets else [name for name in sheets if loosely(name) == loosely(given)]
        if len(found) != 1:
            raise delivery.error(f"`sheet` is {shown(given)}, but the sheets are {_listed(list(sheets))}.")
        return found[0]
    filled = [name for name, rows in sheets.items() if len(sheets) == 1 or next(rows(), None)]
    if len(filled) > 1:
        problem, advice = f"several sheets hold data: {_listed(filled)}.", "Set `sheet` under `read:`."
        if required(delivery.shape) and delivery.options.header != 0:
            fitting = [name for name in filled if has_required_columns(sheets[name], delivery)]
            if len(fitting) == 1:
                return fitting[0]
            problem = f"none of the sheets {_listed(filled)} has all the declared columns."
            if fitting:
                problem = f"several sheets have the declared columns: {_listed(fitting)}."
            else:
                advice = "To be told what one lacks, set `sheet` under `read:`."
        raise delivery.error(f"{problem} {advice}")
    if not filled:
        raise delivery.error("no sheet holds any data.")
    return filled[0]


def _listed(names: list[str]) -> str:
    return ", ".join(map(shown, names[:20])) + (", ..." if len(names) > 20 else "")
