import gzip
import json

import pytest

MODEL = "datasets: {sales: {file: s.csv, columns: {shop: text, amount: integer}, key: [shop]}}"


def table(numbers, amount=123456):
    return "shop,amount\n" + "".join(f"s{number},{amount}\n" for number in numbers)


WHOLE = table(range(100, 120))


@pytest.fixture
def sales(folder, send):
    folder.model(MODEL)
    assert send("s.csv", WHOLE) == ""


def test_a_file_cut_inside_its_last_number_is_refused_and_the_version_stays(folder, sales, send):
    error = send("s.csv", WHOLE[:-3])
    assert "s.csv, line 21: the file is cut off inside this record" in error
    assert "mspp run load_sales --force" in error
    assert (folder.status("sales").version, folder.status("sales").timeliness) == (1, "out_of_date")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("shop,day,share,amount\n", "s{0},2024-01-1{0},{0}.50,1{0}00\n"),
        ("shop;amount;share\r\n", "s{0};1{0}0;{0},25\r\n"),
        ("amount,day,shop\n", "{0}10,2024-01-1{0},big shop {0}\n"),
        ("shop,day\n", "s{0},2024-01-1{0}\n"),
        ("shop;price\r\n", "s{0};{0},50\r\n"),
        ("shop,price\n", "s{0},1{0}.00\n"),
    ],
)
def test_no_cut_inside_a_record_loses_or_changes_a_row(folder, send, header, row):
    folder.model("datasets: {sales: {file: s.csv}}")
    whole = header + "".join(row.format(number) for number in range(1, 7))
    send("s.csv", whole)
    start = whole.index(row.format(5))
    inside = [end for end in range(start + 1, len(whole)) if not {*whole[end - 1 : end + 1]} & {*"\r\n"}]
    taken = []
    for end in inside:
        before = folder.rows("sales")
        send("s.csv", whole[:end])
        if folder.rows("sales") != before:
            taken.append(whole[start:end])
            send("s.csv", whole)
    assert taken == []


PRICES = "shop;price\r\na;2,25\r\nb;3,7\r\nc;5,50\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_that_lost_only_the_last_zero_of_its_last_number_is_refused(folder, send, encoding):
    folder.model("datasets: {sales: {file: s.csv}}")
    send("s.csv", PRICES.encode(encoding))
    assert "line 4: the file is cut off inside this record" in send("s.csv", PRICES[:-3].encode(encoding))


@pytest.mark.parametrize("content", [PRICES.rstrip(), PRICES.replace("5,50", "5,5")])
def test_a_file_saved_again_without_its_last_line_end_or_zero_is_loaded(folder, send, content):
    folder.model("datasets: {sales: {file: s.csv}}")
    assert send("s.csv", PRICES) + send("s.csv", content) == ""


def test_a_text_that_was_cut_before_it_was_packed_is_refused(folder, send):
    folder.model("datasets: {sales: {file: s.csv.gz}}")
    send("s.csv.gz", gzip.compress(WHOLE.encode()))
    assert "cut off inside this record" in send("s.csv.gz", gzip.compress(WHOLE[:-3].encode()))
    assert send("s.csv.gz", gzip.compress(WHOLE[:-3].encode() + b"\n")) == ""


@pytest.mark.parametrize("rows", [0, 1, 9])
def test_the_first_part_with_most_rows_gone_is_refused(sales, send, rows):
    assert f"with {rows} of its 20 rows" in send("s.csv", table(range(100, 100 + rows)))


def test_the_first_part_of_json_lines_is_refused(folder, send):
    folder.model("datasets: {sales: {file: s.jsonl}}")
    lines = [json.dumps({"shop": f"s{number}", "amount": number}) + "\n" for number in range(20)]
    send("s.jsonl", "".join(lines))
    assert "looks cut off" in send("s.jsonl", "".join(lines[:3]))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(table(range(100, 118)), id="the last rows withdrawn"),
        pytest.param(table(range(100, 103), amount=7), id="few rows with new figures"),
        pytest.param(table([100, 107, 119]), id="a selection"),
        pytest.param(table(range(100, 119)).rstrip(), id="no final line end"),
        pytest.param(WHOLE[:-7] + "99", id="a shorter last figure"),
    ],
)
def test_a_smaller_redelivery_that_is_no_cut_is_loaded(folder, sales, send, content):
    assert send("s.csv", content) == ""
    assert folder.status("sales").version == 2


def test_a_shorter_period_is_not_compared_with_the_one_before(folder, send):
    folder.model("""
        periods: {frequency: month, from: 2024-01, to: 2024-02}
        datasets: {sales: {file: "s_{period}.csv"}}
    """)
    assert send("s_2024-01.csv", WHOLE) + send("s_2024-02.csv", table([100, 101])) == ""
    assert len(folder.rows("sales", "2024-02")) == 2


def test_one_cut_file_among_several_is_named(folder, send):
    folder.model("datasets: {sales: {file: 'in/*.csv'}}")
    send("in/north.csv", WHOLE)
    send("in/south.csv", table(range(200, 220)))
    assert "in/north.csv looks cut off" in send("in/north.csv", table(range(100, 103)))


def test_a_cut_file_of_many_periods_changes_none_of_them(folder, send):
    folder.model("""
        periods: {frequency: month, from: 2024-01, to: 2024-02}
        datasets: {sales: {file: s.csv, period_column: month}}
    """)
    whole = "month,amount\n" + "".join(f"2024-0{1 + number % 2},{1000 + number}\n" for number in range(20))
    send("s.csv", whole)
    assert "cut off" in send("s.csv", whole[:-28])
    assert [status.version for status in folder.project.status()] == [1, 1]


def test_force_accepts_it_on_the_record_and_it_stays_accepted(folder, sales, send):
    send("s.csv", table([100]))
    report = folder.project.run("load_sales", force=True)
    assert report.warnings[0].startswith("Accepted by force: s.csv looks cut off")
    assert [event.event for event in folder.project.history()].count("delivery accepted") == 1
    folder.edit("amount: integer", "amount: number")
    assert (folder.project.update().failed, folder.rows("sales")) == ([], [("s100", 123456)])


def test_the_whole_file_after_a_cut_one_is_current_again(folder, sales, send):
    send("s.csv", WHOLE[:30])
    assert send("s.csv", WHOLE) == ""
    assert (folder.status("sales").version, folder.status("sales").timeliness) == (1, "current")
