from datetime import date, datetime
from decimal import Decimal

import pytest


def column(*values, delimiter=","):
    return f"id{delimiter}v\n" + "".join(f'{n}{delimiter}"{value}"\n' for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["1", "", "-2", "+3", "\u22124"], "BIGINT", [1, None, -2, 3, -4]),
        (["9007199254740993", "9223372036854775807"], "BIGINT", [9007199254740993, 2**63 - 1]),
        (["1", "2.5", ".5", "1e-05", "1.5E3"], "DOUBLE", [1, 2.5, 0.5, 1e-5, 1500]),
        (["1.234", "2.500"], "DOUBLE", [1.234, 2.5]),
        (["1,234", "2,5"], "DOUBLE", [1.234, 2.5]),
        (["1,234", "2.5"], "DOUBLE", [1234, 2.5]),
        (["1.234", "2,5"], "DOUBLE", [1234, 2.5]),
        (["1,234", "1,234,567"], "BIGINT", [1234, 1234567]),
        (["1 234", "1\xa0234\u202f567", "1'234"], "BIGINT", [1234, 1234567, 1234]),
        (["", "TRUE", "false"], "BOOLEAN", [None, True, False]),
        (["2024-04-03", "2024/4/5"], "DATE", [date(2024, 4, 3), date(2024, 4, 5)]),
        (["03/04/2024", "13/04/2024"], "DATE", [date(2024, 4, 3), date(2024, 4, 13)]),
        (["03/04/2024", "4/13/2024"], "DATE", [date(2024, 3, 4), date(2024, 4, 13)]),
        (["01/01/2024", "03/03/2024"], "DATE", [date(2024, 1, 1), date(2024, 3, 3)]),
        (["03.04.2024", "5. 4. 2024"], "DATE", [date(2024, 4, 3), date(2024, 4, 5)]),
        (["03-AUG-2024", "5 August 2024"], "DATE", [date(2024, 8, 3), date(2024, 8, 5)]),
        (["Apr 3, 2024", "April 5 2024"], "DATE", [date(2024, 4, 3), date(2024, 4, 5)]),
        (["2024-04-03", "2024-04-03 10:00"], "TIMESTAMP", [datetime(2024, 4, 3), datetime(2024, 4, 3, 10)]),
        (["", ""], "VARCHAR", [None, None]),
    ],
)
def test_an_undeclared_column_is_typed_from_all_its_values(load, values, kind, expected):
    table = load(column(*values))
    assert (table.types["v"], table["v"]) == (kind, expected)


@pytest.mark.parametrize(
    "values",
    [
        *(["1", odd] for odd in ["02", "01.5", "NA", "1e5", "0x10", "1_000", "inf", "nan", "1.", "\u0663"]),
        ["1", "+48601234567"],
        ["1", "9223372036854775808"],
        ["1.5", "9007199254740993"],
        ["1.5", "2,5"],
        ["2024-02-28", "2024-02-30"],
        ["2024-02-28", "0000-01-01"],
        ["03/04/24", "13/04/24"],
    ],
)
def test_a_column_with_anything_like_a_code_stays_text(load, values):
    assert load(column(*values))["v"] == values


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-04-03T10:00:00Z", datetime(2024, 4, 3, 10)),
        ("2024-04-03 10:00:00.25+02:00", datetime(2024, 4, 3, 8, 0, 0, 250_000)),
        ("2024-04-03T23:00-0330", datetime(2024, 4, 4, 2, 30)),
        ("2024-04-03 10:00:00 +05", datetime(2024, 4, 3, 5)),
        ("2024-04-03 10:00:00-00:30", datetime(2024, 4, 3, 10, 30)),
        ("2024-04-03 10:00:00 UTC", datetime(2024, 4, 3, 10)),
        ("03.04.2024 9:05", datetime(2024, 4, 3, 9, 5)),
        ("4/13/2024 12:05 AM", datetime(2024, 4, 13, 0, 5)),
        ("4/13/2024 12:05 PM", datetime(2024, 4, 13, 12, 5)),
        ("4/13/2024 1:05:09 pm", datetime(2024, 4, 13, 13, 5, 9)),
    ],
)
@pytest.mark.parametrize("columns", [{}, {"v": "timestamp"}])
def test_timestamps_are_stored_in_utc(load, text, expected, columns):
    assert load(column(text, text), columns)["v"] == [expected, expected]


