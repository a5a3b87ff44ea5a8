"""A move to PostgreSQL that is killed. Exactly one repository must be usable, and the move must go on."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.faults import checks
from benchmarks.faults.forking import Child, forked
from benchmarks.faults.trials import Clean, at_each_point
from mspp_dagster import Project, StorageError

WAYS = ("move", "move with a store", "restore")


@dataclass
class Move:
    """A project on SQLite whose settings have just been changed to name an empty database."""

    clean: Clean
    root: Path
    way: str
    database: str

    def __post_init__(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(self.clean.ready, self.root)
        (self.root / "store").mkdir()
        self._old_model = (self.root / "mspp.yaml").read_text()
        forked(self._prepare)
        self._name_database(True)

    def _prepare(self) -> None:
        with Project.open(self.root) as project:
            project.adopt()
            project.users.add("gone", ["viewer"])
            project.backup(self.root / "before.zip")
            project.users.remove("gone")

    def _name_database(self, is_named: bool) -> None:
        store = ", store: {folder: store}" if self.way == "move with a store" else ""
        settings = f"settings: {{repository: '{self.database}'{store}}}\n" if is_named else ""
        (self.root / "mspp.yaml").write_text(self._old_model + settings)

    def _act(self) -> None:
        with Project.open(self.root) as project:
            if self.way == "restore":
                project.restore(self.root / "before.zip", replace=True)
            else:
                project.move()

    def count_points(self) -> int:
        def count() -> int:
            points = [0]
            at_each_point(points.append)
            self._act()
            return max(points)

        return int(forked(count))

    def kill_at(self, point: int) -> list[str]:
        """Everything that is wrong afterwards."""

        def die(reached: int) -> None:
            if reached == point:
                os.kill(os.getpid(), signal.SIGKILL)

        def attempt(_tell: object) -> None:
            at_each_point(die)
            self._act()

        killed = Child(attempt).wait()
        if not killed.was_killed:
            return [killed.error or f"it was not killed at point {point}"]
        judged = Child(lambda _: list(self._faults())).wait()
        return [f"{self.way}, point {point}: {fault}" for fault in judged.result or [judged.error] if fault]

    def _usable(self) -> list[str]:
        """Which of the two takes a write, each under the settings that name it."""
        found = []
        for name in ("SQLite", "PostgreSQL"):
            self._name_database(name == "PostgreSQL")
            with suppress(StorageError), Project.open(self.root) as project:
                project.users.add(f"{name}{len(project.users.all())}", ["viewer"])
                found.append(name)
        return found

    def _faults(self) -> Iterator[str]:
        if len(usable := self._usable()) != 1:
            yield f"after the kill these can be used: {usable}"
            return
        self._act()
        if (then := self._usable()) != ["PostgreSQL"]:
            yield f"after the second attempt these can be used: {then}"
            return
        with Project.open(self.root) as project:
            if (users := {user.name for user in project.users.all()}) != {
                f"{usable[0].lower()}0",
                "postgresql1",
            }:
                yield f"what was written between the attempts is lost, or a user came back: {users}"
            yield from (f"lost: {fact}" for fact in self.clean.known - checks.acknowledged(project))
            yield from map(str, project.verify().damage)
            yield from map(str, project.update().failed)
            yield from checks.stale_but_current(project)
