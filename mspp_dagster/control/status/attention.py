"""What waits for a person, in the whole project."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.status.deadlines import due_time, is_overdue
from mspp_dagster.control.status.steps import ProcessStep, ProcessSteps
from mspp_dagster.model.definitions import Collection, Process
from mspp_dagster.model.periods.period import each_period, has_period, label, period_of
from mspp_dagster.model.statuses import ARCHIVAL, CURRENT
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.running.leases import now


@dataclass(frozen=True)
class Attention:
    """The approvals, failures, open runs and late collections of a project.

    Each list has the earliest period first.
    """

    approvals: list[ProcessStep]
    archivals: list[ProcessStep]
    """Apart, since nothing waits for them."""
    external: list[ProcessStep]
    """Open, or ready to be started."""
    failed: list[ProcessStep]
    running: list[ProcessStep]
    overdue: list[tuple[Collection, datetime | None]]
    held_back: list[Collection]
    timeliness: dict[str, Counter[str]]
    """How many collections of each period have each timeliness."""

    @property
    def stale(self) -> int:
        """How many collections are not current, in all periods."""
        return sum(counts.total() - counts[CURRENT] for counts in self.timeliness.values())


def needing_attention(plan: Plan, board: Board, history: History) -> Attention:
    """Gather all that waits for a person in the project, whoever is to act on it."""
    model, steps, moment = plan.model, ProcessSteps(plan, board, history), now()
    manual = (defined for defined in model.processes.values() if defined.is_manual)
    items = [plan.item(process, period) for process in manual for period in each_period(process.periods)]
    items = [item for item in items if steps.is_due(item)]
    for name, text in {*history.failed_runs(), *((run.process, run.period) for run in board.runs.values())}:
        if (process := model.processes.get(name)) and has_period(process.periods, period_of(text)):
            items.append(plan.item(process, period_of(text)))
    found = sorted(map(steps.of, dict.fromkeys(items)), key=lambda item: (item.period, item.process.name))

    timeliness: dict[str, Counter[str]] = {}
    overdue, held_back = [], []
    labels = {
        span: list(map(label, each_period(span)))
        for span in {defined.periods for defined in model.datasets.values()}
    }
    for name, dataset in model.datasets.items():
        for text in labels[dataset.periods]:
            verdict = board.verdict(collection := Collection(name, text))
            (timeliness.get(text) or timeliness.setdefault(text, Counter()))[verdict.timeliness] += 1
            if verdict.held_back:
                held_back.append(collection)
            if verdict.timeliness != CURRENT and is_overdue(model, board, collection, moment):
                overdue.append((collection, due_time(model, collection)))
    ready = [step for step in found if step.process.kind == "virtual" and step.state == "ready"]
    return Attention(
        [step for step in ready if not _only_archives(step.process)],
        [step for step in ready if _only_archives(step.process)],
        [step for step in found if step.process.kind == "external" and step.state in ("open", "ready")],
        [step for step in found if step.state == "failed"],
        [step for step in found if step.state == "running"],
        sorted(overdue, key=lambda late: late[0].period),
        sorted(held_back, key=lambda held: held.period),
        timeliness,
    )


def _only_archives(process: Process) -> bool:
    return process.release is None and all(setting.value == ARCHIVAL for setting in process.settings)
