"""Stores the messages of one import: all of them, or none."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from mspp_dagster.dq.assessment.parts import StoredEvaluation, dump_measurements
from mspp_dagster.dq.catalogue import add_definition
from mspp_dagster.dq.messages import remarks
from mspp_dagster.dq.messages.cells import MessageCells
from mspp_dagster.dq.messages.instances import UnmergeableError, one_instance, series_of
from mspp_dagster.dq.messages.kinds import DefinitionMessage, EvaluationMessage, MeasurementMessage
from mspp_dagster.dq.messages.submissions import (
    EVALUATIONS,
    MEASUREMENTS,
    about,
    is_repeated,
    read_submissions,
)
from mspp_dagster.dq.messages.validation import REPEATED, AcceptedMessage
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.result_rows import PeriodRow
from mspp_dagster.storage.schema import assessments, runs, submissions, versions
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Recipe, command
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.journal.ledger import Ledger


@dataclass(frozen=True)
class ReceivedMessage(PeriodRow):
    """What an import did with one message: whether it was stored, and a note for its sender."""

    place: str
    subject: str
    message: str
    """definition, evaluations or measurements."""
    action: str
    period: str | None
    stored: bool
    note: str | None


def store_messages(ledger: Ledger, accepted: Sequence[AcceptedMessage]) -> list[ReceivedMessage]:
    """Store the messages in one transaction, and say what became of each."""
    for judged in filter(None, map(_judged, accepted)):
        ledger.board.verdict(judged)  # It hashes deliveries, for which no transaction may stay open.
    contents = [_content(arrival, ledger) for arrival in accepted]
    cells = MessageCells(ledger.store)
    with ledger.transaction() as changes:
        return [
            _store(changes, cells, arrival, *content)
            for arrival, content in zip(accepted, contents, strict=True)
        ]


def _judged(arrival: AcceptedMessage) -> Collection | None:
    is_about_data = arrival.subject and not isinstance(arrival.message, DefinitionMessage)
    return (
        Collection(arrival.subject.judged, arrival.period)
        if is_about_data and arrival.subject and arrival.subject.judged
        else None
    )


def _content(arrival: AcceptedMessage, ledger: Ledger) -> tuple[str, str, str]:
    """The message's kind, its digest, and what is stored of it."""
    if isinstance(arrival.message, EvaluationMessage):
        return (
            EVALUATIONS,
            arrival.message.digest,
            json.dumps(vars(StoredEvaluation.keep(arrival.message.evaluation, ledger.store))),
        )
    if isinstance(arrival.message, MeasurementMessage):
        each = sorted(
            json.dumps(json.loads(dump_measurements([value])), sort_keys=True)
            for value in arrival.message.measurements
        )
        return (
            MEASUREMENTS,
            Recipe({"values": "".join(each)}).digest,
            dump_measurements(arrival.message.measurements),
        )
    return "definition", "", ""


def _store(
    changes: Changes, cells: MessageCells, arrival: AcceptedMessage, kind: str, digest: str, content: str
) -> ReceivedMessage:
    message, header, key = arrival.message, arrival.message.header, same_name(arrival.message.subject)
    execute, ignored, note = changes.connection.execute, arrival.ignored, None
    if not isinstance(message, DefinitionMessage):
        earlier = read_submissions(changes.connection, key, arrival.period)
        ignored = REPEATED if is_repeated(earlier, kind, header.change, header.time, digest) else None
    if ignored is None and isinstance(message, DefinitionMessage):
        add_definition(changes, message.subject, message.entry if arrival.subject else None, header)
        if arrival.subject is None:
            execute(sa.update(submissions).where(submissions.c.subject == key).values(retired=True))
            execute(sa.update(assessments).where(assessments.c.subject == key).values(only_history=True))
        else:
            note = remarks.on_definition(arrival.subject)
    elif ignored is None:
        judged = _judged(arrival)
        version = _settled_version(changes.board, judged, message.place) if judged else None
        if arrival.version not in (None, version):
            raise RefusedError(
                f"{message.place} is about version {arrival.version} of {judged}, "
                f"and version {version} is in "
                "place now. Nothing was stored."
            )
        row = {
            "subject": key,
            "period": arrival.period,
            "dataset": judged and judged.dataset,
            "version": version,
        }
        sent = {"kind": kind, "digest": digest, "content": content, "retired": False}
        execute(sa.insert(submissions), row | sent | vars(header))
        note = " ".join(_remarks(changes, cells, arrival, version)) or None
        changes.note(None, "received", judged, subject=message.subject, kind=kind, initiator=header.initiator)
    name = arrival.subject.name if arrival.subject else message.subject
    return ReceivedMessage(
        message.place, name, kind, header.change, public_period(arrival.period), not ignored, ignored or note
    )


def _settled_version(board: Board, judged: Collection, place: str) -> int | None:
    if board.version(judged) is None:
        trouble = "has no data yet"
    elif board.verdict(judged).cause or ((run := board.locks.get(judged)) and run.rewrites):
        trouble = "has a new delivery or another cause to be rebuilt"
    else:
        return board.version(judged)
    raise UsageError(
        f"{place}: {judged} {trouble}, so it is unknown which version this is about."
        f"\n  Next: {command('update', *judged)}, and import the message again"
    )


def _remarks(
    changes: Changes, cells: MessageCells, arrival: AcceptedMessage, version: int | None
) -> list[str]:
    """On the message that has just been stored. It is refused if it cannot be merged with the others."""
    subject, judged = arrival.subject, _judged(arrival)
    assert subject is not None
    sent = about(read_submissions(changes.connection, subject.key, arrival.period), subject.judged, version)
    try:
        instances = [one_instance(sent, cells)] if judged or arrival.period else series_of(sent, cells)
    except UnmergeableError as error:
        raise UsageError(f"{arrival.message.place}: {error}") from None
    found = list(remarks.on_results(subject, sent[-1], instances))
    if judged and sent[-1].time < (made := _made(changes.connection, judged, version).replace(microsecond=0)):
        found.append(
            f"Its time is before version {version} of {judged} was made, at {made.isoformat()}. "
            "It is taken for that version: if it is about other data, delete it."
        )
    return found


def _made(connection: sa.Connection, collection: Collection, version: int | None) -> datetime:
    key = {**collection._asdict(), "version": version}
    query = sa.select(runs.c.ended).join_from(versions, runs, runs.c.id == versions.c.run)
    made: datetime = connection.execute(
        query.where(*(versions.c[name] == key[name] for name in key))
    ).scalar_one()
    return made
