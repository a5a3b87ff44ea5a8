"""Files that come and go with a request. No request names a path on the server."""

import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fastapi import UploadFile

from mspp_dagster.errors import MsppError

_LARGE, _LARGE_KEPT_SECONDS = 1_000_000, 3600


@dataclass(frozen=True)
class Upload(os.PathLike[str]):
    """In messages it goes by the sender's name for it."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.path.name


class Scratch:
    """A private folder that goes when nothing refers to it any more."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mspp-api-"))
        self.remove = weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def expire_with(self, file: Path) -> None:
        """A task can be kept for months, so a large file of its own goes after an hour."""
        if file.stat().st_size > _LARGE:
            timer = threading.Timer(_LARGE_KEPT_SECONDS, self.remove)
            timer.daemon = True
            timer.start()

    @contextmanager
    def used_up(self) -> Iterator[None]:
        """It goes afterwards, and an error names its files without saying where the server kept them."""
        try:
            yield
        except MsppError as error:
            error.args = (re.sub(rf"{re.escape(str(self.folder))}[/\\](tmp\w+[/\\])?", "", str(error)),)
            raise
        finally:
            self.remove()

    def place(self, name: str) -> Path:
        """For a new file, with as much of this name as is safe."""
        last = re.split(r"[/\\]", name)[-1]
        return Path(
            tempfile.mkdtemp(dir=self.folder), re.sub(r"[^\w .()+=,-]", "_", last)[-60:].strip(". ") or "file"
        )

    def keep(self, upload: UploadFile) -> Upload:
        """The request's own copy is gone by the time that a task runs."""
        path = self.place(upload.filename or "")
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        return Upload(path)
