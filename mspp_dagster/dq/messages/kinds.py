"""The three DQME messages as values. Every adapter makes these, whatever its own format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from typing import Literal

from mspp_dagster.dq.assessment.evaluations import Evaluation
from mspp_dagster.model.quality.entries import SubjectEntry

Change = Literal["create", "update", "delete"]


@dataclass(frozen=True)
class MessageHeader:
    """Who sent a message, the time that it describes, and whether it creates, updates or deletes."""

    time: datetime
    """When the data stood like this. It has an offset."""
    initiator: str
    change: Change = "create"


@dataclass(frozen=True)
class QualityMessage:
    """What all three kinds of message have."""

    header: MessageHeader
    subject: str
    place: str
    """Where it came from, to start an error with: `status.xml, line 5`."""


@dataclass(frozen=True)
class DefinitionMessage(QualityMessage):
    """A message that defines a subject, or deletes it."""

    entry: SubjectEntry
    """It may be empty in a message that deletes."""


@dataclass(frozen=True)
class EvaluationMessage(QualityMessage):
    """A message with the counts of a subject's rules, and perhaps their violating records."""

    period: str | None
    evaluation: Evaluation
    digest: str = ""
    """Of what it says, without its header. Layout, order and the namespace's spelling do not count."""


@dataclass(frozen=True)
class Measurement:
    """The value of one dimension, overall or in one cell of scopes."""

    dimension: str
    value: Fraction | None
    """None is undefined."""
    scope: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class MeasurementMessage(QualityMessage):
    """A message with the values of a subject's dimensions."""

    period: str | None
    measurements: Sequence[Measurement]


Known = Callable[[str], SubjectEntry | None]
"""Gives a subject's present definition."""
