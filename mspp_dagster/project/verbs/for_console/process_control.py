"""The questions of process control: what needs a person, and how processes and collections stand.

They serve the console and the metrics, and are no part of the Python API.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from mspp_dagster.control.approvals.reviewed import reviewed_facts
from mspp_dagster.control.approvals.way_out import WayOut
from mspp_dagster.control.intake.seen import delivery_mark
from mspp_dagster.control.status.attention import Attention, needing_attention
from mspp_dagster.control.status.collection_status import Status, read_statuses
from mspp_dagster.control.status.steps import ProcessStep, ProcessSteps
from mspp_dagster.control.versions.browsing import Diff
from mspp_dagster.dq.reports.reporting import Measured
from mspp_dagster.engines.rows import Rows
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import each_period, has_period, parse_period, period_of
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.selection import find_process
from mspp_dagster.project.project import Project
from mspp_dagster.project.session import Session
from mspp_dagster.storage.schema import runs
from mspp_dagster.work.confirming import Facts
from mspp_dagster.work.journal.history import Event, Run

REVIEWED = 6
"""Of how many of a process's targets the details are gathered."""
_MOST_STATUSES, _MOST_ASSESSED = 40, 20
_DECISIONS = (
    "status",
    "comment",
    "released",
    "delivered",
    "corrected",
    "correction withdrawn",
    "skipped",
    "waived",
)
_ENDED = sa.select(runs.c.state, sa.func.count()).where(runs.c.state != "running").group_by(runs.c.state)


@dataclass(frozen=True)
class ProcessDetails:
    """One process in one period, with what a person looks at before running or approving it."""

    step: ProcessStep
    delivery: str | None
    """The mark of the files that it would load, for `Project.run`."""
    statuses: list[Status]
    """Of its targets, and then of its sources."""
    facts: Facts
    """For an approval, what its form carries, so that it is refused if any of that changes."""
    doubts: list[str]
    """The warnings and waivers upstream of its targets."""
    quality: list[Measured]
    """For an approval, the assessments of its targets and of their sources."""


@dataclass(frozen=True)
class CollectionLineage:
    """What a collection is made by, made from and used by."""

    writer: ProcessStep | None
    can_repin: bool
    is_assessed: bool
    """Whether a quality subject judges it."""
    sources: list[Status]
    """The last few of `source_count`."""
    source_count: int
    readers: list[ProcessStep]
    """The last few of `reader_count`."""
    reader_count: int


def attention(project: Project) -> Attention:
    """All that waits for a person."""
    session = project.session()
    return needing_attention(session.plan, session.board, session.history)


def statuses_of(project: Project, collections: Iterable[Collection]) -> list[Status]:
    """The statuses of these collections, in their order."""
    session = project.session()
    return read_statuses(session.model, session.board, collections)


def are_current(project: Project, collections: Sequence[Collection]) -> bool:
    """Whether all these collections are current."""
    return project.session().board.is_current(collections)


def period_steps(project: Project, period: str) -> list[ProcessStep]:
    """How each process of a period stands.

    A process without periods belongs to every one, and is listed only until it is done.
    """
    session, when = project.session(), period_of(period)
    process_steps = _process_steps(session)
    steps = [
        process_steps.of(session.plan.item(process, when if process.periods else None))
        for process in session.model.processes.values()
        if process.periods is None or (when and has_period(process.periods, when))
    ]
    return [step for step in steps if step.period == period or step.state not in ("done", "idle")]


def writer_step(project: Project, collection: Collection) -> ProcessStep | None:
    """How the process that writes a collection stands, if there is one."""
    session = project.session()
    writer = session.plan.writer(collection)
    return _process_steps(session).of(writer) if writer else None


