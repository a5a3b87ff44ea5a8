"""A project's home: the one folder that may write to its tables, its mail, and a shared repository or store.

A folder is known by its inode, which a rename on the same disk keeps and a copy does not.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.errors import RefusedError
from mspp_dagster.storage.schema import state

ADOPT = "mspp adopt"

_MACHINE_ID = Path("/etc/machine-id")


@dataclass(frozen=True)
class Home:
    """A folder, as the repository and a shared store record it."""

    path: str
    inode: int
    machine: str
    """Tells a cloned disk from its original. Empty where several machines may mount the folder."""
    adopted: bool = True
    """False where a backup was restored: that folder writes to its own repository, and nothing else."""

    @staticmethod
    def at(root: Path, on_one_machine: bool) -> "Home":
        """The record that would make this folder the home. Only `on_one_machine` does it name the machine."""
        return Home(str(root), root.stat().st_ino, _machine_id() if on_one_machine else "")

    @staticmethod
    def from_json(text: str) -> "Home":
        """The home that `as_json` wrote."""
        return Home(**json.loads(text))

    def as_json(self) -> str:
        """The text that the repository and a shared store keep."""
        return json.dumps(asdict(self))

    def is_at(self, root: Path) -> bool:
        """Whether `root` is the recorded folder, perhaps under a new name, and not a copy of it."""
        if root.stat().st_ino != self.inode:
            return False
        if self.machine and _machine_id() not in ("", self.machine):
            return False
        # Two volumes, or a snapshot and its original, can give their folders the same number.
        with suppress(OSError):
            recorded = Path(self.path)
            return recorded.stat().st_ino != self.inode or recorded.samefile(root)
        return True

    def why_not(self, root: Path) -> str | None:
        """Why this folder may not write outside itself, as part of a sentence. None for the home."""
        if not self.is_at(root):
            return f"this folder is a copy of the project at {self.path}"
        if not self.adopted:
            return "this folder was restored from the backup of a project that was elsewhere"
        return None

    def require_at(self, root: Path, what: str) -> None:
        """Refuse a write to `what` from a copy of the recorded folder."""
        if not self.is_at(root):
            raise refusal(str(self.why_not(root)), what)


def refusal(reason: str, what: str) -> RefusedError:
    """The error for a folder that may not write to `what`. It points to `mspp adopt`."""
    return RefusedError(
        f"Nothing was written to {what}, since {reason}.\n  Next, if the project lives here now: {ADOPT}"
    )


def read_home(connection: sa.Connection) -> Home | None:
    """The home that the repository records. None until it is first opened for a project."""
    stored = connection.scalar(sa.select(state.c.home))
    return Home.from_json(stored) if stored else None


def write_home(connection: sa.Connection, home: Home) -> None:
    """Record the project's home in the repository, in place of any earlier one."""
    connection.execute(sa.update(state).values(home=home.as_json()))


def _machine_id() -> str:
    try:
        return _MACHINE_ID.read_text().strip()
    except OSError:
        return ""
