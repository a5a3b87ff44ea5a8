"""What a person counted or measured, as the messages that would say the same."""

import re
from collections.abc import Collection, Mapping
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
from mspp_dagster.model.quality.subjects import DEFAULT, Subject
from mspp_dagster.work.running.leases import now

_PLACE = "The audit"


class UnlikelyValuesError(UsageError):
    """An audit has values beyond all the bands of their dimensions, as 50 typed for 50% is."""

    def __init__(self, doubts: Mapping[str, str]) -> None:
        self.doubts = doubts
        """For each such dimension, what is odd about its value."""
        super().__init__("\n".join([*doubts.values(), "Nothing was stored. Correct that, or confirm it."]))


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
    confirmed: Collection[str] = (),
) -> list[QualityMessage]:
    """An audit as messages: one with its counts, and one with its values.

    Raises UsageError if it is empty, and UnlikelyValuesError for a value beyond all bands whose dimension is
    not `confirmed`.
    """
    header, messages = MessageHeader(now(), auditor), list[QualityMessage]()
    if totals := dict(_count(subject, rule, *count) for rule, count in counts.items()):
        said = Evaluation(totals), digest(subject.name, period, totals)
        messages.append(EvaluationMessage(header, subject.name, _PLACE, period, *said))
    if measured := [_measurement(subject, name, value) for name, value in values.items()]:
        sure = {spelled(subject, "dimension", name, subject.dimensions) for name in confirmed}
        doubts = {
            found.dimension: doubt
            for found in measured
            if found.dimension not in sure and (doubt := _doubt(subject, found))
        }
        if doubts:
            raise UnlikelyValuesError(doubts)
        messages.append(MeasurementMessage(header, subject.name, _PLACE, period, measured))
    if not messages:
        raise UsageError("The audit is empty. Give the counts of a rule, or the value of a dimension.")
    return messages


def _doubt(subject: Subject, measured: Measurement) -> str | None:
    """What is odd about a value below or above the bands of every use. One between two bands is ordinary."""
    uses, value = subject.dimensions[measured.dimension].uses, measured.value
    ends = [end for use in uses.values() for band in use.bands.bands for end in (band.low, band.high)]
    if value is None or min(ends) <= value <= max(ends):
        return None
    bands = uses[DEFAULT].bands
    doubt = (
        f"{measured.dimension}: {float(value):.12g} is outside all its bands ({bands.text}), "
        f"and would count as {bands.assess(value)}."
    )
    if value > 1 and min(ends) <= value / 100 <= max(ends):
        doubt += f" For {float(value):.12g}%, write {float(value / 100):.12g}."
    return doubt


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
