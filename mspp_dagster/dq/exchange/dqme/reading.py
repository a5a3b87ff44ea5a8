"""A file of XML as one of the three messages."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from mspp_dagster.dq.exchange.dqme.definitions import read_definition
from mspp_dagster.dq.exchange.dqme.measurements import read_measurements
from mspp_dagster.dq.exchange.dqme.nodes import MessageNode, gather, nodes
from mspp_dagster.dq.exchange.limits import MAX_DEFINITION_ELEMENTS, MAX_MEASUREMENT_ELEMENTS
from mspp_dagster.dq.exchange.names import checked_name
from mspp_dagster.dq.messages.kinds import (
    Change,
    DefinitionMessage,
    EvaluationMessage,
    Known,
    MeasurementMessage,
    MessageHeader,
    QualityMessage,
)
from mspp_dagster.formats.readers.delivery import printable, shown
from mspp_dagster.model.periods.period import parse_period

_MOMENT = re.compile(r"[1-8]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)?", re.ASCII)


def read_dqme(path: Path, folder: Path, known: Known) -> QualityMessage:
    """The message in a DQME file. An evaluation's details are written into `folder`."""
    with closing(nodes(path)) as stream:
        root = next(stream)
        given = root.attributes
        header = MessageHeader(_time(root), given["initiator"], cast(Change, given["actionType"]))
        if (body := next(stream, None)) is None:
            raise root.error(f"the message lacks its {root.form.name.removesuffix('Message')}.")
        return _message(header, body, _within(body, stream), folder, known)


def _time(root: MessageNode) -> datetime:
    text = root.attributes["txDateTime"].strip()
    if _MOMENT.fullmatch(text):
        with suppress(ValueError):
            time = datetime.fromisoformat(text)
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    raise root.error(f"txDateTime is {shown(text)}. Write a date and time like 2024-03-01T14:30:00+01:00.")


def _within(body: MessageNode, stream: Iterator[MessageNode]) -> Iterator[MessageNode]:
    for node in stream:
        if node.form is body.form:
            raise node.error(f"there is a second {body.form.name}. Send each in a message of its own.")
        yield node


def _message(
    header: MessageHeader, body: MessageNode, stream: Iterator[MessageNode], folder: Path, known: Known
) -> QualityMessage:
    # Each kind of message has its own word for the subject, and requires nothing else.
    [naming] = body.form.required
    subject = checked_name(body.attributes[naming], "subject", body)
    if body.form.name == "DataQualitySubjectDefinition":
        gather(stream, MAX_DEFINITION_ELEMENTS)
        return DefinitionMessage(header, subject, body.place, read_definition(body))
    if (entry := known(subject)) is None:
        raise body.error(
            f"there is no subject {shown(subject)}. Check the name, or import its definition first."
        )
    period = _period(body)
    if body.form.name == "DataQualitySubjectMeasurement":
        gather(stream, MAX_MEASUREMENT_ELEMENTS)
        return MeasurementMessage(
            header, subject, body.place, period, read_measurements(body, subject, entry)
        )
    from mspp_dagster.dq.exchange.dqme.evaluation_reading import read_evaluation

    evaluation, digest = read_evaluation(body, stream, subject, entry, period, folder)
    if not evaluation.totals and header.change != "delete":
        raise body.error("there is no BusinessRuleEvaluation. Only a message that deletes may have none.")
    return EvaluationMessage(header, subject, body.place, period, evaluation, digest)


def _period(body: MessageNode) -> str | None:
    if (text := body.attributes.get("period")) is None:
        return None
    try:
        return str(parse_period(printable(text.strip())))
    except ValueError as error:
        raise body.error(str(error)) from None
