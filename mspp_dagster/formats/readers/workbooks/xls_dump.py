"""The program that `xls` runs: it writes each sheet's filled cells as JSON, and prints the sheets' names.

It imports nothing from the package, so that it starts quickly and its memory limit measures the workbook.
"""

import json
import sys
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

LOCKED, OVERSIZED = 3, 4
_MEMORY = 1 << 30


def _tagged(value: Any) -> dict[str, object]:
    if isinstance(value, datetime):
        return {"moment": value.isoformat()}
    if isinstance(value, date | time):
        return {"text": value.isoformat()}
    if isinstance(value, timedelta):
        return {"seconds": value.total_seconds()}
    return {"error": value.value}


def _dump(path: Path, folder: Path, room: int) -> int:
    from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum

    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY if ceiling < 0 else min(_MEMORY, ceiling), ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        with path.open("rb") as source:
            workbook = CalamineWorkbook.from_filelike(source)
    except PasswordError:
        return LOCKED
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    for n, name in enumerate(names):
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        rows: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        with (folder / f"sheet{n}.jsonl").open("w", encoding="ascii") as file:
            for line, row in enumerate(rows, 1):
                if cells := [(position, cell) for position, cell in enumerate(row) if cell != ""]:
                    room -= file.write(json.dumps([line, cells], default=_tagged, allow_nan=False) + "\n")
                    if room < 0:
                        return OVERSIZED
    print(json.dumps(names))
    return 0


if __name__ == "__main__":
    sys.exit(_dump(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))
