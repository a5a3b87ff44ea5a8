"""Messages to and from files, as the tests need them."""

import io
import tempfile
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pyarrow.parquet as pq
from lxml import etree

from mspp_dagster.dq.exchange.dqme.grammar import SCHEMA
from mspp_dagster.dq.exchange.message_files import read_messages, write_message
from mspp_dagster.dq.messages.kinds import MessageHeader
from mspp_dagster.model.quality.entries import SubjectEntry

AIRCRAFT = Path(__file__).parents[3] / "examples" / "aircraft"
HEADER = MessageHeader(datetime(2024, 3, 1, tzinfo=UTC), "test")
SUBJECT = SubjectEntry.model_validate(
    {
        "scopes": ["region", "Age Group"],
        "rules": {"Known Code": "true", "filled": "true"},
        "dimensions": {"accuracy": {"assess": {"normal": ["0", "1"]}}},
    }
)


@cache
def schema():
    return etree.XMLSchema(file=str(SCHEMA))


def written(message):
    out = io.BytesIO()
    write_message(message, out)
    schema().assertValid(etree.fromstring(out.getvalue()))
    return out.getvalue()


def read(content, tmp_path, entry=SUBJECT):
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    path = tmp_path / "m.xml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    [message] = read_messages(path, folder, lambda name: None if name == "other" else entry)
    return message


def wrapped(kind, attributes, lines, change="create"):
    """The first of `lines` is line 3."""
    header = 'xmlns="http://www.mitre.org/dqme" txDateTime="2024-03-01T00:00:00"'
    header += f' initiator="t" actionType="{change}"'
    return "\n".join(
        [f"<{kind}Message {header}>", f"<{kind} {attributes}>", *lines, f"</{kind}></{kind}Message>"]
    )


def definition(*lines, change="create"):
    return wrapped("DataQualitySubjectDefinition", 'name="s"', lines, change)


def evaluations(*lines, change="create"):
    return wrapped("BusinessRuleEvaluationSet", 'subject="s"', lines, change)


def measurements(*lines):
    return wrapped("DataQualitySubjectMeasurement", 'dataQualitySubjectName="s"', lines)


def rows(path):
    return [tuple(row.values()) for row in pq.read_table(path).to_pylist()]
