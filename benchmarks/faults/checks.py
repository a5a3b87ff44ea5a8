"""What must hold after any fault.

Right figures are worked out from the delivered files, without the product.
"""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from benchmarks.faults.office import PERIODS, returns_of
from mspp_dagster import DataError, Project
from mspp_dagster.storage import schema


def _delivered(path: Path) -> dict[str, int]:
    with path.open() as file:
        return {firm: int(number) for firm, number in list(csv.reader(file))[1:]}


def stale_but_current(project: Project, may_refuse: bool = False) -> Iterator[str]:
    """With `may_refuse`, saying that a file is damaged is as good as the right answer."""
    name, register = returns_of(project), _delivered(project.root / "register.csv")
    limit = int(re.findall(r"turnover < (\d+)", (project.root / "mspp.yaml").read_text())[0])
    right: dict[tuple[str, str | None], Any] = {("register", None): sorted(register.items())}
    corrections = project.corrections()
    for period in PERIODS:
        returns = _delivered(project.root / f"returns_{period}.csv")
        returns |= {one.key["firm"]: int(one.new) for one in corrections if one.period == period}
        linked = returns.keys() & register.keys()
        right[name, period] = sorted(returns.items())
        right["total", period] = [(sum(returns[firm] * register[firm] for firm in linked),)]
        right["size", period] = [(len(linked),)]
        right["Returns", period] = sum(value < limit for value in returns.values()) / len(returns)
        right["rate", period] = len(linked) / len(returns)
    for row in (row for row in project.status() if row.timeliness == "current"):
        try:
            shown = sorted(tuple(one.values()) for one in project.show(row.dataset, row.period))
        except DataError:
            if not may_refuse:
                raise
            continue
        if shown != right[row.dataset, row.period]:
            yield f"{row.dataset} {row.period} is current and wrong"
    for one in project.dq.report("Returns"):
        if one.current and not math.isclose(one.value, right["Returns", one.period]):
            yield f"the assessment of {one.period} is current and wrong"
    for one in project.linkage.report(name, "register").rows:
        is_overall = one.timeliness == "current" and one.measure is None
        if is_overall and not math.isclose(one.rate, right["rate", one.period]):
            yield f"the linkage rate of {one.period} is current and wrong"


def events(project: Project) -> Any:
    report = project.events.report("visits")
    return report.instances, report.events, report.variants, report.tasks, report.edges


def acknowledged(project: Project) -> set[tuple[Any, ...]]:
    """The facts that someone has been told of. No name of a dataset is among them, as one is renamed."""
    queries = {
        "run": sa.select(schema.runs.c.id).filter_by(state="done"),
        "journal entry": sa.select(schema.journal.c.id, schema.journal.c.event),
        "version": sa.select(*schema.versions.c["run", "period", "version", "rows"]),
        "release": sa.select(*schema.releases.c["period", "release", "version"]),
        "correction": sa.select(*schema.corrections.c["id", "new"]),
        "assessment": sa.select(*schema.assessments.c["id", "results"]),
        "notification": sa.select(*schema.outbox.c["id", "recipient"]),
    }
    with project.session().repository.reading() as connection:
        return {(kind, *row) for kind, query in queries.items() for row in connection.execute(query)}


def outcome(project: Project) -> dict[str, Any]:
    """Where a project stands, without the times and the numbers of runs."""
    statuses, name = project.status(), returns_of(project)
    return {
        "statuses": statuses,
        "versions": [
            (one.period, one.version, one.statuses, one.pruned)
            for each in (name, "total")
            for one in project.versions(each)
        ],
        "releases": [(one.period, one.release, one.version) for one in project.releases()],
        "corrections": [(one.key, one.new, one.state) for one in project.corrections()],
        "assessments": [
            (one.subject, one.period, one.value, one.current, one.version) for one in project.dq.report()
        ],
        "actions": sorted((one.subject, one.period, one.start, one.end) for one in project.dq.actions()),
        "rates": [
            (one.period, one.measure, one.total, one.linked, one.timeliness)
            for one in project.linkage.report().rows
        ],
        "events": events(project),
        "mails of success": sorted(
            one.subject for one in project.outbox(everything=True) if "finished" in one.subject
        ),
    }
