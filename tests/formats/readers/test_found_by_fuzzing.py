import pytest

from tests.formats.readers.test_workbooks import ods, xlsx


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ods", ods({"data": [["a", "\u2028", "c"], [1, 2, 3]]})),
        ("a.xlsx", xlsx({"data": [["a", "\u2028", "c"], [1, 2, 3]]})),
        ("a.csv", "a,\u2028,c\n1,2,3\n"),
        ("a.jsonl", '{"a": 1, " ": 2, "c": 3}\n'),
    ],
    ids=["ods", "xlsx", "csv", "jsonl"],
)
def test_a_heading_of_any_kind_of_space_is_no_heading(load, name, content):
    assert load(content, name=name)["column_2"] == [2]
