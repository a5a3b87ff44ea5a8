"""A person lets one version through in spite of its assessment. The assessment stays as it is."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mspp_dagster.dq.assessment.stored import latest_of_period
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.result_rows import CollectionRow
from mspp_dagster.model.statuses import NORMAL, WAIVER
from mspp_dagster.work.confirming import Facts, refuse_if_changed
from mspp_dagster.work.due.quality_status import all_grades
from mspp_dagster.work.items import command
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.ledger import Ledger


@dataclass(frozen=True)
class Waiver(CollectionRow):
    """A person's decision to let one version through in spite of these dimensions of a subject."""

    subject: str
    dataset: str
    period: str | None
    version: int | None
    by: str
    reason: str
    dimensions: list[str]


def facts(model: Model, ledger: Ledger, subjects: Sequence[Subject], collection: Collection) -> Facts:
    """What a decision on a waiver rests on: the version, its grades, and the waivers that it has.

    A viewer gets no values and no reasons.
    """
    board, is_viewer = ledger.board, ledger.actor.is_viewer
    found = {"The version": str(board.version(collection))}
    for grade in all_grades(model, board, collection):
        if grade.subject in subjects:
            use = f" for {grade.context}" if grade.context else ""
            value = "" if is_viewer or grade.value is None else f" at {grade.value:.6g}"
            found[f"The {grade.dimension} of {grade.subject.name}{use}"] = grade.state + value
    for subject in subjects:
        if terms := json.loads(board.statuses(collection).get(WAIVER + subject.key, "{}")):
            reason = "" if is_viewer else f" ({terms['reason']})"
            found[f"The waiver of {subject.name}"] = f"by {terms['by']}{reason}"
    return found


def waive(
    model: Model,
    ledger: Ledger,
    subjects: Sequence[Subject],
    collection: Collection,
    reason: str,
    seen: int | None,
    seen_version: int | None,
    shown: Facts | None,
) -> list[Waiver]:
    """Record a waiver on the version in place, for each subject that finds fault with it.

    It covers the dimensions that are not normal now, and no value of them that is further from normal.

    `seen` is the number of the assessment that the person looked at, and `seen_version` the data's.
    """
    found, board, by = [], ledger.board, ledger.actor.name
    with ledger.transaction() as changes:
        refuse_if_changed(str(collection), shown, facts(model, ledger, subjects, collection))
        grades = [grade for grade in all_grades(model, board, collection) if grade.subject in subjects]
        for pending in (grade.subject for grade in grades if not grade.assessed):
            step = command("dq assess", pending.name, collection.period)
            raise UsageError(
                f"{pending.name} has yet to assess {collection}, so it cannot be waived.\n  Next: {step}"
            )
        if seen_version not in (None, board.version(collection)):
            raise RefusedError(
                f"{collection} has version {board.version(collection)} now. Nothing was waived: "
                f"look at it again."
            )
        if seen is not None:
            latest = (
                latest_of_period(changes.connection, judging.key, collection.period) for judging in subjects
            )
            if seen not in (assessment.id for assessment in latest if assessment):
                raise RefusedError(
                    f"{collection} has been assessed again since you looked. Nothing was waived: "
                    f"look at it again."
                )
        for subject in subjects:
            faults = [grade for grade in grades if grade.subject is subject and grade.state != NORMAL]
            covers: dict[str, dict[str, str]] = {}
            for failing in faults:
                covers.setdefault(failing.context, {})[failing.dimension] = failing.state
            if covers:
                version, names = (
                    board.version(collection),
                    list(dict.fromkeys(fault.dimension for fault in faults)),
                )
                values = {fault.dimension: fault.value for fault in faults}
                terms = {"by": by, "reason": reason, "covers": covers, "values": values}
                changes.set_status(collection, WAIVER + subject.key, json.dumps(terms, ensure_ascii=False))
                changes.note(
                    None,
                    "waived",
                    collection,
                    subject=subject.name,
                    version=version,
                    reason=reason,
                    covers=covers,
                    values=values,
                )
                found.append(
                    Waiver(
                        subject.name,
                        collection.dataset,
                        collection.public_period,
                        version,
                        by,
                        reason,
                        names,
                    )
                )
        if not found:
            raise UsageError(f"There is nothing to waive: no dimension of {collection} is worse than normal.")
    return found


def given(model: Model, heads: Mapping[Collection, Head]) -> list[Waiver]:
    """The waivers on the versions in place, the latest period first."""
    found = []
    for collection, head in heads.items():
        if WAIVER in (head.statuses_json or ""):
            for subject in model.judges.get(collection.dataset, ()):
                if terms := json.loads(head.statuses.get(WAIVER + subject.key, "{}")):
                    where = subject.name, collection.dataset, collection.public_period, head.version
                    found.append(Waiver(*where, terms["by"], terms["reason"], list(terms["values"])))
    return sorted(found, key=lambda waiver: (waiver.period_label, waiver.subject), reverse=True)


def withdraw(
    model: Model,
    ledger: Ledger,
    subjects: Sequence[Subject],
    collection: Collection,
    reason: str,
    shown: Facts | None,
) -> None:
    """Take back these subjects' waivers on a collection. Raises UsageError if it has none."""
    board = ledger.board
    with ledger.transaction() as changes:
        refuse_if_changed(str(collection), shown, facts(model, ledger, subjects, collection))
        waived = [candidate for candidate in subjects if WAIVER + candidate.key in board.statuses(collection)]
        if not waived:
            raise UsageError(f"{collection} has no waiver.")
        for subject in waived:
            changes.set_status(collection, WAIVER + subject.key, None)
            version = board.version(collection)
            changes.note(
                None, "waiver withdrawn", collection, subject=subject.name, version=version, reason=reason
            )
