"""The child process. It takes calls on standard input and answers on standard output, both pickled."""

import contextlib
import gc
import importlib
import io
import operator
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

from mspp_dagster.control.python.call import FORKS, Call
from mspp_dagster.control.python.context import Context, Result
from mspp_dagster.control.python.hooks import Hooks
from mspp_dagster.control.python.importing import import_from_project
from mspp_dagster.errors import DataError, RunError, suggest

_ANSWERED = 117
"""The exit code of a fork that got as far as its answer."""


class _LogStream(io.TextIOBase):
    """Standard output and error for the user's function. It sends each whole line to the run's log."""

    def __init__(self, send: Callable[..., None]) -> None:
        self._send = send
        self._partial = ""

    def write(self, text: str) -> int:
        lines, newline, self._partial = (self._partial + text).rpartition("\n")
        if newline:
            self._send("log", lines)
        return len(text)

    def fileno(self) -> int:
        return 2

    def end_line(self) -> None:
        """Send what was printed after the last line break."""
        if self._partial:
            self.write("\n")


class Child:
    """Runs one call of a user's function in this process, and reports to the parent."""

    def __init__(self, answers: BinaryIO) -> None:
        self._answers = answers
        self._sending = threading.Lock()
        self._pid = os.getpid()

    def send(self, *message: object) -> None:
        """Send the parent a message: its kind, then its values. Any thread may call this."""
        if os.getpid() != self._pid:  # A process that the user's code forked must not cut into the pipe.
            os.write(2, f"{message[1]}\n".encode(errors="replace"))
            return
        with self._sending:
            pickle.dump(message, self._answers)
            self._answers.flush()

    def serve(self, call: Call) -> None:
        """Import and call the function, store its frames, and send `done`, `refused` or `failed`."""
        output = _LogStream(self.send)
        os.chdir(call.root)
        hooks = Hooks(call)
        import_from_project(call.root, call.sources)
        answer: tuple[object, ...]
        try:
            with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
                module, _, name = call.function.partition(":")
                function = getattr(importlib.import_module(module), name)
                try:
                    answer = "done", _store(function(Context(call.period, call.reads, self.send)), call)
                finally:
                    self.send("seen", hooks.seen())
        except RunError as error:
            answer = "refused" if isinstance(error, DataError) else "failed", str(error)
        except BaseException as error:  # sys.exit() in a function is a failure too.
            answer = "failed", self._describe(error, call)
        output.end_line()
        self.send(*answer)

    def _describe(self, error: BaseException, call: Call) -> str:
        self.send("log", "".join(traceback.format_exception(error)))
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).resolve() in call.sources]
        where = f"{os.path.relpath(own[-1].filename, call.root)}:{own[-1].lineno}: " if own else ""
        return f"{where}{type(error).__name__}: {error}"


def _store(returned: object, call: Call) -> int:
    result = returned if isinstance(returned, Result) else Result(0, returned)
    try:
        value = operator.index(result.value)
    except TypeError:
        raise DataError(f"The result value must be a whole number, not {result.value!r}.") from None
    if value not in call.values:
        raise RunError(f"It ended with the result value {value}, which is not listed under on_result.")
    frames = result.frames
    if not call.writes:
        if frames is not None:
            raise DataError("The process writes nothing, so its function must return None or Result(value).")
        return value

    from mspp_dagster.engines.frames import is_frame, write_frame

    if not isinstance(frames, Mapping):
        if len(call.writes) > 1 and frames is not None:
            raise DataError(
                f"The function must return a dict with a frame for each of {', '.join(call.writes)}."
            )
        frames = dict.fromkeys(call.writes, frames)
    for name in frames.keys() - call.writes.keys():
        raise DataError(
            f'The function returned "{name}", which is not a target.{suggest(str(name), call.writes)}'
        )
    for target, path in call.writes.items():
        if not is_frame(frame := frames.get(target)):
            found = "nothing" if frame is None else f"a {type(frame).__name__}"
            raise DataError(f"The function returned {found} for {target}, which needs a data frame.")
        write_frame(frame, path)
    return value


def _listen(requests: BinaryIO, calls: queue.SimpleQueue[Call]) -> None:
    """Queue the parent's calls, and end this process and its children when the pipe closes.

    The pipe closes when the parent is done or dead. Either way, nothing here may go on.
    """
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(requests))
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def _warm_up() -> None:
    """Import once what nearly every call needs. No user's code ever runs in this process."""
    for name in ("pandas", "pyarrow.parquet", "pyarrow.pandas_compat", "mspp_dagster.engines.frames"):
        importlib.import_module(name)
    gc.freeze()


def _serve_in_a_fork(call: Call, answers: BinaryIO) -> None:
    """Serve a call in a fork, so that no run sees another's modules, options, rounding mode or random
    state.
    """
    pid = os.fork()
    if pid == 0:
        try:
            importlib.import_module("numpy.random").seed()
            Child(answers).serve(call)
            os._exit(_ANSWERED)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if code < 0:  # It may have died in mid-answer, so the pipe is of no more use. End as it did.
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    if code != _ANSWERED:
        os._exit(code)


def main() -> None:
    """Serve the parent's calls until it closes the pipe, or only one where forking is not safe."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What C code and programs print joins standard error, which the parent logs.
    calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    if not FORKS:
        Child(answers).serve(calls.get())
        return
    _warm_up()
    while True:
        _serve_in_a_fork(calls.get(), answers)


if __name__ == "__main__":
    main()
