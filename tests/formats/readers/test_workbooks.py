import io
import struct
import zipfile
from datetime import date, datetime, time
from xml.sax.saxutils import escape

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904


def xlsx(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def ods_cell(value):
    if value is None:
        return "<table:table-cell/>"
    kind, attribute = "string", ""
    if isinstance(value, bool):
        kind, attribute = "boolean", f'office:boolean-value="{str(value).lower()}"'
    elif isinstance(value, int | float):
        kind, attribute = "float", f'office:value="{value}"'
    elif isinstance(value, date):
        kind, attribute = "date", f'office:date-value="{value.isoformat()}"'
    elif value.startswith("<"):
        return value
    elif value.startswith("#"):
        attribute = 'table:formula="of:=1/0" calcext:value-type="error"'
    shown = f"<text:p>{escape(str(value))}</text:p>"
    return f'<table:table-cell office:value-type="{kind}" {attribute}>{shown}</table:table-cell>'


def ods(sheets):
    tables = ""
    for name, rows in sheets.items():
        body = "".join(f"<table:table-row>{''.join(map(ods_cell, row))}</table:table-row>" for row in rows)
        rest = '<table:table-cell table:number-columns-repeated="16384"/>'
        rest = f'<table:table-row table:number-rows-repeated="1048000">{rest}</table:table-row>'
        tables += f'<table:table table:name="{name}">{body}{rest}</table:table>'
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", f"<office:document-content>{tables}</office:document-content>")
    return content.getvalue()


def biff(kind, data=b""):
    return struct.pack("<HH", kind, len(data)) + data


def xls_cell(row, column, value):
    def cell(kind, style, data):
        return biff(kind, struct.pack("<HHH", row, column, style) + data)

    if value is None:
        return b""
    if isinstance(value, bytes):  # A whole record.
        return value
    if isinstance(value, bool) or value == "#DIV/0!":
        return cell(0x205, 0, bytes([value, 0] if isinstance(value, bool) else [7, 1]))
    if isinstance(value, str):
        return cell(0x204, 0, struct.pack("<HB", len(value), 1) + value.encode("utf-16-le"))
    if isinstance(value, date):
        days = (datetime.fromisoformat(value.isoformat()) - datetime(1899, 12, 30)).total_seconds() / 86_400
        return cell(0x203, 1, struct.pack("<d", days))
    return cell(0x203, 0, struct.pack("<d", value))


def xls(sheets, formats=()):
    """BIFF8 records as the one stream of a compound file. The styles from 2 on have these formats."""

    def substream(kind, records):
        return biff(0x809, struct.pack("<HH12x", 0x600, kind)) + records + biff(0x0A)

    def workbook(offsets):
        own = dict(enumerate(formats, 164))
        styles = b"".join(
            biff(0x41E, struct.pack("<HHB", number, len(code), 1) + code.encode("utf-16-le"))
            for number, code in own.items()
        )
        styles += b"".join(biff(0xE0, struct.pack("<HH16x", 0, number)) for number in (0, 22, *own))
        names = [struct.pack("<LHBB", at, 0, len(name), 0) + name.encode() for name, at in offsets.items()]
        return substream(5, styles + b"".join(biff(0x85, name) for name in names))

    offsets, bodies = {}, b""
    for name, rows in sheets.items():
        offsets[name] = len(workbook(dict.fromkeys(sheets, 0))) + len(bodies)
        cells = [xls_cell(r, c, value) for r, row in enumerate(rows) for c, value in enumerate(row)]
        bodies += substream(0x10, b"".join(cells))
    stream, end = (workbook(offsets) + bodies).ljust(4096, b"\0"), -2

    def entry(name, kind, child, start, size):
        title = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", title, len(title), kind, 1, -1, -1, child, start, size)

    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<9i", 1, 1, 0, 4096, end, 0, end, 0, 0)
    table = struct.pack("<10i", -3, end, *range(3, 10), end)
    directory = entry("Root Entry", 5, 1, end, 0) + entry("Workbook", 2, -1, 2, 4096)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + directory.ljust(512, b"\0") + stream


@pytest.fixture(params=[xlsx, ods, xls])
def book(request, tmp_path):
    def book(rows=None, **sheets):
        path = tmp_path / f"book.{request.param.__name__}"
        path.write_bytes(request.param(sheets or {"Data": rows}))
        return path

    return book


def test_cells_keep_their_types(load, book):
    rows = [
        ("0201", 12, 1.234, date(2024, 4, 3), datetime(2024, 4, 3, 10, 5), True, "12345678901234567890"),
        ("NA", -3, 1e-07, date(2024, 5, 6), datetime(2024, 4, 4), False, None),
    ]
    table = load(book([list("abcdefg"), *rows]))
    assert table.rows == rows
    assert " ".join(table.types.values()) == "VARCHAR BIGINT DOUBLE DATE TIMESTAMP BOOLEAN VARCHAR"


def test_the_header_is_found_below_titles_and_lines_are_sheet_rows(load, book):
    rows = [[], [None, "Table 1"], [], [None, " Region", 2024], [None, "02", 5], [], [None, "04", 6]]
    table = load(book(rows), with_line=True)
    assert (list(table.types), table.rows) == (["Region", "2024", "_line"], [("02", 5, 5), ("04", 6, 7)])


def test_header_and_skip_count_sheet_rows(load, book):
    path = book([["Title"], [], ["a", "b"], ["kg", "t"], [1, 2, 3]])
    assert load(path, header=3, skip=1).types == {"a": "BIGINT", "b": "BIGINT", "column_3": "BIGINT"}
    assert load(path, {"x": "text"}, header=0, skip=4).rows == [("1", 2, 3)]


def test_a_stored_number_is_never_taken_for_thousands(load, book):
    path = book([["a", "b", "c"], [1.234, 1.234, 1.5], ["1.234", "2,5", "x"]])
    assert load(path, decimal=",").rows == [(1.234, 1.234, "1.5"), (1234, 2.5, "x")]


def test_a_stored_number_does_not_settle_ambiguous_text(refusal, book):
    assert 'line 3, column a: "1,234" has either' in refusal(book([["a"], [2.5], ["1,234"]]))


def test_a_stored_number_can_be_a_missing_marker(load, book):
    assert load(book([["a"], [-99.9], [-9], ["-"], [1.5]]), missing=("-99.90", "-9.0", "-"))["a"] == [
        None
    ] * 3 + [1.5]


def test_a_fraction_in_an_integer_column_is_refused(refusal, book):
    assert 'line 3, column a: "2.7" is not an integer' in refusal(book([["a"], [1], [2.7]]), {"a": "integer"})


def test_an_error_cell_is_refused_in_the_data_but_not_in_a_title(load, refusal, book):
    assert 'line 2, column b: the cell holds the error "#DIV/0!"' in refusal(
        book([["a", "b"], [1, "#DIV/0!"]])
    )
    assert load(book([["#DIV/0!"], ["a", "b"], [1, 2]])).rows == [(1, 2)]


def test_a_value_without_a_heading_is_refused(refusal, book):
    assert 'line 3, column 3: "5" has no heading' in refusal(book([["a", "b"], [1, 2], [3, 4, 5]]))


def test_columns_are_not_shifted_onto_an_empty_margin(refusal, book):
    assert "the first column is empty" in refusal(book([[None, 1, 2]]), {"a": "text", "b": "text"}, header=0)


def test_a_sheet_is_never_guessed(load, refusal, book):
    assert load(book(Empty=[], Data=[["a"], [1]])).rows == [(1,)]
    path = book(North=[["a"], [1]], South=[["a"], [2]])
    assert 'several sheets hold data: "North", "South". Set `sheet`' in refusal(path)
    assert 'the sheets are "North", "South"' in refusal(path, sheet="West")
    assert load(path, sheet="south").rows == [(2,)]


def test_a_workbook_that_is_cut_short_is_refused(refusal, book):
    path = book([["a"], [1]])
    assert "damaged" in refusal(path.read_bytes()[:300], name=path.name)


def test_a_formula_without_a_result_is_refused(refusal):
    uncalculated = '<table:table-cell table:formula="of:=1+1"/>'
    for content in xlsx({"S": [["a"], ["=1+1"]]}), ods({"S": [["a"], [uncalculated]]}):
        assert "line 2, column a: the formula has no stored result" in refusal(content)


def test_the_zero_that_stands_in_for_a_result_is_refused(load, refusal):
    def written(result):
        with xlsxwriter.Workbook(content := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write(0, 0, "a")
            sheet.write_formula(1, 0, "=1+1", None, result)
        return content.getvalue()

    assert "the formula has no stored result" in refusal(written(0))
    assert load(written(2)).rows == [(2,)]


def test_formats_tell_codes_dates_and_times_from_numbers(load):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    book.active.append(list("abcdef"))
    book.active.append([201, 950, 0.25, 7, date(2024, 4, 3), time(10, 5)])
    for cell, code in zip(book.active[2], ["0000", "00\\-000", "0%", '[Red]0 "days"'], strict=False):
        cell.number_format = code
    assert load(saved(book)).rows == [("0201", "00-950", 0.25, 7, date(2024, 4, 3), "10:05:00")]


def in_small_sectors(content):
    """The same file from `xls`, with its stream kept as one of under 4,096 bytes is."""
    content = bytearray(content)
    struct.pack_into("<ii", content, 60, 10, 1)  # The table of the small sectors is a new last sector.
    struct.pack_into("<i", content, 512 + 4 * 10, -2)
    struct.pack_into("<iQ", content, 1024 + 116, 2, 4096)  # The root entry takes over the large sectors.
    struct.pack_into("<iQ", content, 1024 + 128 + 116, 0, 63 * 64)
    return bytes(content) + struct.pack("<63i", *range(1, 63), -2).ljust(512, b"\xff")


@pytest.mark.parametrize("stored", [bytes, in_small_sectors])
def test_an_old_workbook_keeps_the_zeros_of_codes_and_pads_no_other_number(load, tmp_path, stored):
    code, postal, decimals = 2, 3, 4

    def whole(style, value):
        return struct.pack("<HI", style, value << 2 | 2)

    row = [
        biff(0x203, struct.pack("<HHHd", 1, 0, code, 201)),
        biff(0x27E, struct.pack("<HH", 1, 1) + whole(postal, 950)),
        biff(0xBD, struct.pack("<HH", 1, 2) + whole(decimals, 7) + whole(code, 8) + struct.pack("<H", 3)),
        biff(0x06, struct.pack("<HHHd6xH", 1, 4, code, 9, 3) + b"\x1e\x09\x00"),
        biff(0x203, struct.pack("<HHHd", 1, 5, code, 2.5)),
    ]
    sheets = {"Plain": [["a"], [201]], "Codes": [list("abcdef"), row]}
    path = tmp_path / "book.xls"
    path.write_bytes(stored(xls(sheets, ["0000", "00\\-000", "0.00"])))
    assert load(path, sheet="Codes").rows == [("0201", "00-950", 7, "0008", "0009", 2.5)]
    assert load(path, {"a": "integer"}, sheet="Codes")["a"] == load(path, sheet="Plain")["a"] == [201]


def test_an_id_that_a_spreadsheet_has_rounded_is_not_an_integer(refusal, book):
    assert "is not an integer" in refusal(book([["id"], [1.23456789012345e17]]), {"id": "integer"})


def test_ods_repeats_cells_and_leaves_comments_out(load):
    repeated = (
        '<table:table-cell table:number-columns-repeated="2" office:value-type="float" office:value="7"/>'
    )
    comment = "<office:annotation><text:p>check</text:p></office:annotation>"
    text = f'<table:table-cell>{comment}<text:p>a<text:s text:c="2"/>b</text:p></table:table-cell>'
    assert load(ods({"S": [list("abcd"), [repeated, text, 2**62 + 1]]})).rows == [(7, 7, "a  b", 2**62 + 1)]


def test_a_count_of_days_is_not_taken_for_a_date(refusal, book):
    assert "format the cells as dates" in refusal(book([["day"], [45_395]]), {"day": "date"})


def test_of_several_sheets_the_only_one_with_the_declared_columns_is_read(load):
    sheets = {"Read me": [["amount"], ["is in euros"]], "Data": [["Sales"], [], ["Shop", "amount"], ["a", 1]]}
    assert load(xlsx(sheets), {"amount": "integer"}, key=("shop",), name="a.xlsx").rows == [("a", 1)]


@pytest.mark.parametrize(
    ("column", "expected"),
    [("amount", 'several sheets have the declared columns: "May", "June".'), ("price", "none of the sheets")],
)
def test_declared_columns_that_single_out_no_sheet_are_refused(refusal, column, expected):
    sheets = {"Read me": [["Hello"]], "May": [["amount"], [1]], "June": [["amount"], [2]]}
    assert expected in refusal(xlsx(sheets), {column: "integer"}, name="a.xlsx")
