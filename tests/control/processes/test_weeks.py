"""A week counts where its Thursday is. 2024-W05 runs from 29 January to 4 February."""

import dagster as dg
import duckdb
import pytest

from mspp_dagster.model.periods.period import parse_span
from mspp_dagster.resources.periods import key_of
from tests.site import names

MODEL = """
datasets:
  deaths: {periods: {from: 2024-W01, to: 2024-W14}, file: deaths.csv, period_column: week}
  monthly: {periods: {from: 2024-01, to: 2024-03}}
  quarterly: {periods: {from: 2024-Q1, to: 2024-Q1}}
processes:
  by_month: {reads: [deaths], writes: [monthly], sql: SELECT sum(n) AS n FROM deaths}
  by_quarter: {reads: [monthly], writes: [quarterly], sql: SELECT sum(n) AS n FROM monthly}
"""


def weekly(site, model=MODEL):
    site.write("deaths.csv", "week,n\n" + "".join(f"2024-W{week:02},100\n" for week in range(1, 15)))
    return site.model(model)


def test_the_months_of_a_quarter_count_each_week_once(folder):
    weekly(folder).update()
    assert (folder.rows("monthly"), folder.rows("quarterly", "2024-Q1")) == (
        [("2024-01", 400), ("2024-02", 500), ("2024-03", 400)],
        [(1300,)],
    )


def test_a_change_to_a_week_reaches_one_month(folder):
    reached = weekly(folder).impact("deaths", "2024-W05")
    assert [(row.dataset, row.period) for row in reached] == [
        ("monthly", "2024-02"),
        ("quarterly", "2024-Q1"),
    ]


def test_dropping_overlapping_makes_due_only_the_months_that_had_a_week_too_many(folder):
    project = weekly(folder, MODEL.replace("[deaths]", "[deaths overlapping]"))
    project.update()
    assert folder.rows("quarterly", "2024-Q1") == [(1500,)]

    folder.edit("deaths overlapping", "deaths")
    assert [row.timeliness for row in project.status("monthly")] == ["out_of_date", "current", "out_of_date"]
    assert "where its Thursday is" in project.why("monthly", "2024-01")[0].causes[0].reasons[0]
    assert names(project.update().ran) == ["by_month 2024-01", "by_month 2024-03", "by_quarter 2024-Q1"]
    assert [project.reproduce("quarterly", version=number)[0].matches for number in (1, 2)] == [True, True]


def test_a_week_that_two_reads_shared_is_noticed_though_the_sources_stay_the_same(folder):
    project = weekly(
        folder,
        """
        datasets:
          deaths: {periods: {from: 2024-W01, to: 2024-W14}, file: deaths.csv, period_column: week}
          both: {periods: {from: 2024-02, to: 2024-02}}
        processes:
          add_up:
            reads: [deaths, deaths@-1 overlapping as before]
            writes: [both]
            sql: SELECT sum(n) AS n FROM (FROM deaths UNION ALL FROM before)
        """,
    )
    project.update()
    assert folder.rows("both", "2024-02") == [(1000,)]
    folder.edit(" overlapping", "")
    project.update()
    assert folder.rows("both", "2024-02") == [(900,)]


def test_a_weekly_subject_looks_up_the_month_of_its_thursday(folder):
    rule = "quality: {one_month: {reads: [deaths, limits], rules: {one: (SELECT count(*) FROM limits) = 1}}}"
    model = MODEL.replace("datasets:", "datasets:\n  limits: {periods: {from: 2024-01, to: 2024-04}}")
    project = weekly(folder, f"{model}  set_limits: {{writes: limits, sql: SELECT 1 AS n}}\n{rule}")
    project.update()
    assert {row.quality for row in project.status("deaths")} == {"normal"}


def test_dagster_maps_a_month_to_all_the_weeks_that_it_reads(folder, platform):
    weekly(folder)
    graph = platform.defs.resolve_asset_graph()
    for month, weeks in (("2024-01", "2024-W01..2024-W04"), ("2024-02", "2024-W05..2024-W09")):
        mapped = graph.get_parent_partition_keys_for_child(
            month, dg.AssetKey("deaths"), dg.AssetKey("monthly")
        )
        assert set(map(key_of, parse_span(weeks))) <= set(mapped.partitions_subset.get_partition_keys())


def linked_weeks(site, day, more=""):
    """Unit 1 is in week 5, on 30 January, and in January. Unit 2 is in week 5 and in February."""
    for week in (1, 2, 3, 4, 6, 7, 8, 9):
        site.write(f"2024-W{week:02}.csv", "id,day\n9,2024-01-02\n")
    site.write("2024-W05.csv", "id,day\n1,2024-01-30\n2,2024-02-02\n")
    site.write("2024-01.csv", "id,day\n1,2024-01-30\n")
    site.write("2024-02.csv", "id,day\n2,2024-02-02\n")
    source = f'file: "{{period}}.csv", columns: {{id: {{concept: id}}, day: {day}}}'
    return site.model(f"""
        concepts: {{id: identifier, day: time}}
        datasets:
          weeks: {{periods: {{from: 2024-W01, to: 2024-W09}}, {source}}}
          months: {{periods: {{from: 2024-01, to: 2024-02}}, {source}}}
        {more}
    """)


@pytest.mark.parametrize(
    ("day", "left", "right", "periods", "expected"),
    [
        ("date", "months", "weeks", "2024", [0, 1]),
        ("date", "weeks", "months", "2024-W05", [1]),
        ("{concept: day}", "months", "weeks", "2024", [1, 1]),
        ("{concept: day}", "weeks", "months", "2024-W05", [2]),
    ],
)
def test_linkage_puts_a_week_in_one_month_unless_the_rows_are_dated(
    folder, day, left, right, periods, expected
):
    project = linked_weeks(folder, day)
    project.update()
    assert [rate.linked for rate in project.linkage.report(left, right, periods)] == expected
    with duckdb.connect() as database:
        rows = database.sql(project.linkage.sql(left, right)).select("period, linked").fetchall()
    assert rows == [(rate.period, rate.linked) for rate in project.linkage.report(left, right)]


def test_a_rate_of_dated_rows_is_assessed_again_when_any_week_behind_it_changes(folder):
    dimension = "{linkage: weeks, assess: {normal: [1, 1], warning: [0, 1]}}"
    subject = f"quality: {{covered: {{reads: months, dimensions: {{rate: {dimension}}}}}}}"
    project = linked_weeks(folder, "{concept: day}", subject)
    project.update()
    assert folder.status("months", "2024-01").quality == "normal"
    folder.write("2024-W05.csv", "id,day\n3,2024-01-30\n2,2024-02-02\n")
    project.update()
    assert folder.status("months", "2024-01").quality == "warning"
