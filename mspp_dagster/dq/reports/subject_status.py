"""How each subject stands. It is read from the board alone, so a thousand subjects cost no query."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from mspp_dagster.dq.actions.notices import shown
from mspp_dagster.dq.assessment.item_source import QualityItemSource
from mspp_dagster.dq.assessment.stored import latest_of_period
from mspp_dagster.dq.reports.reporting import caveat_of
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import Period, Span, label, period_of, public_period
from mspp_dagster.model.quality.subjects import DEFAULT, Subject
from mspp_dagster.model.result_rows import PeriodRow
from mspp_dagster.model.selection import Periods, asked_span, within
from mspp_dagster.model.statuses import NORMAL, UNDEFINED
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.quality_status import Grade, all_grades, in_context, worst


class DimensionStatus(NamedTuple):
    """A dimension's state, and its value as text."""

    dimension: str
    state: str
    value: str


@dataclass(frozen=True)
class SubjectStatus(PeriodRow):
    """How one subject stands in one period, by its latest assessment."""

    subject: Subject
    period: str | None
    state: str
    """The worst of its dimensions, as in the `quality` status. It is `none` without data."""
    levels: list[DimensionStatus]
    """What the latest assessment that succeeded found."""
    caveat: str | None = None
    """Why they do not describe the present data under the present rules."""
    waived: bool = False
    """Whether a waiver covers all that falls short."""
    is_due: bool = False
    """Whether assessing it again would help."""
    as_of: datetime | None = None
    """With neither a dataset nor a period, the time of its oldest value."""


def periods_with_data(
    item_source: QualityItemSource, board: Board, subject: Subject, asked: Periods
) -> Iterator[str]:
    """The periods in which a subject has data to judge, the latest first.

    A period that was skipped has none.
    """
    if subject.judged is None:
        yield from (item.period for item in reversed(item_source.of(subject, asked)))
        return
    for period in _backwards(subject.periods, asked):
        head = board.heads.get(Collection(subject.judged, label(period)))
        if head and head.absence(subject.judged) is None:
            yield label(period)


def _backwards(span: Span | None, asked: Periods) -> Iterable[Period | None]:
    if span is None or asked is not None:
        return reversed(within(span, asked_span(asked))) if span is not None else [None]
    every = (span.last.shift(-back) for back in range(span.last.ordinal - span.first.ordinal + 1))
    return filter(span.__contains__, every)


def status_in_period(
    item_source: QualityItemSource, board: Board, subject: Subject, period: str, context: str
) -> SubjectStatus:
    """A subject's status in one period and context."""
    item = item_source.item(subject, period_of(period))
    head, name = board.heads.get(item.build_keys[0]), Collection(subject.name, period)
    has_failed = item_source.failures.get((subject.key, period), 0) > (head.run if head else 0)
    if head is None:
        caveat = caveat_of(board, item, True) if has_failed else f"{name} has not been assessed"
        return SubjectStatus(subject, public_period(period), UNDEFINED, [], caveat, is_due=True)
    noted = [Grade(subject, *grade) for grade in head.notes.grades() or ()]
    grades = in_context(noted, f"quality.{context}")
    judged = all_grades(item_source.model, board, item.inputs[0]) if item.inputs else []
    faults = [
        grade
        for grade in in_context(judged, f"quality.{context}")
        if grade.subject is subject and grade.state != NORMAL
    ]
    verdict = board.verdict(item.build_keys[0])
    return SubjectStatus(
        subject,
        public_period(period),
        UNDEFINED if verdict.has_changed else worst(grades),
        [DimensionStatus(grade.dimension, grade.state, _value(grade)) for grade in grades],
        caveat_of(board, item, has_failed),
        bool(faults) and all(fault.waived for fault in faults),
        verdict.cause is not None,
        None if subject.reads or period else _as_of(item_source, subject),
    )


def _as_of(item_source: QualityItemSource, subject: Subject) -> datetime | None:
    with item_source.repository.reading() as connection:
        latest = latest_of_period(connection, subject.key, "")
    return min(latest.outcome.times.values(), default=latest.time) if latest else None


def _value(grade: Grade) -> str:
    dimension = grade.subject.dimensions.get(grade.dimension)
    use = dimension.uses.get(grade.context) if dimension else None
    return shown(None if grade.value is None else Fraction(str(grade.value)), use.bands if use else None)


def latest_statuses(
    item_source: QualityItemSource,
    board: Board,
    subject: Subject,
    asked: Periods,
    context: str = DEFAULT,
    last: int = 1,
) -> list[SubjectStatus]:
    """A subject's status in the last periods that have data, oldest first.

    Without any, there is one whose state is `none`.
    """
    periods = list(islice(periods_with_data(item_source, board, subject, asked), last))
    found = [status_in_period(item_source, board, subject, period, context) for period in reversed(periods)]
    return found or [SubjectStatus(subject, None, "none", [])]
