"""What a command tells of the data that it has approved, or has found to be condemned."""

from collections.abc import Iterable, Sequence

from mspp_dagster.control.approvals.way_out import WayOut
from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.status.impact import trace_impact
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import UNDEFINED, severity
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Item
from mspp_dagster.work.running.reports import Condemned, RunReport

_MOST_WARNINGS = 30


def approval_warnings(plan: Plan, board: Board, items: Sequence[Item], report: RunReport) -> list[str]:
    """All that speaks against the data that these items have approved or released."""
    approvals = [item for item in items if isinstance(item, ProcessItem) and item.process.kind == "virtual"]
    if not approvals:
        return []
    ran, way_out = {(done.process, done.period_label) for done in report.ran}, WayOut(plan.model, board)
    found = [
        f"{doubt}."
        for item in approvals
        if (item.name, item.period) in ran
        for collection in item.conditions.leaving(board)
        for doubt in way_out.doubts(collection)
    ]
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"There are {len(found) - _MOST_WARNINGS:,} more. mspp why lists them."]
    return found


def newly_condemned(plan: Plan, board: Board, items: Sequence[Item], report: RunReport) -> list[Condemned]:
    """The current collections that are built from data which these items have found unfit."""
    unfit = {
        (done.process, done.period_label)
        for done in report.ran
        if done.quality and severity(done.quality) >= severity(UNDEFINED)
    }
    if not unfit:
        return []
    judged = [source for item in items if (item.name, item.period) in unfit for source in item.inputs[:1]]
    reached = (found.collection for found in trace_impact(plan, board, judged))
    return condemned_among(WayOut(plan.model, board), reached)


def condemned_among(way_out: WayOut, collections: Iterable[Collection]) -> list[Condemned]:
    """Those of the collections that are built from unfit data, each with the first reason."""
    return [
        Condemned(collection.dataset, collection.public_period, objection.reason, objection.next_step)
        for collection in collections
        for objection in way_out.condemnations(collection)[:1]
    ]
