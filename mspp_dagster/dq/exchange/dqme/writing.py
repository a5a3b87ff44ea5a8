"""One of the three messages as XML."""

from typing import BinaryIO

from lxml import etree

from mspp_dagster.dq.exchange.dqme.definitions import write_definition
from mspp_dagster.dq.exchange.dqme.elements import Elements
from mspp_dagster.dq.exchange.dqme.grammar import NAMESPACE
from mspp_dagster.dq.exchange.dqme.measurements import write_measurements
from mspp_dagster.dq.messages.kinds import (
    DefinitionMessage,
    EvaluationMessage,
    MeasurementMessage,
    QualityMessage,
)


def write_dqme(message: QualityMessage, out: BinaryIO) -> None:
    """Write a message as a DQME document in UTF-8."""
    header = {
        "xmlns": NAMESPACE,
        "txDateTime": message.header.time.isoformat(),
        "initiator": message.header.initiator,
        "actionType": message.header.change,
    }
    with etree.xmlfile(out, encoding="UTF-8") as file:
        file.write_declaration()
        elements = Elements(file)
        match message:
            case DefinitionMessage():
                with elements.parent("DataQualitySubjectDefinitionMessage", header):
                    write_definition(message.subject, message.entry, elements)
            case MeasurementMessage():
                with elements.parent("DataQualitySubjectMeasurementMessage", header):
                    write_measurements(message, elements)
            case EvaluationMessage():
                from mspp_dagster.dq.exchange.dqme.evaluation_writing import write_evaluation

                with elements.parent("BusinessRuleEvaluationSetMessage", header):
                    write_evaluation(message, elements)
            case _:
                raise TypeError(type(message))
    out.write(b"\n")
