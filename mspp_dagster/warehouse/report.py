"""The report, from the totals that each load leaves in the repository. It reads no file."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from mspp_dagster.warehouse.workflow_store import WorkflowStore


@dataclass(frozen=True)
class Task:
    """How often a task was completed, is open and was aborted, and how long it takes."""

    task: str
    completed: int
    open: int
    aborted: int
    mean_seconds: float | None
    """Of the completed executions that have a start."""


@dataclass(frozen=True)
class Edge:
    """How often one task directly follows another, and the mean wait between them."""

    source: str
    target: str
    count: int | None
    """None where it is withheld from a viewer."""
    mean_seconds: float | None
    """From the source's end to the target's start, else its end. An overlap counts as none."""


@dataclass
class Loaded:
    """What a load did: how many records it read, and what became of them."""

    read: int = 0
    added: int = 0
    known: int = 0
    """Records that had been loaded before, or that change nothing in a snapshot."""
    rejected: int = 0
    alerts: int = 0
    failed: list[str] = field(default_factory=list)
    """Why a file or a source was refused. None of it is in the facts, and the others were still loaded."""
    warnings: list[str] = field(default_factory=list)
    reasons: dict[str, int] = field(default_factory=dict)
    """How many records were rejected for each reason. A reason names fields, and quotes no value."""


@dataclass(frozen=True)
class Report:
    """A workflow's totals, its tasks, and the transitions between them."""

    workflow: str
    instances: int
    events: int
    variants: int
    mean_instance_seconds: float | None
    tasks: list[Task]
    edges: list[Edge]
    rejected: int
    """Events that are kept aside, and are in none of the figures."""
    loaded: datetime | None
    load: Loaded | None = None
    """What the load did that led to this report."""
    warnings: list[str] = field(default_factory=list)


def left_out(report: Report) -> list[str]:
    """A warning, if events are kept aside."""
    count = f"{report.rejected:,} rejected event{'' if report.rejected == 1 else 's'}"
    warning = f"The figures leave out {count}.\n  Next: mspp events rejects {report.workflow}"
    return [warning] if report.rejected else []


def read_report(workflow_store: WorkflowStore) -> Report:
    """A workflow's report as of its latest commit."""
    totals, names = (
        Counter[str](workflow_store.state.get("totals", {})),
        workflow_store.state.get("tasks", {}),
    )

    def mean(microseconds: int, count: int) -> float | None:
        return microseconds / (1_000_000 * count) if count else None

    tasks, edges = [], []
    for name, amount in totals.items():
        about = name.rpartition(" ")[0]
        seconds = mean(totals[f"{about} microseconds"], totals[f"{about} timed"])
        match name.split():
            case ["task", key, "executions"]:
                completed, still_open = totals[f"{about} completed"], totals[f"{about} open"]
                tasks.append(
                    Task(names[key], completed, still_open, amount - completed - still_open, seconds)
                )
            case ["edge", source, target, "count"]:
                edges.append(Edge(names[source], names[target], amount, seconds))
    return Report(
        workflow_store.workflow,
        totals["instances"],
        totals["events"],
        totals["variants"],
        mean(totals["microseconds"], totals["instances"]),
        sorted(tasks, key=lambda task: task.task),
        sorted(edges, key=lambda edge: (edge.source, edge.target)),
        workflow_store.rows("rejects") + workflow_store.rows("uncorrelated"),
        workflow_store.loaded,
    )
