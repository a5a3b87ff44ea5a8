"""The time limit of queries that a person is waiting for."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import duckdb

from mspp_dagster.errors import RunError

_AGAIN_SECONDS = 0.1
"""An interrupt between two queries is lost, so it is repeated."""


@contextmanager
def time_limit(seconds: float, interrupt: Callable[[], None], message: str) -> Iterator[None]:
    """Interrupt the block's queries after `seconds`, and raise RunError with `message`."""
    done, late = threading.Event(), threading.Event()

    def watch() -> None:
        while not done.wait(_AGAIN_SECONDS if late.is_set() else seconds):
            late.set()
            interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except (RunError, duckdb.Error):
        if late.is_set():
            raise RunError(message) from None
        raise
    finally:
        done.set()
        watcher.join()
