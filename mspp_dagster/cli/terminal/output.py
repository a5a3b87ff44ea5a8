"""Everything that reaches the terminal. Results go to standard output and messages to standard error."""

import re
import shutil
import sys
import unicodedata
from collections.abc import Sequence
from datetime import datetime

import typer

from mspp_dagster.project.json_results import spell

FAILED, WRONG, REFUSED = 1, 2, 3
"""The exit codes: work failed, the command or the model is wrong, and work was refused."""

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CELL_WIDTH = 60


def plain(text: object) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def say(text: object = "") -> None:
    print(plain(text))


def tell(text: object) -> None:
    sys.stdout.flush()
    print(plain(text), file=sys.stderr)


def named(name: str | None, period: str | None) -> str:
    return f"{name} {period}" if period else str(name)


def moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}"


def terminal_width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[object]], clip: bool = False, indent: str = ""
) -> None:
    """Columns of numbers are set flush right. With `clip`, long cells are cut short."""
    numeric = [
        all(isinstance(row[index], int | float | None) or hasattr(row[index], "quantize") for row in rows)
        for index in range(len(header))
    ]
    lines = [[_cell(value, clip) for value in row] for row in [header, *rows]]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        padded = (
            " " * (width - _width(cell)) + cell if right else cell + " " * (width - _width(cell))
            for cell, width, right in zip(line, widths, numeric, strict=True)
        )
        text = indent + "  ".join(padded).rstrip()
        typer.echo(typer.style(text, bold=True) if number == 0 else text)


def print_filled(header: Sequence[str], rows: Sequence[Sequence[object]], clip: bool = False) -> None:
    """A table without the columns that are empty throughout."""
    kept = [index for index in range(len(header)) if any(row[index] not in (None, "") for row in rows)]
    if kept:
        print_table([header[index] for index in kept], [[row[index] for index in kept] for row in rows], clip)


def _cell(value: object, clip: bool) -> str:
    text = "" if value is None else plain(value).replace("\n", r"\n").replace("\t", r"\t")
    return text[: _CELL_WIDTH - 1] + "…" if clip and len(text) > _CELL_WIDTH else text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c)
    )


def print_json(value: object) -> None:
    sys.stdout.writelines(spell(value))
    sys.stdout.write("\n")
