"""A file to read, and how a message points into it."""

from dataclasses import dataclass, field
from pathlib import Path

from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers.stored_values import unmarked
from mspp_dagster.model.tables import ReadOptions, Shape

LINE_COLUMN = "_line"


@dataclass(frozen=True)
class ReadingFindings:
    """What reading notices besides the rows. Columns go by their lower-case names."""

    remarks: list[str] = field(default_factory=list)
    """For the person who loads the file."""
    zeros: dict[str, int | list[str]] = field(default_factory=dict)
    """The `codes.Zeros` of each column that became numbers, and could have been codes."""
    codes: set[str] = field(default_factory=set)
    """The columns of decimals that were kept as text."""
    updates: dict[str, bool] = field(default_factory=dict)
    """The SDMX files that are to be merged into earlier data, and whether each leaves a measure empty."""


@dataclass(frozen=True)
class InputFile:
    """A file to read, with the shape that it must have and the options for reading it."""

    path: Path
    name: str
    """How messages name the file."""
    shape: Shape
    options: ReadOptions
    with_line: bool = False
    """Whether the rows get a last column `_line`, with the place in the file where each starts."""
    as_text: bool = False
    """Whether no column of text gets a type, declared or not."""
    may_have_notes: bool = True
    """False for a piece of a longer file, whose last rows are not the end of a table."""
    most_rows: int | None = None
    """How many rows of text are read, so that a total below them has no bearing on the types."""
    without_first_row: bool = False
    """Whether the first row of data is left out, as a total."""
    respelled: set[str] = field(default_factory=set, compare=False)
    """Reading adds the lower-case names of the columns that lose an offset, a plus or a thousands mark."""
    findings: ReadingFindings = field(default_factory=ReadingFindings, compare=False)

    def error(self, message: str, line: int | None = None, column: str | None = None) -> DataError:
        return DataError(self._placed(message, line, column))

    def remark(self, message: str, line: int | None = None, column: str | None = None) -> None:
        if (remark := self._placed(message, line, column)) not in self.findings.remarks:
            self.findings.remarks.append(remark)

    def _placed(self, message: str, line: int | None, column: str | None) -> str:
        place = [self.name] if self.name else []
        if line:
            place.append(f"line {line}")
        if column:
            place.append(f"column {printable(column)}")
        return f"{', '.join(place)}: {message}"


def shown(value: str) -> str:
    """A piece of a file as a message quotes it: short, on one line, and harmless to a terminal."""
    return f'"{printable(value)}"'


def printable(text: str) -> str:
    start = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in unmarked(text[:60]))
    return f"{start}..." if len(text) > 60 else start
