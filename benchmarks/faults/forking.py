"""Runs a function in a forked process, which starts with everything imported."""

import gc
import importlib
import multiprocessing
import pkgutil
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import mspp_dagster
from benchmarks.faults.office import MODEL

_FORK = multiprocessing.get_context("fork")
_WARM = ("control", "dq", "linkage", "warehouse", "work", "upkeep", "renames", "verbs", "storage", "model")
_COLD = ("migrations", "spark", "python.child", "xls_dump")
_PATIENCE = 300


def warm_up(folder: Path) -> None:
    """Imports all, and loads a model. It runs no query, whose threads a fork would lose."""
    for part in _WARM:
        for module in pkgutil.walk_packages([f"{mspp_dagster.__path__[0]}/{part}"], f"mspp_dagster.{part}."):
            if not any(word in module.name for word in _COLD):
                importlib.import_module(module.name)
    for name in (
        "pandas",
        "psutil",
        "psycopg2",
        "sqlalchemy.dialects.postgresql",
        "sqlalchemy.dialects.sqlite",
    ):
        importlib.import_module(name)
    folder.mkdir()
    (folder / "mspp.yaml").write_text(MODEL)
    with mspp_dagster.Project.open(folder) as project:
        project.verify()
    # A child that collected garbage would copy every page of its parent.
    gc.disable()


class Child:
    def __init__(self, work: Callable[[Callable[[Any], None]], Any]) -> None:
        """`work` gets a function through which it tells the parent things that must survive its death."""
        self._pipe, theirs = _FORK.Pipe(duplex=False)
        self._process = _FORK.Process(target=_carry_out, args=(work, theirs))
        self._process.start()
        theirs.close()
        self.told: list[Any] = []
        self.result: Any = None
        self.error: str | None = None
        """The traceback of an exception that it did not catch."""
        self.was_killed = False

    def wait(self) -> "Child":
        with self._pipe:
            while self._hear():
                pass
        self._process.join()
        self.was_killed = self._process.exitcode == -9
        if self._process.exitcode and not self.was_killed:
            self.error = f"It ended with the status {self._process.exitcode}."
        self._process.close()
        return self

    def _hear(self) -> bool:
        if not self._pipe.poll(_PATIENCE):
            self.error = f"It hung for {_PATIENCE} s."
            self._process.kill()
            return False
        try:
            kind, value = self._pipe.recv()
        except (EOFError, OSError):
            return False
        if kind == "told":
            self.told.append(value)
        else:
            setattr(self, kind, value)
        return True


def _carry_out(work: Callable[[Callable[[Any], None]], Any], pipe: Connection) -> None:
    try:
        pipe.send(("result", work(lambda value: pipe.send(("told", value)))))
    except Exception:
        pipe.send(("error", traceback.format_exc()))


def forked(work: Callable[[], Any]) -> Any:
    child = Child(lambda _: work()).wait()
    if child.error or child.was_killed:
        raise RuntimeError(child.error or "It was killed.")
    return child.result
