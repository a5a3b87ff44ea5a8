import pytest

from mspp_dagster import RefusedError, UsageError
from tests.site import names

MODEL = """
periods: {from: 2020, to: 2021}
datasets:
  raw_rates: {periods: none, file: rates.csv}
  rates: {periods: none}
  sales: {file: "{period}.csv"}
  value: {}
processes:
  clean: {reads: raw_rates, writes: rates, sql: FROM raw_rates}
  convert:
    reads: [sales, rates pinned as r]
    requires: {r: {acceptance: [accepted]}}
    writes: value
    sql: SELECT n * rate AS n FROM sales, r
  accept: {kind: virtual, sets: {rates: {acceptance: accepted}}}
  archive: {kind: virtual, sets: {value: {acceptance: archival}}}
"""


def new_rate(site, rate, accept=True):
    site.write("rates.csv", f"rate\n{rate}\n")
    site.project.update("rates")
    if accept:
        site.project.run("accept")


@pytest.fixture
def project(site):
    site.write("2020.csv", "n\n1\n")
    site.model(MODEL)
    new_rate(site, 10)
    site.project.update()
    return site.project


def test_a_period_keeps_the_version_that_it_was_first_built_from(site, project):
    site.write("rates.csv", "rate\n20\n")
    assert (
        site.status("value", 2020).timeliness,
        [affected.period for affected in project.impact("rates")],
    ) == (
        "current",
        ["2021"],
    )
    new_rate(site, 20, accept=False)
    site.write("2020.csv", "n\n2\n")
    site.write("2021.csv", "n\n3\n")
    assert names(project.update().waiting) == ["convert 2021"]
    project.run("accept")
    project.update()
    assert site.rows("value") == [("2020", 20), ("2021", 60)]
    assert [(row.timeliness, row.held_back) for row in project.status("value")] == [
        ("current", True),
        ("current", False),
    ]
    assert project.why("value", 2020)[0].next == ["mspp repin value -p 2020"]
    assert project.reproduce("value", 2020)[0].matches


@pytest.mark.parametrize("named", ["value", "rates"])
def test_repinning_takes_the_present_version_once(site, project, named):
    assert project.repin(named, 2020) == []
    new_rate(site, 20)
    with pytest.raises(UsageError, match="which periods"):
        project.repin(named)
    assert [(repinned.old, repinned.new) for repinned in project.repin(named, 2020)] == [(1, 2)]
    row = site.status("value", 2020)
    assert (row.timeliness, row.held_back) == ("out_of_date", False)
    project.update()
    new_rate(site, 30)
    project.update()
    assert (site.rows("value", 2020), site.status("value", 2020).held_back) == ([(20,)], True)


def test_the_archive_keeps_its_pins(site, project):
    project.run("archive", 2020)
    new_rate(site, 20)
    with pytest.raises(RefusedError, match="archival"):
        project.repin("value", 2020)


def test_adding_a_pin_rebuilds_nothing_and_removing_one_lets_the_change_through(site, project):
    site.edit("rates pinned as r", "rates as r")
    assert project.update().ran == []
    site.edit("rates as r", "rates as r pinned")
    new_rate(site, 20)
    assert project.update().ran == []
    site.edit(" pinned", "")
    assert names(project.update().ran) == ["convert 2020"]


def test_an_absent_source_is_not_pinned(folder):
    project = folder.model("""
        periods: {from: 2020, to: 2020}
        datasets: {extra: {file: "extra.csv", optional: true, columns: {n: integer}}, total: {}}
        processes: {add_up: {reads: extra pinned, writes: total, sql: SELECT sum(n) AS n FROM extra}}
    """)
    project.update()
    for value in (7, 8):
        folder.write("extra.csv", f"n\n{value}\n")
        project.update()
        assert folder.rows("total", 2020) == [(7,)]
    assert "is pinned" in folder.cli("show", "total").err
