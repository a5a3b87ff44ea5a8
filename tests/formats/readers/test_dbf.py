import io
import struct
import zipfile
from datetime import date, datetime

import pytest

from mspp_dagster.storage.files.companions import companions


def dbf(fields, records, version=3, code_page=0):
    """Each field is a name, a type, a length, its decimals and perhaps its flags."""
    descriptors = b"".join(
        struct.pack("<11sc4x3B13x", name.encode(), kind.encode(), *[*sizes, 0][:3])
        for name, kind, *sizes in fields
    )
    sizes = len(records), 33 + len(descriptors), 1 + sum(field[2] for field in fields)
    return struct.pack("<B3xLHH17xB2x", version, *sizes, code_page) + descriptors + b"\r" + b"".join(records)


NUMBERS = [("N", "N", 3, 0)]
NAMES = dbf([("NAME", "C", 4, 0)], [" Łódź".encode("cp1250")])


def test_fields_take_the_types_of_the_header(load):
    fields = [("CODE", "C", 5, 0), ("N", "N", 3, 0), ("X", "N", 6, 3), ("DAY", "D", 8, 0), ("OK", "L", 1, 0)]
    records = [b" 10.10 12 1.23420240403T", b"*" + b"9" * 23, b" 7    007 -.50000000000?"]
    table = load(dbf(fields, records), {"code": "text"}, name="a.dbf", with_line=True)
    assert table.rows == [("10.10", 12, 1.234, date(2024, 4, 3), True, 1), ("7", 7, -0.5, None, None, 3)]


def test_a_foxpro_null_is_not_a_zero(load):
    fields = [("I", "I", 4, 0, 2), ("Y", "Y", 8, 4, 2), ("T", "T", 8, 0), ("_NullFlags", "0", 1, 0)]
    records = [struct.pack("<ciqLLB", b" ", -5, 12345, 2_460_404, 60_000, 0), b" " + bytes(20) + b"\2"]
    rows = load(dbf(fields, records, version=0x30), name="a.dbf").rows
    assert rows == [(-5, 1.2345, datetime(2024, 4, 3, 0, 1)), (0, None, None)]


def test_the_option_comes_before_the_cpg_and_that_before_the_code_page(load, refusal, tmp_path):
    assert "line 1, column NAME: the text is not utf-8. Set `encoding`" in refusal(NAMES, name="a.dbf")
    assert load(NAMES[:29] + b"\xc8" + NAMES[30:], name="a.dbf").rows == [("Łódź",)]
    (tmp_path / "a.CPG").write_text("ANSI 1250\n")
    assert load(NAMES[:29] + b"\x03" + NAMES[30:], name="a.dbf").rows == [("Łódź",)]
    assert load(NAMES, name="a.dbf", encoding="cp1252").rows == [("£ódŸ",)]


@pytest.mark.parametrize(
    ("version", "memo"), [(0x83, b"long\x1a\x1a"), (0x8B, b"\xff\xff\x08\0\x0c\0\0\0longer")]
)
def test_memos_come_from_the_file_beside(load, refusal, tmp_path, version, memo):
    content = dbf([("NOTE", "M", 10, 0)], [b"1".rjust(11), b" " * 11], version)
    assert "column NOTE: its memos are in a .dbt file" in refusal(content, name="a.dbf")
    (tmp_path / "a.dbt").write_bytes(bytes(512) + memo)
    assert load(content, name="a.dbf")["NOTE"] == ["long", None]
    (tmp_path / "a.dbt").write_bytes(bytes(512))
    assert "line 1, column NOTE: the memo is damaged" in refusal(content, name="a.dbf")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (dbf(NUMBERS, [b"   1", b"   2"])[:-1], "counts 2 records, but the file holds 1"),
        (dbf(NUMBERS, [b"   1"]) + b"   2", "counts 1 records, but the file holds 2"),
        (dbf(NUMBERS, [b"   1"]).replace(b"\x04\0", b"\x03\0", 1), "3 bytes, but its fields add up to 4"),
        (dbf(NUMBERS, [b"1  1"]), "line 1: the record is marked neither live nor deleted"),
        (dbf(NUMBERS, [b" ***"]), 'line 1, column N: "***" is not a number'),
        (dbf([("D", "D", 8, 0)], [b" 20240231"]), 'line 1, column D: "2024-02-31" is not a date'),
        (dbf([("G", "G", 4, 0)], []), 'column G: its type "G" is not supported'),
        (b"a,b\n1,2\n", "this is not a DBF"),
    ],
)
def test_a_doubtful_file_is_refused(refusal, content, expected):
    assert expected in refusal(content, name="a.dbf")


def test_a_marker_matches_whatever_the_decimals(load):
    content = dbf([("X", "N", 6, 2)], [b" -99.00", b" ******", b"   1.00"])
    assert load(content, name="a.dbf", missing=("-99", "******"))["X"] == [None, None, 1]


def test_companions_are_found_inside_a_zip(load):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in {"map/a.DBF": NAMES, "map/a.cpg": "1250", "map/a.shp": "x"}.items():
            archive.writestr(name, data)
    assert load(content.getvalue(), name="a.zip").rows == [("Łódź",)]


def test_only_a_dbf_has_companions(tmp_path):
    for name in ["a.dbf", "A.CPG", "a.Fpt", "a.csv", "ab.dbt"]:
        (tmp_path / name).touch()
    assert [path.name for path in companions(tmp_path / "a.dbf")] == ["A.CPG", "a.Fpt"]
    assert companions(tmp_path / "a.csv") == companions(tmp_path / "absent" / "a.dbf") == []
