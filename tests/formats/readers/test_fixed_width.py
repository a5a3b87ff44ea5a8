import pytest

WIDTHS = (3, 6, 5)


def test_widths_count_characters(load):
    content = "A title that is wider than the table\n\nid name      n\n02 Łódź   12,5\n\n04 Oslo  \n"
    table = load(content, {"n": "number"}, widths=WIDTHS, with_line=True)
    assert table.rows == [("02", "Łódź", 12.5, 4), ("04", "Oslo", None, 6)]


def test_columns_stand_in_for_a_header(load):
    table = load("0201234\r\n0400007\r\n", {"code": "text", "n": "integer"}, widths=(2, 5), header=0)
    assert table.rows == [("02", 1234), ("04", 7)]


@pytest.mark.parametrize("line", ["02 Oslo   123456", "02 Oslo    12", "Source", "02\tOslo     12"])
def test_a_line_that_does_not_fit_is_refused(refusal, line):
    message = refusal(f"id name      n\n{line}\n", widths=WIDTHS)
    assert message.startswith("data.csv, line 2, column ")
    assert "`widths`" in message
