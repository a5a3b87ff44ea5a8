"""What assessments say, as rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, Any

from mspp_dagster.dq.assessment.assessing import DimensionResult
from mspp_dagster.dq.assessment.item_source import QualityItemSource
from mspp_dagster.dq.assessment.stored import Assessment, read_assessments
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.quality.arithmetic import as_float
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.selection import Periods, periods_of
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.quality_status import all_grades

if TYPE_CHECKING:
    from mspp_dagster.dq.assessment.details import Details
    from mspp_dagster.dq.assessment.items import AssessmentItem


@dataclass(frozen=True)
class Assessed:
    """An assessment, and how it stands now."""

    subject: Subject
    assessment: Assessment
    caveat: str | None
    """Why it does not describe the present data under the present rules."""
    waived: frozenset[tuple[str, str]] = frozenset()
    is_superseded: bool = False
    """Whether its period has a later assessment."""

    @property
    def period(self) -> str | None:
        """The assessed period, or None for a subject without periods."""
        return public_period(self.assessment.period)


@dataclass(frozen=True)
class Measured:
    """The value of one dimension of a subject in one period, overall or within a scope, and its state."""

    subject: str
    period: str | None
    context: str | None
    dimension: str
    value: float | None
    assessment: str
    scope: dict[str, Any]
    current: bool
    waived: bool
    definition: int
    """The version of the subject's definition that gave it."""
    version: int | None
    time: datetime


@dataclass(frozen=True)
class WithheldValue(Measured):
    """A dimension that has a value, which this viewer may not see."""

    withheld: bool = True


@dataclass(frozen=True)
class Counted:
    """How many rows one rule judged and how many failed it, overall or within a scope."""

    rule: str
    period: str | None
    scope: dict[str, Any]
    total: int
    failed: int
    current: bool


@dataclass(frozen=True)
class AssessmentSelection:
    """The assessments of the subjects and periods that were asked for, and those that are missing."""

    found: list[Assessed]
    missing: list[Collection]
    """The subjects and periods that have data and no assessment."""


def items_of(
    item_source: QualityItemSource, subjects: Sequence[Subject], periods: Periods
) -> list["AssessmentItem"]:
    """The items of these subjects in the selected periods.

    A single subject must have the periods. If it has none at all, it is taken as it is.
    """
    if len(subjects) == 1 and subjects[0].reads:
        return [item_source.item(subjects[0], period) for period in periods_of(subjects[0], periods)]
    return [item for subject in subjects for item in item_source.of(subject, periods)]


def caveat_of(board: Board, item: "AssessmentItem", has_failed: bool) -> str | None:
    """Why the latest assessment does not describe the present data under the present rules."""
    name = Collection(item.subject.name, item.period)
    if has_failed:
        return f"the last assessment of {name} failed"
    if board.verdict(item.build_keys[0]).has_changed:
        return f"{name} has changed since it was assessed"
    stale = next((source for source in board.live_inputs(item) if not board.is_current([source])), None)
    return f"{name} was assessed on {stale}, which is not current" if stale else None


def select(
    item_source: QualityItemSource,
    board: Board,
    subjects: Sequence[Subject],
    periods: Periods,
    history: bool = False,
) -> AssessmentSelection:
    """The latest assessment of each subject in the selected periods or, with `history`, all of them."""
    selection = AssessmentSelection([], [])
    for subject, its_items in groupby(items_of(item_source, subjects, periods), lambda item: item.subject):
        items = {item.period: item for item in its_items}
        with item_source.repository.reading() as connection:
            latest = {recorded.period: recorded for recorded in read_assessments(connection, subject.key)}
            stored = (
                read_assessments(connection, subject.key, everything=True) if history else latest.values()
            )
        for assessment in (candidate for candidate in stored if candidate.period in items):
            item, name = items[assessment.period], f"{subject.name} {assessment.period}".rstrip()
            if assessment.period not in latest or assessment.id != latest[assessment.period].id:
                selection.found.append(
                    Assessed(subject, assessment, f"{name} has a later assessment", is_superseded=True)
                )
            else:
                caveat = caveat_of(board, item, bool(assessment.outcome.failure))
                grades = all_grades(item_source.model, board, item.inputs[0]) if item.inputs else []
                waived = frozenset(
                    (grade.dimension, grade.context)
                    for grade in grades
                    if grade.waived and grade.subject is subject
                )
                selection.found.append(Assessed(subject, assessment, caveat, waived))
        selection.missing.extend(
            Collection(subject.name, period)
            for period, item in items.items()
            if period not in latest and (not item.inputs or item.inputs[0] in board.heads)
        )
    return selection


def measured(
    assessed: Assessed, scopes: Sequence[str], details: Callable[[], "Details"]
) -> Iterator[Measured]:
    """An assessment's values as rows: one for each dimension and context, and for each cell of `scopes`."""
    subject, stored = assessed.subject, assessed.assessment

    def row(result: DimensionResult, scope: dict[str, Any]) -> Measured:
        dimension, context, value, state = result
        time = stored.outcome.times.get(dimension, stored.time)
        flags = assessed.caveat is None, (dimension, context) in assessed.waived
        where = subject.name, assessed.period, context or None, dimension
        kind = WithheldValue if dimension in stored.outcome.withheld else Measured
        return kind(*where, as_float(value), state, scope, *flags, stored.definition, stored.version, time)

    if not scopes:
        yield from (row(result, {}) for result in stored.outcome.results)
        return
    for name, dimension in subject.dimensions.items():
        values = details().values(dimension, scopes)
        for context, use in dimension.uses.items():
            for cell, value in values.items():
                yield row(
                    DimensionResult(name, context, value, use.bands.assess(value)),
                    dict(zip(scopes, cell, strict=True)),
                )


def counted(assessed: Assessed, scopes: Sequence[str], details: Callable[[], "Details"]) -> Iterator[Counted]:
    """An assessment's counts as rows: one for each rule, and for each cell of `scopes`."""
    totals = assessed.assessment.outcome.totals
    cells = details().counts(scopes) if scopes else {rule: {(): count} for rule, count in totals.items()}
    order = {same_name(rule): (position, rule) for position, rule in enumerate(assessed.subject.entry.rules)}
    for (_, rule), found in sorted((order.get(same_name(rule), (len(order), rule)), rule) for rule in cells):
        for cell, count in cells[found].items():
            yield Counted(
                rule, assessed.period, dict(zip(scopes, cell, strict=True)), *count, assessed.caveat is None
            )
