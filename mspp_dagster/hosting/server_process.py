"""Care of the server's own process: where its output goes, and that no child outlives it."""

import contextlib
import logging
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import psutil

_LOG_BYTES = 20_000_000
_GRACE_SECONDS = 10


@contextlib.contextmanager
def output_to(log: Path) -> Iterator[TextIO]:
    """Send all output to the log, since Dagster and its children have much to say.

    Gives the terminal, for what the user must see.
    """
    sys.stdout.flush()
    saved = [os.dup(1), os.dup(2)]
    with log.open("ab") as file, open(saved[0], "w", 1, encoding="utf-8", closefd=False) as terminal:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
        logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(name)s %(message)s", force=True)
        try:
            yield terminal
        finally:
            for stream, descriptor, original in zip((sys.stdout, sys.stderr), (1, 2), saved, strict=True):
                stream.flush()
                os.dup2(original, descriptor)


def trim(log: Path) -> None:
    """Move a log that has grown large to its `.old.log`.

    Other processes hold the file open, so it is emptied in place and not renamed.
    """
    with contextlib.suppress(OSError):
        if log.stat().st_size > _LOG_BYTES:
            log.with_suffix(".old.log").write_bytes(log.read_bytes())
            os.truncate(log, 0)


def kill_runs() -> None:
    """Kill the processes of runs, which are the code server's children.

    Killed, they are taken up again; interrupted, they would count as cancelled.
    """
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in [
            child for server in psutil.Process().children() for child in server.children(recursive=True)
        ]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@contextlib.contextmanager
def no_child_left() -> Iterator[set[psutil.Process]]:
    """End all this process's descendants when the `with` block ends.

    Add to the set those that may lose their parent before the end, and so no longer be descendants.
    """
    # A shell starts a background job with this signal ignored. Dagster stops its children with it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    known: set[psutil.Process] = set()
    try:
        yield known
    finally:
        left = list(known.union(psutil.Process().children(recursive=True)) - _own_tracker())
        for stop in (psutil.Process.terminate, psutil.Process.kill):
            for process in left:
                with contextlib.suppress(psutil.NoSuchProcess):
                    stop(process)
            _, left = psutil.wait_procs(left, timeout=_GRACE_SECONDS)


def _own_tracker() -> set[psutil.Process]:
    """Python's resource tracker ends with this process. Killed, it is started again and prints tracebacks."""
    found = set()
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if "multiprocessing.resource_tracker" in " ".join(child.cmdline()):
                found.add(child)
    return found
