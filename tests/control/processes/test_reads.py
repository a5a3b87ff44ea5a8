from datetime import UTC, datetime

import pytest
import time_machine

from tests.site import names


def test_reads_across_frequencies_give_the_right_tables(folder):
    folder.model(
        """
        periods: {frequency: month, from: 2020-01, to: 2020-06}
        datasets:
          prices: {periods: {from: 2019-01}}
          weights: {periods: {frequency: year, from: 2019, to: 2020}}
          chained: {}
          quarterly: {periods: {frequency: quarter}}
          series: {periods: none}
        processes:
          make_prices: {writes: prices, sql: "SELECT {{ period.year * 100 + period.month }} AS p"}
          make_weights: {writes: weights, sql: "SELECT {{ period.year }} AS w"}
          chain:
            reads: [prices@year-1.last as december, weights@year-1, prices@ytd as so_far]
            writes: chained
            sql: SELECT *, (SELECT list(_period ORDER BY p) FROM so_far) AS months FROM december, weights
          roll_up: {reads: prices, writes: quarterly, sql: FROM prices}
          gather:
            reads: quarterly
            writes: series
            sql: SELECT _period, count(*) FROM quarterly GROUP BY 1 ORDER BY 1
    """
    ).update()
    assert folder.rows("chained", "2020-01") == [(201912, 2019, ["2020-01"])]
    assert folder.rows("chained", "2020-03") == [(201912, 2019, ["2020-01", "2020-02", "2020-03"])]
    assert folder.rows("quarterly", "2020-Q2") == [
        ("2020-04", 202004),
        ("2020-05", 202005),
        ("2020-06", 202006),
    ]
    assert folder.rows("series") == [("2020-Q1", 3), ("2020-Q2", 3)]


ROLL_UP = """
periods: {frequency: month, from: 2020-01}
datasets:
  raw: {file: "{period}.csv"}
  quarterly: {periods: {frequency: quarter, to: current}}
  whole: {periods: none}
processes:
  roll_up: {reads: raw, writes: quarterly, sql: "SELECT sum(n) AS n, max(n) AS most FROM raw"}
  gather: {reads: raw, writes: whole, sql: SELECT count(*) AS n FROM raw}
"""


def test_a_roll_up_waits_for_all_its_periods_even_those_still_to_come(folder):
    project = folder.model(ROLL_UP)
    folder.write("2020-01.csv", "code,n\na,9\n")
    folder.write("2020-02.csv", "code,n\na,\n")
    with time_machine.travel(datetime(2020, 3, 15, tzinfo=UTC)):
        assert project.update().waiting[0].reason == "raw 2020-03 is not due yet: its period has not come"
        assert (folder.rows("whole"), folder.status("whole").timeliness) == ([(2,)], "current")

    with time_machine.travel(datetime(2020, 4, 15, tzinfo=UTC)):
        assert folder.status("whole").timeliness == "out_of_date"
        folder.write("2020-03.csv", "N,code\n10,a\n")
        assert names(project.update().ran) == ["gather", "load_raw 2020-03", "roll_up 2020-Q1"]
        assert folder.rows("quarterly", "2020-Q1") == [(19, 10)], "an empty month does not make n text"


def test_a_year_of_days_is_read_as_one_table(folder):
    folder.model("""
        periods: {frequency: day, from: 2020-01-01, to: 2020-12-31}
        datasets: {daily: {}, yearly: {periods: {frequency: year}}}
        processes:
          make: {writes: daily, sql: SELECT 1 AS n}
          add_up: {reads: daily, writes: yearly, sql: SELECT sum(n) AS n FROM daily}
    """).update()
    assert folder.rows("yearly", 2020) == [(366,)]


@pytest.fixture
def drifting(folder):
    """Runs a query over three months whose files do not agree."""
    folder.write("2020-01.csv", "id,births,price,n\n9007199254740993,10,900,1\n")
    folder.write("2020-02.csv", "id,births,price,n\n1.5,20,1000,1.5\n")
    folder.write("2020-03.csv", "id,live_births,price,n\n3,30,-,2\n")

    def query(sql, extra=""):
        folder.model(f"""
            periods: {{frequency: month, from: 2020-01, to: 2020-03}}
            datasets: {{raw: {{file: "{{period}}.csv", {extra}}}, out: {{periods: none}}}}
            processes: {{make: {{reads: raw, writes: out, sql: "SELECT {sql} FROM raw"}}}}
        """).run("load_raw", "2020-01..2020-03", force=True)  # The stray "-" is accepted.
        return folder.project.update()

    return query


@pytest.mark.parametrize(
    ("sql", "error"),
    [
        ("max(price)", "column price of raw is BIGINT in 2020-01 and VARCHAR in 2020-03. Declare its type"),
        ("sum(births)", "raw 2020-03 has no column births"),
        ("max(id)", "column id holds 9007199254740993"),
    ],
)
def test_a_column_that_differs_between_periods_is_refused_where_it_is_used(drifting, sql, error):
    assert error in drifting(sql).failed[0].error


def test_other_columns_and_optional_ones_can_be_used(folder, drifting):
    assert drifting("sum(n), sum(births)", "optional_columns: births").failed == []
    assert folder.rows("out") == [(4.5, 30)]


def test_many_periods_are_stacked_in_order_whether_their_columns_agree_or_not(folder):
    years = range(2000, 2020)
    for year in years:
        folder.write(f"{year}.csv", f"n\n{year}\n{-year}\n")
    project = folder.model("periods: {from: 2000, to: 2019}\ndatasets: {feed: {file: '{period}.csv'}}")
    expected = [(str(year), n) for year in years for n in (year, -year)]
    project.update()
    assert folder.rows("feed") == expected
    folder.write("2019.csv", "n\n2019.5\n")
    project.update()
    assert folder.rows("feed") == [*expected[:-2], ("2019", 2019.5)]
