"""Assessments in the repository."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mspp_dagster.dq.assessment.assessing import AssessmentOutcome, DimensionResult
from mspp_dagster.dq.assessment.parts import (
    StoredEvaluation,
    dump_measurements,
    exact,
    from_exact,
    load_measurements,
)
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.statuses import UNDEFINED
from mspp_dagster.storage.schema import assessments

_COUNTS = ~assessments.c.only_history
_INSERT = sa.insert(assessments).returning(assessments.c.id)
_OF_SUBJECT = sa.select(assessments).where(assessments.c.subject == sa.bindparam("key"))
_NEWEST = _OF_SUBJECT.where(_COUNTS).order_by(assessments.c.period.desc(), assessments.c.id.desc()).limit(1)
_OF_PERIOD = _NEWEST.where(assessments.c.period == sa.bindparam("period"))
_OF_EARLIER = _NEWEST.where(
    assessments.c.period < sa.bindparam("period"), assessments.c.period != "", assessments.c.results != "[]"
)


@dataclass(frozen=True)
class Assessment:
    """One recorded assessment of a subject in a period, under one version of its definition."""

    id: int
    subject: str
    """Its key."""
    period: str
    definition: int
    version: int | None
    """Of the judged collection."""
    time: datetime
    outcome: AssessmentOutcome


def _assessment(row: Mapping[Any, Any]) -> Assessment:
    results = json.loads(row["results"])
    outcome = AssessmentOutcome(
        [
            DimensionResult(name, context, from_exact(value), state)
            for name, context, value, state, _ in results
        ],
        [StoredEvaluation.load(part) for part in json.loads(row["parts"])],
        load_measurements(row["measurements"]),
        only_history=row["only_history"],
        failure=row["failure"],
        times={name: datetime.fromisoformat(time) for name, *_, time in results if time},
    )
    return Assessment(
        **{name: row[name] for name in Assessment.__annotations__.keys() - {"outcome"}}, outcome=outcome
    )


def add_assessment(connection: sa.Connection, outcome: AssessmentOutcome, **row: object) -> int:
    """Insert an outcome, with the other columns in `row`, and return the assessment's id."""
    times = {name: time.isoformat() for name, time in outcome.times.items()}
    stored = {
        "only_history": outcome.only_history,
        "failure": outcome.failure,
        "results": json.dumps(
            [
                [
                    result.dimension,
                    result.context,
                    exact(result.value),
                    result.state,
                    times.get(result.dimension),
                ]
                for result in outcome.results
            ]
        ),
        "parts": json.dumps([vars(part) for part in outcome.parts]),
        "measurements": dump_measurements(outcome.measurements),
    }
    return int(connection.execute(_INSERT, row | stored).scalar_one())


def latest_of_period(connection: sa.Connection, key: str, period: str) -> Assessment | None:
    """The latest assessment of a subject in this period, if there is one."""
    row = connection.execute(_OF_PERIOD, {"key": key, "period": period}).mappings().first()
    return None if row is None else _assessment(row)


def latest_before(connection: sa.Connection, key: str, period: str) -> Assessment | None:
    """The latest assessment of a subject in the nearest earlier period that has one."""
    row = connection.execute(_OF_EARLIER, {"key": key, "period": period}).mappings().first()
    return None if row is None else _assessment(row)


def last_defined(
    connection: sa.Connection, key: str, period: str, before: int, result: DimensionResult
) -> str:
    """The state that a dimension had before it became undefined, looking back from an assessment."""
    query = (
        sa.select(assessments.c.results)
        .where(
            assessments.c.subject == key, _COUNTS, assessments.c.id < before, assessments.c.period <= period
        )
        .where(assessments.c.period != "" if period else sa.true())
        .order_by(assessments.c.period.desc(), assessments.c.id.desc())
    )
    with connection.scalars(query) as found:
        states = (
            state
            for results in found
            for name, context, _, state, _ in json.loads(results)
            if (same_name(name), context) == (same_name(result.dimension), result.context)
        )
        return next((state for state in states if state != UNDEFINED), UNDEFINED)


def latest_failures(connection: sa.Connection) -> dict[tuple[str, str], int]:
    """For each subject and period, the last run in which its rules could not run."""
    query = sa.select(assessments.c.subject, assessments.c.period, assessments.c.run)
    rows = connection.execute(query.where(assessments.c.failure > ""))
    return {(key, period): run for key, period, run in sorted(map(tuple, rows))}


def read_assessments(connection: sa.Connection, key: str, everything: bool = False) -> list[Assessment]:
    """A subject's assessments: the latest of each period, or all that were ever made."""
    latest = sa.select(sa.func.max(assessments.c.id)).where(assessments.c.subject == key, _COUNTS)
    query = (
        _OF_SUBJECT
        if everything
        else _OF_SUBJECT.where(assessments.c.id.in_(latest.group_by(assessments.c.period)))
    )
    rows = connection.execute(
        query.order_by(assessments.c.period, assessments.c.time, assessments.c.id), {"key": key}
    )
    return list(map(_assessment, rows.mappings()))


def read_assessment(connection: sa.Connection, number: int) -> Assessment:
    """The assessment with this id, which must exist."""
    return _assessment(
        connection.execute(sa.select(assessments).where(assessments.c.id == number)).mappings().one()
    )
