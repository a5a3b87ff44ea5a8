"""Writing a file so that a crash leaves it whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A hidden name to write and sync within the block. The file then takes the target's place, durably."""
    partial = target.with_name(f".{secrets.token_hex(8)}{PARTIAL}")
    try:
        yield partial
        partial.replace(target)
        sync_folder(target.parent)
    finally:
        partial.unlink(missing_ok=True)


def sync_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def make_final(path: Path) -> None:
    """Read-only, with its bytes on the disk."""
    with path.open("r+b", buffering=0) as file:
        if os.name == "posix":  # Windows cannot remove a read-only file.
            path.chmod(path.stat().st_mode & ~0o222)
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
