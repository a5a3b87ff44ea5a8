"""A file to read, and how a message points into it."""

from dataclasses import dataclass
from pathlib import Path

from mspp_dagster.errors import DataError
from mspp_dagster.model.tables import ReadOptions, Shape

LINE_COLUMN = "_line"


@dataclass(frozen=True)
class Delivery:
    path: Path
    name: str
    """How messages name the file."""
    shape: Shape
    options: ReadOptions
    with_line: bool = False
    """Whether the rows get a last column `_line`, with the place in the file where each starts."""

    def error(self, message: str, line: int | None = None, column: str | None = None) -> DataError:
        place = [self.name, line and f"line {line}", column and f"column {_printable(column)}"]
        return DataError(f"{', '.join(part for part in place if part)}: {message}")


def shown(value: str) -> str:
    """A piece of a file as a message quotes it: short, on one line, and harmless to a terminal."""
    return f'"{_printable(value)}"'


def _printable(text: str) -> str:
    start = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:60])
    return start + "..." * (len(text) > 60)
