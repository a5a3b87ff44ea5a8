"""Dagster's UI and daemon, for as long as the server runs."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from starlette.types import ASGIApp

from mspp_dagster.hosting.instance import close_lost_runs, open_instance, run_watch
from mspp_dagster.hosting.model_edits import ModelEditWatcher
from mspp_dagster.hosting.server_process import kill_runs, no_child_left
from mspp_dagster.model.definitions import Model
from mspp_dagster.resources.internals import running_dagster


@contextlib.contextmanager
def with_dagster(
    model: Model,
    home: Path,
    path_prefix: str,
    say: Callable[[str], None],
    show_trouble: Callable[[str], None],
) -> Iterator[tuple[ASGIApp, Callable[[], None]]]:
    """Run Dagster for the `with` block, giving its web application and what must be called every few
    seconds.
    """
    with open_instance(model, home) as instance, no_child_left() as descendants:
        close_lost_runs(instance)
        watch_runs = run_watch(model, instance)
        with running_dagster(instance, "mspp", str(home), path_prefix) as dagster:
            edits = ModelEditWatcher(dagster, model, say, show_trouble)

            def periodic_checks() -> None:
                dagster.check_daemons()
                edits.follow()
                watch_runs()

            try:
                yield dagster.app, periodic_checks
            finally:
                descendants.update(psutil.Process().children(recursive=True))
                close_lost_runs(instance)
                kill_runs()
