import contextlib
import sqlite3

import pytest
import time_machine

PERIODS = "periods: {frequency: month, from: 2024-01, to: 2024-02}\n"
ROWS = "day,n\n2024-01-05,1\n2024-02-05,2\n"


@pytest.fixture
def split(folder):
    folder.model(PERIODS + "datasets: {sales: {file: s.csv, period_column: day}}")
    with time_machine.travel("2024-03-10"):
        yield


@pytest.mark.parametrize(
    ("day", "fault"),
    [("0024-01-07", "impossible year"), ("9999-12-31", "impossible year"), ("2042-01-06", "in the future")],
)
@pytest.mark.parametrize("is_redelivery", [False, True])
def test_a_date_that_cannot_be_right_is_refused_with_its_line(folder, split, send, day, fault, is_redelivery):
    if is_redelivery:
        send("s.csv", ROWS)
    error = send("s.csv", f"{ROWS}{day},1000\n")
    assert (f"s.csv, line 4: the date {day}" in error, fault in error) == (True, True)
    assert set(folder.timeliness().values()) == {"out_of_date"}


def test_forcing_one_period_accepts_the_row_for_the_file_and_its_redeliveries(folder, split, send):
    send("s.csv", f"{ROWS}2042-01-06,1000\n")
    folder.project.run("load_sales", "2024-01", force=True)
    assert send("s.csv", f"{ROWS}2042-01-06,1000\n2024-02-06,3\n") == ""
    assert set(folder.timeliness().values()) == {"current"}


@pytest.mark.parametrize("day", ["2024-04-01", "2025-01-01", "1990-05-05"])
@pytest.mark.parametrize("is_redelivery", [False, True])
def test_other_rows_outside_the_periods_are_counted_in_the_output(folder, split, send, day, is_redelivery):
    if is_redelivery:
        send("s.csv", ROWS)
    folder.write("s.csv", f"{ROWS}{day},5\n{day},6\n")
    output = folder.cli("update", "--json")
    counted = f"Left out of s.csv: 2 rows of 1 period that sales lacks ({day[:7]})."
    assert (output.code, output.json["warnings"], counted in output.err) == (0, [counted], True)


def test_rows_that_a_load_has_counted_are_not_counted_by_every_update(folder, split, send):
    send("s.csv", f"{ROWS}2024-04-01,5\n")
    assert folder.project.update().warnings == []


def test_a_projection_within_the_periods_is_data(folder, send):
    folder.model("""
        periods: {frequency: year, from: 2024, to: 2060}
        datasets: {people: {file: p.csv, period_column: year}}
    """)
    assert (send("p.csv", "year,n\n2024,1\n2060,2\n"), folder.status("people", 2060).rows) == ("", 1)


def test_an_impossible_year_in_a_table_is_refused(folder):
    with contextlib.closing(sqlite3.connect(folder.root / "erp.db")) as database:
        database.executescript(
            "CREATE TABLE t (day TEXT, n INT); INSERT INTO t VALUES ('2024-01-05', 1), ('0024-01-07', 2)"
        )
    project = folder.model(
        PERIODS + "datasets: {sales: {connection: erp, table: t, period_column: day}}",
        connections={"erp": f"sqlite:///{folder.root / 'erp.db'}"},
    )
    assert "0024-01-07 has an impossible year" in project.update().failed[0].error


@pytest.fixture
def january(folder, send):
    folder.model(PERIODS + "datasets: {s: {file: 's_{period}.csv'}}")
    assert send("s_2024-01.csv", "shop,v\na,9\nb,100\n") == ""


@pytest.mark.parametrize("stray", ["n/a", "1O0", "12 kg", "-"])
@pytest.mark.parametrize("name", ["s_2024-01.csv", "s_2024-02.csv"])
def test_a_value_that_turns_numbers_into_text_is_refused(january, send, name, stray):
    error = send(name, f"shop,v\na,9\nb,{stray}\nc,100\n")
    assert f'{name}, line 3: "{stray}" turns column v into text' in error


def test_a_stray_value_far_from_the_end_is_found(january, send):
    rows = "".join(f"s{number},{number}\n" for number in range(5000))
    assert "line 2" in send("s_2024-02.csv", f"shop,v\na,n/a\n{rows}")


@pytest.mark.parametrize("values", [("A1", "B2", "3"), ("1.5", "", "3"), ("", "", "")])
def test_a_column_that_becomes_codes_fractions_or_empty_is_loaded(january, send, values):
    assert send("s_2024-02.csv", "shop,v\na,{}\nb,{}\nc,{}\n".format(*values)) == ""


@pytest.mark.parametrize("setting", ["read: {missing: [n/a]}", "columns: {v: text}"])
def test_each_remedy_for_a_stray_value_works(folder, january, send, setting):
    send("s_2024-02.csv", "shop,v\na,9\nb,n/a\nc,100\n")
    folder.edit("file:", f"{setting}, file:")
    assert folder.project.update().failed == []
