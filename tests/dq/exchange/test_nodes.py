"""What holds for the XML of any message."""

import subprocess
import sys

import pytest

from mspp_dagster.dq.exchange.message_files import read_messages
from mspp_dagster.errors import UsageError
from tests.dq.exchange.files import HEADER, definition, measurements, read

PLAIN = definition('<Category name="é &amp; &lt;"/>')


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("http:", "https:"),
        PLAIN.replace("<", "<q:").replace("<q:/", "</q:").replace("xmlns", "xmlns:q"),
        PLAIN.replace(
            " txD", ' xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:schemaLocation="a b.xsd" txD'
        ),
        PLAIN.replace("\n", "<!-- note --><?tool x?>\r\n"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        f'<?xml version="1.0" encoding="windows-1250"?>{PLAIN}'.encode("cp1250"),
    ],
    ids=["https", "prefix", "location", "comments", "mark", "utf-16", "cp1250"],
)
def test_the_spelling_of_the_xml_makes_no_difference(content, tmp_path):
    message = read(content, tmp_path)
    assert (message.header.time, message.entry.categories) == (HEADER.time, ["é & <"])


REFUSED = {
    "line 1: the XML is malformed": "region,births\n",
    "line 3: the XML is malformed or cut short": PLAIN[: PLAIN.index("&lt")],
    "line 5: the XML is malformed": PLAIN + "\n<more/>",
    "line 3: .*Entity 'nbsp' not defined": definition("<Description>&nbsp;</Description>"),
    "line 3: .*prefix": definition('<Category x:name="a"/>'),
    'line 1: "table" is not a DQME message': "<table/>",
    "line 1: .* not in the namespace": PLAIN.replace("dqme", "dgme"),
    'line 1: actionType is "insert"': PLAIN.replace("create", "insert"),
    "line 1: txDateTime": PLAIN.replace("03-01", "02-30"),
    "line 1: .* lacks the attribute initiator": PLAIN.replace('initiator="t"', ""),
    "line 1: the message lacks": PLAIN.partition(">")[0] + "/>",
    'line 3: .* Did you mean "Category"': definition('<Categories name="a"/>'),
    'line 3: "nme" is not an attribute': definition('<Category nme="a"/>'),
    "line 3: Category lacks the attribute name": definition("<Category/>"),
    "line 3: Category may not hold text": definition('<Category name="a">b</Category>'),
    "line 3: .* not an element of Description": definition("<Description>" * 5_000),
    "line 3: there is a second": definition(
        '</DataQualitySubjectDefinition><DataQualitySubjectDefinition name="t">'
    ),
    "line 3: a value is longer": definition(f"<Description>{'x' * 1_000_001}</Description>"),
    "line 4: a value is longer": definition("", f'<Category name="{"x" * 1_000_001}"/>'),
    "line 70003: ": definition(*[""] * 70_000, "<Category/>"),
    "line 3: .* 100,000 elements": definition('<Category name="a"/>' * 100_001),
    'line 2: there is no subject "other"': measurements().replace('"s"', '"other"'),
    'line 2: "2024-Q5" is not a period': measurements().replace('"s"', '"s" period="2024-Q5"'),
}


@pytest.mark.parametrize("said", REFUSED)
def test_a_bad_message_is_refused_with_its_line(said, tmp_path):
    with pytest.raises(UsageError, match=f"^m.xml, {said}"):
        read(REFUSED[said], tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("doctype", ['[<!ENTITY e "text">]', '[<!ENTITY e SYSTEM "{}">]', 'SYSTEM "{}"'])
def test_a_doctype_is_refused(doctype, encoding, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    declaration = f"<!DOCTYPE m {doctype.format((tmp_path / 'private.txt').as_uri())}>"
    with pytest.raises(UsageError, match="no DOCTYPE"):
        read((declaration + definition("<Description>&e;</Description>")).encode(encoding), tmp_path)


def test_an_absent_or_empty_file_is_refused(tmp_path):
    with pytest.raises(UsageError, match="cannot be read"):
        read_messages(tmp_path / "absent.xml", tmp_path, lambda _: None)
    with pytest.raises(UsageError, match="empty"):
        read("", tmp_path)


def test_a_message_about_another_subject_than_the_one_named_is_refused(tmp_path):
    (tmp_path / "m.xml").write_text(PLAIN, encoding="utf-8")
    with pytest.raises(UsageError, match='another subject than "t"'):
        read_messages(tmp_path / "m.xml", tmp_path, lambda _: None, "t")


def test_the_libraries_are_imported_on_use():
    code = "import sys, mspp_dagster.dq.exchange; print({'lxml', 'pyarrow', 'xlsxwriter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
