"""The facts that an approval rests on, which must still be as the approver saw them."""

import hashlib
from collections.abc import Sequence

from mspp_dagster.control.approvals.upstream_quality import UpstreamQuality
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.quality.subjects import DEFAULT
from mspp_dagster.work.confirming import Facts
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.quality_status import Grade, all_grades
from mspp_dagster.work.items import Item

_MOST_PERIODS = 24


def reviewed_facts(model: Model, board: Board, approval: Item) -> Facts:
    """The version, grades and waivers of all that a review shows.

    That is what the approval reads or gives a status, the sources of those, and the sources at any distance
    that have a warning or a waiver, or are absent.
    """
    upstream = UpstreamQuality(model, board)
    reviewed = [*approval.locks(), *approval.inputs]
    for target in approval.locks():
        writer, findings = board.writer(target), upstream.of(target)
        reviewed += [*(writer.inputs if writer else ()), *findings.graded, *findings.absent]

    by_dataset: dict[str, list[Collection]] = {}
    for collection in dict.fromkeys(reviewed):
        by_dataset.setdefault(collection.dataset, []).append(collection)
    facts: dict[str, str] = {}
    for dataset, collections in by_dataset.items():
        found = _facts_of(model, board, collections)
        if len(collections) > _MOST_PERIODS:  # A form cannot carry years of a daily series.
            digest = hashlib.sha256(ascii(sorted(found.items())).encode()).hexdigest()[:16]
            found = {f"The checksum of the versions and quality of {dataset}": digest}
        facts |= found
    return facts


def _facts_of(model: Model, board: Board, collections: Sequence[Collection]) -> dict[str, str]:
    facts = {}
    for collection in collections:
        facts[f"The version of {collection}"] = str(board.version(collection) or "none")
        for grade in all_grades(model, board, collection):
            context = "" if grade.context == DEFAULT else f", for {grade.context}"
            name = f"The {grade.dimension} of {collection} ({grade.subject.name}{context})"
            facts[name] = _in_words(grade, with_value=not board.is_for_viewer)
    return facts


def _in_words(grade: Grade, with_value: bool) -> str:
    if not grade.assessed:
        return "not assessed"
    value = f" at {grade.value:.10g}" if with_value and grade.value is not None else ""
    return f"{grade.state}{value}{' and waived' if grade.waived else ''}"
