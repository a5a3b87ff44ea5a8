"""Telling whether a file is the same: by its bytes, or more cheaply by its stamp."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from blake3 import blake3

LARGE = 2**24
"""The size in bytes from which a second thread pays."""
_BLOCK = 2**21


def checksum(path: Path) -> str:
    """The BLAKE3 checksum of a file, as `b3sum` prints it.

    SHA-256 would add a fifth to the time of a large load.
    """
    digest = blake3()
    with path.open("rb", buffering=0) as file:
        is_large = os.fstat(file.fileno()).st_size > LARGE
        for block in _read_ahead(file) if is_large else iter(lambda: file.read(1 << 18), b""):
            digest.update(block)
    return digest.hexdigest()


def _read_ahead(file: BinaryIO) -> Iterator[bytes]:
    """The blocks of a file. Reading takes as long as hashing, so another thread does it meanwhile."""
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(file.read, _BLOCK)
        while block := ahead.result():
            ahead = reader.submit(file.read, _BLOCK)
            yield block


def stamp_of(status: os.stat_result) -> str:
    """A file's device, inode, size and times as text, which changes whenever it is written or replaced."""
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
