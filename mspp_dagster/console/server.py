"""`mspp serve`: the console, the API, and Dagster's UI and daemon, on one port."""

import contextlib
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

import uvicorn
from filelock import FileLock, Timeout
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mspp_dagster.console.app import gated, open_server_state
from mspp_dagster.console.gate import DAGSTER
from mspp_dagster.errors import MsppError, UsageError
from mspp_dagster.hosting.server_process import output_to, trim
from mspp_dagster.project.last_good_model import GoodModelRecorder, working_model
from mspp_dagster.storage.background import in_background
from mspp_dagster.storage.opening import open_repository
from mspp_dagster.storage.store import Store

_WATCH_SECONDS = 2


def serve(
    root: Path, host: str, port: int, write: Callable[[str, TextIO], None], dagster: bool = True
) -> None:
    """Serve the project until interrupted.

    It takes over this process's working folder, environment and output.
    """
    model, _ = working_model(root)
    store = Store(root)
    with contextlib.closing(open_repository(model)) as repository:  # Its errors are clearer than Dagster's.
        if dagster:  # It would write to the original's tables, and take its runs.
            repository.require_writable()
    home = store.folder / "dagster"
    home.mkdir(exist_ok=True)
    log = home / "serve.log"
    os.chdir(home)  # Python would otherwise import the project's modules in place of Dagster's.
    with (
        _only_server(home),
        _listen(host, port) as listener,
        output_to(log) as terminal,
        contextlib.suppress(KeyboardInterrupt),
        open_server_state(model) as server_state,
        contextlib.ExitStack() as running,
    ):

        def say(text: str) -> None:
            write(text, terminal)

        def show_trouble(text: str) -> None:
            server_state.trouble = text

        dagster_app: ASGIApp = _no_dagster
        chores: list[Callable[[], None]] = [partial(trim, log)]
        server_state.has_dagster = dagster
        if dagster:
            from mspp_dagster.hosting.orchestrator import with_dagster

            dagster_app, periodic_checks = running.enter_context(
                with_dagster(server_state.model, home, DAGSTER, say, show_trouble)
            )
            chores.append(periodic_checks)
        else:
            chores.append(GoodModelRecorder(model).follow)
        running.callback(server_state.tasks.close)  # Before their programs are killed under them.
        running.callback(say, "Stopping.")
        port = listener.getsockname()[1]
        address = f"http://{_reachable_name(host)}:{port}"
        names = {host, _reachable_name(host), socket.gethostname()}
        gate = gated(
            server_state, dagster_app, port, names, lambda path: say(f"For another browser: {address}{path}")
        )
        server = uvicorn.Server(
            uvicorn.Config(
                gate, lifespan="off", log_config=None, access_log=False, timeout_graceful_shutdown=2
            )
        )
        if gate.authenticator.has_link():
            say(f"Serving {model.name}. Stop with Ctrl-C. This link logs you in, once:")
            say(f"  {address}{gate.authenticator.login_path}")
        else:
            say(f"Serving {model.name}. Stop with Ctrl-C. Log in at {address}/login")
        with _repeating(chores, server, log):
            server.run([listener])


async def _no_dagster(scope: Scope, receive: Receive, send: Send) -> None:
    await PlainTextResponse("This server was started with --no-dagster.", 404)(scope, receive, send)


@contextlib.contextmanager
def _repeating(chores: Sequence[Callable[[], None]], server: uvicorn.Server, log: Path) -> Iterator[None]:
    failures = list[Exception]()

    def repeat(done: threading.Event) -> None:
        try:
            while not done.wait(_WATCH_SECONDS):
                for chore in chores:
                    chore()
        except Exception as error:  # A server that no longer repairs anything must not look alive.
            logging.exception("The server cannot go on")
            failures.append(error)
            server.should_exit = True

    with in_background(repeat):
        yield
    if failures:
        raise MsppError(f"The server stopped: {failures[0]}. See {log}.")


@contextlib.contextmanager
def _only_server(home: Path) -> Iterator[None]:
    try:
        held = FileLock(home / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise UsageError("This project is being served already. Stop that server first.") from None
    with held:
        yield


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None


def _reachable_name(host: str) -> str:
    if host in ("0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
