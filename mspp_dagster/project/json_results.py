"""Results as JSON. `--json` and the HTTP API both spell them here, so that they cannot differ.

A result that has no function of its own is its fields. Nothing heavy is imported: the CLI starts with this.
"""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain
from typing import TYPE_CHECKING, Any

from mspp_dagster.engines.json_text import strict_json
from mspp_dagster.errors import ModelError, Problem

if TYPE_CHECKING:
    from mspp_dagster.control.corrections.stored import Correction
    from mspp_dagster.control.status.collection_status import Status
    from mspp_dagster.control.versions.browsing import Diff
    from mspp_dagster.control.versions.vintages import Revisions
    from mspp_dagster.dq.suggesting.proposing import Proposed
    from mspp_dagster.model.definitions import Collection
    from mspp_dagster.project.json_report import Work
    from mspp_dagster.project.session import ModelValidation
    from mspp_dagster.project.trials import TrialResult
    from mspp_dagster.project.verbs.running import Delivery
    from mspp_dagster.work.running.reports import RunReport

Document = dict[str, Any]


@dataclasses.dataclass
class Error:
    """Why a command or a call was refused or failed, with the model's problems if those are the cause."""

    error: str
    errors: list[Problem] | None = None


@dataclasses.dataclass
class Validation:
    """What is wrong with a model."""

    valid: bool
    errors: list[Problem]
    warnings: list[Problem]


def spell(value: Any) -> Iterator[str]:
    """A result as JSON text, in pieces.

    Stored rows are streamed as the engine spells them, so that decimals stay exact.
    """
    if hasattr(value, "as_json"):
        yield from _joined("[]", ([row] for row in value.as_json()))
        return
    try:
        yield strict_json(json.dumps(value, default=_jsonable, ensure_ascii=False))
    except _HoldsRowsError:
        if isinstance(value, list | tuple):
            yield from _joined("[]", map(spell, value))
        else:
            fields = value if isinstance(value, dict) else _fields(value)
            members = (chain([json.dumps(key), ": "], spell(inner)) for key, inner in fields.items())
            yield from _joined("{}", members)


class _HoldsRowsError(Exception):
    """Raised inside `json.dumps` when a value holds stored rows, which must be streamed instead."""


def _joined(brackets: str, members: Iterable[Iterable[str]]) -> Iterator[str]:
    yield brackets[0]
    for index, member in enumerate(members):
        yield ",\n" if index else ""
        yield from member
    yield brackets[1]


def _jsonable(value: Any) -> object:
    if hasattr(value, "as_json"):
        raise _HoldsRowsError
    if isinstance(value, date):
        return value.isoformat()
    return _fields(value) if dataclasses.is_dataclass(value) else str(value)


def _fields(value: Any) -> Document:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def error(raised: Exception) -> Error:
    """An error's message and, for a wrong model, each of its problems."""
    return Error(str(raised), raised.problems if isinstance(raised, ModelError) else [])


def validation(found: "ModelValidation") -> Validation:
    """What `mspp validate` found. A model with only warnings counts as valid."""
    return Validation(not found.errors, found.errors, found.warnings)


def statuses(rows: Iterable["Status"]) -> list[Document]:
    """The rows of `mspp status`, one for each collection."""
    return [row.as_dict() for row in rows]


def report(done: "RunReport") -> "Work":
    """What ran, failed and waits after an update or a run, with the warnings."""
    from mspp_dagster.project.json_report import Work

    return Work.of(done)


def trial(tried: "TrialResult") -> Document:
    """The report of a trial, with the figures and assessments that would move."""
    held = _collections(tried.held_back)
    return _fields(report(tried.report)) | {
        "moves": tried.moves,
        "assessments": tried.assessments,
        "held_back": held,
    }


def delivery(done: "Delivery", with_trial: bool) -> Document:
    """What a delivered file changes. Without `with_trial`, all that may quote records is left out."""
    named = {"changed": _collections(done.changed), "held_back": _collections(done.held_back)}
    # Causes and warnings may quote records, as a trial does.
    quoting = {
        "trial": trial(done.trial) if with_trial else None,
        "accepted": [suspicion.cause if with_trial else None for suspicion in done.accepted],
        "warnings": done.warnings if with_trial else [],
    }
    return _fields(done) | named | quoting


def _collections(found: Iterable["Collection"]) -> list[Document]:
    return [{"dataset": collection.dataset, "period": collection.public_period} for collection in found]


def diffs(found: Sequence["Diff"]) -> list[Document]:
    """The differences between two versions of each collection, with the sources of both."""
    return [
        {"dataset": diff.dataset, "period": diff.period, "from": diff.old.version, "to": diff.new.version}
        | _fields(diff.differences)
        | {"sources_from": diff.old.sources, "sources_to": diff.new.sources}
        for diff in found
    ]


def corrections(found: Sequence["Correction"]) -> list[Document]:
    """A list of corrections, in which a conflict is given by its reason alone."""
    return [
        _fields(correction) | {"conflict": correction.conflict and correction.conflict.why}
        for correction in found
    ]


def revisions(found: "Revisions") -> Document:
    """How figures and totals changed since a release, with the largest changes."""
    return {"figures": found.figures, "largest": found.largest, "totals": found.totals, "notes": found.notes}


def proposed(found: "Proposed") -> Document:
    """The profile of a collection and the rules that `mspp dq suggest` proposes, with their counts."""
    return {
        "dataset": found.collection.dataset,
        "period": found.collection.public_period,
        "rows": found.suggestion.rows,
        "columns": found.suggestion.columns,
        "rules": [
            {"rule": rule.check.name, "dimension": rule.dimension, **rule.count._asdict()}
            for rule in found.suggestion.rules
        ],
        "quality": found.quality,
    }


def linkage_sql(left: str, right: str, dialect: str, sql: str) -> Document:
    """The query that links two datasets, with the dialect that it is written in."""
    return {"left": left, "right": right, "dialect": dialect, "sql": sql}


def discarded(events: int) -> Document:
    """How many rejected events were deleted."""
    return {"discarded": events}


def reset(workflow: str, kept_events: bool) -> Document:
    """Which workflow was reset, and whether its events were kept."""
    return {"workflow": workflow, "kept_events": kept_events}


def published(workflow: str, changed: bool) -> Document:
    """Which workflow was published, and whether its copy changed."""
    return {"workflow": workflow, "changed": changed}
