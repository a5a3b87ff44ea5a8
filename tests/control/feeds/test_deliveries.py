import pytest

from tests.site import Site, names

GLOB = """
periods: {from: 2020, to: 2020}
datasets:
  answers:
    file: in/{period}/*.csv
    columns: {unit: text, _file: text, _line: integer}
    key: unit
  total: {}
processes:
  add_up: {reads: answers, writes: total, sql: SELECT sum(n) AS n FROM answers}
"""


@pytest.fixture
def globbed(site):
    site.write("in/2020/batch9.csv", "unit,n\na,1\nb,2\n")
    site.write("in/2020/batch10.csv", "N;Unit\n\n4;c\n")
    site.write("in/2020/~$batch9.csv", "a lock file")
    project = site.model(GLOB)
    assert project.update().failed == []
    return project


def test_the_files_of_a_pattern_are_one_delivery_and_each_row_knows_its_place(site, globbed):
    rows = [(row["unit"], row["n"], row["_file"], row["_line"]) for row in globbed.show("answers", 2020)]
    assert rows == [
        ("a", 1, "in/2020/batch9.csv", 2),
        ("b", 2, "in/2020/batch9.csv", 3),
        ("c", 4, "in/2020/batch10.csv", 3),
    ]
    site.write("in/2020/LATE.CSV", "unit,n\nd,8\n")
    globbed.update()
    assert site.rows("total", 2020) == [(15,)]


@pytest.mark.parametrize(("rule", "total"), [("last", 25), ("first", 7)])
def test_a_resubmitted_key_is_refused_until_a_rule_says_which_counts(site, globbed, rule, total):
    site.write("in/2020/batch11.csv", "unit,n\nb,20\n")
    assert "both have unit=b" in globbed.update().failed[0].error
    site.edit("key: unit", f"key: unit\n    resubmitted: {rule}")
    globbed.update()
    assert site.rows("total", 2020) == [(total,)]


def test_a_lost_member_is_reported_until_a_person_accepts_it(site, globbed):
    (site.root / "in/2020/batch10.csv").rename(site.root / "in/2020/renamed.csv")
    assert globbed.update().failed == []

    (site.root / "in/2020/renamed.csv").unlink()
    assert site.timeliness(2020) == {"answers": "out_of_date", "total": "probably_out_of_date"}
    assert "renamed.csv was loaded before, and is no longer there" in globbed.update().failed[0].error
    assert site.rows("total", 2020) == [(7,)]
    globbed.run("load_answers", force=True)
    globbed.update()
    assert site.rows("total", 2020) == [(3,)]

    (site.root / "in/2020/batch9.csv").unlink()
    assert site.status("answers").timeliness == "current", (
        "a delivery that is cleared away whole changes nothing"
    )


def test_a_column_that_is_text_in_one_file_is_text_in_all_and_none_may_be_missing(folder):
    folder.write("a.csv", "code,x\n01,\n")
    folder.write("b.csv", "code,x\n10.10,2\n")
    project = folder.model("datasets: {all: {file: '*.csv'}}")
    project.update()
    assert folder.rows("all") == [("01", None), ("10.10", 2)]
    folder.write("c.csv", "code\n3\n")
    assert "all c.csv has no column x, which other files have" in project.update().failed[0].error


def test_a_file_name_can_spell_the_periods_first_day(folder):
    folder.write("mfi_240613.csv", "n\n1\n")
    model = "periods: {from: 2024-06-13, to: 2024-06-13}\ndatasets: {mfi: {file: 'mfi_{period:%y%m%d}.csv'}}"
    assert names(folder.model(model).update().ran) == ["load_mfi 2024-06-13"]


SPLIT = """
periods: {frequency: quarter, from: 2020-Q1, to: 2020-Q3}
datasets: {sales: {file: sales.csv, period_column: When, key: shop}}
processes: {archive: {kind: virtual, sets: {sales: {acceptance: archival}}}}
"""


@pytest.mark.parametrize(
    ("first", "second"),
    [("2020-Q1", "2020q2"), ("2020-02", "2020-M06"), ("31.03.2020", "01.04.2020"), ("202003", "202004")],
)
def test_one_file_is_split_into_periods_by_a_column(folder, first, second):
    folder.write("sales.csv", f"when,shop,n\n{first},a,1\n{second},a,2\n{second},b,3\n")
    report = folder.model(SPLIT).update()
    assert [row.rows for row in folder.project.status()] == [1, 2, None]
    assert report.waiting[0].reason == "the file sales.csv has no rows for sales 2020-Q3"


@pytest.fixture
def split(site):
    site.write("sales.csv", "when,shop,n\n2019-Q4,a,0\n2020-Q1,a,1\n2020-Q1,b,1\n2020-Q2,a,2\n")
    project = site.model(SPLIT)
    project.update()
    return project


