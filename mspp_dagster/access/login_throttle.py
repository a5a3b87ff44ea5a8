"""Slows down those who guess passwords."""

import threading
import time

_LONGEST_WAIT = 900
_FORGOTTEN_AFTER = 3600
_MOST_KEYS = 100_000


class LoginThrottle:
    """After `free` failures under one key, each further try waits twice as long as the one before."""

    def __init__(self, free: int) -> None:
        self._free = free
        self._tries: dict[str, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def attempt(self, key: str) -> float:
        """The seconds left to wait. At none, the try counts as failed until it is forgiven.

        Counting first keeps many tries at once from passing as one.
        """
        with self._lock:
            moment = time.monotonic()
            count, last = self._tries.get(key, (0, moment))
            count = 0 if moment - last > _FORGOTTEN_AFTER else count
            pause = 0 if count < self._free else min(2 << min(count - self._free, 10), _LONGEST_WAIT)
            if moment < last + pause:
                return float(last + pause - moment)
            self._tries.pop(key, None)
            self._tries[key] = count + 1, moment
            if len(self._tries) > _MOST_KEYS:
                del self._tries[next(iter(self._tries))]
            return 0

    def forgive(self, key: str, *, everything: bool) -> None:
        """The last try, or all of them."""
        with self._lock:
            count, last = self._tries.pop(key, (0, 0))
            if count > 1 and not everything:
                self._tries[key] = count - 1, last
