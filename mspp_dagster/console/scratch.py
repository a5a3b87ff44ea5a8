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
    """The path of an uploaded file in a scratch folder. In messages it goes by the sender's name for it."""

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
        """Remove the folder after an hour if this file is large, since a task can be kept for months."""
        if file.stat().st_size > _LARGE:
            timer = threading.Timer(_LARGE_KEPT_SECONDS, self.remove)
            timer.daemon = True
            timer.start()

    @contextmanager
    def used_up(self) -> Iterator[None]:
        """Remove the folder after the `with` block.

        An error names its files without saying where the server kept them.
        """
        try:
            yield
        except MsppError as error:
            error.args = (re.sub(rf"{re.escape(str(self.folder))}[/\\](tmp\w+[/\\])?", "", str(error)),)
            raise
        finally:
            self.remove()

    def place(self, name: str) -> Path:
        """A path for a new file, with as much of this name as is safe."""
        last = re.split(r"[/\\]", name)[-1]
        return Path(
            tempfile.mkdtemp(dir=self.folder), re.sub(r"[^\w .()+=,-]", "_", last)[-60:].strip(". ") or "file"
        )

    def keep(self, upload: UploadFile) -> Upload:
        """Copy an upload here, since the request's own copy is gone by the time that a task runs."""
        path = self.place(upload.filename or "")
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        return Upload(path)
