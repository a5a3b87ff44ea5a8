"""`mspp worker`: carries out the runs that `mspp serve` hands to the broker."""

import logging
import os
import secrets
import shutil
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
from blake3 import blake3
from filelock import FileLock, Timeout

from mspp_dagster.errors import UsageError
from mspp_dagster.hosting.instance import open_instance
from mspp_dagster.hosting.server_process import output_to, trim
from mspp_dagster.project.last_good_model import working_model
from mspp_dagster.resources.internals import celery_app_for_runs, launcher_of, mark_failed, queue_of, tag_run
from mspp_dagster.storage.background import in_background
from mspp_dagster.storage.store import PROJECT_VARIABLE, STATE_VARIABLE, Store
from mspp_dagster.work.running.leases import LEASE

_OURS = "mspp-worker"


def default_state(root: Path) -> Path:
    """A worker's own state folder for a project, under the user's XDG state folder."""
    base = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return base / "mspp" / f"{root.name}-{blake3(os.fsencode(root)).hexdigest(4)}"


def work(root: Path, state: Path, runs: int, say: Callable[[str], None]) -> int:
    """Carry out runs until interrupted, and return the exit code.

    It takes over this process's working folder and environment.
    """
    state = state.resolve()
    if state.is_relative_to(root):
        raise UsageError(f"{state} is in the project, which all machines share. Give --state a local folder.")
    with _own_folder(state):
        os.environ.update({PROJECT_VARIABLE: str(root), STATE_VARIABLE: str(state)})
        model, _ = working_model(root)
        if model.settings.broker is None:
            raise UsageError("The project has no settings.broker, so mspp serve carries out its runs itself.")
        shutil.rmtree(Store(root).folder / "tmp", ignore_errors=True)
        home = state / "dagster"
        home.mkdir(exist_ok=True)
        os.chdir(home)  # Python would otherwise import the project's modules in place of Dagster's.
        with open_instance(model, home) as instance:
            worker = _celery_worker(
                instance, runs, lambda: say(f"Working for {model.name}. Stop with Ctrl-C.")
            )
        worker.start()
    return int(worker.exitcode or 0)


@contextmanager
def _own_folder(state: Path) -> Iterator[None]:
    lock = state / "worker.lock"
    if state.is_dir() and any(state.iterdir()) and not (state / _OURS).exists():
        raise UsageError(f"{state} holds other files. Give --state a new or empty folder.")
    state.mkdir(0o700, parents=True, exist_ok=True)
    (state / _OURS).touch()
    try:
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise UsageError(f"Another worker uses {state}. Give this one its own with --state.") from None
    with held:
        yield


def _celery_worker(instance: dg.DagsterInstance, runs: int, on_ready: Callable[[], None]) -> Any:
    from celery import signals

    from mspp_dagster.hosting.broker import Launcher

    launcher = launcher_of(instance)
    assert isinstance(launcher, Launcher)
    app = celery_app_for_runs(launcher, _carry_out)
    signals.worker_ready.connect(lambda **_: on_ready(), weak=False)
    return app.Worker(
        hostname=f"mspp-{secrets.token_hex(3)}@{socket.gethostname()}",
        queues=[queue_of(launcher)],
        concurrency=runs,
        loglevel="WARNING",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )


def _carry_out(run_id: str, execute: Callable[[], object]) -> None:
    """In a process of its own, which ends with the run."""
    from mspp_dagster.hosting.broker import is_from_this_folder

    os.setpgid(0, 0)  # Ctrl-C in the worker's terminal lets the runs under way finish.
    with dg.DagsterInstance.get() as instance:
        run = instance.get_run_by_id(run_id)
        if run is None or run.status != dg.DagsterRunStatus.STARTING:
            return  # It was cancelled, or given up while this worker was frozen.
        if not is_from_this_folder(run):
            mark_failed(
                instance,
                run,
                f"The worker on {socket.gethostname()} does not see the folder that mspp serve runs in. "
                f"Mount that one at {os.environ[PROJECT_VARIABLE]}: a copy would fall behind.",
            )
            return
        tag_run(instance, run_id, {"mspp/worker": f"{socket.gethostname()}:{os.getppid()}"})
        log = Path("runs.log").absolute()  # Dagster prints every event, which its UI shows too.
        trim(log)
        with output_to(log), _showing_life(instance, run_id):
            execute()


@contextmanager
def _showing_life(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    cancelled = threading.Event()
    launcher: Any = launcher_of(instance)

    def repeat(done: threading.Event) -> None:
        while not done.is_set():
            try:
                launcher.renew_lease(run_id)
                run = instance.get_run_by_id(run_id)
                if run and run.status == dg.DagsterRunStatus.CANCELING and not cancelled.is_set():
                    cancelled.set()
                    os.kill(os.getpid(), signal.SIGINT)
            except Exception as error:  # The run itself may well outlast the outage.
                logging.warning("Run %s cannot show that it is alive: %s", run_id, error)
            done.wait(LEASE.total_seconds() / 12)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with in_background(repeat):
        yield
