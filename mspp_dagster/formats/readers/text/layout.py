"""Finding the delimiter and the header of a text file from its first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice, takewhile

from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.headings import loosely, required
from mspp_dagster.formats.readers.limits import MAX_LINE
from mspp_dagster.formats.readers.stored_values import STORED_MARK
from mspp_dagster.formats.readers.text.records import TextRecord, decoded, split

ROWS_INSPECTED = 100
_FIGURE = re.compile(f"[-+]?[0-9][-0-9.,/: {STORED_MARK}]*")
_PERIOD = re.compile(r"(19|20)[0-9]{2}(-[0-9]{2}){0,2}")


@dataclass(frozen=True)
class TextLayout:
    """How a text file splits under one delimiter: its header, where the data starts, and its width."""

    delimiter: str
    header: TextRecord | None
    start: int
    """The number of records above the data."""
    width: int
    """The number of fields in every row, which a trailing separator makes larger than the header's."""
    evidence: tuple[bool, bool, float, int]
    """How well the delimiter explains the file. The greatest wins."""


def find_layout(delivery: InputFile) -> TextLayout:
    with decoded(delivery) as file:
        opening = file.read(65_536)
    hint = re.match(r'"?sep=([^\r\n"])"?[,;\t]*(?![^\r\n])', opening, re.IGNORECASE)
    if given := delivery.options.delimiter or (hint and hint[1]):
        return _layout(delivery, given, bool(hint))
    layouts = [_layout(delivery, d, False) for d in "\t;|," if d == "," or d in opening]
    best, *others = sorted(layouts, key=lambda layout: layout.evidence, reverse=True)
    if not best.evidence[1]:
        # In a single column, commas between digits belong to numbers. A delimiter in most rows makes them
        # ragged: their header is more likely to be a title than the name of a column that holds it.
        figures = all(_FIGURE.fullmatch(line.strip()) for line in opening.splitlines() if "," in line)
        worst = min(layouts, key=lambda layout: layout.evidence[2])
        if worst.delimiter != "," and worst.evidence[2] <= 0.5:
            return worst
        tabbed = delivery.path.suffix.lower() == ".tsv" or (figures and "," in opening)
        return _layout(delivery, "\t" if tabbed else ",", False)
    # Without a header to tell, commas that all stand between digits are decimal marks.
    obvious = best.delimiter == "\t" or (not best.header and not re.search(r"(?<!\d),|,(?!\d)", opening))
    if others and others[0].evidence == best.evidence and not obvious:
        both = f"{shown(best.delimiter)} and {shown(others[0].delimiter)}"
        line = best.header.line if best.header else 1
        raise delivery.error(f"both {both} could separate the columns. Set `delimiter` under `read:`.", line)
    return best


def first_records(records: Iterable[TextRecord], count: int) -> tuple[list[TextRecord], bool]:
    """Up to `count` records, fewer if they are long, and whether those are all."""
    taken: list[TextRecord] = []
    size = 0
    for record in records:
        if len(taken) == count or size > MAX_LINE // 2:
            return taken, False
        taken.append(record)
        size += len(record.fields) + sum(map(len, record.fields))
    return taken, True


def extent(record: TextRecord) -> int:
    """The number of fields up to the last one that is filled."""
    return next((n for n in range(len(record.fields), 0, -1) if record.fields[n - 1]), 0)


def _layout(delivery: InputFile, delimiter: str, hinted: bool) -> TextLayout:
    options = delivery.options
    wanted = {loosely(name) for name in required(delivery.shape)}
    start = options.header - 1 if options.header else int(hinted)
    with decoded(delivery) as file:
        records = islice(split(file, delimiter, delivery), start, None)
        header = next(records, None) if options.header else None
        if options.header is None:
            top, _ = first_records(records, ROWS_INSPECTED)
            position = header_position(top, wanted)
            header = None if position is None else top[position]
            start += position or 0
        if options.header != 0 and not (header and extent(header)):
            raise delivery.error(
                f"row {options.header} is blank or absent, so it cannot be the `header`."
                if options.header
                else "there is no header, only blank rows."
            )
        start += options.skip + (1 if header else 0)
        file.seek(0)
        below = islice(split(file, delimiter, delivery), start, None)
        rows, _ = first_records(filter(extent, below), ROWS_INSPECTED)
    named = extent(header) if header else 0
    widths = Counter(len(row.fields) for row in rows if not row.fault)
    own = len(header.fields) if header else len(delivery.shape.columns)
    # Rows may all differ from the header by trailing separators, but not from each other: one row with an
    # extra empty field is what a stray delimiter looks like when the last column happens to be empty.
    possible = {len(row.fields) for row in rows if not header or extent(row) <= named <= len(row.fields)}
    width = max(possible | {own}, key=lambda w: (widths[w], w == own, -w))
    columns = named or width
    complete = bool(wanted and header and not header.fault and wanted <= set(map(loosely, header.fields)))
    several = columns > 1 or (width > 1 and bool(header))
    evidence = complete, several, widths[width] / len(rows) if rows else 1, named
    return TextLayout(delimiter, header, start, width, evidence)


def header_position(top: Sequence[TextRecord], wanted: set[str]) -> int | None:
    filled = [n for n, record in enumerate(top) if extent(record)]
    if not filled:
        return None
    untitled = next((n for n in filled[1:] if _follows_titles(top, n)), filled[0])
    if not wanted:
        return untitled
    # The row with most of the declared names. A title may be one of them, so a tie goes to the row below it.
    found = {n: len(wanted.intersection(map(loosely, top[n].fields))) for n in filled}
    sizes = [sum(map(bool, record.fields)) for record in top]
    # A row of data may hold a declared name as a value. It has figures, and is no wider than the rows above.
    eligible = [n for n in filled if not _has_figures(top[n]) or sizes[n] > max(sizes[:n], default=0)]
    return max(eligible, key=lambda n: (found[n], n == untitled, -n))


def _has_figures(record: TextRecord) -> bool:
    return any(_FIGURE.fullmatch(field) and not _PERIOD.fullmatch(field) for field in record.fields)


def _follows_titles(top: Sequence[TextRecord], position: int) -> bool:
    """Whether all above this row can only be titles. In doubt they are not, which ends in a ragged row."""
    row = top[position]
    if sum(map(bool, row.fields)) < 2 or row.fault or _has_figures(row):
        return False
    above = [record for record in top[:position] if extent(record)]
    below = [record for record in top[position + 1 :] if extent(record)]
    set_apart = not extent(top[position - 1])
    if any(extent(title) >= extent(row) for title in above):
        return False
    # Several rows of several cells may be a table of their own, unless they are comments or "Unit:,kg".
    prose = [t for t in above if not t.fields[0].startswith("#") and not t.fields[0].endswith(":")]
    if sum(sum(map(bool, title.fields)) > 1 for title in prose) > int(set_apart):
        return False
    if not below:
        return set_apart and all(extent(title) == 1 for title in above)
    # Notes below a blank row may outnumber the rows of a small table.
    adjoining = list(takewhile(extent, dropwhile(lambda record: not extent(record), top[position + 1 :])))
    return any(
        2 * sum(len(record.fields) >= extent(row) for record in rows) >= len(rows)
        for rows in (below, adjoining)
    )
