"""Long-term external processes: people start them, and finish or cancel them weeks later."""

from collections.abc import Sequence
from dataclasses import replace

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.selection import items_of
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Model, Process
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.selection import Periods, find_process, is_selected
from mspp_dagster.work.due.admission import obstacles
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Obstacle, command
from mspp_dagster.work.journal.builds import OpenRun
from mspp_dagster.work.journal.ledger import Ledger
from mspp_dagster.work.running.reports import FinishedRun, RunReport
from mspp_dagster.work.running.runner import Claim, Runner


def find(model: Model, name: str) -> Process:
    """The external process of this name. Raises UsageError for one of another kind."""
    process = find_process(model, name)
    if process.kind != "external":
        raise UsageError(f"{name} is not an external process. Use mspp run {name}.")
    return process


def refuse_run(items: Sequence[ProcessItem]) -> RunReport:
    """The report for an attempt to run external processes, which says to start them instead."""
    report = RunReport()
    for item in items:
        report.add_waiting(
            item, [Obstacle("it is an external process", command("start", item.name, item.period))]
        )
    return report


def start(ledger: Ledger, items: Sequence[ProcessItem]) -> RunReport:
    """Open a long-term run for each item that nothing stops, which locks its targets until it ends."""
    report = RunReport()
    ledger.prepare(items)
    with ledger.transaction() as changes:
        for item in items:
            if found := obstacles(item, ledger.board, ledger.actor):
                report.add_waiting(item, found)
            else:
                changes.claim(item, None, on_start=item.plan_run(ledger.board).on_start())
                report.ran.append(FinishedRun(item.name, item.public_period, False))
    return report


def open_runs(model: Model, board: Board, name: str, periods: Periods) -> list[OpenRun]:
    """A process's open runs, found by the name that they were started under or by their targets, since the
    model may have been edited.
    """
    writes = model.processes[name].writes if name in model.processes else ()
    runs = [
        run
        for run in board.runs.values()
        if run.long_term and (run.process == name or any(lock.dataset in writes for lock in run.locks))
    ]
    if periods is None and len(runs) > 1:
        raise UsageError(
            f"{name} is open for {', '.join(sorted(run.period for run in runs))}. Say which with -p."
        )
    return [run for run in runs if is_selected(run.period, periods)]


def open_items(plan: Plan, board: Board, process: Process, periods: Periods) -> list[ProcessItem]:
    """The items of an external process in these periods or, without periods, the one that is open."""
    if periods is None and (runs := open_runs(plan.model, board, process.name, None)):
        periods = public_period(runs[0].period)
    return items_of(plan, process, periods)


def finish(
    ledger: Ledger, items: Sequence[ProcessItem], value: int, force: bool, runner: Runner
) -> RunReport:
    """End open runs with a result value, and load their targets.

    The open runs are held while their files load, so that two people cannot both finish one.
    """
    for item in items:
        if value != 0 and value not in item.process.on_result:
            raise UsageError(
                f"{item.name} lists no result value {value} under on_result. To give up, cancel it."
            )
        item.forced = force
    report = RunReport()
    ledger.prepare(items)
    claimed: list[Claim] = []
    with ledger.transaction() as changes:
        for item in items:
            run = _open_run(ledger.board, item)
            found = (
                item.conditions.lacking_role(ledger.actor)
                or _not_open(item, run)
                or item.awaited(ledger.board)
            )
            if run is not None and not set(item.locks()) <= set(run.locks):
                step = command("cancel", item.name, item.period)
                found.append(
                    Obstacle("it has gained a target since it was started, so it must start again", step)
                )
            if run is not None and run.holder is not None:
                found.append(Obstacle("someone else is finishing it now"))
            if run is None or found:
                report.add_waiting(item, found)
            else:
                planned = item.plan_finish(ledger.board, value)
                claimed.append(Claim(item, planned, changes.hand_over(run, ledger.holder)))
    return replace(runner.resume(claimed), waiting=report.waiting)


def cancel(plan: Plan, ledger: Ledger, name: str, periods: Periods) -> RunReport:
    """Close a process's open runs without loading anything, which frees their targets."""
    report = RunReport()
    with ledger.transaction() as changes:
        runs = open_runs(plan.model, ledger.board, name, periods)
        for item in [] if runs else items_of(plan, find(plan.model, name), periods):
            report.add_waiting(item, _not_open(item, None))
        for run in runs:
            # The roles are those of whichever process writes the targets now.
            writer = plan.writer(run.locks[0])
            if writer is not None and (found := writer.conditions.lacking_role(ledger.actor)):
                report.add_waiting(writer, found)
            else:
                changes.close(run, "cancelled")
                report.ran.append(FinishedRun(name, public_period(run.period), False))
    return report


def _open_run(board: Board, item: ProcessItem) -> OpenRun | None:
    # By its locks and not its name, so that a process that was renamed while open can still be ended.
    runs = (board.locks.get(lock) for lock in item.locks())
    return next((run for run in runs if run and run.long_term), None)


def _not_open(item: ProcessItem, run: OpenRun | None) -> list[Obstacle]:
    return [] if run else [Obstacle("it has not been started", command("start", item.name, item.period))]
