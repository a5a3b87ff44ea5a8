"""Subjects and their assessments as DQME messages."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from mspp_dagster.dq.assessment.details import Details
from mspp_dagster.dq.catalogue import Definition
from mspp_dagster.dq.messages.kinds import (
    DefinitionMessage,
    EvaluationMessage,
    Measurement,
    MeasurementMessage,
    MessageHeader,
)
from mspp_dagster.dq.reports.reporting import Assessed
from mspp_dagster.errors import UsageError
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.work.running.leases import now


def definition_message(
    sender: str, subject: Subject, versions: Sequence[Definition], version: int | None
) -> DefinitionMessage:
    """A subject's present definition, or a numbered one, under the header that it came with."""
    if version is None:
        stored = next((definition for definition in versions[-1:] if definition.entry == subject.entry), None)
    elif not (
        stored := next(
            (definition for definition in versions if definition.version == version and definition.entry),
            None,
        )
    ):
        raise UsageError(f"{subject.name} has no definition {version}. mspp dq report --history names them.")
    if stored is None or stored.entry is None:
        return DefinitionMessage(MessageHeader(now(), sender), subject.name, "", subject.entry)
    return DefinitionMessage(
        MessageHeader(stored.time or stored.created, stored.initiator or sender),
        stored.name,
        "",
        stored.entry,
    )


def evaluation_message(sender: str, assessed: Assessed, details: Details, folder: Path) -> EvaluationMessage:
    """An assessment's counts and violations as a message. Raises UsageError if it has no counts."""
    if not assessed.assessment.outcome.parts:
        raise UsageError(f"{assessed.subject.name} has no counts of rules. Export --message measurements.")
    # A message has one time, so the counts of earlier states of the data stay out.
    outcome = assessed.assessment.outcome
    time = max((datetime.fromisoformat(part.time) for part in outcome.parts if part.time), default=None)
    evaluation = replace(details, outcome=outcome.as_of(time)).as_one(folder)
    return EvaluationMessage(
        MessageHeader(time or assessed.assessment.time, sender),
        assessed.subject.name,
        "",
        assessed.period,
        evaluation,
    )


def measurement_message(
    sender: str, assessed: Assessed, details: Details, scopes: Sequence[str]
) -> MeasurementMessage:
    """An assessment's values as a message, overall and in each cell of `scopes`."""
    subject, outcome = assessed.subject, assessed.assessment.outcome
    values = [
        Measurement(result.dimension, result.value)
        for result in outcome.results
        if not result.context and result.dimension not in outcome.withheld
    ]
    if scopes:
        values += [
            Measurement(
                name,
                value,
                {
                    scope: None if part is None else str(part)
                    for scope, part in zip(scopes, cell, strict=True)
                },
            )
            for name, dimension in subject.dimensions.items()
            for cell, value in details.values(dimension, scopes).items()
        ]
    else:
        values += details.sent_by_scope()
    # A message has one time, so the values that were carried forward stay out.
    time = max(outcome.times.values(), default=assessed.assessment.time)
    values = [value for value in values if outcome.times.get(value.dimension, time) == time]
    return MeasurementMessage(MessageHeader(time, sender), subject.name, "", assessed.period, values)
