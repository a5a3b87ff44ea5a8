"""Runs a `command`: a program with its arguments, and no shell."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

import psutil

from mspp_dagster.control.processes.outside_writes import SIGNALLED
from mspp_dagster.errors import RunError
from mspp_dagster.work.running.jobs import LOG_WIDTH, Job

_PROGRESS = re.compile(r"MSPP_PROGRESS +(0(?:\.\d+)?|1(?:\.0*)?)(?: +(.*))?")


class CommandProgram:
    """A worker's tool for running the program of a `command` process, which another thread can end."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def run(self, arguments: Sequence[str], folder: Path, environment: Mapping[str, str], job: Job) -> int:
        """Run a program in `folder`, and return its exit code. The output goes to the log as it comes."""
        try:
            child = self._child = subprocess.Popen(
                arguments,
                cwd=folder,
                env={**os.environ, **environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise RunError(f"The program {arguments[0]} cannot be started: {error.strerror}.") from None
        # In a thread, since a child of the program may keep the pipe open after the program has ended.
        reader = threading.Thread(target=_relay, args=(child.stdout, job), daemon=True)
        reader.start()
        try:
            code = child.wait()
        finally:
            self.close()
            reader.join(5)
        if code < 0:
            raise RunError(f"{SIGNALLED} {-code} ({signal.strsignal(-code)}).")
        return code

    def interrupt(self) -> None:
        """Kill the program, if one is running, with all that it started."""
        if (child := self._child) is not None:
            end_with_children(child)

    def close(self) -> None:
        """Kill what is left of the program, and forget it."""
        self.interrupt()
        self._child = None


def end_with_children(child: "subprocess.Popen[bytes]") -> None:
    """Kill a child that leads a session, and all its descendants.

    Its group has the children that lost their parent, and its tree those that left.
    """
    family = []
    if child.returncode is None:
        with contextlib.suppress(psutil.Error):
            family = psutil.Process(child.pid).children(recursive=True)
    if sys.platform == "win32":
        child.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()


def _relay(output: IO[bytes], job: Job) -> None:
    with output:
        while line := output.readline(4 * LOG_WIDTH):
            text = line.decode(errors="replace").rstrip()
            if progress := _PROGRESS.fullmatch(text):
                job.progress(float(progress[1]), progress[2] or "")
            else:
                job.log(text)
