from datetime import timedelta

import pytest
from hypothesis import given, settings
from lxml import etree

from mspp_dagster.dq.exchange.dqme.grammar import SCHEMA
from mspp_dagster.dq.messages.kinds import DefinitionMessage
from mspp_dagster.errors import UsageError
from mspp_dagster.model.quality.entries import RuleEntry, SubjectEntry
from mspp_dagster.model.schema.periods_entry import NO_PERIODS
from tests.dq.exchange.files import AIRCRAFT, HEADER, definition, read, written
from tests.dq.exchange.subjects import NAMES, TEXTS, subjects


@settings(max_examples=80)
@given(entry=subjects(TEXTS, NAMES))
def test_a_subject_survives_a_round_trip(entry, tmp_path_factory):
    xml = written(DefinitionMessage(HEADER, "a & b", "", entry))
    back = read(xml, tmp_path_factory.getbasetemp())
    assert (back.header, back.subject, back.entry) == (HEADER, "a & b", entry)
    assert (back.entry.periods is NO_PERIODS) == (entry.periods is NO_PERIODS)
    assert written(back) == xml


def test_a_plain_subject_is_exported_without_extensions(tmp_path):
    message = read((AIRCRAFT / "definition.xml").read_bytes(), tmp_path)
    assert message.header.time.utcoffset() == timedelta(hours=-5)
    extensions = etree.parse(SCHEMA).xpath("//*[local-name() = 'attributeGroup']/*/@name")
    used = {name for element in etree.fromstring(written(message)).iter() for name in element.attrib}
    assert "nulls" in extensions
    assert used.isdisjoint(extensions)
    [mail] = message.entry.dimensions["precision"].actions
    assert mail.params["body"] == "G081 and REMIS disagree on the status hours of too many aircraft."


def test_a_rules_language_decides_whether_it_runs_here(tmp_path):
    rules = [
        f'<BusinessRule name="{lang}" lang="{lang}"> x &gt; 0 </BusinessRule>'
        for lang in ("SQL", "english", "SAS")
    ]
    assert read(definition(*rules), tmp_path).entry.rules == {
        "SQL": RuleEntry(sql="x > 0"),
        "english": RuleEntry(english="x > 0"),
        "SAS": RuleEntry(english="x > 0", lang="SAS"),
    }


def test_a_message_that_deletes_needs_only_the_name(tmp_path):
    message = read(definition(change="delete"), tmp_path)
    assert (message.header.change, message.entry, message.place) == (
        "delete",
        SubjectEntry(),
        "m.xml, line 2",
    )
    assert b'actionType="delete"' in written(message)


def dimension(inside):
    return f'<DataQualityDimension name="d">{inside}</DataQualityDimension>'


def action(inside):
    return dimension(f'<ActionRule><Action type="email">{inside}</Action></ActionRule>')


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('<BusinessRule name="a b"/><BusinessRule name="A_B"/>', 'rule "A_B" is defined twice'),
        ('<BusinessRule name=" "/>', "has no name"),
        ('<BusinessRule name="a&#10;b"/>', "line break"),
        ('<BusinessRule name="a" nulls="skp"/>', 'Did you mean "skip"'),
        ("""<BusinessRule name="a" unique='"b'/>""", "do not pair up"),
        ("<Description/><Description/>", "second Description"),
        (dimension('<AssessmentRule value="normal" low="0,9" high="1"/>'), '"0,9" is not a number'),
        (dimension('<AssessmentRule value="good" low="0" high="1"/>'), "normal, warning, critical"),
        (action('<ActionParam name="a"/><ActionParam name="a"/>'), "twice"),
        (action('<ActionParam name="a" value="b">c</ActionParam>'), "both a value and text"),
    ],
)
def test_a_bad_definition_is_refused_with_its_line(line, said, tmp_path):
    with pytest.raises(UsageError, match=f"^m.xml, line 3: .*{said}"):
        read(definition(line), tmp_path)
