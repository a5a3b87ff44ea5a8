"""Delimited text.

`records.split` defines what a file means and knows its lines. The engine's parser is many times faster, so a
long file goes to it first. Whatever it rejects, or would take differently, is split here and rewritten.
"""

import io
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import duckdb

from mspp_dagster.engines.quoting import file_literal, literal
from mspp_dagster.formats.readers import staging
from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.footnotes import Footnotes, remark_on
from mspp_dagster.formats.readers.headings import column_names
from mspp_dagster.formats.readers.limits import MAX_LINE
from mspp_dagster.formats.readers.text.layout import TextLayout, extent, find_layout, first_records
from mspp_dagster.formats.readers.text.records import SPACES, TextRecord, decoded, encoding_of, split
from mspp_dagster.formats.readers.text.sdmx_csv import write_table
from mspp_dagster.formats.readers.text_table import TextTable
from mspp_dagster.model.byte_order_marks import is_utf8

T = TypeVar("T")

_TAIL = 1 << 18


def read_delimited(
    delivery: InputFile, connection: duckdb.DuckDBPyConnection, folder: Path, write: Callable[[str], T]
) -> T:
    layout = find_layout(delivery)
    if layout.header and layout.header.fault:
        raise delivery.error(layout.header.fault, layout.header.line)
    head, whole = first_records(_below_header(delivery, layout), staging.SAMPLE_ROWS)
    headings = _headings(delivery, layout, head)
    line = layout.header.line if layout.header else None
    names = dict(zip(headings, column_names(list(headings.values()), delivery, line), strict=True))
    sample = list(_checked(head, delivery, layout, names))
    table = TextTable(
        names=list(names.values()),
        query="",
        sample=[row.fields for row in sample],
        rows=lambda: _checked(_below_header(delivery, layout), delivery, layout, names),
        point_is_usual=layout.delimiter == ",",
    )
    copy = folder / "body.csv"
    if not (whole or delivery.with_line) and (direct := _direct_query(delivery, layout, names, head, copy)):
        query, notes = direct
        with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException, UnicodeDecodeError):
            written = write_table(replace(table, query=query), delivery, connection, write)
            remark_on(notes, delivery)
            return written
    copy.unlink(missing_ok=True)
    staged = staging.stage(partial(iter, sample) if whole else table.rows, delivery, folder)
    return write_table(
        replace(table, query=staged.query(list(range(len(names))))), delivery, connection, write
    )


def _below_header(delivery: InputFile, layout: TextLayout) -> Iterator[TextRecord]:
    notes = Footnotes(delivery, layout.width, is_ragged=False)
    with decoded(delivery) as file:
        yield from notes.dropped_from(islice(split(file, layout.delimiter, delivery), layout.start, None))
    remark_on(notes.found, delivery)


def _headings(delivery: InputFile, layout: TextLayout, head: list[TextRecord]) -> dict[int, str]:
    """The columns to keep, by position. One with neither a heading nor values is only a stray separator."""
    given = layout.header.fields[: extent(layout.header)] if layout.header else list(delivery.shape.columns)
    if not layout.header:
        if len(given) > layout.width:
            message = f"{len(given)} columns are declared, but the rows have {layout.width}."
            raise delivery.error(message, head[0].line)
        given += [""] * (layout.width - len(given))
    filled = {n for row in head for n, field in enumerate(row.fields) if field} if "" in given else set()
    headings = {n: name or f"column_{n + 1}" for n, name in enumerate(given) if name or n in filled}
    if not headings:
        raise delivery.error("there are no rows, and no declared columns to stand in for a header.")
    return headings


def _checked(
    records: Iterable[TextRecord], delivery: InputFile, layout: TextLayout, names: dict[int, str]
) -> Iterator[TextRecord]:
    spare = [n for n in range(layout.width) if n not in names]
    for record in records:
        line, fields, fault = record
        if fault:
            raise delivery.error(fault, line, names.get(len(fields) - 1))
        if len(fields) != layout.width:
            noun = "field" if len(fields) == 1 else "fields"
            raise delivery.error(
                f"the row has {len(fields)} {noun} instead of {layout.width}. "
                f"Quote any value that holds {shown(layout.delimiter)}, and put a blank row above any notes. "
                "If the table itself is misread, set `delimiter`, `header` or `skip` under `read:`.",
                line,
            )
        for n in spare:
            if fields[n]:
                message = f"{shown(fields[n])} has no heading. Add one, or set `header` under `read:`."
                raise delivery.error(message, line, str(n + 1))
        yield TextRecord(line, [fields[n] for n in names]) if spare else record


