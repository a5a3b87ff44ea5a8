"""Stores the messages of one import: all of them, or none."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from mspp_dagster.dq.assessing import is_measured_here
from mspp_dagster.dq.catalogue import add_definition
from mspp_dagster.dq.messages import DefinitionMessage, EvaluationMessage, MeasurementMessage
from mspp_dagster.dq.parts import Part, dump_measurements
from mspp_dagster.dq.reading_in import REPEATED, Accepted
from mspp_dagster.dq.submissions import EVALUATIONS, MEASUREMENTS, is_repeated, read_submissions
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.storage.schema import assessments, submissions
from mspp_dagster.work.changes import Changes
from mspp_dagster.work.items import Recipe, command
from mspp_dagster.work.ledger import Ledger


@dataclass(frozen=True)
class Received:
    place: str
    subject: str
    message: str
    """definition, evaluations or measurements."""
    action: str
    period: str | None
    stored: bool
    note: str | None


def store_messages(ledger: Ledger, accepted: Sequence[Accepted]) -> list[Received]:
    for one in accepted:
        if (judged := _judged(one)) and ledger.board.version(judged) is None:
            raise UsageError(
                f"{one.message.place}: {judged} has no data yet, "
                f"so it is unknown which version this is about."
                f"\n  Next: {command('update', *judged)}"
            )
    contents = [_content(one, ledger) for one in accepted]
    with ledger.transaction() as changes:
        return [
            _store(changes, ledger, one, *content) for one, content in zip(accepted, contents, strict=True)
        ]


def _judged(one: Accepted) -> Collection | None:
    is_about_data = one.subject and not isinstance(one.message, DefinitionMessage)
    return (
        Collection(one.subject.judged, one.period)
        if is_about_data and one.subject and one.subject.judged
        else None
    )


def _content(one: Accepted, ledger: Ledger) -> tuple[str, str, str]:
    """The message's kind, its digest, and what is stored of it."""
    if isinstance(one.message, EvaluationMessage):
        return (
            EVALUATIONS,
            one.message.digest,
            json.dumps(vars(Part.keep(one.message.evaluation, ledger.store))),
        )
    if isinstance(one.message, MeasurementMessage):
        each = sorted(
            json.dumps(json.loads(dump_measurements([value])), sort_keys=True)
            for value in one.message.measurements
        )
        return (
            MEASUREMENTS,
            Recipe({"values": "".join(each)}).digest,
            dump_measurements(one.message.measurements),
        )
    return "definition", "", ""


def _store(changes: Changes, ledger: Ledger, one: Accepted, kind: str, digest: str, content: str) -> Received:
    message, header, key = one.message, one.message.header, same_name(one.message.subject)
    execute, ignored, note = changes.connection.execute, one.ignored, None
    if not isinstance(message, DefinitionMessage):
        earlier = read_submissions(changes.connection, key, one.period)
        ignored = REPEATED if is_repeated(earlier, kind, header.change, header.time, digest) else None
        note = _overruled(one)
    if ignored is None and isinstance(message, DefinitionMessage):
        add_definition(changes, message.subject, message.entry if one.subject else None, header)
        if one.subject is None:
            execute(sa.update(submissions).where(submissions.c.subject == key).values(retired=True))
            execute(sa.update(assessments).where(assessments.c.subject == key).values(only_history=True))
        elif one.subject.judged:
            note = f"It judges the dataset {one.subject.judged}."
    elif ignored is None:
        judged = _judged(one)
        row = {"subject": key, "period": one.period, "version": judged and ledger.board.version(judged)}
        sent = {"kind": kind, "digest": digest, "content": content, "retired": False}
        execute(sa.insert(submissions), row | sent | vars(header))
        changes.note(None, "received", judged, subject=message.subject, kind=kind, initiator=header.initiator)
    name = one.subject.name if one.subject else message.subject
    return Received(
        message.place, name, kind, header.change, one.period or None, not ignored, ignored or note
    )


def _overruled(one: Accepted) -> str | None:
    subject, message = one.subject, one.message
    assert subject is not None
    if isinstance(message, EvaluationMessage):
        own = [rule for rule in message.evaluation.totals if rule in subject.own_rules]
    else:
        assert isinstance(message, MeasurementMessage)
        named = dict.fromkeys(value.dimension for value in message.measurements)
        own = [name for name in named if is_measured_here(subject, subject.dimensions[name])]
    return (
        f"What it says of {', '.join(own)} is not used: that is worked out here, from the data."
        if own
        else None
    )
