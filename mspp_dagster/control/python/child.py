"""The child process. It takes calls on standard input and answers on standard output, both pickled."""

import contextlib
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
from typing import Any, BinaryIO

from mspp_dagster.control.python.call import Call
from mspp_dagster.control.python.context import Context, Result
from mspp_dagster.control.python.importing import is_library, library_folders, project_imports
from mspp_dagster.errors import DataError, RunError, suggest
from mspp_dagster.storage.store import STATE_FOLDER


class _LogStream(io.TextIOBase):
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
        if self._partial:
            self.write("\n")


class Child:
    def __init__(self, answers: BinaryIO) -> None:
        self._answers = answers
        self._sending = threading.Lock()
        self._pid = os.getpid()
        self._opened: set[str] = set()
        sys.addaudithook(self._note_open)

    def send(self, *message: object) -> None:
        if os.getpid() != self._pid:  # A process that the user's code forked must not cut into the pipe.
            os.write(2, f"{message[1]}\n".encode(errors="replace"))
            return
        with self._sending:
            pickle.dump(message, self._answers)
            self._answers.flush()

    def serve(self, call: Call) -> None:
        output, environment = _LogStream(self.send), dict(os.environ)
        os.chdir(call.root)
        self._opened.clear()
        answer: tuple[object, ...]
        try:
            with (
                contextlib.redirect_stdout(output),
                contextlib.redirect_stderr(output),
                project_imports(call.root, call.sources),
            ):
                module, _, name = call.function.partition(":")
                returned = getattr(importlib.import_module(module), name)(
                    Context(call.period, call.reads, self.send)
                )
                answer = "done", _store(returned, call)
        except RunError as error:
            answer = "refused" if isinstance(error, DataError) else "failed", str(error)
        except BaseException as error:  # sys.exit() in a function is a failure too.
            answer = "failed", self._describe(error, call)
        output.end_line()
        self._warn_of_undeclared_files(call)
        os.environ.clear()
        os.environ.update(environment)
        self.send(*answer)

    def _describe(self, error: BaseException, call: Call) -> str:
        self.send("log", "".join(traceback.format_exception(error)))
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).resolve() in call.sources]
        where = f"{os.path.relpath(own[-1].filename, call.root)}:{own[-1].lineno}: " if own else ""
        return f"{where}{type(error).__name__}: {error}"

    def _note_open(self, event: str, arguments: tuple[Any, ...]) -> None:
        if (
            event == "open"
            and isinstance(arguments[0], str | Path)
            and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        ):
            self._opened.add(str(arguments[0]))

    def _warn_of_undeclared_files(self, call: Call) -> None:
        known = [*library_folders(call.root), call.root / STATE_FOLDER, *call.uses, *call.sources]
        for name in sorted(self._opened):
            if name.endswith(".pyc"):
                continue
            path = (call.root / name).resolve()
            if path.is_relative_to(call.root) and not is_library(path, known) and path.is_file():
                self.send(
                    "log",
                    f"Warning: the function read {path.relative_to(call.root)}, and a change to that file "
                    "would go unnoticed. List it under uses, or make it a dataset.",
                )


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

    from mspp_dagster.storage.frames import is_frame, write_frame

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
    """The pipe closes when the parent is done or dead. Either way, nothing here may go on."""
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(requests))
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def main() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What C code and programs print joins standard error, which the parent logs.
    calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    child = Child(answers)
    while True:
        child.serve(calls.get())


if __name__ == "__main__":
    main()
