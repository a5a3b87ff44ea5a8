"""The rules of an approval that is given on a page: what is reviewed, and what the approval covers."""

from collections.abc import Iterable
from dataclasses import dataclass

from mspp_dagster.control.approvals.releases import release_name
from mspp_dagster.control.approvals.reviewed import reviewed_facts
from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.requirements import reopens, status_of
from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.control.versions.browsing import Diff
from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.selection import find_process, periods_of
from mspp_dagster.model.statuses import ACCEPTED, ARCHIVAL
from mspp_dagster.project.project import Project
from mspp_dagster.storage.opening import open_store
from mspp_dagster.work.confirming import Facts, differences
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Item, Obstacle
from mspp_dagster.work.running.reports import RunReport

_COMPARED_AT_ONCE = 500_000
_MOST_CHANGES = 10


@dataclass(frozen=True)
class VersionReview:
    """What an approver is given of one version."""

    rows: Rows
    row_count: int
    since: int | None = None
    """The version that it is compared with: the last approved one, else the one before."""
    was_approved: bool = False
    diff: Diff | None = None
    """None for a first version, and for one that is too large to compare while a person waits."""


def review(project: Project, status: Status) -> VersionReview | None:
    """The very version that `status` names, whatever has happened since, beside an earlier one.

    It is None without a version, and for a viewer, who gets nothing before its approval.
    """
    name, version = status.dataset, status.version
    if version is None or project.actor.is_viewer:
        return None
    store, versions = open_store(project.model()), project.versions(name, status.period)
    content = next(stored for stored in versions if stored.version == version).content
    engine = project.reader(store)
    rows = Rows(engine, engine.select(Table.of(store, [("", content)])))
    earlier = [stored for stored in versions if stored.version < version and not stored.pruned]
    if not earlier:
        return VersionReview(rows, content.rows)
    approved = [stored for stored in earlier if "acceptance" in stored.statuses]
    since, diff = (approved or earlier)[-1].version, None
    if content.rows <= _COMPARED_AT_ONCE:
        (diff,) = project.diff(name, status.period, old=since, new=version)
    return VersionReview(rows, content.rows, since, bool(approved), diff)


@dataclass(frozen=True)
class GivenApproval:
    """The report of an approval, and what it made of the data."""

    report: RunReport
    effects: dict[str, list[Collection]]
    """The collections that now are, for example, "approved" or "archived". Empty unless it ran."""


def approve(project: Project, process: str, period: str | None, shown: Facts, comment: str) -> GivenApproval:
    """Give an approval for one period, by default the latest, unless its facts differ from `shown`.

    They are compared again in the transaction that claims the run and locks its targets.
    """
    session = project.session()
    definition = find_approval(session.model, process)
    item = session.plan.item(definition, periods_of(definition, period)[-1])

    def unseen(approval: Item, board: Board) -> list[Obstacle]:
        changes = differences(shown, reviewed_facts(session.model, board, approval))
        if not changes:
            return []
        listed = " ".join(changes[:_MOST_CHANGES])
        if len(changes) > _MOST_CHANGES:
            listed += f" There are {len(changes) - _MOST_CHANGES:,} more changes."
        return [Obstacle(f"what it rests on has changed since you saw it. {listed}")]

    report = session.run([item], Admission(project.actor, named=True, hold_back=unseen, comment=comment))
    return GivenApproval(report, _effects(session.model, session.board, item) if report.ran else {})


def find_approval(model: Model, name: str) -> Process:
    """The virtual process of this name. Raises UsageError for one of another kind."""
    process = find_process(model, name)
    if process.kind != "virtual":
        raise UsageError(f"{name} is not an approval.")
    return process


def _effects(model: Model, board: Board, item: ProcessItem) -> dict[str, list[Collection]]:
    """Read from the board, since a process can set other statuses than those of its usual result."""
    effects: dict[str, list[Collection]] = {}
    process = item.process
    statuses = dict.fromkeys((change.collection, change.status) for change in item.on_result(0))
    for collection, status in statuses:
        value = status_of(model, board, collection, status)
        if status != "acceptance":
            effect = f"given the {status} {value}"
        elif value == ACCEPTED and reopens(process, collection.dataset):
            effect = "reopened"
        else:
            effect = {ACCEPTED: "approved", ARCHIVAL: "archived"}.get(value, "no longer approved")
        if process.release:
            effect += f" and released as {release_name(model, board, process.release)}"
        effects.setdefault(effect, []).append(collection)
    return effects


def own_work(project: Project, approvals: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """Which of these processes and periods the actor cannot approve, having had a hand in the data."""
    session = project.session()
    items = (
        session.plan.item(process, period_of(period))
        for name, period in approvals
        if (process := session.model.processes.get(name))
    )
    return {(item.name, item.period) for item in items if item.obstacles(session.board, project.actor)}
