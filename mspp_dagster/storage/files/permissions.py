"""Keeping other accounts out of the folders that hold a project's data."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def close_to_others(folder: Path, project: Path) -> None:
    """Leave the folder to its owner, and to the group of the project's folder as far as it has access there.

    It never opens the folder further. Only its owner can change it, so for anyone else this does nothing.
    """
    if os.name != "posix":
        return
    with suppress(OSError):
        own, outer = folder.stat(), project.stat()
        before = stat.S_IMODE(own.st_mode)
        mode = before & ~stat.S_IRWXO & ~(stat.S_IRWXG & ~outer.st_mode)
        if mode & stat.S_IRWXG and own.st_gid != outer.st_gid:
            if not before & stat.S_IRWXO:
                return  # Its owner has closed it already, and chosen its group.
            try:
                os.chown(folder, -1, outer.st_gid)
            except OSError:
                mode &= ~stat.S_IRWXG
        if mode != before:
            folder.chmod(mode)
