"""The parent's handle on a child process."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from mspp_dagster.control.processes.running.programs import end_with_children
from mspp_dagster.control.python.call import FORKS, Call
from mspp_dagster.control.watching.recorder import Seen
from mspp_dagster.errors import DataError, RunError
from mspp_dagster.work.running.jobs import LOG_LINES, Job


class Interpreter:
    """A child process that runs users' functions.

    It starts at the first call, and again after it has died.
    """

    def __init__(self, scratch: Path) -> None:
        self._stderr_path = scratch / "python-output"
        self._child: subprocess.Popen[bytes] | None = None

    def call(self, call: Call, job: Job, note: Callable[[Seen], None]) -> int:
        """Run a function, and return its result value once its frames are in `call.writes`.

        `note` hears what it read.
        """
        if self._child is None or self._child.poll() is not None:
            self._start()
        child = self._child
        assert child is not None
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            pickle.dump(call, child.stdin)
            child.stdin.flush()
            while True:
                match pickle.load(child.stdout):
                    case "log", text:
                        job.log(text)
                    case "progress", share, text:
                        job.progress(share, text)
                    case "seen", seen:
                        note(seen)
                    case "done", value:
                        return int(value)
                    case outcome, message:
                        raise (DataError if outcome == "refused" else RunError)(message)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            code = child.wait()
            self.close()
            how = (
                f"was ended by signal {-code} ({signal.strsignal(-code)})"
                if code < 0
                else f"exited with {code}"
            )
            raise RunError(f"The Python process {how} before the function returned.") from None
        finally:
            if not FORKS:
                self.close()
            self._log_stderr(job)

    def interrupt(self) -> None:
        """End the child together with any program that it started."""
        if (child := self._child) is not None and child.returncode is None:
            end_with_children(child)

    def close(self) -> None:
        """End the child and close its pipes. A later call starts another."""
        self.interrupt()
        if (child := self._child) is not None:
            self._child = None
            with contextlib.suppress(BrokenPipeError), child:
                pass

    def _start(self) -> None:
        self.close()
        self._stderr_path.parent.mkdir(parents=True, exist_ok=True)
        with self._stderr_path.open("ab") as stderr:
            self._child = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-W",
                    "ignore:This process:DeprecationWarning",
                    "-m",
                    "mspp_dagster.control.python.child",
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                # A fixed hash seed keeps the order of sets, and so results, the same from run to run.
                env=os.environ | {"TZ": "UTC", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1"},
                start_new_session=True,
            )

    def _log_stderr(self, job: Job) -> None:
        with contextlib.suppress(FileNotFoundError), self._stderr_path.open("r+b") as stderr:
            stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - 100 * LOG_LINES))
            job.log(stderr.read().decode(errors="replace"))
            stderr.truncate(0)
