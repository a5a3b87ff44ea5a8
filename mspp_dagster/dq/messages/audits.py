"""What a person counted or measured, as the messages that would say the same."""

import re
from collections.abc import Mapping
from fractions import Fraction

from mspp_dagster.dq.assessment.assessing import is_measured_here
from mspp_dagster.dq.assessment.evaluations import Count, Evaluation
from mspp_dagster.dq.exchange.digests import digest
from mspp_dagster.dq.messages.kinds import (
    EvaluationMessage,
    Measurement,
    MeasurementMessage,
    MessageHeader,
    QualityMessage,
)
from mspp_dagster.dq.reports.selection import spelled
from mspp_dagster.errors import UsageError
from mspp_dagster.model.quality.entries import as_number
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.work.running.leases import now

_PLACE = "The audit"


def audited_rules(subject: Subject) -> list[str]:
    """The rules of a subject that do not run here, and so are for a person to count."""
    return [name for name in subject.entry.rules if name not in subject.own_rules]


def audited_dimensions(subject: Subject) -> list[str]:
    """The dimensions that a subject declares, and whose values are not worked out here."""
    return [
        name for name in subject.entry.dimensions if not is_measured_here(subject, subject.dimensions[name])
    ]


def audit_messages(
    subject: Subject,
    period: str | None,
    auditor: str,
    counts: Mapping[str, tuple[object, object]],
    values: Mapping[str, object],
) -> list[QualityMessage]:
    """An audit as messages: one with its counts, and one with its values.

    Raises UsageError if it is empty.
    """
    header, messages = MessageHeader(now(), auditor), list[QualityMessage]()
    if totals := dict(_count(subject, rule, *count) for rule, count in counts.items()):
        said = Evaluation(totals), digest(subject.name, period, totals)
        messages.append(EvaluationMessage(header, subject.name, _PLACE, period, *said))
    if measured := [_measurement(subject, name, value) for name, value in values.items()]:
        messages.append(MeasurementMessage(header, subject.name, _PLACE, period, measured))
    if not messages:
        raise UsageError("The audit is empty. Give the counts of a rule, or the value of a dimension.")
    return messages


def _count(subject: Subject, rule: str, *given: object) -> tuple[str, Count]:
    rule = spelled(subject, "rule", rule, subject.entry.rules)
    if rule not in audited_rules(subject):
        raise UsageError(f"The rule {rule} runs here, on the data, so an audit cannot count it.")
    texts = [str(value).strip() for value in given]
    if not all(re.fullmatch(r"[0-9]{1,15}", text) for text in texts):
        raise UsageError(f"{rule} needs two whole numbers, in digits alone: records checked, and failed.")
    count = Count(*map(int, texts))
    if count.failed > count.total:
        raise UsageError(f"{rule}: {count.failed:,} records cannot fail of {count.total:,} checked.")
    return rule, count


def _measurement(subject: Subject, name: str, value: object) -> Measurement:
    name = spelled(subject, "dimension", name, subject.dimensions)
    if name not in audited_dimensions(subject):
        raise UsageError(f"The dimension {name} is worked out here, so an audit cannot measure it.")
    try:
        return Measurement(name, Fraction(as_number(str(value).strip())))
    except ValueError as error:
        raise UsageError(f"{name}: {error}") from None
