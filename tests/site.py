"""A project folder that a test fills and drives as a user would."""

import contextlib
import io
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest

from mspp_dagster import Project
from mspp_dagster.cli.main import run

REPOSITORY = Path(__file__).parents[1]
SHARED = REPOSITORY.parent / "shared"


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is absent")
    return SHARED / name


def wait_until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, f"still false after {seconds} s"
        time.sleep(0.05)
    return result


def names(entries):
    """Report entries as sorted text, like "prepare_balance 2014-Q1"."""
    return sorted(f"{entry.process} {entry.period or ''}".strip() for entry in entries)


@dataclass
class Output:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Site:
    def __init__(self, root, database=None):
        self.root = root
        self.database = database
        self._project = None
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def model(self, text, **settings):
        if self.database:
            settings["repository"] = self.database
        self.write("mspp.yaml", dedent(text) + (f"\nsettings: {json.dumps(settings)}\n" if settings else ""))
        return self.project

    def edit(self, old, new, name="mspp.yaml"):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new), encoding="utf-8")

    @property
    def project(self):
        self._project = self._project or Project.open(self.root)
        return self._project

    def close(self):
        if self._project:
            self._project.close()

    def status(self, dataset, period=None):
        (row,) = self.project.status(dataset, period)
        return row

    def timeliness(self, period=None):
        rows = self.project.status(period=period)
        return {
            row.dataset if period else f"{row.dataset} {row.period or ''}".strip(): row.timeliness
            for row in rows
        }

    def rows(self, dataset, period=None, **options):
        return [tuple(row.values()) for row in self.project.show(dataset, period, **options)]

    def stored_files(self):
        return sorted((self.root / ".mspp" / "data").rglob("*.parquet"))

    def cli(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = run(["-C", str(self.root), *map(str, arguments)])
        return Output(code, out.getvalue(), err.getvalue())

    def spawn(self, *arguments, **options):
        """The command in a process of its own."""
        command = [sys.executable, "-m", "mspp_dagster", "-C", str(self.root), *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
