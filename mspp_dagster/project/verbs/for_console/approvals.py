"""The rules of an approval that is given on a page: what is reviewed, and what the approval covers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.control.versions.browsing import Diff
from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.selection import find_process, periods_of
from mspp_dagster.project.project import Project
from mspp_dagster.storage.opening import open_store

_COMPARED_AT_ONCE = 500_000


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


def reviewed_period(
    project: Project, process: str, period: str | None, seen: Mapping[Collection, int | None]
) -> str | None:
    """The one period that an approval is for, by default the latest.

    It is refused unless `seen` names all that it covers: what it reads, and what it gives a status.
    `Project.run` then checks that those versions are still in place.
    """
    session = project.session()
    definition = find_process(session.model, process)
    if definition.kind != "virtual":
        raise UsageError(f"{process} is not an approval.")
    item = session.plan.item(definition, periods_of(definition, period)[-1])
    if not seen.keys() >= {*item.inputs, *(change.collection for change in item.on_result(0))}:
        raise UsageError("The approval concerns other data than was shown. Open its page again.")
    return item.public_period


def own_work(project: Project, approvals: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """Which of these processes and periods the actor cannot approve, having had a hand in the data."""
    session = project.session()
    items = (
        session.plan.item(process, period_of(period))
        for name, period in approvals
        if (process := session.model.processes.get(name))
    )
    return {(item.name, item.period) for item in items if item.obstacles(session.board, project.actor)}
