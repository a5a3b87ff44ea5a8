"""The file beside a DBF that holds its long texts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from mspp_dagster.formats.readers.dbf.header import DbfHeader
from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.limits import MAX_LINE
from mspp_dagster.storage.files.companions import companions

Memos = Callable[[int], bytes]
"""The memo at a block. It raises ValueError, with the words for the user."""

_BROKEN = f"the memo is damaged, is not text, or is longer than {MAX_LINE:,} bytes, which is the limit."


@contextmanager
def opened_memos(delivery: InputFile, header: DbfHeader) -> Iterator[Memos]:
    if not (field := next((field for field in header.fields if field.kind == "M"), None)):
        yield bytes
        return
    suffix = ".fpt" if header.version in (0x30, 0x31, 0x32, 0xF5, 0xFB) else ".dbt"
    if not (path := next((p for p in companions(delivery.path) if p.suffix.lower() == suffix), None)):
        raise delivery.error(
            f"its memos are in a {suffix} file of the same name, which is missing.", column=field.name
        )
    with path.open("rb") as file:
        opening = file.read(22)
        if suffix == ".fpt":
            yield partial(_foxpro, file, int.from_bytes(opening[6:8], "big"))
        elif header.version == 0x83:
            yield partial(_dbase_3, file)
        else:
            yield partial(_dbase_4, file, int.from_bytes(opening[20:22], "little") or 512)


def _foxpro(file: BinaryIO, block_size: int, block: int) -> bytes:
    file.seek(block * block_size)
    if (opening := _exactly(file, 8))[:4] != b"\0\0\0\1":
        raise ValueError(_BROKEN)
    return _exactly(file, int.from_bytes(opening[4:], "big"))


def _dbase_4(file: BinaryIO, block_size: int, block: int) -> bytes:
    file.seek(block * block_size)
    if (opening := _exactly(file, 8))[:4] != b"\xff\xff\x08\0":
        raise ValueError(_BROKEN)
    return _exactly(file, int.from_bytes(opening[4:], "little") - 8)


def _dbase_3(file: BinaryIO, block: int) -> bytes:
    file.seek(block * 512)
    memo = bytearray()
    while len(memo) <= MAX_LINE and (more := file.read(512)):
        text, ended, _ = more.partition(b"\x1a")
        memo += text
        if ended:
            return bytes(memo)
    raise ValueError(_BROKEN)


def _exactly(file: BinaryIO, length: int) -> bytes:
    if not 0 <= length <= MAX_LINE or len(content := file.read(length)) < length:
        raise ValueError(_BROKEN)
    return content
