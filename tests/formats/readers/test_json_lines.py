from decimal import Decimal

import pytest


def test_numbers_keep_their_digits(load):
    content = '{"id": 9007199254740993, "long": 123456789012345678901, "x": 1.234, '
    content += '"d": 0.10000000000000000001, "e": 1e5}'
    table = load(content, {"d": "decimal(21,20)"}, name="a.jsonl")
    assert table.rows == [(2**53 + 1, "123456789012345678901", 1.234, Decimal("0.10000000000000000001"), 1e5)]


def test_any_line_may_add_a_field(load):
    content = (
        '{"code": "02", "at": {"x": 1}}\r\n\n{}\n{"ok": true, "code": null, "all": [1.50, {"a": "ż"}]}\n'
    )
    table = load(content, name="a.ndjson", with_line=True)
    assert list(table.types) == ["code", "at_x", "ok", "all", "_line"]
    assert table.rows == [
        ("02", 1, None, None, 1),
        (*[None] * 4, 3),
        (None, None, True, '[1.50,{"a":"ż"}]', 4),
    ]


def test_a_key_is_only_ever_a_name(load):
    assert list(load('{"a\\" FROM x; --": 1}', name="a.jsonl").types) == ['a" FROM x; --']


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('{"n": 1', "line 2: the JSON breaks at character 8"),
        ("[1]", "line 2: the line is not an object"),
        ('{"n": 1, "n": 2}', 'line 2: the field "n" appears twice'),
        ('{"n": 2.5}', 'line 2, column n: "2.5" is not an integer'),
        ('{"n": NaN}', 'line 2, column n: "NaN" is not an integer'),
        ('{"s": "\\ud800"}', "line 2: a value holds half of a Unicode character"),
        ('{"\\u0000": 1}', "cannot be the name of a column"),
        ('{"N": 1}', 'the heading "N" appears twice'),
    ],
)
def test_a_doubtful_line_is_refused(refusal, line, expected):
    assert expected in refusal('{"n": 1}\n' + line, {"n": "integer"}, name="a.jsonl")
