import pytest


@pytest.mark.parametrize(
    "row",
    [
        "<row><code>{}</code><n> {} </n></row>",
        '<row code="{}" n="{}"/>',
        '<row><col name="code">{}</col><col name="n">{}</col></row>',
        '<x:row xmlns:x="urn:x" code="{}"><!-- note --><x:n><![CDATA[{}]]></x:n></x:row>',
    ],
)
@pytest.mark.parametrize("rows", [[("02", 1.234), ("04", 5)], [("02", 1.234)]], ids=["several", "one"])
def test_fields_may_be_elements_attributes_or_named_columns(load, row, rows):
    body = "".join(row.format(*values) for values in rows)
    table = load(f'<file><list date="2024">{body}</list></file>', name="a.xml")
    assert (list(table.types), table.rows) == (["code", "n"], rows)


def test_any_record_may_add_a_field_and_nested_ones_are_named_by_path(load):
    content = '<a>\n<r><n>1</n></r>\n<r/>\n<r\n><at><city>Oslo</city></at><n unit="kg">2</n></r></a>'
    table = load(content, name="a.xml", with_line=True)
    assert list(table.types) == ["n", "at_city", "n_unit", "_line"]
    assert table.rows == [(1, None, None, 2), (None, None, None, 3), (2, "Oslo", "kg", 4)]


def test_a_group_hands_its_attributes_to_its_records(load, refusal):
    content = '<d unit="kg"><s geo="PL"><o v="1"/><o v="2"/></s><s geo="DE"><o v="3"/></s></d>'
    assert '"o_v" appears twice in one record. Set `record`' in refusal(content, name="a.xml")
    assert load(content, name="a.xml", record="o").rows == [("PL", 1), ("PL", 2), ("DE", 3)]
    assert load(content, {"unit": "text"}, name="a.xml", record="o")["unit"] == ["kg"] * 3


def test_the_declaration_gives_the_encoding(load):
    content = '<?xml version="1.0" encoding="{}"?><a><r n="Łódź"/></a>'
    for encoding in ["windows-1250", "utf-16"]:
        assert load(content.format(encoding).encode(encoding), name="a.xml").rows == [("Łódź",)]


def test_a_file_without_records_has_the_declared_columns(load):
    table = load("<rows/>", {"n": "integer"}, name="a.xml", record="row")
    assert (table.types, table.rows) == ({"n": "BIGINT"}, [])


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('<a><x n="1"/><x n="2"/><y n="1"/><y n="2"/></a>', {}, '"x", "y". Set `record`'),
        ('<a><row n="1"/></a>', {"record": "rows"}, 'no element "rows" for `record`. Did you mean "row"?'),
        ('<a><item n="1"/></a>', {"record": "row"}, 'no element "row"'),
        ('<a>\n<r n="1"/>\n<r n="2"/>', {}, "line 3: the XML is malformed or cut short"),
        ('<a>\n<r n="1"/>\n<r n="x"/></a>', {"columns": {"n": "integer"}}, 'line 3, column n: "x" is not'),
        ('<!DOCTYPE a [<!ENTITY e "1">]><a><r>&e;</r></a>', {}, "are not expanded"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><a><r>&e;</r></a>', {}, "are not expanded"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a><r n="&minus;1"/></a>', {}, "are not expanded"),
    ],
)
def test_a_doubtful_file_is_refused(refusal, content, options, expected):
    assert expected in refusal(content, name="a.xml", **options)
