import csv
import io
import subprocess
import sys
from datetime import date

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mspp_dagster.formats.readers import InputFile, read
from mspp_dagster.model.tables import ReadOptions, Shape

CLEAN = "region,live_births,rate\n02,10,1.5\n04,,2.25\n06,30,3\n"
ROWS = [("02", 10, 1.5), ("04", None, 2.25), ("06", 30, 3)]
DECLARED = {"region": "text", "live_births": "integer"}
SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "title": "Births\n" + CLEAN,
    "padded titles": "Births,,\n2014,,\n,,\n" + CLEAN,
    "title with a comma": "Births, by region\n\n" + CLEAN,
    "labelled titles": "Unit:,persons\n# made in 2024, by us\n" + CLEAN,
    "title with quotes": '"Live" births\n' + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separators in the rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "padding": CLEAN.replace(",", " ,\xa0 "),
    "padded quotes": CLEAN.replace("30", '   "30"  ').replace("06", '  "06"'),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
}


@pytest.mark.parametrize("columns", [{}, DECLARED])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, way, columns):
    table = load(SAVED[way], columns)
    assert table.types == {"region": "VARCHAR", "live_births": "BIGINT", "rate": "DOUBLE"}
    assert table.rows == ROWS


def test_declared_and_key_columns_take_the_declared_spelling(load):
    table = load(" Rate ,LIVE Births, REGION\n1,2,3\n", {"live_births": "integer"}, key=("region",))
    assert list(table.types) == ["Rate", "live_births", "region"]


def test_a_title_that_names_a_declared_column_is_not_the_header(load):
    assert load("Births\nregion,births\n02,1\n", {"births": "integer"}).rows == [("02", 1)]


def test_a_row_of_data_that_holds_a_declared_name_is_not_the_header(refusal):
    assert 'no column "births"' in refusal("what,n\ndeaths,4\nbirths,5\nx,6\n", {"births": "text"})


def test_a_header_alone_is_an_empty_table(load):
    table = load("a;b", {"b": "date"})
    assert (table.types, table.rows) == ({"a": "VARCHAR", "b": "DATE"}, [])


def test_a_single_column_may_have_decimal_commas(load):
    assert load("rate\n1,5\n2,25\n")["rate"] == [1.5, 2.25]


def test_a_column_without_a_heading_is_named_by_its_position(load):
    assert list(load(",a\n0,x\n1,y\n").types) == ["column_1", "a"]


def test_options_place_the_header_and_the_data(load):
    assert load("x,y\n\na,b\nkg,m\n1,2\n3,4\n", header=3, skip=1)["a"] == [1, 3]
    assert load("a b\n1 2\n3 4\n", delimiter=" ")["b"] == [2, 4]
    table = load("title\n1;2\n3;4\n", {"a": "text"}, header=0, skip=1)
    assert (list(table.types), table.rows) == (["a", "column_2"], [("1", 2), ("3", 4)])


def test_decimal_commas_are_not_delimiters_in_a_file_without_a_header(load):
    assert load("02;1,5;2,5\n04;2,5;1,5\n", header=0).rows == [("02", 1.5, 2.5), ("04", 2.5, 1.5)]


def test_a_declared_encoding_is_used_unless_the_file_has_a_mark(load):
    assert load("a\nżółć\nx\n".encode("cp1250"), encoding="windows-1250")["a"] == ["żółć", "x"]
    assert load("a\nżółć\nx\n".encode("utf-8-sig"), encoding="windows-1250")["a"] == ["żółć", "x"]


def test_names_and_values_never_become_sql(load):
    table = load('"a"" FROM x; --",$v\n\'); DROP,1\n$v,2\n', name="[a]*'.dat", missing=("'",))
    assert (list(table.types), table.rows) == (['a" FROM x; --', "$v"], [("'); DROP", 1), ("$v", 2)])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", ": the file is empty"),
        ("\n ,\n", ": there is no header"),
        ("a,b\n1,2\n3,4\n5\n", ", line 4: the row has 1 field instead of 2"),
        ("a;b\n1;2\n3;4\n5;6;7\n", ", line 4: the row has 3 fields instead of 2"),
        ("a,b,c\n1,2,\n3,4,\n5,6,7,\n", ", line 4: the row has 4 fields instead of 3"),
        ("a,b\n1,2,3\n4,5,6\n", ", line 2: the row has 3 fields instead of 2"),
        ("a\n1;2\n3;4\n", ", line 2: the row has 2 fields instead of 1"),
        ("a,b\n1,2\n\nx,y,z\n1,2,3\n", ", line 4: the row has 3 fields instead of 2"),
        ("a,b,\n1,2,\n3,4,\n5,6,7\n", ', line 4, column 3: "7" has no heading'),
        ('a,b\n1,2\n3,4\n5,"6\n7,8\n', ", line 4, column b: a quote is opened and never closed"),
        ('a,b\n1,2\n3,4\n5,"6" "7"\n', ", line 4, column b: a quote is not closed"),
        ("a,b, A\n1,2,3\n", ', line 1: the heading "A" appears twice'),
        ("a,b;c\n1,2;3\n", ', line 1: both ";" and "," could separate'),
        (b"a,b\n1,2\n3,\xbf\n", ", line 3: the text is not utf-8. Set `encoding`"),
        ("a,b\n1,2\n".encode("utf-16-le"), ", line 1: there are NUL bytes"),
        (b"PK\x03\x04", ": the file is damaged or cut short"),
    ],
)
def test_a_malformed_file_is_refused_at_its_line(refusal, content, expected):
    assert refusal(content).startswith("data.csv" + expected)


