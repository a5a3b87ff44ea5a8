import duckdb
import openpyxl
import pytest

PARTS = "region,men,women\na,1,10\nb,2,20\nc,4,40\n"
MONTHS = """
periods: {frequency: month, from: 2024-01, to: 2024-02}
datasets: {s: {file: "s_{period}.csv"}}
"""


@pytest.fixture
def plain(folder):
    folder.model("datasets: {s: {file: s.csv}}")


@pytest.mark.parametrize("label", ["Total", "", "Ogółem", "GRAND TOTAL", "All regions", "Итого:"])
def test_a_marked_last_row_that_sums_the_others_is_refused(plain, send, label):
    error = send("s.csv", f"{PARTS}{label},7,70\n")
    assert ("s.csv, line 5: the last row" in error, "totals: drop" in error) == (True, True)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("year,region,n\n2024,a,1\n2024,b,2\n2024,c,4\n2024,Total,7\n", id="beside a year"),
        pytest.param("region,n\na,0.1\nb,0.2\nc,0.4\nTotal,0.7\n", id="fractions"),
        pytest.param("code,n\n1,10\n2,20\n3,40\n,70\n", id="under numeric codes"),
        pytest.param("region,n\na,1\nb,2\nc,4\n\nTotal,7\n", id="below a blank row"),
        pytest.param("region,n\na,1\nb,2\nc,4\nTotal,7\n\nSource: the registry\n", id="above a note"),
        pytest.param("region,n\n" + "".join(f"r{n},{n}\n" for n in range(100)) + "Total,4950\n", id="long"),
    ],
)
def test_a_total_is_found_in_any_layout(plain, send, content):
    assert "is the sum of the" in send("s.csv", content)


def test_a_total_in_a_workbook_is_refused(folder):
    book = openpyxl.Workbook()
    for row in [("region", "n"), ("a", 1), ("b", 2), ("c", 4), ("Total", 7)]:
        book.active.append(row)
    book.save(folder.root / "s.xlsx")
    (failure,) = folder.model("datasets: {s: {file: s.xlsx}}").update().failed
    assert "is the sum of the 3 rows" in failure.error


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(f"{PARTS}d,7,70\n", id="chance in a first small table"),
        pytest.param(f"{PARTS}Total,7,99\n", id="no sum in one column"),
        pytest.param("region,n\na,1\nb,2\nTotal,3\n", id="two parts"),
        pytest.param("region,n\na,0\nb,0\nc,0\nTotal,0\n", id="zero"),
        pytest.param("region,n\na,1\nb,2\nc,4\nTotal,7\nd,5\n", id="not last"),
        pytest.param(
            "STRUCTURE,STRUCTURE_ID,ACTION,GEO,OBS_VALUE\n"
            + "".join(f"dataflow,A:B(1.0),I,{row}\n" for row in ("a,1", "b,2", "c,4", "TOTAL,7")),
            id="SDMX",
        ),
    ],
)
def test_any_other_last_row_is_data(folder, plain, send, content):
    assert send("s.csv", content) == ""
    assert folder.status("s").rows == content.count("\n") - 1


def test_a_sum_under_a_label_that_is_new_in_this_delivery_is_refused(folder, send):
    folder.model(MONTHS)
    send("s_2024-01.csv", PARTS)
    assert '("Poland") is the sum' in send("s_2024-02.csv", f"{PARTS}Poland,7,70\n")


def test_a_sum_under_a_known_label_is_chance(folder, send):
    folder.model(MONTHS)
    assert send("s_2024-01.csv", f"{PARTS}d,9,9\n") + send("s_2024-02.csv", f"{PARTS}d,7,70\n") == ""


def test_a_member_of_a_hierarchy_is_data(folder, send):
    folder.write("regions.csv", "member,parent\na,Total\nb,Total\nc,Total\n")
    folder.model("""
        concepts: {area: {role: stratum, hierarchy: regions}}
        datasets:
          regions: {file: regions.csv}
          s: {file: s.csv, columns: {region: {type: text, concept: area}}}
    """)
    assert (send("s.csv", f"{PARTS}Total,7,70\n"), folder.status("s").rows) == ("", 4)


@pytest.mark.parametrize(("rule", "rows"), [("drop", 3), ("keep", 4)])
def test_totals_settles_it_for_every_delivery(folder, send, rule, rows):
    folder.model(f"datasets: {{s: {{file: s.csv, read: {{totals: {rule}}}}}}}")
    assert send("s.csv", f"{PARTS}Total,7,70\n") + send("s.csv", PARTS.replace("4", "5") + ",8,80\n") == ""
    assert folder.status("s").rows == rows


def test_drop_keeps_a_last_row_that_is_no_total(folder, send):
    folder.model("datasets: {s: {file: s.csv, read: {totals: drop}}}")
    assert (send("s.csv", f"{PARTS}d,5,5\n"), folder.status("s").rows) == ("", 4)