@pytest.mark.parametrize(
    ("declared", "text", "expected"),
    [
        ("text", "12", "12"),
        ("integer", "007", 7),
        ("integer", "9007199254740993.0", 9007199254740993),
        ("integer", "1,234", 1234),
        ("number", "1e5", 100_000),
        ("decimal(6,2)", "1.234,50", Decimal("1234.5")),
        ("decimal(6,2)", "2.7000", Decimal("2.7")),
        ("decimal(38,2)", "12345678901234567890.12", Decimal("12345678901234567890.12")),
        ("boolean", "Yes", True),
        ("boolean", "0", False),
        ("date", "20240403", date(2024, 4, 3)),
        ("date", "2024-04-03 00:00:00", date(2024, 4, 3)),
    ],
)
def test_a_declared_column_takes_what_its_type_holds_exactly(load, declared, text, expected):
    assert load(column("", text), {"v": declared})["v"] == [None, expected]


@pytest.mark.parametrize(
    ("declared", "text", "reason"),
    [
        *(("integer", odd, "is not an integer") for odd in ["12o", "2.7", "2.700", "1e5", "0x10", "1_000"]),
        ("integer", "9223372036854775808", "has too many digits"),
        *(("number", odd, "is not a number") for odd in ["inf", "nan", "1e999", "1,23,4", "5%"]),
        ("number", "9e308", "is too large"),
        ("number", "9007199254740993", "has too many digits"),
        ("decimal(4,1)", "2.75", "does not fit"),
        ("decimal(4,1)", "1000", "does not fit"),
        ("boolean", "2", "is not true or false"),
        *(("date", odd, "is not a date") for odd in ["2023-02-29", "2024-04-03 10:00", "3/4/24", "epoch"]),
        ("timestamp", "2024-04-03 25:00", "is not a timestamp"),
        ("timestamp", "2024-04-31 10:00+01", "is not a timestamp"),
    ],
)
def test_a_value_of_the_wrong_type_is_refused(refusal, declared, text, reason):
    assert refusal(column("", text), {"v": declared}).startswith(
        f'data.csv, line 3, column v: "{text}" {reason}'
    )


def test_the_line_counts_titles_blank_rows_and_line_breaks_in_values(refusal):
    text = 'Births\n\nname,births\n"a\nb",1\n\nc,12o\nd,x\n'
    assert refusal(text, {"births": "integer"}) == 'data.csv, line 7, column births: "12o" is not an integer.'


@pytest.mark.parametrize(
    ("value", "delimiter", "option"),
    [
        ("1,234", ",", "decimal"),
        ("1,234", ";", "decimal"),
        ("1.234", ";", "decimal"),
        ("03/04/2024", ",", "date_format"),
    ],
)
def test_an_ambiguous_value_is_refused_with_the_option_that_settles_it(refusal, value, delimiter, option):
    message = refusal(column("", value, delimiter=delimiter))
    assert message.startswith(f'data.csv, line 3, column v: "{value}"')
    assert f"`{option}:" in message


def test_options_settle_what_is_ambiguous(load):
    assert load(column("1,234"), decimal=",")["v"] == [1.234]
    assert load(column("1,234"), decimal=".")["v"] == [1234]
    assert load(column("03/04/2024"), date_format="%m/%d/%Y")["v"] == [date(2024, 3, 4)]
    assert load(column("03.04.2024 10:00"), date_format="%m.%d.%Y")["v"] == [datetime(2024, 3, 4, 10)]
    assert load(column("03/04/2024 10:00"), date_format="%d/%m/%Y")["v"] == [datetime(2024, 4, 3, 10)]
    assert load(column("3.4.24"), {"v": "date"}, date_format="%d.%m.%y")["v"] == [date(2024, 4, 3)]


def test_other_columns_settle_what_is_ambiguous(load):
    assert load("a;b\n1,234;2\n5;2,5\n").rows == [(1.234, 2), (5, 2.5)]
    assert load("a,b\n03/04/2024,04/13/2024\n")["a"] == [date(2024, 3, 4)]


def test_columns_that_disagree_settle_nothing(refusal):
    assert "`decimal:" in refusal("a;b;c\n1,234;2,5;2.5\n")


def test_a_declared_column_with_two_conventions_is_refused(refusal):
    assert 'line 3, column v: "2,5" is not written like' in refusal(column("1.5", "2,5"), {"v": "number"})


def test_missing_markers_are_null_only_when_listed(load, refusal):
    assert load("a,b\n1,x\nNA,NA\n", missing=("NA",)).rows == [(1, "x"), (None, None)]
    assert "`missing`" in refusal(column("1", "NA"), {"v": "integer"})


@pytest.mark.parametrize("date_format", ["DD/MM/YYYY", "%Q %Y", "%d/%m"])
def test_a_date_format_that_is_no_pattern_is_refused(refusal, date_format):
    assert "`date_format` is" in refusal(column("1"), date_format=date_format)