def _direct_query(
    delivery: InputFile, layout: TextLayout, names: dict[int, str], head: list[TextRecord], copy: Path
) -> tuple[str, list[TextRecord]] | None:
    """The rows as the engine splits them, and the notes below. None if it might silently split otherwise."""
    if layout.delimiter not in (",", ";", "\t", "|"):
        return None
    # The engine has its own ideas of skipped rows and of byte order marks, so it gets a plain header or none.
    in_place = layout.start == 1 and is_utf8(encoding_of(delivery))
    in_place = in_place and bool(layout.header and len(layout.header.fields) == layout.width)
    if in_place:
        with decoded(delivery) as file:
            first = file.readline(MAX_LINE)
        in_place = first.count('"') % 2 == 0 and not any("\n" in n or "\r" in n for n in names.values())
    if not in_place:
        with decoded(delivery) as file, copy.open("w", encoding="utf-8", newline="") as body:
            for _ in islice(split(file, layout.delimiter, delivery), layout.start):
                pass
            shutil.copyfileobj(file, body)
    path = delivery.path if in_place else copy
    if _misleads_engine(path):
        return None
    notes, size = _notes_at_end(path, delivery, layout, head)
    if notes:
        if in_place:
            path = Path(shutil.copyfile(path, copy))
        with path.open("r+b") as file:
            file.truncate(size)
        with decoded(delivery) as text:
            lines = sum(1 for _ in text)
        notes = [note._replace(line=lines + note.line) for note in notes]
    scan = _scan(path, layout.width, layout.delimiter, f"header = {in_place}, max_line_size = {MAX_LINE}")
    kept = ", ".join(f"f{n} AS c{position}" for position, n in enumerate(names))
    filled = " OR ".join(f"trim(f{n}) <> ''" for n in names)
    cases = f"WHEN f{min(names)} >= '!' AND f{min(names)} < '~' THEN true ELSE {filled}"
    if spare := " OR ".join(f"trim(f{n}) <> ''" for n in range(layout.width) if n not in names):
        cases = f"WHEN {spare} THEN error('a value has no heading') {cases}"
    return f"SELECT {kept} FROM {scan} WHERE CASE {cases} END", notes


def _notes_at_end(
    path: Path, delivery: InputFile, layout: TextLayout, head: list[TextRecord]
) -> tuple[list[TextRecord], int]:
    """The notes of a long UTF-8 file, whose last line counts as 0, and the number of bytes above them.

    If what looks like notes is the inside of a quoted value, the engine finds its quote open, and fails.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - _TAIL))
        tail = file.read().decode(errors="surrogateescape")
    blank = re.search(rf'(?:\n|\r(?!\n))[{re.escape(layout.delimiter)}"{SPACES}]*[\r\n]', tail)
    if not blank:
        return [], size
    lines = io.StringIO(tail[blank.start() + 1 :], newline="").readlines()
    notes = Footnotes(delivery, layout.width, is_ragged=False, above=(row.fields for row in head))
    for _ in notes.dropped_from(split(io.StringIO("".join(lines), newline=""), layout.delimiter, delivery)):
        pass
    if not notes.found:
        return [], size
    below = "".join(lines[notes.found[0].line - 1 :]).encode(errors="surrogateescape")
    return [note._replace(line=note.line - len(lines)) for note in notes.found], size - len(below)


def _misleads_engine(path: Path) -> bool:
    """It accepts NUL bytes, takes a quote after two spaces for text, and joins `"a" "b"` into one value."""
    with path.open("rb") as file:
        tail = b""
        for block in iter(partial(file.read, 1 << 18), b""):
            text = tail + block
            if b"\0" in text or (b'"' in text and (b'  "' in text or b'" "' in text)):
                return True
            tail = block[-2:]
    return False


def _scan(path: Path, width: int, delimiter: str, settings: str) -> str:
    columns = ", ".join(f"f{n}: 'VARCHAR'" for n in range(width))
    # The engine forgives surplus fields that are NULL. No unquoted field can be a line feed, so none is.
    return (
        f"read_csv({file_literal(path)}, columns = {{{columns}}}, delim = {literal(delimiter)}, {settings}, "
        "auto_detect = false, quote = '\"', escape = '\"', strict_mode = true, nullstr = '\n', "
        "allow_quoted_nulls = false, compression = 'none', hive_partitioning = false)"
    )
