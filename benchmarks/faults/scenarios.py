"""The faults. Each scenario gives, for each of its trials, a label and what was wrong after it."""

import os
import random
import resource
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from benchmarks.faults import checks
from benchmarks.faults.forking import forked
from benchmarks.faults.moves import WAYS, Move
from benchmarks.faults.office import UPDATE
from benchmarks.faults.trials import Clean, Trial, at_each_point
from mspp_dagster import Project
from tests.servers import MailServer, Postgres, postgres_server

Verdict = tuple[str, list[str]]


@dataclass
class Ground:
    folder: Path
    cleans: list[Clean]
    closing: ExitStack
    small_disk: Path | None
    points_of_moves: dict[str, int] = field(default_factory=dict)

    @cached_property
    def postgres(self) -> Postgres:
        return self.closing.enter_context(postgres_server())

    def trial(self, clean: Clean, on_postgres: bool = False) -> Trial:
        return Trial(clean, self.folder / "trial", self.postgres.new_database() if on_postgres else None)

    def any_step(self, chance: random.Random, number: int) -> Clean:
        """The capabilities take turns."""
        capabilities = sorted({clean.step.capability for clean in self.cleans})
        capability = capabilities[number % len(capabilities)]
        return chance.choice([clean for clean in self.cleans if clean.step.capability == capability])

    @property
    def update(self) -> Clean:
        return next(clean for clean in self.cleans if clean.step is UPDATE)


def _die(*_: object) -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def _at_point(point: int, strike: Callable[[], None]) -> None:
    at_each_point(lambda reached: strike() if reached == point else None)


def _die_after(seconds: float) -> None:
    """By the processor's clock, which a busy machine does not stretch. It also strikes inside a query."""

    def watch(until: float) -> None:
        while time.process_time() < until:
            time.sleep(0.001)
        _die()

    threading.Thread(target=watch, args=(time.process_time() + seconds,), daemon=True).start()


def kill(ground: Ground, chance: random.Random, number: int) -> Verdict:
    """One in four is killed again as it is repeated, and one in six is on PostgreSQL."""
    clean = ground.any_step(chance, number)

    def arm() -> Callable[[], None]:
        if chance.random() < 0.7:
            return partial(_at_point, chance.randint(1, clean.points), _die)
        return partial(_die_after, chance.uniform(0, clean.seconds))

    trial = ground.trial(clean, number % 6 == 5)
    while not trial.finish(trial.start(arm())).was_killed and not trial.faults:
        trial = ground.trial(clean, number % 6 == 5)
    succeeded = number % 4 == 3 and bool(trial.finish(trial.start(arm())).result)
    return clean.step.capability, trial.judge(succeeded)


def killed_move(ground: Ground, chance: random.Random, number: int) -> Verdict:
    """The ways to move take turns. Each is killed at its last point first, and then one earlier each time."""
    way = WAYS[number % len(WAYS)]

    def new_move() -> Move:
        return Move(ground.update, ground.folder / "trial", way, ground.postgres.new_database())

    if way not in ground.points_of_moves:
        ground.points_of_moves[way] = new_move().count_points()
    points = ground.points_of_moves[way]
    return f"{way} ({points} points)", new_move().kill_at(points - number // len(WAYS) % points)


def full_disk(ground: Ground, chance: random.Random, number: int) -> Verdict:
    """The disk fills up at some point of a step. Without a small one, no file may grow past a few pages."""
    clean, spare = ground.any_step(chance, number), chance.choice([0, 0, 4, 16, 64]) * 1024
    trial = Trial(clean, (ground.small_disk or ground.folder) / "trial")
    ballast = trial.root.with_name("ballast")

    def fill() -> None:
        if ground.small_disk is None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (spare, spare))
            return
        with ballast.open("wb", buffering=0) as file:
            file.write(bytes(max(0, os.statvfs(ballast).f_bavail * os.statvfs(ballast).f_frsize - spare)))

    succeeded = trial.finish(trial.start(partial(_at_point, chance.randint(1, clean.points), fill))).result
    ballast.unlink(missing_ok=True)
    return "succeeded" if succeeded else "failed", trial.judge(bool(succeeded))


