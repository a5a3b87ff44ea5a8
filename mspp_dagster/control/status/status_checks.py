"""A collection's statuses as checks that pass or fail, each saying why and what to do."""

from collections.abc import Iterator
from functools import partial

from mspp_dagster.control.approvals import releases
from mspp_dagster.control.approvals.releases import Release, read_releases, released_datasets
from mspp_dagster.control.approvals.way_out import WayOut
from mspp_dagster.control.processes import requirements
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.status import deadlines
from mspp_dagster.control.status.quality_checks import Finding, quality_checks, quality_findings
from mspp_dagster.control.status.why import Explainer
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.statuses import BUILT_IN, CURRENT, is_quality
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import command
from mspp_dagster.work.running.leases import now
from mspp_dagster.work.running.reports import summarise

_MEANINGS = {
    "timeliness": "Nothing that the period was built from has changed, at any distance.",
    "requirements": "Nothing keeps the period from being brought up to date, and no source is condemned.",
    "acceptance": "A person has accepted or archived this version.",
    "in_a_release": "The version in place has been released.",
    "overdue": "The period has a version, or its deadline has not passed.",
}


def checks_of(model: Model) -> dict[str, dict[str, str]]:
    """For each dataset, its checks and what passing means."""
    own, released = _passing_values(model), released_datasets(model)
    checks = {}
    for name, dataset in model.datasets.items():
        names = ["timeliness", "requirements"]
        if "acceptance" in own[name]:
            names.append("acceptance")
        if dataset.deadline is not None:
            names.append("overdue")
        if name in released:
            names.append("in_a_release")
        checks[name] = {check: _MEANINGS[check] for check in names} | {
            status: f"The {status} of this version is {' or '.join(values)}."
            for status, values in own[name].items()
            if status not in BUILT_IN
        }
        checks[name] |= {
            check: f"{quality_check} must be normal. Bands: {quality_check.bands}."
            for check, quality_check in quality_checks(model, name).items()
        }
    return checks


def _passing_values(model: Model) -> dict[str, dict[str, list[str]]]:
    """The values with which each status of each dataset passes.

    A status passes with a value that a reader requires or, where none does, with any but its default.
    """
    found: dict[str, dict[str, list[str]]] = {name: {} for name in model.datasets}
    for process in model.processes.values():
        for setting in process.settings:
            found[setting.read.dataset][setting.status] = list(model.statuses[setting.status][1:])
    required: dict[tuple[str, str], set[str]] = {}
    for process in model.processes.values():
        for requirement in process.requirements:
            if (
                requirement.status not in BUILT_IN
                and not is_quality(requirement.status)
                and requirement.read in process.reads
            ):
                required.setdefault((requirement.read.dataset, requirement.status), set()).update(
                    requirement.allowed
                )
    for (dataset, status), allowed in required.items():
        found[dataset][status] = [value for value in model.statuses[status] if value in allowed]
    return found


class StatusChecker:
    """Runs the checks that `checks_of` lists against a board, for any number of collections."""

    def __init__(self, plan: Plan, board: Board, explainer: Explainer, admission: Admission) -> None:
        self._plan = plan
        self._board = board
        self._explainer = explainer
        self._admission = admission
        self._passing = _passing_values(plan.model)
        self._quality = {name: quality_checks(plan.model, name) for name in plan.model.judges}
        self._released = released_datasets(plan.model)
        self._releases: dict[Collection, list[Release]] = {}
        if self._released and plan.history:
            with plan.history.repository.reading() as connection:
                for release in read_releases(connection):
                    self._releases.setdefault(release.collection, []).append(release)
        self._now = now()

    def examine(self, collection: Collection) -> list[Finding]:
        """The result of each of the dataset's checks on one collection."""
        found = [self._timeliness(collection), self._requirements(collection), *self._statuses(collection)]
        if collection.dataset in self._released:
            version, given = self._board.version(collection), self._releases.get(collection, [])
            labels = "".join(f" Version {release.version} is {release.release}." for release in given)
            text = f"Version {version} is in place.{labels}" if given else "It has not been released."
            found.append(Finding("in_a_release", any(release.version == version for release in given), text))
        if checks := self._quality.get(collection.dataset):
            found += quality_findings(self._plan.model, self._board, collection, checks)
        return found

    def _timeliness(self, collection: Collection) -> Finding:
        verdict = self._explainer.board.verdict(collection)
        if verdict.timeliness != CURRENT:
            return Finding("timeliness", False, self._explainer.in_brief(collection), serious=True)
        if verdict.held_back:
            text = (
                f"Current, with a change held back by the archive or by a pin. For the cause: "
                f"{command('why', *collection)}"
            )
            return Finding("timeliness", True, text)
        absence = self._board.heads[collection].absence(collection.dataset)
        return Finding(
            "timeliness", True, "Current." if absence is None else f"Current, and empty: {absence}"
        )

    def _requirements(self, collection: Collection) -> Finding:
        for found in WayOut(self._plan.model, self._board).condemnations(collection)[:1]:
            text = f"{found.reason}." + (f" Next: {found.next_step}" if found.next_step else "")
            return Finding("requirements", False, text, serious=True)
        item = None if self._board.is_current([collection]) else self._plan.writer(collection)
        if item is None or not (obstacles := self._admission.decide(item, self._board)):
            return Finding(
                "requirements", True, "Nothing is in the way." if item else "Nothing needs to run."
            )
        reason, step = summarise(obstacles)
        return Finding("requirements", False, f"{item} waits: {reason}." + (f" Next: {step}" if step else ""))

    def _statuses(self, collection: Collection) -> Iterator[Finding]:
        model, board = self._plan.model, self._board
        is_name_taken = partial(releases.is_name_taken, model, self._plan.history, board)
        for status, passing in self._passing[collection.dataset].items():
            value = requirements.status_of(model, board, collection, status)
            if value in passing:
                yield Finding(
                    status, True, f"The {status} of version {board.version(collection)} is {value}."
                )
            else:
                reason, step, *_ = requirements.wrong_status(
                    model, collection, status, passing, value, is_name_taken
                )
                step = step if board.is_current([collection]) else command("why", *collection)
                yield Finding(status, False, f"{reason}." + (f" Next: {step}" if step else ""))
        if model.datasets[collection.dataset].deadline is not None:
            due = f"{deadlines.due_time(model, collection):%Y-%m-%d at %H:%M %Z}"
            if deadlines.is_overdue(model, board, collection, self._now):
                yield Finding(
                    "overdue",
                    False,
                    f"It was due on {due}. Next: {command('why', *collection)}",
                    serious=True,
                )
            else:
                yield Finding(
                    "overdue", True, "It has a version." if collection in board.heads else f"Due on {due}."
                )
