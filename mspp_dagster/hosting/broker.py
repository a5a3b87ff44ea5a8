"""Dagster's Celery launcher on Redis, and what it lacks: word of a worker that died, and cancelling."""

import base64
import json
import logging
import os
import secrets
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

from mspp_dagster.errors import StorageError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.resources.internals import (
    instance_of_launcher,
    launcher_of,
    mark_cancelled,
    mark_cancelling,
    mark_failed,
    queue_of,
    runs_under_way,
    tag_run,
)
from mspp_dagster.storage.opening import open_repository
from mspp_dagster.storage.store import STATE_FOLDER
from mspp_dagster.work.running.leases import LEASE

try:
    import redis
    from dagster_celery.launcher import CeleryRunLauncher
except ImportError:
    raise UsageError("settings.broker needs more libraries: pip install 'mspp-dagster[cluster]'.") from None

# The launcher declares its task anew for each run.
warnings.filterwarnings("ignore", "Task name 'execute_job' is already registered")

_URL_VARIABLE = "MSPP_DAGSTER_BROKER"
_SIGN_TAG = "mspp/folder"
_PRIORITIES = [0]
"""Dagster's own queue has put the runs in order. With one level, Redis holds them in one list."""

_SIGNS_KEPT = 1000
_signing = threading.Lock()


def launcher_settings(model: Model) -> dict[str, Any]:
    """The instance's settings for launching runs through the project's broker, once that has answered.

    The address goes by way of the environment, so that its password is in no file and on no page.
    """
    url = str(model.settings.broker)
    if url.startswith("rediss:") and "ssl_cert_reqs=" not in url:  # Celery would trust any certificate.
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    os.environ[_URL_VARIABLE] = url
    # Celery prefers these to what it is told.
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        os.environ.pop(f"CELERY_{name}", None)
    with _connection() as client, _explained():
        client.ping()
    with closing(open_repository(model)) as repository:
        queue = f"mspp-{repository.identity}"
    celery = {
        "broker_transport_options": {
            "global_keyprefix": f"{queue}:",
            "priority_steps": _PRIORITIES,
            "socket_connect_timeout": 10,
            "socket_keepalive": True,
            "max_retries": 3,
        },
        "broker_connection_max_retries": None,
        "task_ignore_result": True,
        # A run must not wait behind a long one while another worker is idle.
        "worker_disable_prefetch": True,
        "worker_enable_remote_control": False,
        # Each run loads the model and the project's code as they are then.
        "worker_max_tasks_per_child": 1,
        "worker_proc_alive_timeout": 60,
    }
    return {
        "module": __name__,
        "class": Launcher.__name__,
        "config": {
            "broker": {"env": _URL_VARIABLE},
            "backend": None,
            "default_queue": queue,
            "config_source": celery,
        },
    }


def _connection() -> redis.Redis:
    return redis.Redis.from_url(os.environ[_URL_VARIABLE], socket_connect_timeout=10, socket_timeout=10)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise StorageError(
            f"The broker cannot be used: {str(error).rstrip('.')}. Check settings.broker."
        ) from None


def _sign_file() -> Path:
    return Path(os.environ["MSPP_PROJECT"], STATE_FOLDER, "dagster", "folder-sign")


def is_from_this_folder(run: dg.DagsterRun) -> bool:
    """Whether a run was launched by the server of this very folder.

    A worker on a copy of the project would build from old queries and old deliveries.
    """
    try:
        return run.tags.get(_SIGN_TAG, "-") in _sign_file().read_text().split()
    except OSError:
        return False


class Launcher(CeleryRunLauncher):
    """Hands runs to Celery workers through Redis.

    A worker shows that a run is alive by renewing a key in Redis.
    """

    def launch_run(self, context: Any) -> None:
        """Queue a run, with a tag by which a worker can tell that it shares the server's folder."""
        # A fresh sign each time, so that no copy of the folder, however recent, has it.
        sign = secrets.token_hex(8)
        with _signing:
            earlier = _sign_file().read_text().split()[-_SIGNS_KEPT:] if _sign_file().exists() else []
            partial = _sign_file().with_suffix(".partial")
            partial.write_text("\n".join([*earlier, sign]))
            partial.replace(_sign_file())
        tag_run(instance_of_launcher(self), context.dagster_run.run_id, {_SIGN_TAG: sign})
        super().launch_run(context)

    def terminate(self, run_id: str) -> bool:
        """Mark a run as being cancelled. The worker sees this with its next sign of life."""
        instance = instance_of_launcher(self)
        run = instance.get_run_by_id(run_id)
        if run is None or run.is_finished:
            return False
        mark_cancelling(instance, run)
        return True

    def renew_lease(self, run_id: str) -> None:
        """Renew the key that says that a worker still has this run."""
        with _connection() as client, _explained():
            client.set(self._life(run_id), "", px=LEASE)

    def accounted_for(self, run_ids: list[str]) -> set[str]:
        """Those of the runs that are alive on a worker, or wait in Redis for one."""
        queue = queue_of(self)
        with _connection() as client, _explained():
            # In this order, a run that moves from the list to a worker is missed for an instant at most.
            waiting = b"".join(
                base64.b64decode(json.loads(message)["body"])
                for message in client.lrange(f"{queue}:{queue}", 0, -1)
            )
            return {
                run_id
                for run_id in run_ids
                if run_id.encode() in waiting or client.exists(self._life(run_id))
            }

    def _life(self, run_id: str) -> str:
        return f"{queue_of(self)}:alive:{run_id}"


class RunWatch:
    """Ends the runs that no worker has. Celery would call them started for ever."""

    def __init__(self, instance: dg.DagsterInstance) -> None:
        self._instance = instance
        self._missed_since: dict[str, float] = {}

    def look(self) -> None:
        """Check the runs once. A failure to do so is logged, and not raised."""
        try:
            self._look()
        except Exception as error:  # Redis and PostgreSQL come back, and the server must outlast that.
            self._missed_since.clear()
            logging.warning("The workers' runs cannot be watched: %s", error)

    def _look(self) -> None:
        instance, launcher = self._instance, launcher_of(self._instance)
        assert isinstance(launcher, Launcher)
        runs = {run.run_id: run for run in runs_under_way(instance)}
        missed = runs.keys() - launcher.accounted_for(list(runs)) if runs else set()
        moment = time.monotonic()
        self._missed_since = {missed_id: self._missed_since.get(missed_id, moment) for missed_id in missed}
        for run_id, since in self._missed_since.items():
            if moment - since > LEASE.total_seconds() / 2:
                if runs[run_id].status == dg.DagsterRunStatus.CANCELING:
                    mark_cancelled(instance, runs[run_id])
                else:
                    mark_failed(instance, runs[run_id], "Its worker died or stopped answering.")