@pytest.mark.parametrize("row", [b"5,6,", b"5", b'5,"6', b"5,\xbf", b"5,\0", b'5,"6" "7"', b"5,x"])
def test_a_fault_deep_in_a_file_is_found(refusal, row):
    content = b"a,b\n" + b"1,2\n" * 30_000 + row + b"\n7,8\n"
    assert refusal(content, {"b": "integer"}).startswith("data.csv, line 30002")


def test_the_limits_are_enforced(refusal):
    assert "line 2: the row is longer than 1,000,000" in refusal("a\n" + "x" * 1_000_001)
    assert "more than 2,000 columns" in refusal(",".join(f"c{n}" for n in range(2_001)))


def test_a_missing_column_is_refused_with_the_likely_slip(refusal):
    message = refusal("Title\nregion,birth\n02,1\n", {"region": "text", "births": "integer"})
    assert message == 'data.csv, line 2: there is no column "births". Did you mean "birth"?'


def test_options_that_do_not_suit_the_file_are_refused(refusal):
    assert "row 9 is blank or absent" in refusal(CLEAN, header=9)
    assert "not a known encoding" in refusal(CLEAN, encoding="klingon")
    assert "2 columns are declared" in refusal("1\n2\n", DECLARED, header=0)


def test_a_format_without_a_reader_is_refused_by_name(refusal):
    assert "(7z) is not supported" in refusal("7z", name="data.7z")
    assert "(html) is not supported" in refusal("<html><table></table></html>", name="data.xls")


def test_an_interrupt_passes_through(connection, tmp_path):
    def write(query):
        raise duckdb.InterruptException

    (path := tmp_path / "a.csv").write_text("a\n" + "1\n" * 2_000)
    with pytest.raises(duckdb.InterruptException):
        read(InputFile(path, "a.csv", Shape(), ReadOptions()), connection, tmp_path, write)


def test_reading_imports_no_data_frame_library(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    script = """
import sys, duckdb, pathlib
from mspp_dagster.model.tables import ReadOptions, Shape
from mspp_dagster.formats.readers import InputFile, read
folder, connection = pathlib.Path(sys.argv[1]), duckdb.connect()
read(InputFile(folder / "a.csv", "a", Shape(), ReadOptions()), connection, folder, connection.execute)
print(sorted({"pandas", "polars", "pyarrow"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "[]\n"


@settings(
    max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(2**63), 2**63 - 1),
            st.none() | st.text("ab0ż ,;|\t\"'\n\r\\#", max_size=8).map(lambda text: f"x{text}x"),
            st.none() | st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
            st.none() | st.dates(date(1000, 1, 1)),
        ),
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    marks=st.sampled_from([",.", ".,", " ,"]),
    date_format=st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1250"]),
    title=st.sampled_from(["", "Table 1\n", "Table 1\n\n"]),
    trailing=st.sampled_from([[], [""]]),
)
def test_a_table_written_in_any_dialect_reads_back_the_same(
    load, rows, delimiter, line_end, quoting, marks, date_format, encoding, title, trailing
):
    def line(fields):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerow(fields + trailing)
        return text.getvalue().removesuffix("\r\n") + line_end

    # A title directly above a lone header could as well be a header above a ragged row.
    content = (title if rows else "") + line(["id", "name", "amount", "day"])
    for number, name, amount, day in rows:
        spelled = None if amount is None else f"{amount:,.2f}".translate(str.maketrans(",.", marks))
        content += line([number, name, spelled, day and day.strftime(date_format)])
    assert load(content.encode(encoding), encoding=encoding).rows == rows


def test_the_line_is_where_a_record_starts(load, refusal):
    table = load('Title\n\na,b\n1,"x\ny"\n\n2,z\n', with_line=True)
    assert (table.rows, table.types["_line"]) == ([(1, "x\ny", 4), (2, "z", 7)], "BIGINT")
    assert "_line is kept for the line number" in refusal("a,_LINE\n1,2\n", with_line=True)
