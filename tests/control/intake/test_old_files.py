import pytest

FIRST, SECOND = "shop,amount\na,100\n", "shop,amount\na,777\n"


@pytest.fixture
def redelivered(folder, send):
    folder.model("datasets: {sales: {file: s.csv}}")
    assert send("s.csv", FIRST, days_ago=9) + send("s.csv", SECOND, days_ago=5) == ""


def test_an_earlier_file_with_its_old_time_is_refused_until_it_is_forced(folder, redelivered, send):
    assert "s.csv is an old file that has come back. It gave version 1" in send("s.csv", FIRST, days_ago=9)
    assert folder.rows("sales") == [("a", 777)]
    folder.project.run("load_sales", force=True)
    assert (folder.project.update().failed, folder.rows("sales")) == ([], [("a", 100)])


def test_a_rollback_with_a_new_time_is_loaded(folder, redelivered, send):
    assert (send("s.csv", FIRST), folder.rows("sales")) == ("", [("a", 100)])


def test_new_content_with_an_old_time_is_loaded(folder, redelivered, send):
    assert (send("s.csv", "shop,amount\na,5\n", days_ago=20), folder.rows("sales")) == ("", [("a", 5)])


def test_an_old_file_of_many_periods_is_refused(folder, send):
    folder.model("""
        periods: {frequency: year, from: 2023, to: 2024}
        datasets: {sales: {file: s.csv, period_column: year}}
    """)
    first = "year,amount\n2023,1\n2024,2\n"
    send("s.csv", first, days_ago=9)
    send("s.csv", first.replace(",2", ",3"), days_ago=5)
    assert "old file that has come back" in send("s.csv", first, days_ago=9)


def test_one_old_file_among_several_is_refused(folder, send):
    folder.model("datasets: {sales: {file: 'in/*.csv'}}")
    send("in/north.csv", FIRST, days_ago=9)
    send("in/north.csv", SECOND, days_ago=5)
    send("in/south.csv", "shop,amount\nb,1\n", days_ago=3)
    assert "in/north.csv is an old file" in send("in/north.csv", FIRST, days_ago=9)


@pytest.fixture
def returns(folder, send):
    folder.model("datasets: {returns: {file: 'r/*.csv', key: [unit], resubmitted: last}}")
    assert send("r/m.csv", "unit,turnover\nA,100\n") == ""


def test_a_new_file_that_loses_to_an_older_one_is_refused_naming_both(folder, returns, send):
    error = send("r/a.csv", "unit,turnover\nA,200\nB,1\n")
    assert ("r/a.csv came after r/m.csv" in error, "unit=A" in error) == (True, True)
    folder.project.run("load_returns", force=True)
    assert send("r/z.csv", "unit,turnover\nC,3\n") == ""
    assert sorted(folder.rows("returns")) == [("A", 100), ("B", 1), ("C", 3)]


@pytest.mark.parametrize(
    ("name", "rows", "turnover"),
    [("z", "A,200", 200), ("a", "B,200", 100), ("a", "A,100\nB,200", 100)],
    ids=["it wins", "other units", "the same figures"],
)
def test_a_new_file_that_loses_nothing_is_loaded(folder, returns, send, name, rows, turnover):
    assert send(f"r/{name}.csv", f"unit,turnover\n{rows}\n") == ""
    assert dict(folder.rows("returns"))["A"] == turnover


def test_files_that_come_together_count_by_their_names(folder, send):
    folder.model("datasets: {returns: {file: 'r/*.csv', key: [unit], resubmitted: last}}")
    folder.write("r/v2.csv", "unit,turnover\nA,200\n")
    assert (send("r/v1.csv", "unit,turnover\nA,100\n"), folder.rows("returns")) == ("", [("A", 200)])
