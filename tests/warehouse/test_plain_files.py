"""The quick way through a file must give what the readers of datasets give."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mspp_dagster.errors import DataError
from mspp_dagster.model.tables import ReadOptions
from mspp_dagster.warehouse.extraction import files, plain

EXAMPLES = settings(max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
PLAIN = ["a", "b c", "", "007", "1.10", "x^", "żó", "null", "\ufeffa", "#"]
QUOTED = ['"a,b"', '""', '"a""b"', '""""']
ODD = [" a", "a ", "a\xa0", '" a"', 'a"b', '"a" ', '"a\nb"', "a,b", "\n", "\r", "\0", '"', "\t"]
VALUES = ['"a"', '""', '" a\\t"', '"null"', "null", "true", "1.10", "-0", "1e+5", '"\\u017c\\""', '"\\\\"']
ODD_VALUES = ["1e5", "01", "NaN", "[1, 2.0]", '{"b": 1}', "{}", '"\\ud800"', '"\\x"', '"\ufdd0"', '"\\u0000"']


def rows_of(path):
    try:
        chunks = list(files.read_file(path, path.name, ReadOptions(), path.parent))
    except DataError as error:
        return str(error)
    return [
        [*zip(("record", *chunk.columns), row, strict=True)]
        for chunk in chunks
        for row in zip(chunk.about["record"], *chunk.columns.values(), strict=True)
    ]


def refuse(*_):
    raise plain.NotPlain


def assert_agree(path, text):
    path.write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "_BLOCK", 12)
        patch.setattr(plain, "_CACHED", 5)
        patch.setattr(files, "_CHUNK", 2)
        quick = rows_of(path)
        patch.setattr(files, "plain_frames", refuse)
        assert quick == rows_of(path)


@EXAMPLES
@given(
    st.lists(st.lists(st.sampled_from(PLAIN * 6 + QUOTED * 3 + ODD), min_size=3, max_size=3), max_size=6),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\n", "\n\n", "\na,b", "\na,b\na,b,c,\n"]),
)
def test_csv_is_read_as_datasets_read_it(tmp_path, rows, newline, end):
    assert_agree(tmp_path / "log.csv", newline.join(map(",".join, [["one", "two", "three"], *rows])) + end)


@EXAMPLES
@given(
    st.lists(
        st.lists(
            st.tuples(
                st.sampled_from([*"acdefgh", "a_b", "A", "^.*$"]), st.sampled_from(VALUES * 6 + ODD_VALUES)
            ),
            max_size=3,
        ),
        min_size=1,
        max_size=5,
    )
)
def test_json_lines_are_read_as_datasets_read_them(tmp_path, records):
    lines = (
        "{" + ", ".join(f"{json.dumps(key)}:{value}" for key, value in record) + "}\n" for record in records
    )
    assert_agree(tmp_path / "log.jsonl", "".join(lines))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.csv", "case,task\r\n1,Pay\r\n2,Send out\r\n\r\n"),
        ("log.csv", '\ufeff"case";"task"\n"1";Pay\n2;"Send out"'),
        ("log.jsonl", '{"case": 1, "task": "P\\u0061y"}\n\n{"task":"Send out","case":"2"}'),
    ],
)
def test_usual_files_take_the_quick_way(tmp_path, monkeypatch, name, text):
    monkeypatch.setattr(files, "_general_frames", refuse)
    (tmp_path / name).write_bytes(text.encode())
    assert [[value for _, value in row] for row in rows_of(tmp_path / name)] == [
        [1, "1", "Pay"],
        [2, "2", "Send out"],
    ]


@pytest.mark.parametrize("rows", ["1,2\n1,2,3,\n", "1,2,3,\n1,2\n", "1,2,3,4,5\n\n1,2,3\n", "1,2\n1,2,3,"])
def test_a_long_row_does_not_make_up_for_a_short_one(tmp_path, rows):
    (tmp_path / "log.csv").write_text("a,b,c\n" + "1,2,3\n" * 200 + rows)
    assert "line 202: the row has" in rows_of(tmp_path / "log.csv")
