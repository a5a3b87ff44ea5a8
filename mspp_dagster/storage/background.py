"""A thread that lasts as long as a block."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def in_background(action: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run an action in another thread while the block lasts.

    The action's event is set when the block ends, which then waits for the action to return.
    """
    done = threading.Event()
    thread = threading.Thread(target=action, args=(done,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
