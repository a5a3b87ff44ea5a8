"""Writing a file so that a crash leaves it whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A hidden path to write and sync within the block. The file then takes the target's place, durably."""
    partial = target.with_name(f".{secrets.token_hex(8)}{PARTIAL}")
    try:
        yield partial
        partial.replace(target)
        sync_folder(target.parent)
    finally:
        partial.unlink(missing_ok=True)


def sync_file(path: Path) -> None:
    """Wait until a file's bytes are on the disk. Its name needs `sync_folder` too."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def make_final(path: Path) -> None:
    """Make a file read-only, and wait until its bytes are on the disk."""
    with path.open("r+b", buffering=0) as file:
        if os.name == "posix":  # Windows cannot remove a read-only file.
            path.chmod(path.stat().st_mode & ~0o222)
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Wait until the names in a folder are on the disk. On Windows it does nothing."""
    if os.name == "posix":  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
