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
        returns |= {
            correction.key["firm"]: int(correction.new)
            for correction in corrections
            if correction.period == period
        }
        linked = returns.keys() & register.keys()
        right[name, period] = sorted(returns.items())
        right["total", period] = [(sum(returns[firm] * register[firm] for firm in linked),)]
        right["size", period] = [(len(linked),)]
        right["Returns", period] = sum(value < limit for value in returns.values()) / len(returns)
        right["rate", period] = len(linked) / len(returns)
    for row in (row for row in project.status() if row.timeliness == "current"):
        try:
            shown = sorted(tuple(record.values()) for record in project.show(row.dataset, row.period))
        except DataError:
            if not may_refuse:
                raise
            continue
        if shown != right[row.dataset, row.period]:
            yield f"{row.dataset} {row.period} is current and wrong"
    for measured in project.dq.report("Returns"):
        if measured.current and not math.isclose(measured.value, right["Returns", measured.period]):
            yield f"the assessment of {measured.period} is current and wrong"
    for rate in project.linkage.report(name, "register").rows:
        is_overall = rate.timeliness == "current" and rate.measure is None
        if is_overall and not math.isclose(rate.rate, right["rate", rate.period]):
            yield f"the linkage rate of {rate.period} is current and wrong"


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
            (version.period, version.version, version.statuses, version.pruned)
            for each in (name, "total")
            for version in project.versions(each)
        ],
        "releases": [(release.period, release.release, release.version) for release in project.releases()],
        "corrections": [
            (correction.key, correction.new, correction.state) for correction in project.corrections()
        ],
        "assessments": [
            (row.subject, row.period, row.value, row.current, row.version) for row in project.dq.report()
        ],
        "actions": sorted(
            (action.subject, action.period, action.start, action.end) for action in project.dq.actions()
        ),
        "rates": [
            (rate.period, rate.measure, rate.total, rate.linked, rate.timeliness)
            for rate in project.linkage.report().rows
        ],
        "events": events(project),
        "mails of success": sorted(
            message.subject for message in project.outbox(everything=True) if "finished" in message.subject
        ),
    }
