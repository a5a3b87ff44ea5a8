"""The cells of an XLS workbook that are formatted as codes, such as 0201. Calamine does not tell formats.

An XLS file is a container of streams. One of them is the workbook, as a series of records (BIFF 5 or 8).
"""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from mspp_dagster.formats.readers.workbooks.number_formats import Rendering, code_rendering

_BEGIN, _END, _SHEET, _FORMAT, _STYLE = 0x809, 0x0A, 0x85, 0x41E, 0xE0
_NUMBERS, _RUN_OF_NUMBERS = (0x203, 0x27E, 0x06), 0xBD
_BIFF8 = b"\x00\x06"
_ENTRY, _SMALL_SECTOR, _SMALL_STREAM = 128, 64, 4096


class XlsCodes:
    """The formats of a workbook that pad a number with zeros, and the cells that have them."""

    def __init__(self, path: Path) -> None:
        """Raises struct.error or ValueError if the file is damaged."""
        self._stream = _workbook_stream(path.read_bytes())
        self._sheet_starts: list[int] = []
        codes, formats, is_biff8 = {}, [], self._stream[4:6] == _BIFF8
        for kind, body in _records(self._stream, 0):
            if kind == _SHEET and body[5:6] == b"\0":  # A worksheet, not a chart.
                self._sheet_starts.append(_number(body[:4]))
            elif kind == _STYLE:
                formats.append(_number(body[2:4]))
            elif kind == _FORMAT:
                is_wide = is_biff8 and _number(body[4:5]) & 1
                text = body[5:] if is_biff8 else body[3:]
                codes[_number(body[:2])] = text.decode("utf-16-le" if is_wide else "latin-1", "replace")
        renderings = {number: code_rendering(code) for number, code in codes.items()}
        self._styles = {n: found for n, number in enumerate(formats) if (found := renderings.get(number))}

    def in_sheet(self, sheet: int) -> dict[tuple[int, int], Rendering]:
        """How each such cell of a worksheet is shown, by its line (from 1) and its position (from 0)."""
        if not self._styles or sheet >= len(self._sheet_starts):
            return {}
        found = {}
        for kind, body in _records(self._stream, self._sheet_starts[sheet]):
            if kind in _NUMBERS or kind == _RUN_OF_NUMBERS:
                line, first = _number(body[:2]) + 1, _number(body[2:4])
                starts = range(4, len(body) - 2, 6) if kind == _RUN_OF_NUMBERS else [4]
                for position, start in enumerate(starts, first):
                    if rendering := self._styles.get(_number(body[start : start + 2])):
                        found[line, position] = rendering
        return found


def _records(stream: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    """The kinds and bodies of the records of the part that begins at `start`, without its charts'."""
    depth = 0
    while start + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, start)
        depth += (kind == _BEGIN) - (kind == _END)
        if depth <= 0:
            return
        if depth == 1:
            yield kind, stream[start + 4 : start + 4 + size]
        start += 4 + size


def _workbook_stream(file: bytes) -> bytes:
    """The workbook's records, put together from the sectors of the container."""
    shift, directory_start, small_table_start, more = struct.unpack_from("<30xH16xI8xI4xI", file)
    if shift not in (9, 12):
        raise ValueError("The sectors have an unknown size.")
    size = 1 << shift
    sectors = file[size:]
    count = -(-len(sectors) // size)
    # The table gives each sector's successor. The header lists its first sectors, and a chain lists the rest.
    listed, seen = _numbers(file[76:512]), set()
    while more < count and more not in seen:
        seen.add(more)
        *further, more = _numbers(sectors[more * size : (more + 1) * size])
        listed += further
    table = _numbers(b"".join(sectors[n * size : (n + 1) * size] for n in listed[:count]))
    directory = _chain(sectors, size, table, directory_start)
    entries = [directory[start : start + _ENTRY] for start in range(0, len(directory), _ENTRY)]
    names = [entry[:64].decode("utf-16-le", "replace").partition("\0")[0].lower() for entry in entries]
    entry = entries[names.index("workbook" if "workbook" in names else "book")]
    start, length = struct.unpack_from("<II", entry, 116)
    if length >= _SMALL_STREAM:
        return _chain(sectors, size, table, start)[:length]
    # Small streams lie together in the stream of the first entry, and have a table of their own.
    small_sectors = _chain(sectors, size, table, _number(entries[0][116:120]))
    small_table = _numbers(_chain(sectors, size, table, small_table_start))
    return _chain(small_sectors, _SMALL_SECTOR, small_table, start)[:length]


def _chain(sectors: bytes, size: int, table: Sequence[int], sector: int) -> bytes:
    """The sectors that follow each other from this one. None is taken twice."""
    found: dict[int, bytes] = {}
    while sector < len(table) and sector * size < len(sectors) and sector not in found:
        found[sector] = sectors[sector * size : (sector + 1) * size]
        sector = table[sector]
    return b"".join(found.values())


def _number(content: bytes) -> int:
    return int.from_bytes(content, "little")


def _numbers(content: bytes) -> list[int]:
    return list(struct.unpack_from(f"<{len(content) // 4}I", content))