def test_a_redelivery_touches_only_the_periods_whose_rows_changed(site, split):
    split.run("archive", "2020-Q1")
    site.write("sales.csv", "when,shop,n\n2020-Q2,a,20\n2020-Q1,b,1\n2020-Q1,a,1\n2020-Q3,a,3\n")
    assert [(row.timeliness, row.held_back) for row in split.status()][:2] == [
        ("current", False),
        ("out_of_date", False),
    ]
    assert names(split.update().ran) == ["load_sales 2020-Q2", "load_sales 2020-Q3"]
    assert site.rows("sales", "2020-Q2") == [("2020-Q2", "a", 20)]


def test_a_redelivery_that_lost_a_period_is_reported(site, split):
    site.write("sales.csv", "when,shop,n\n2020-Q1,a,1\n2020-Q1,b,1\n")
    assert site.status("sales", "2020-Q2").timeliness == "out_of_date"
    assert "The file sales.csv has lost 2020-Q2" in split.update().failed[0].error
    split.run("load_sales", "2020-Q2", force=True)
    assert (site.status("sales", "2020-Q2").timeliness, site.rows("sales", "2020-Q2")) == ("current", [])


@pytest.mark.parametrize(
    ("value", "error"), [("", "is empty in"), ("2020", "holds '2020'"), ("soon", "holds 'soon'")]
)
def test_a_row_that_belongs_to_no_period_is_not_dropped(folder, value, error):
    folder.write("sales.csv", f"when,shop,n\n2020-Q1,a,1\n{value},b,1\n")
    report = folder.model(SPLIT).update()
    assert (report.ran, error in report.failed[0].error) == ([], True)


@pytest.fixture
def other(folder):
    other = Site(folder.root.with_name("other"))
    other.write("raw.csv", "n\n1\n")
    other.model("""
        datasets: {raw: {file: raw.csv}, double: {}}
        processes: {make: {reads: raw, writes: double, sql: SELECT 2 * n AS n FROM raw}}
    """)
    folder.model("""
        datasets: {theirs: {project: ../other, dataset: double}, mine: {}}
        processes: {make: {reads: theirs, writes: mine, sql: SELECT n + 1 AS n FROM theirs}}
    """)
    yield other
    other.close()


def test_a_collection_of_another_project_is_a_source_with_its_staleness(folder, other):
    assert folder.project.update().waiting[0].reason == "double of the project ../other is not built"
    other.project.update()
    folder.project.update()
    assert folder.rows("mine") == [(3,)]

    other.write("raw.csv", "n\n5\n")
    assert set(folder.timeliness().values()) == {"probably_out_of_date"}
    other.project.run("load_raw")
    assert (set(folder.timeliness().values()), folder.project.update().ran) == ({"out_of_date"}, [])
    assert "double of the project ../other is out of date" in folder.cli("why", "mine").out
    other.project.update()
    folder.project.update()
    assert (folder.rows("mine"), set(folder.timeliness().values())) == ([(11,)], {"current"})


@pytest.mark.parametrize(
    "model",
    ["datasets: {doubled: {file: raw.csv}}", "datasets: {double: {project: ../project, dataset: mine}}", "["],
)
def test_a_project_that_cannot_vouch_for_its_data_leaves_nothing_current(folder, other, model):
    other.project.update()
    folder.project.update()
    other.write("mspp.yaml", model)
    assert "current" not in folder.timeliness().values()
    assert "../other" in folder.project.update().waiting[0].reason


@pytest.mark.parametrize(
    ("offset", "rows"), [("+01:00", [None, 1, None]), ("", [None, 1, None]), ("+05:00", [1, None, None])]
)
def test_a_time_falls_in_the_period_of_the_projects_time_zone(folder, offset, rows):
    folder.write("sales.csv", f"when,shop\n2020-04-01T00:30:00{offset},a\n")
    project = folder.model(SPLIT, timezone="Europe/London")
    project.update()
    assert [row.rows for row in project.status()] == rows


def test_rows_in_the_file_of_another_period_are_not_dropped(folder):
    folder.write("2021.csv", "when,n\n2021-01,1\n2020-12,50\n")
    project = folder.model("""
        periods: {from: 2020-12, to: 2021-01}
        datasets: {sales: {file: "{period.year}.csv", period_column: when}}
    """)
    assert "it has rows of 2020-12, which is read from 2020.csv" in project.update().failed[0].error


def test_finishing_does_not_accept_a_lost_period_unless_forced(site, split):
    site.edit("processes: {", "processes: {collect: {kind: external, writes: sales}, ")
    site.write("sales.csv", "when,shop,n\n2020-Q1,a,1\n")
    split.start("collect", "2020-Q2")
    assert "mspp finish collect -p 2020-Q2 --force" in split.finish("collect").failed[0].error
    assert len(split.finish("collect", force=True).ran) == 1
