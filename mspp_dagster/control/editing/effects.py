"""What an edit of the model would do to the data that is in place."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Any, Literal

from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.requirements import unmet_requirements
from mspp_dagster.control.status.collection_status import Status, read_statuses
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.periods.period import each_period, has_period, label, period_of, public_period
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.statuses import ARCHIVAL, CURRENT, is_quality
from mspp_dagster.work.due.board import Board

Kind = Literal[
    "dropped",
    "unapproved",
    "out_of_date",
    "probably_out_of_date",
    "held_back",
    "reassessed",
    "rechecked",
    "current",
]
_ENDANGERING = ("dropped", "unapproved", "out_of_date", "probably_out_of_date")
_TRACED = ("datasets", "processes", "quality")


@dataclass(frozen=True, slots=True)
class Effect:
    """What an edit of the model would do to one collection that has been built."""

    dataset: str
    period: str | None
    effect: Kind
    """`dropped` leaves the model, and `reassessed` loses its quality until it is assessed again.

    `unapproved` and `rechecked` lose their acceptance, or another status, until a check has run again.
    """
    acceptance: str

    @property
    def risks_approval(self) -> bool:
        """Whether the edit may cost the collection its approval.

        An approval belongs to a version, so it goes if the rebuild gives other content.
        """
        return self.acceptance != "none" and self.effect in _ENDANGERING


@dataclass(frozen=True, slots=True)
class RequirementChange:
    """A run whose requirements are met on one side of the edit only."""

    process: str
    period: str | None
    reason: str
    opens: bool


@dataclass(frozen=True)
class AffectedPart:
    """The datasets and processes that an edit can affect. Looking no further keeps a large model quick."""

    datasets: Set[str]
    processes: Set[str]
    """Those that are edited, or that read or write an edited dataset."""


def affected_part(before: Any, after: Any, models: tuple[Model, Model]) -> AffectedPart | None:
    """The part of the model that an edit can affect, from a file's data before and after it.

    None when it can affect anything.
    """
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return None
    edited: dict[str, set[str]] = {section: set() for section in _TRACED}
    for section in before.keys() | after.keys():
        old, new = before.get(section) or {}, after.get(section) or {}
        if section in _TRACED and isinstance(old, dict) and isinstance(new, dict):
            edited[section] = {name for name in old | new if repr(old.get(name, 0)) != repr(new.get(name, 0))}
        elif old != new:
            return None
    datasets, processes = set(edited["datasets"]), set(edited["processes"])
    onward: dict[str, set[str]] = {}
    for model in models:
        subjects = (model.subjects.get(same_name(name)) for name in edited["quality"])
        datasets.update(subject.judged for subject in subjects if subject and subject.judged)
        for process in model.processes.values():
            sources = {read.dataset for read in process.reads}
            if not edited["datasets"].isdisjoint([*sources, *process.writes]):
                processes.add(process.name)
            targets = {*process.writes, *(setting.read.dataset for setting in process.settings)}
            if process.name in processes:
                datasets.update(targets)
            for source in sources:
                onward.setdefault(source, set()).update(targets)
        for subject in model.subjects.values():
            if subject.rates and subject.judged:  # It also depends on the other side of each pair.
                datasets.add(subject.judged)
            for read in subject.reads:
                onward.setdefault(read.dataset, set()).update(filter(None, [subject.judged]))
    pending = list(datasets)
    while pending:
        pending += (reached := onward.get(pending.pop(), set()) - datasets)
        datasets |= reached
    return AffectedPart(datasets, processes)


Side = tuple[Plan, Board]


def effects(before: Side, after: Side, reach: AffectedPart | None) -> Iterator[Effect]:
    """The effect on each built collection, within `reach`, whose statuses the edit would change."""
    (old, old_board), (new, new_board) = ((plan.model, board) for plan, board in (before, after))
    built = sorted(
        candidate
        for candidate in old_board.heads
        if (reach is None or candidate.dataset in reach.datasets) and _has(old, candidate)
    )
    kept = [candidate for candidate in built if _has(new, candidate)]
    then = dict(zip(kept, read_statuses(new, new_board, kept), strict=True))
    for collection, was in zip(built, read_statuses(old, old_board, built), strict=True):
        if kind := _change(was, then.get(collection)):
            yield Effect(was.dataset, was.period, kind, was.acceptance)


def _has(model: Model, collection: Collection) -> bool:
    dataset = model.datasets.get(collection.dataset)
    return dataset is not None and has_period(dataset.periods, period_of(collection.period))


def _change(was: Status, then: Status | None) -> Kind | None:
    if then is None:
        return "dropped"
    if then.timeliness != was.timeliness and CURRENT in (was.timeliness, then.timeliness):
        return then.timeliness
    if then.held_back and not was.held_back and then.acceptance == ARCHIVAL:
        return "held_back"
    if then.acceptance == "none" != was.acceptance:
        return "unapproved"
    moved = {name for name in was.own.keys() & then.own.keys() if was.own[name] != then.own[name]}
    if then.quality != was.quality or any(map(is_quality, moved)):
        return "reassessed"
    return "rechecked" if moved else None


def requirement_changes(before: Side, after: Side, reach: AffectedPart | None) -> Iterator[RequirementChange]:
    """The runs that an edit of their process's requirements would allow or stop."""
    for name, new in after[0].model.processes.items():
        old = before[0].model.processes.get(name)
        if (
            old is None
            or (reach and name not in reach.processes)
            or set(map(repr, old.requirements)) == set(map(repr, new.requirements))
        ):
            continue
        for period in (
            candidate for candidate in each_period(new.periods) if has_period(old.periods, candidate)
        ):
            was, then = (
                next(unmet_requirements(plan.model, board, plan.item(process, period), process, period), None)
                for (plan, board), process in ((before, old), (after, new))
            )
            if (unmet := was or then) and not (was and then):
                yield RequirementChange(name, public_period(label(period)), unmet.in_full, opens=then is None)