def process_details(project: Project, process: str, period: str) -> ProcessDetails:
    """How one process stands in a period for the project's actor."""
    session = project.session()
    model, board = session.model, session.board
    item = session.plan.item(find_process(model, process), period_of(period))
    step = ProcessSteps(session.plan, board, session.history, project.actor).of(item)
    involved = list(dict.fromkeys([*step.targets, *item.inputs]))
    reviewed, way_out = step.targets[:REVIEWED], WayOut(model, board)
    assessed = _assessed_with_sources(session, reviewed) if item.process.kind == "virtual" else []
    return ProcessDetails(
        step,
        delivery_mark([item]) if item.process.loads else None,
        read_statuses(model, board, involved[:_MOST_STATUSES]),
        reviewed_facts(model, board, item) if item.process.kind == "virtual" else {},
        [doubt for target in reviewed for doubt in way_out.doubts(target) if doubt not in step.reasons],
        [
            row
            for collection in assessed[:_MOST_ASSESSED]
            for row in project.dq.report(collection.dataset, collection.public_period)
        ],
    )


def process_past(project: Project, process: str, period: str) -> tuple[list[Run], list[Event]]:
    """The latest runs and journal entries of a process in a period, oldest first."""
    history = project.session().history
    return history.runs(process, period, 5), history.events(processes=[process], periods=[period], last=20)


def lineage(project: Project, collection: Collection, last: int) -> CollectionLineage:
    """The process that writes a collection, with the `last` of its sources and of those that read it."""
    session, when = project.session(), period_of(collection.period)
    model, plan = session.model, session.plan
    writer, steps = plan.writer(collection), _process_steps(session)
    readers = []
    for process in model.processes.values():
        reads = [setting.read for setting in process.settings] + list(process.reads)
        if not (reads := [read for read in reads if read.dataset == collection.dataset]):
            continue
        if process.frequency == (when and when.frequency) and not any(read.offset for read in reads):
            periods = [when] if has_period(process.periods, when) else []
        else:
            periods = list(each_period(process.periods))
        readers += [
            plan.item(process, period)
            for period in periods
            if any(collection in model.collections(read, period) for read in reads)
        ]
    sources = list(writer.inputs) if writer else []
    return CollectionLineage(
        steps.of(writer) if writer else None,
        writer is not None and bool(session.board.passed_pins(writer)),
        bool(model.assessments(collection)),
        read_statuses(model, session.board, sources[-last:]),
        len(sources),
        [steps.of(reader) for reader in readers[-last:]],
        len(readers),
    )


def decisions(project: Project, period: str) -> list[Event]:
    """The journal's entries about what people decided in a period, oldest first."""
    events = project.session().history.events(periods=[period], kinds=_DECISIONS)
    return [event for event in events if event.event != "status" or event.detail["status"] == "acceptance"]


def built_periods(project: Project) -> list[str]:
    """The periods in which any dataset has a version, the latest first."""
    session = project.session()
    datasets = {name for name, dataset in session.model.datasets.items() if dataset.periods}
    built = {
        collection.period
        for collection in session.board.heads
        if collection.period and collection.dataset in datasets
    }
    return sorted(built, key=lambda period: (parse_period(period).end, period), reverse=True)


def audited_subjects(project: Project) -> list[Subject]:
    """The quality subjects, declared or imported, for which a person can enter an audit."""
    return [subject for subject in project.session().model.subjects.values() if subject.takes_messages]


def moved_figures(project: Project, diff: Diff) -> tuple[Rows, Rows]:
    """The numbers that moved between two versions, and the totals of the columns that can be summed."""
    session = project.session()
    return diff.figures(session.model, session.history, session.store)


def run_counts(project: Project) -> tuple[dict[str, int], int]:
    """How many runs have ended in each state, and how many are under way."""
    session = project.session()
    with session.repository.reading() as connection:
        ended = {row[0]: row[1] for row in connection.execute(_ENDED)}
    return ended, len(session.board.runs)


def _process_steps(session: Session) -> ProcessSteps:
    return ProcessSteps(session.plan, session.board, session.history)


def _assessed_with_sources(session: Session, targets: Sequence[Collection]) -> list[Collection]:
    found = []
    for target in targets:
        writer = session.plan.writer(target)
        found += [target, *(writer.inputs if writer else ())]
    return [collection for collection in dict.fromkeys(found) if session.model.assessments(collection)]
