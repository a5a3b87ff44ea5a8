"""Who holds a lock, and whether they are still there."""

import json
import os
import secrets
import socket
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

LEASE = timedelta(seconds=60)
"""A holder that has not renewed its locks for this long is taken for dead."""


def now() -> datetime:
    """The present moment in UTC."""
    return datetime.now(UTC)


def _machine() -> str:
    """The host's name with its namespace of process ids.

    Containers can share a host name and still number their processes apart.
    """
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.is_symlink() else ''}".rstrip()


@dataclass(frozen=True)
class LockHolder:
    """Who holds a lock: one command, known by a random token, with its machine and process id."""

    token: str
    machine: str
    pid: int

    @staticmethod
    def new() -> "LockHolder":
        """A holder for this process, with a token that no other has."""
        return LockHolder(secrets.token_hex(6), _machine(), os.getpid())

    @staticmethod
    def from_json(text: str) -> "LockHolder":
        """The holder that `as_json` wrote."""
        return LockHolder(**json.loads(text))

    def as_json(self) -> str:
        """The text that the repository stores with a lock."""
        return json.dumps(asdict(self))

    def is_gone(self, lease_until: datetime) -> bool:
        """Whether the holder is dead, or its lease has ended.

        On this machine a death shows at once; elsewhere, or if the pid is reused, when the lease ends. Being
        wrong is safe: a run that was taken for dead can no longer commit.
        """
        if lease_until < now():
            return True
        if self.pid == os.getpid() or self.machine != _machine():
            return False
        import psutil

        try:
            return psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True
        except psutil.AccessDenied:
            return False
