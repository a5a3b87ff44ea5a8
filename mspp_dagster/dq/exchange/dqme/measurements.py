"""DataQualitySubjectMeasurement, both ways."""

import re
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from mspp_dagster.dq.exchange.dqme.elements import Attributes, Elements
from mspp_dagster.dq.exchange.dqme.nodes import MessageNode
from mspp_dagster.dq.exchange.dqme.scopes import Scope, add_scope, write_scope
from mspp_dagster.dq.exchange.names import SubjectNames
from mspp_dagster.dq.messages.kinds import Measurement, MeasurementMessage
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.model.quality.entries import SubjectEntry

_DECIMAL = re.compile(r"[+-]?(\d{1,2000}(\.\d{0,2000})?|\.\d{1,2000})([eE][+-]?\d{1,3})?", re.ASCII)
_FRACTION = re.compile(r"-?\d{1,4000}/[1-9]\d{0,3999}", re.ASCII)
# Any validator must take decimals of this many digits.
_DIGITS = 18


def read_measurements(node: MessageNode, subject: str, entry: SubjectEntry) -> list[Measurement]:
    """The values in a DataQualitySubjectMeasurement element.

    Raises UsageError for one that is given twice.
    """
    dimensions, scopes = (
        SubjectNames("dimension", entry.dimensions, subject),
        SubjectNames("scope", entry.scopes, subject),
    )
    measurements: list[Measurement] = []
    lines: dict[object, int] = {}
    for child in node.children:
        dimension = dimensions.spelled(child.attributes["name"], child)
        scope: Scope = {}
        for part in child.children:
            add_scope(scope, part, scopes)
        if (key := (dimension, frozenset(scope.items()))) in lines:
            raise child.error(
                f"{shown(dimension)} is measured for this scope on line {lines[key]} too. Keep one."
            )
        lines[key] = child.line
        measurements.append(Measurement(dimension, _value(child), scope))
    return measurements


def _value(node: MessageNode) -> Fraction | None:
    text, exact = node.attributes.get("value"), node.attributes.get("exact")
    if node.flag("undefined"):
        if text is not None or exact is not None:
            raise node.error("the measurement is undefined, and yet has a value. Keep one of the two.")
        return None
    if text is None:
        raise node.error('the measurement has no value. Give it one, or undefined="true".')
    if not _DECIMAL.fullmatch(text.strip()):
        raise node.error(f"the value {shown(text)} is not a number. Write one like 0.97.")
    value = Fraction(Decimal(text))
    if exact is None:
        return value
    if not _FRACTION.fullmatch(exact):
        raise node.error(f"exact is {shown(exact)}. Write a fraction like 2/3.")
    # Someone who corrects `value` and overlooks `exact` must not be overruled in silence.
    if abs(Fraction(exact) - value) > abs(value) / 10**14:
        raise node.error(
            f"the value {shown(text)} is not {shown(exact)} to 14 digits. Correct it, or drop exact."
        )
    return Fraction(exact)


def write_measurements(message: MeasurementMessage, out: Elements) -> None:
    """Write a message's values as a DataQualitySubjectMeasurement element."""
    attributes = {"dataQualitySubjectName": message.subject, "period": message.period or None}
    with out.parent("DataQualitySubjectMeasurement", attributes):
        for measurement in message.measurements:
            attributes = {"name": measurement.dimension, **_value_attributes(measurement.value)}
            if not measurement.scope:
                out.leaf("DimensionMeasurement", attributes)
                continue
            with out.parent("DimensionMeasurement", attributes):
                write_scope(measurement.scope.items(), out)


def _value_attributes(value: Fraction | None) -> Attributes:
    if value is None:
        return {"undefined": "true"}
    context = Context(prec=_DIGITS)
    decimal = context.divide(value.numerator, value.denominator)
    exact = f"{value.numerator}/{value.denominator}" if context.flags[Inexact] else None
    return {"value": f"{decimal:f}", "exact": exact}
