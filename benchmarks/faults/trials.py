"""One step under one fault, set beside the same step in a clean run."""

import itertools
import os
import random
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from benchmarks.faults import checks
from benchmarks.faults.forking import Child, forked
from benchmarks.faults.office import MODEL, STEPS, Step
from mspp_dagster import MsppError, Observer, Project
from mspp_dagster.work.running.jobs import RunEnd


@dataclass(frozen=True)
class Clean:
    """What a step does when nothing goes wrong."""

    step: Step
    ready: Path
    """The project just before it."""
    known: set[tuple[Any, ...]]
    events: list[Any]
    """Before it and after it."""
    points: int
    seconds: float
    """Of the processor."""
    outcome: dict[str, Any]
    """After it and an update."""


def at_each_point(visit: Callable[[int], None]) -> None:
    """Before each statement and commit, and before and after each change of a file's name or durability."""
    points = itertools.count(1)

    def point(*_: object) -> None:
        visit(next(points))

    def around(call: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(*arguments: Any, **options: Any) -> Any:
            point()
            result = call(*arguments, **options)
            point()
            return result

        return wrapped

    for name in ("fsync", "replace", "unlink"):
        setattr(os, name, around(getattr(os, name)))
    sa.event.listen(sa.Engine, "before_cursor_execute", point)
    sa.event.listen(sa.Engine, "commit", point)


def clean_run(folder: Path, seed: int) -> list[Clean]:
    root, found = folder / "clean", []
    root.mkdir()
    (root / "mspp.yaml").write_text(MODEL)

    def prepare(step: Step, ready: Path) -> Any:
        with Project.open(root) as project:
            is_first = step is STEPS[0]  # It must create the repository itself.
            before = (set(), None) if is_first else (checks.acknowledged(project), checks.events(project))
            step.prepare(project, random.Random(f"{seed} {step.name}"))
        shutil.copytree(root, ready)
        return before

    def act(step: Step) -> Any:
        points, started = [0], time.process_time()
        at_each_point(points.append)
        with Project.open(root) as project:
            step.act(project)
            cost = max(points), time.process_time() - started
            after = checks.events(project)
            report = project.update()
            wrong = [*report.failed, *report.waiting, *checks.stale_but_current(project)]
            assert not wrong, f"{step.name}: {wrong}"
            return after, cost, checks.outcome(project)

    for number, step in enumerate(STEPS):
        ready = folder / f"ready.{number}"
        known, before = forked(lambda: prepare(step, ready))  # noqa: B023 (it is called at once)
        after, cost, outcome = forked(lambda: act(step))  # noqa: B023
        found.append(Clean(step, ready, known, [before, after], *cost, outcome))
    return found


class _Witness(Observer):
    def __init__(self, tell: Callable[[Any], None]) -> None:
        self._tell = tell

    def ended(self, run_end: RunEnd) -> None:
        if run_end.state == "done":
            self._tell(("run", run_end.run.id))


class Trial:
    def __init__(self, clean: Clean, root: Path, database: str | None = None) -> None:
        self.clean, self.root = clean, root
        self.faults: list[str] = []
        self._known = set(clean.known)
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(clean.ready, root)
        if clean.known:
            forked(lambda: Project.open(root).adopt())
        if database:
            self.add_settings(f"{{repository: '{database}'}}")
            if clean.known:
                forked(lambda: Project.open(root).move())

    def add_settings(self, settings: str) -> None:
        with (self.root / "mspp.yaml").open("a") as model:
            model.write(f"settings: {settings}\n")

    def start(self, arm: Callable[[], None] = lambda: None) -> Child:
        """`arm` sets the fault up, in the child. The result is whether the step succeeded."""

        def attempt(tell: Callable[[Any], None]) -> bool:
            arm()
            # The command line shows these without a traceback. Any other exception is a fault of ours.
            with suppress(MsppError, OSError), Project.open(self.root, observer=_Witness(tell)) as project:
                return not getattr(self.clean.step.act(project), "failed", ())
            return False

        return Child(attempt)

    def finish(self, child: Child) -> Child:
        self._known.update(child.wait().told)
        self.faults += [child.error] if child.error else []
        return child

    def judge(self, succeeded: bool = False) -> list[str]:
        """Everything that is wrong. A step that said that it succeeded is not repeated."""
        child = Child(lambda _: list(self._faults(succeeded))).wait()
        return [
            f"{self.clean.step.name}: {fault}"
            for fault in self.faults + (child.result or []) + [child.error]
            if fault
        ]

    def _faults(self, succeeded: bool) -> Iterator[str]:
        clean = self.clean
        with Project.open(self.root) as project:
            project.model = cache(project.model)  # Nobody edits it meanwhile.
            yield from map(str, project.verify().damage)
            yield from checks.stale_but_current(project)
            if clean.known and checks.events(project) not in clean.events:
                yield "the events are neither those before nor those after"
            lost = self._known - checks.acknowledged(project)
            went_back = lost and project.history()[-1].event == "restored"
            yield from (f"lost: {loss}" for loss in lost if not went_back)
            if not succeeded:
                clean.step.act(project)
            yield from map(str, project.update().failed)
            yield from checks.stale_but_current(project)
            for name, found in checks.outcome(project).items():
                if found != clean.outcome[name]:
                    yield f"the {name} differ from a clean run's: {found} and not {clean.outcome[name]}"
            yield from map(str, project.verify().damage)
