import pytest

from tests.formats.readers.test_workbooks import ods, xlsx

TABLE = "shop,town,amount\na,Opole,1\nb,Nowy Targ,2\nc,Hel,3\n"
ROWS = [("a", "Opole", 1), ("b", "Nowy Targ", 2), ("c", "Hel", 3)]


@pytest.mark.parametrize(
    "notes",
    [
        "\nSource: the tax office\n",
        "\nProvisional",
        ",,\nSource: the tax office,,\n",
        "\nSource: the tax office, 2024\n",
        "\nSource: tax office, 2024, table 7, page 12\n",
        '\n"Figures are provisional, and\nmay change"\n\n\n',
        "\nFigures are provisional, and may change, or not\n",
        "\n\nNotes\n1) Without Hel\n\n* estimated\nLast update:,2024-05-01,\n",
        "\nSpecial values\n:,not available\n",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_notes_below_a_blank_row_are_left_out_with_a_remark(load, notes, line_end):
    table = load((TABLE + notes).replace("\n", line_end))
    assert table.rows == ROWS
    (remark,) = table.remarks
    assert remark.startswith(f"data.csv, line {7 if notes.startswith(chr(10) * 2) else 6}: ")
    assert "below the table" in remark


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_notes_may_outnumber_the_rows_of_a_table_with_a_title(load, encoding):
    table = load("Sales\nshop;amount\na;1\nb;2\n\nŹródło: GUS\nNot audited\nMay change\n".encode(encoding))
    assert table.rows == [("a", 1), ("b", 2)]
    assert table.remarks == [
        'data.csv, line 6: 3 rows of notes below the table, from "Źródło: GUS" on, were left out.'
    ]


@pytest.mark.parametrize(
    "ending", ["Source: the tax office\n", "\nd,Ełk\n", "\nd\n", "\n17\n", "\nSource: a survey\nd,Ełk,4\n"]
)
def test_any_other_short_row_is_refused(refusal, ending):
    assert "instead of 3" in refusal(TABLE + ending)


@pytest.mark.parametrize(
    "row", ["d,Ełk,4", "d,Ełk,", "d,,", "Other: by post,,4", "The shop by the old mill,Ełk,"]
)
def test_a_record_below_a_blank_row_is_data(load, row):
    table = load(f"{TABLE}\n{row}\n")
    assert (len(table.rows), table.remarks) == (4, [])


def test_a_blank_line_inside_the_last_value_starts_no_notes(load):
    table = load('shop,story\na,x\nb,y\nc,"It closed.\n\nSource: the owner"\n')
    assert (table["story"][2], table.remarks) == ("It closed.\n\nSource: the owner", [])


def test_a_single_column_loses_only_what_is_marked_as_a_note(load):
    assert load("town\nOpole\nHel\n\nNowy Targ\n")["town"] == ["Opole", "Hel", "Nowy Targ"]
    assert load("town\nOpole\nHel\n\nSource: an atlas\n")["town"] == ["Opole", "Hel"]


@pytest.mark.parametrize(("book", "name"), [(xlsx, "a.xlsx"), (ods, "a.ods")])
def test_notes_below_a_sheets_table_are_left_out(load, book, name):
    rows = [["shop", "amount"], ["a", 1], [], ["b"], [], ["Source: a survey"], [None, None, "Checked in May"]]
    table = load(book({"Data": rows}), name=name)
    assert table.rows == [("a", 1), ("b", None)]
    assert table.remarks[0].startswith(f"{name}, line 6: 2 rows of notes")


def test_notes_below_fixed_width_text_are_left_out(load):
    table = load("shop   n\na      1\nb      2\n\nSource: the tax office\n", widths=(4, 4))
    assert (table.rows, len(table.remarks)) == ([("a", 1), ("b", 2)], 1)
