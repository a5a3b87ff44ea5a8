"""The `quality` status. Like timeliness it is never stored: it follows from the builds of assessments."""

import json
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.quality.bands import Bands
from mspp_dagster.model.quality.subjects import DEFAULT, Subject
from mspp_dagster.model.statuses import NORMAL, UNDEFINED, WAIVER, severity
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Obstacle, command
from mspp_dagster.work.journal.notes import BuildNotes, NotedGrade


class Grade(NamedTuple):
    """The state of one quality dimension of a collection, for one subject and in one context."""

    subject: Subject
    dimension: str
    context: str
    state: str
    value: float | None = None
    assessed: bool = False
    """Whether the present version has been assessed with the present rules and lookups."""
    waived: bool = False


def all_grades(model: Model, board: Board, collection: Collection) -> list[Grade]:
    """A collection's grades: one for each dimension of each of its subjects, in each of its contexts."""
    found: list[Grade] = []
    head = board.heads.get(collection)
    if collection.dataset not in model.judges or (head and head.absence(collection.dataset) is not None):
        return found
    for build_key, subject in model.assessments(collection).items():
        uses = [(name, context) for name, defined in subject.dimensions.items() for context in defined.uses]
        if board.verdict(build_key).has_changed:
            found += [Grade(subject, *use, UNDEFINED) for use in uses]
            continue
        noted = board.heads[build_key].notes.grades()
        # A dry run notes nothing, and supposes that all is well.
        results = [NotedGrade(*use, NORMAL, None) for use in uses] if noted is None else noted
        waiver = json.loads(board.statuses(collection).get(WAIVER + subject.key, "{}"))
        for dimension, context, state, value in results:
            covered = waiver.get("covers", {}).get(context, {}).get(dimension, NORMAL)
            waived = severity(NORMAL) < severity(state) <= severity(covered) and _is_no_worse(
                value, waiver["values"][dimension], subject.dimensions[dimension].uses[context].bands
            )
            found.append(Grade(subject, dimension, context, state, value, True, waived))
    return found


def _is_no_worse(value: float | None, waived: float | None, bands: Bands) -> bool:
    if value is None or waived is None or value == waived:
        return value == waived
    # Bands that have no normal range cannot order the values within their best one.
    allowed = bands.shortfall(Fraction(str(waived)))
    return allowed > 0 and bands.shortfall(Fraction(str(value))) <= allowed


def in_context(grades: Sequence[Grade], status: str) -> list[Grade]:
    """The grades that decide the status `quality` or `quality.<context>`.

    A dimension without that context counts with its own bands.
    """
    context = status.partition(".")[2]
    chosen = {(grade.subject, grade.dimension): grade for grade in grades if grade.context == DEFAULT}
    return list(
        (
            chosen | {(grade.subject, grade.dimension): grade for grade in grades if grade.context == context}
        ).values()
    )


def worst(grades: Iterable[Grade]) -> str:
    """The most severe state among the grades, or "none" without any."""
    return max((grade.state for grade in grades), key=severity, default="none")


def noted_quality(notes: BuildNotes) -> str | None:
    """The worst state that an assessment noted for the default context. None for any other run."""
    states = (grade.state for grade in notes.grades() or () if grade.context == DEFAULT)
    return max(states, key=severity, default=None)


def objection(
    model: Model,
    board: Board,
    collection: Collection,
    status: str,
    allowed: Sequence[str],
) -> Obstacle | None:
    """Why the collection's quality keeps a reader from running. None if it does not."""
    if collection.dataset not in model.judges and "none" in allowed:
        return None
    grades = in_context(all_grades(model, board, collection), status)
    state = worst(grades)
    head = board.heads.get(collection)
    if head and head.absence(collection.dataset) is not None:
        return None
    faults = [grade for grade in grades if grade.state not in (NORMAL, *allowed)]
    if state in allowed or (faults and all(fault.waived for fault in faults)):
        return None if UNDEFINED in allowed else _awaited_lookup(model, board, collection)
    reason = f"the {status} of {collection} is {state}, and must be {' or '.join(allowed)}"
    if not faults:
        return Obstacle(reason)
    first = max((fault for fault in faults if not fault.waived), key=lambda grade: severity(grade.state))
    name = first.subject.name
    if not first.assessed:
        step = command("dq assess", name, collection.period)
        return Obstacle(f"the {status} of {collection} is {state}: {name} has yet to assess it", step)
    value = "has no value" if first.value is None else f"is {first.value:.6g}"
    if board.is_for_viewer:
        value = f"is {first.state}"
    advice = (
        "To read it as it is, waive it with mspp dq waive, or allow it with requires: "
        f"{{{collection.dataset}: {{{status}: [{', '.join([*allowed, first.state])}]}}}}"
    )
    return Obstacle(
        f"the {status} of {collection} is {state}: the {first.dimension} of {name} {value}",
        command("dq rules", name, collection.period),
        advice=advice,
    )


def _awaited_lookup(model: Model, board: Board, collection: Collection) -> Obstacle | None:
    """The obstacle of a lookup that is not current, if there is one.

    A good assessment does not stand while one of its lookups is about to change.
    """
    for build_key, subject in model.assessments(collection).items():
        item = (
            None
            if board.is_current([build_key]) or not board.is_current([collection])
            else board.writer(build_key)
        )
        for lookup in board.live_inputs(item) if item else ():
            if not board.is_current([lookup]):
                reason = f"{subject.name} must judge {collection} again: its lookup {lookup} is not current"
                return Obstacle(reason, command("update", *collection))
    return None
