"""XLS, through Calamine in a process of its own.

Calamine allocates each sheet's whole range, and aborts when it cannot. A file of a few hundred bytes can ask
for gigabytes, which must cost no more than a refusal.
"""

import json
import struct
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.limits import TOO_LARGE, allowance
from mspp_dagster.formats.readers.staging import Rows
from mspp_dagster.formats.readers.stored_values import from_duration, from_float, from_moment
from mspp_dagster.formats.readers.text.records import TextRecord
from mspp_dagster.formats.readers.workbooks import xls_dump
from mspp_dagster.formats.readers.workbooks.cells import DAMAGED, Fault, RowInProgress, error_cell
from mspp_dagster.formats.readers.workbooks.xls_formats import XlsCodes


def xls_sheets(delivery: InputFile, folder: Path) -> dict[str, Rows]:
    room = allowance(delivery.path.stat().st_size)
    # -P keeps the script's neighbours from shadowing the libraries that it imports.
    command = [sys.executable, "-P", xls_dump.__file__, str(delivery.path), str(folder), str(room)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        reasons = {
            xls_dump.LOCKED: "the workbook is encrypted. Deliver it without a password.",
            xls_dump.OVERSIZED: TOO_LARGE,
        }
        otherwise = f"{DAMAGED[:-1]}, or it needs more than 1 GB of memory, which is the limit."
        raise delivery.error(reasons.get(done.returncode, otherwise))
    names = json.loads(done.stdout)
    try:
        codes = XlsCodes(delivery.path)
    except (struct.error, ValueError):
        raise delivery.error(DAMAGED) from None
    return {name: partial(_rows, folder, sheet, codes, delivery) for sheet, name in enumerate(names)}


def _rows(folder: Path, sheet: int, codes: XlsCodes, delivery: InputFile) -> Iterator[TextRecord]:
    renderings = codes.in_sheet(sheet)
    with (folder / f"sheet{sheet}.jsonl").open(encoding="ascii") as file:
        for line, cells in map(json.loads, file):
            row = RowInProgress(line, delivery)
            for position, cell in cells:
                as_code = renderings.get((line, position)) if type(cell) in (int, float) else None
                row.put(position, as_code(str(cell)) if as_code else _text(cell))
            if record := row.record():
                yield record


def _text(cell: object) -> str | Fault:
    match cell:
        case bool():
            return str(cell).lower()
        case float():
            return from_float(cell)
        case {"moment": str(moment)}:
            return from_moment(datetime.fromisoformat(moment))
        case {"seconds": float(seconds)}:
            return from_duration(timedelta(seconds=seconds))
        case {"error": str(error)}:
            return error_cell(error)
        case {"text": str(text)}:
            return text
    return str(cell)
