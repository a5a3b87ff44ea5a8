"""Which files the programs on this machine have open for writing."""

import os
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path


class OpenFiles:
    """The files that programs have open, as /proc showed them at the first question.

    So it sees nothing outside Linux, and nothing of other users' programs. psutil takes ten times as long,
    and stats every open file, which hangs on a share that is down.
    """

    def writer_of(self, path: Path, others_only: bool = False) -> str | None:
        """The program that has a file open for writing, such as "rsync, process 4711", or None.

        With `others_only`, this program does not count.
        """
        for process, descriptor in self._descriptors.get(os.path.realpath(path), ()):
            if others_only and process == str(os.getpid()):
                continue
            with suppress(OSError):
                # The link has its owner's write permission if the file was opened for writing.
                if Path(f"/proc/{process}/fd/{descriptor}").lstat().st_mode & 0o200:
                    program = Path(f"/proc/{process}/comm").read_text(errors="replace").strip()
                    return f"{program}, process {process}"
        return None

    @cached_property
    def _descriptors(self) -> dict[str, list[tuple[str, str]]]:
        found: dict[str, list[tuple[str, str]]] = {}
        for process in filter(str.isdigit, _names_in("/proc") if sys.platform == "linux" else ()):
            for descriptor in _names_in(f"/proc/{process}/fd"):
                with suppress(OSError):
                    file = os.readlink(f"/proc/{process}/fd/{descriptor}")  # noqa: PTH115 (a Path costs more)
                    found.setdefault(file, []).append((process, descriptor))
        return found


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (a Path costs more)
    except OSError:
        return []