def postgres_restart(ground: Ground, chance: random.Random, number: int) -> Verdict:
    """The server is stopped without a checkpoint at some point of a step, and recovers from its log."""
    trial = ground.trial(clean := ground.any_step(chance, number), on_postgres=True)
    arm = partial(_at_point, chance.randint(1, clean.points), ground.postgres.restart)
    succeeded = trial.finish(trial.start(arm)).result
    return "succeeded" if succeeded else "failed", trial.judge(bool(succeeded))


def dead_mail_server(ground: Ground, chance: random.Random, number: int) -> Verdict:
    """It refuses connections, or hangs up on each. Once it is back, every mail must arrive once."""
    trial, server = ground.trial(ground.update), MailServer()
    trial.add_settings(f"{{mail: {server.settings}}}")

    def hang_up(listener: socket.socket, greeting: bytes) -> None:
        while True:
            with listener.accept()[0] as client:
                client.sendall(greeting)

    def arm() -> None:
        if number % 3:
            listener = socket.create_server(("127.0.0.1", server.port))
            greeting = b"220 localhost\r\n" if number % 3 == 1 else b"421 Going down\r\n"
            threading.Thread(target=hang_up, args=(listener, greeting), daemon=True).start()

    def revive() -> list[str]:
        with Project.open(trial.root) as project:
            waiting = sorted(message.subject for message in project.outbox())
            server.start()
            for _ in range(2):
                project.update()
            arrived = sorted(message["Subject"] for message in server.received)
            return (
                []
                if waiting and arrived == waiting and not project.outbox()
                else [f"{arrived} of {waiting} came"]
            )

    if not trial.finish(trial.start(arm)).result:
        trial.faults.append("the update failed")
    trial.faults += forked(revive)
    return "", trial.judge(succeeded=True)


def damaged_file(ground: Ground, chance: random.Random, number: int) -> Verdict:
    """A bit flips, or the file is cut short or lost. An update runs over that, and then a backup mends it."""
    trial = ground.trial(ground.update)
    path = chance.choice(sorted((trial.root / ".mspp/data").rglob("*.parquet"), key=_by_run))
    content, backup = bytearray(path.read_bytes()), trial.root / "backup.zip"
    place = chance.randrange(len(content))
    content[place] ^= 1 << chance.randrange(8)
    path.unlink()
    if number % 4 < 3:
        path.write_bytes(content if number % 4 < 2 else content[:place])

    def suffer() -> Iterator[str]:
        with Project.open(trial.root) as project:
            if [damage.file for damage in project.verify().damage] != [f"{path.parent.name}/{path.name}"]:
                yield f"verify does not name {path.name}"
            yield from checks.stale_but_current(project, may_refuse=True)
            project.update()
            yield from checks.stale_but_current(project, may_refuse=True)
            yield from map(str, project.restore(backup, files=True).damage)

    trial.faults += forked(lambda: list(suffer()))
    return path.parent.name.partition(".")[0] if "." in path.parent.name else "version", trial.judge()


def _by_run(path: Path) -> list[str]:
    return [path.parent.name, *path.name.split(".")[:2]]


def eight_updates(ground: Ground, chance: random.Random, number: int) -> Verdict:
    """Of a new project or of new deliveries, on either repository. No work may be done twice."""
    trial = ground.trial(ground.cleans[0] if number % 4 < 2 else ground.update, number % 2 == 1)
    children = [trial.start(partial(time.sleep, chance.random() / 10)) for _ in range(8)]
    if not all([trial.finish(child).result for child in children]):  # noqa: C419 (each must be waited for)
        trial.faults.append("an update failed")

    def repeated() -> list[str]:
        with Project.open(trial.root) as project:
            new = {run for child in children for _, run in child.told}
            done = [
                (event.process, event.period)
                for event in project.history()
                if event.event == "finished" and event.run in new
            ]
        return [f"{run} ran twice" for run in set(done) if done.count(run) > 1]

    trial.faults += forked(repeated)
    return "PostgreSQL" if number % 2 else "SQLite", trial.judge(succeeded=True)


SCENARIOS: dict[str, tuple[Callable[[Ground, random.Random, int], Verdict], int]] = {
    "kill": (kill, 500),
    "killed_move": (killed_move, 150),
    "full_disk": (full_disk, 40),
    "postgres_restart": (postgres_restart, 20),
    "dead_mail_server": (dead_mail_server, 3),
    "damaged_file": (damaged_file, 30),
    "eight_updates": (eight_updates, 8),
}
"""With the number of trials in the full campaign."""