def test_a_total_whose_label_breaks_a_declared_type_is_named_and_can_be_dropped(folder, send):
    folder.model("datasets: {s: {file: s.csv, columns: {code: integer}, key: [code]}}")
    assert "totals: drop" in send("s.csv", "code,n\n1,10\n2,20\n3,40\nTotal,70\n")
    folder.edit("key:", "read: {totals: drop}, key:")
    assert (folder.project.update().failed, folder.rows("s")) == ([], [(1, 10), (2, 20), (3, 40)])


def test_force_accepts_one_delivery_and_not_the_next(folder, plain, send):
    send("s.csv", f"{PARTS}Total,7,70\n")
    folder.project.run("load_s", force=True)
    folder.edit("file: s.csv", "file: s.csv, key: [region]")
    assert (folder.project.update().failed, folder.status("s").rows) == ([], 4)
    assert "is the sum" in send("s.csv", PARTS.replace("4", "5") + "Total,8,80\n")


@pytest.mark.parametrize("rows", [3, 300_000])
def test_a_dropped_total_has_no_bearing_on_the_types(folder, send, rows):
    folder.model("datasets: {s: {file: s.csv, read: {totals: drop}}}")
    parts = "".join(f"{code},2\n" for code in range(rows))
    assert send("s.csv", f"code,n\n{parts}Total,{2 * rows}\n") == ""
    assert (folder.status("s").rows, next(iter(folder.project.show("s")))) == (rows, {"code": 0, "n": 2})


def test_a_total_is_dropped_from_a_file_of_many_periods(folder, send):
    folder.model("""
        periods: {frequency: month, from: 2024-01, to: 2024-02}
        datasets: {s: {file: s.csv, period_column: day}}
    """)
    assert "totals: drop" in send("s.csv", "day,n\n2024-01-05,1\n2024-01-06,2\n2024-02-05,4\nTotal,7\n")
    folder.edit("file:", "read: {totals: drop}, file:")
    assert (folder.project.update().failed, folder.status("s", "2024-01").rows) == ([], 2)


def headed(first, parts=PARTS):
    """The table with this row below its header."""
    return parts.replace("\n", f"\n{first}\n", 1)


LONG = "region,n\n" + "".join(f"r{n},{n}\n" for n in range(100))


@pytest.mark.parametrize(
    "content", [headed("Total,7,70"), headed("Polska ogółem,7,70"), headed("All regions,4950", LONG)]
)
def test_a_first_row_with_a_word_for_total_that_sums_the_others_is_refused(plain, send, content):
    error = send("s.csv", content)
    assert ("s.csv, line 2: the first row" in error, "totals: drop" in error) == (True, True)


@pytest.mark.parametrize("first", ["d,7,70", ",7,70", "Total,7,99", "All Saints,3,30"])
def test_any_other_first_row_is_data(folder, plain, send, first):
    assert (send("s.csv", headed(first)), folder.status("s").rows) == ("", 4)


@pytest.mark.parametrize(
    ("rule", "content", "rows"),
    [
        pytest.param("keep", headed("Total,7,70"), 4, id="kept"),
        pytest.param("drop", headed("Total,7,70"), 3, id="a sum"),
        pytest.param("drop", headed("Total,9,99"), 3, id="only called a total"),
        pytest.param("drop", headed("d,7,70"), 4, id="chance"),
        pytest.param("drop", headed("Total,1", LONG) + "Total,2\nr,2\n", 103, id="the head of one group"),
    ],
)
def test_totals_settles_a_first_row(folder, send, rule, content, rows):
    folder.model(f"datasets: {{s: {{file: s.csv, read: {{totals: {rule}}}}}}}")
    assert (send("s.csv", content), folder.status("s").rows) == ("", rows)


@pytest.mark.parametrize("rows", [3, 300_000])
def test_a_first_total_that_breaks_a_declared_type_is_named_and_can_be_dropped(folder, send, rows):
    folder.model("datasets: {s: {file: s.csv, columns: {code: integer}, key: [code]}}")
    parts = "".join(f"{code},2\n" for code in range(rows))
    assert "line 2: the first row" in send("s.csv", f"code,n\nTotal,{2 * rows}\n{parts}")
    folder.edit("key:", "read: {totals: drop}, key:")
    assert (folder.project.update().failed, folder.rows("s")) == ([], [(code, 2) for code in range(rows)])


def test_a_first_total_is_dropped_from_parquet(folder):
    rows = "VALUES ('Total', 7), ('a', 1), ('b', 2), ('c', 4)"
    duckdb.execute(f"COPY (FROM ({rows}) t(region, n)) TO '{folder.root}/s.parquet'")
    folder.model("datasets: {s: {file: s.parquet, read: {totals: drop}}}").update()
    assert folder.rows("s") == [("a", 1), ("b", 2), ("c", 4)]
