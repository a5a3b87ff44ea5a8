"""Processes that write to another database, where a crash leaves it unknown what was written.

The journal's entry for the start of a run is committed before the call, and so records the intent.
"""

from mspp_dagster.formats.databases.connections import LOST
from mspp_dagster.model.definitions import Model, Process, TableOrigin
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.failed_runs import had_present_inputs
from mspp_dagster.work.items import Item, Obstacle, command
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.running.jobs import TIMED_OUT

SIGNALLED = "The program was ended by signal"
MAY_HAVE_WRITTEN = "The call has ended, and whatever it wrote to the database stays there."
"""A line of the log."""


def writes_outside(model: Model, process: Process) -> bool:
    """Whether the process's own run writes to a database. A publication does that later, from the outbox."""
    return process.publish is None and bool(written_connections(model, process))


def written_connections(model: Model, process: Process) -> list[str]:
    """The connections to whose databases a process writes."""
    if use := process.procedure or process.publish:
        return [use.connection]
    origins = [model.datasets[name].origin for name in process.writes] if process.kind == "command" else []
    return [origin.connection for origin in origins if isinstance(origin, TableOrigin)]


def call_in_doubt(item: Item, board: Board, history: History) -> list[Obstacle]:
    """An obstacle, if the item's last call did not end well and may have written to the database.

    It is read afresh each time: a run can be found dead at any moment. A live one is reported as a lock.
    """
    for run in history.runs(item.name, item.period, last=1):
        if run.state != "failed":
            in_doubt = run.state != "done"
        elif (run.error or "").startswith((TIMED_OUT, LOST, SIGNALLED)):
            in_doubt = True
        else:  # With other code or sources, a call is no more a repetition than it is after a success.
            in_doubt = MAY_HAVE_WRITTEN in (run.log or "") and had_present_inputs(run, item, board)
        if in_doubt:
            reason = (
                f"its call in run {run.id} did not end well, and may have written to the database. Check "
                "that, or declare the process idempotent: true"
            )
            return [Obstacle(reason, f"{command('run', item.name, item.period)} --force")]
    return []
