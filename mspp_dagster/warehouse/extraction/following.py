"""Reads what has been appended to a log file since its offset, through rotation and truncation."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from mspp_dagster.errors import DataError
from mspp_dagster.model.byte_order_marks import (
    MARK_BYTES,
    UTF8_OPTIONAL_MARK,
    has_utf16_mark,
    without_utf8_mark,
)
from mspp_dagster.model.tables import ReadOptions
from mspp_dagster.warehouse.extraction.files import read_file
from mspp_dagster.warehouse.extraction.records import BROKEN, RawRecords
from mspp_dagster.warehouse.relations import stacked

_MOST_BYTES = 64_000_000
_MARK_BYTES = 1_024
_QUOTED_LINES = 50
_MOST_BROKEN = 200
_DAMAGED = (EOFError, gzip.BadGzipFile, zlib.error)


@dataclass(frozen=True)
class Position:
    """How far a followed file has been read, in bytes and in records."""

    offset: int = 0
    records: int = 0
    mark: str = ""
    """A digest of the first bytes and of those before the offset. It knows the file under any name."""


@dataclass(frozen=True)
class Tail:
    """The new lines of a followed file, with its header and the positions before and after them."""

    header: bytes
    lines: list[bytes]
    start: Position
    end: Position
    follows_gap: bool = False
    """Whether the file that was being read is gone, with whatever it had gained since."""


def read_tail(path: Path, position: Position, is_table: bool) -> Tail | None:
    """The whole lines that have been added since `position`, or None.

    After rotations, the rest of the old file comes first, then those in between.
    """
    is_table = is_table and path.suffix.lower() not in (".jsonl", ".ndjson")

    def read(source: Path, start: Position) -> Tail | None:
        is_final = source != path
        try:
            with _opened(source) if is_final else source.open("rb") as file:
                return _tail(file, start, is_table, is_final)
        except _DAMAGED:
            raise DataError(f"{source} is damaged or cut short. Mend it, or move it away.") from None

    live = [path] if path.is_file() else []
    if live and (not position.offset or _has(path, position)):
        return read(path, position)
    if not position.offset:
        return None
    rotated = sorted((file for file in path.parent.glob("*") if _is_rotated(file, path)), key=_age)
    old = next((file for file in reversed(rotated) if _has(file, position)), None)
    if old and (tail := read(old, position)):
        return tail
    between = [file for file in rotated[rotated.index(old) + 1 :] if _form(file) == _form(old)] if old else []
    tail = next(filter(None, (read(file, Position()) for file in [*between, *live])), None)
    return tail and replace(tail, follows_gap=old is None)


def _is_rotated(other: Path, path: Path) -> bool:
    return other != path and other.name.startswith(path.stem) and other.is_file()


def _form(path: Path) -> str:
    """The same for all rotations of one log, and not for another log whose name starts alike."""
    return re.sub(r"\d+", "0", path.name.removesuffix(".gz"))


def _age(path: Path) -> tuple[int, int, str]:
    """Oldest first. Of those written within one tick of the clock, log.2 is older than log.1."""
    number = re.search(r"\.(\d{1,3})(?:\.\D+)?$", path.name)
    return path.stat().st_mtime_ns, -int(number[1]) if number else 0, path.name


def _opened(path: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(path)) if path.suffix == ".gz" else path.open("rb")


def _has(path: Path, position: Position) -> bool:
    try:
        with _opened(path) as file:
            return _mark(file, position.offset) == position.mark
    except _DAMAGED:
        return False


def _mark(file: IO[bytes], offset: int) -> str:
    size, digest = min(offset, _MARK_BYTES), hashlib.sha256()
    for start in (0, offset - size):
        file.seek(start)
        digest.update(file.read(size))
    return digest.hexdigest()[:32]


def _tail(file: IO[bytes], position: Position, is_table: bool, is_final: bool) -> Tail | None:
    file.seek(0)
    first = file.readline(_MOST_BYTES)
    while not without_utf8_mark(first).strip() and (more := file.readline(_MOST_BYTES)):
        first = more
    after_first = file.tell()
    if has_utf16_mark(first) or first.startswith((b"\x1f\x8b", b"PAR1")):
        raise DataError(
            f"{file.name}: only plain text can be followed, and not in UTF-16. Load it as a file."
        )
    header = first if is_table and not first.lstrip(MARK_BYTES + b" \t").startswith(b"{") else b""
    start = file.seek(max(position.offset, after_first if header else 0))
    lines = file.readlines(_MOST_BYTES)
    if lines and not lines[-1].endswith(b"\n") and not is_final:
        lines.pop()
    taken = _whole_records(lines) if header else lines
    if not taken:
        return None
    end = start + sum(map(len, taken))
    return Tail(header, taken, position, Position(end, position.records + len(taken), _mark(file, end)))


def _whole_records(lines: list[bytes]) -> list[bytes]:
    """Joins the lines of a quoted value. One that is not closed yet waits, unless its quote is a stray."""
    records, first = [], 0
    while first < len(lines):
        last, is_open = first, _opens_quote(lines[first])
        while is_open and last + 1 < min(len(lines), first + _QUOTED_LINES):
            last += 1
            is_open = lines[last].count(b'"') % 2 == 0
        if is_open and last + 1 < first + _QUOTED_LINES:
            break
        last = first if is_open else last
        records.append(b"".join(lines[first : last + 1]))
        first = last + 1
    return records


def _opens_quote(line: bytes) -> bool:
    return line.count(b'"') % 2 == 1 and re.search(rb'(?:^|[,;\t|]) *"(?:[^"]|"")*+\Z', line) is not None


def tail_records(
    tail: Tail, name: str, options: ReadOptions, pattern: str | None, scratch: Path
) -> RawRecords:
    """The new lines as records.

    A line that cannot be split becomes a record all the same, to be rejected, and holds up no other.
    """
    encoding = options.encoding or UTF8_OPTIONAL_MARK
    lines = [line for line in tail.lines if line.strip()]
    if pattern is None:
        frame = stacked(list(_split(tail.header, lines, name, options, scratch, [])))
    else:
        match, rows = re.compile(pattern).search, list[dict[str, Any]]()
        for text in (line.decode(encoding, "replace").rstrip("\r\n") for line in lines):
            rows.append(found.groupdict() if (found := match(text)) else {BROKEN: text})
        frame = pl.DataFrame(rows, schema=dict.fromkeys([*re.compile(pattern).groupindex, BROKEN], pl.String))
    return RawRecords.of(frame, tail.start.records + 1, is_sparse=not tail.header)


def _split(
    header: bytes, lines: list[bytes], name: str, options: ReadOptions, scratch: Path, broken: list[DataError]
) -> Iterator[pl.DataFrame]:
    if not lines:
        return
    path = scratch / ("lines.csv" if header else "lines.jsonl")
    path.write_bytes(header + b"".join(lines))
    try:
        chunks = list(read_file(path, name, replace(options, header=1 if header else None, skip=0), scratch))
    except DataError as error:
        if len(lines) > 1:
            for half in (lines[: len(lines) // 2], lines[len(lines) // 2 :]):
                yield from _split(header, half, name, options, scratch, broken)
            return
        broken.append(error)
        if len(broken) > _MOST_BROKEN:  # Then the fault is more likely to be the model's.
            cause = str(broken[0]).partition(": ")[2]
            raise DataError(
                f"{name}: more than {_MOST_BROKEN} new lines cannot be read. In the first, {cause}"
            ) from None
        yield pl.DataFrame({BROKEN: [lines[0].decode(errors="backslashreplace").rstrip("\r\n")]})
    else:
        yield from (pl.DataFrame(dict(records.columns)) for records in chunks)
