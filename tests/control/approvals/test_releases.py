import sys
from datetime import UTC, datetime

import pytest
import time_machine

from mspp_dagster import UsageError

MODEL = """
periods: {from: 2020, to: 2021}
datasets:
  sales: {file: "{period}.csv", columns: {shop: text}}
  total: {key: shop}
processes:
  add_up: {reads: sales, writes: total, IMPLEMENTATION}
  flash: {kind: virtual, release: flash, sets: {total: {acceptance: accepted}}}
  final: {kind: virtual, release: "final {date}", sets: {total: {acceptance: accepted}}}
"""
QUERY = "sql: 'SELECT shop, sum(n) AS n FROM sales GROUP BY shop'"
FUNCTION = """
from pathlib import Path
def add_up(ctx):
    sales = ctx.read("sales")
    return sales.assign(n=sales.n * int(Path("factor.txt").read_text()))
"""
SCRIPT = """
import os, shutil
shutil.copy(os.environ["MSPP_IN_SALES"], os.environ["MSPP_OUT_TOTAL"])
"""


def released(site, implementation=QUERY, **settings):
    site.write("2020.csv", "shop,n\na,10\nb,20\n")
    site.write("2021.csv", "shop,n\na,1\n")
    project = site.model(MODEL.replace("IMPLEMENTATION", implementation), **settings)
    assert project.update().failed == []
    project.run("flash", 2020)
    return project


def revise(site):
    site.write("2020.csv", "shop,n\na,15\nb,20\nc,1\n")
    site.project.update()


def test_a_release_stays_as_it_was_and_never_moves(site, tmp_path):
    project = released(site)
    assert site.cli("run", "flash", "-p", 2020).code == 0
    revise(site)
    refusal = site.cli("run", "flash", "-p", 2020)
    assert (refusal.code, "a release never moves" in refusal.err, site.status("total", 2020).acceptance) == (
        3,
        True,
        "none",
    )
    assert sorted(site.rows("total", release="flash")) == [("2020", "a", 10), ("2020", "b", 20)]
    export = site.cli("show", "total", "--release", "flash", "-p", "2020..2021", "-o", tmp_path / "flash.csv")
    assert (export.code, "total 2021 is left out" in export.err) == (0, True)
    assert [(release.release, release.version) for release in project.releases()] == [("flash", 1)]
    assert 'Did you mean "flash"' in site.cli("show", "total", "--release", "flsh").err


def test_revisions_give_each_figure_and_the_totals(folder):
    project = released(folder)
    folder.edit("{key: shop}", "{key: shop, columns: {n: {concept: amount}}}\nconcepts: {amount: measure}")
    revise(folder)
    with time_machine.travel(datetime(2022, 3, 1, 12, tzinfo=UTC)):
        project.run("final", "2020..2021")
    found = project.revisions("total", old="flash", new="final 2022-03-01")
    assert [tuple(row.values()) for row in found.figures] == [
        ("2020", "a", "n", 10, 15, 5, 50),
        ("2020", "c", "n", None, 1, None, None),
    ]
    assert [tuple(row.values()) for row in found.totals] == [("2020", "n", 30, 36, 6, 20)]
    assert "2021" in found.notes[0]
    assert len(project.revisions("total", old="flash", unrevised=True).figures) == 3


def test_a_series_is_given_as_it_stood_at_a_time(site):
    with time_machine.travel(datetime(2022, 3, 1, 22, 30, tzinfo=UTC)):
        released(site, timezone="Europe/Warsaw")
    with time_machine.travel(datetime(2022, 3, 1, 23, 30, tzinfo=UTC)):
        revise(site)
    sizes = [
        len(site.rows("total", as_of=time))
        for time in ("2022-03-01", "2022-03-01T23:31Z", "2022-03-01 23:31")
    ]
    assert sizes == [3, 4, 3]
    with pytest.raises(UsageError, match="had no data"):
        site.project.show("total", as_of="2022-02-28")
    site.write("2020.csv", "shop,n\n")
    assert site.project.show("total", as_of="2999-01-01").caveats


def test_critical_data_cannot_be_released(folder):
    project = released(folder)
    folder.edit(
        "processes:",
        "quality: {size: {reads: total, rules: {r: n > 5}, dimensions: {d: {metric: r.failed, "
        "assess: {normal: [0, 0], critical: [1, 9]}}}}}\nprocesses:",
    )
    project.update()
    assert [folder.cli("run", "final", "-p", year).code for year in (2020, 2021)] == [0, 3]


@pytest.mark.parametrize(
    "implementation", [QUERY, "python: 'methods:add_up'", f"command: ['{sys.executable}', script.py]"]
)
def test_a_release_is_reproduced_after_its_data_and_its_code_are_gone(folder, implementation):
    for name, text in (("methods.py", FUNCTION), ("factor.txt", "2"), ("script.py", SCRIPT)):
        folder.write(name, text)
    project = released(folder, implementation)
    project.run("flash", 2021)
    folder.write("factor.txt", "3")
    revise(folder)
    for name in ("methods.py", "factor.txt", "script.py", "2020.csv"):
        (folder.root / name).unlink()
    folder.model(MODEL.replace("IMPLEMENTATION", "sql: SELECT 1 AS shop"))
    files, events = folder.stored_files(), project.history()
    result = folder.cli("reproduce", "total", "--release", "flash", "--json")
    assert (result.code, [[step["finding"] for step in row["steps"]] for row in result.json]) == (
        0,
        [["matches", "delivered"]] * 2,
    )
    assert (folder.stored_files(), project.history()) == (files, events)


def test_what_does_not_come_out_the_same_is_not_reproduced(folder):
    released(folder, "sql: 'SELECT shop, random() AS n FROM sales'")
    result = folder.cli("reproduce", "total", "-p", 2020)
    assert (result.code, "It gives other content" in result.out) == (1, True)
    folder.stored_files()[0].unlink()
    assert folder.project.reproduce("sales", 2020)[0].steps[0].finding == "failed"


def test_a_roll_up_is_reproduced_after_its_calendar_has_changed(folder):
    for day in ("01", "02", "04", "05"):
        folder.write(f"2024-01-{day}.csv", "n\n1\n")
    project = folder.model("""
        datasets:
          feed:
            file: "{period}.csv"
            periods: {from: 2024-01-01, to: 2024-01-07, weekdays: mon-fri, except: 2024-01-03}
          week: {periods: {from: 2024-W01, to: 2024-W01}}
        processes: {add_up: {reads: feed, writes: week, sql: SELECT count(*) AS n FROM feed}}
    """)
    project.update()
    folder.edit("except: 2024-01-03", "except: 2024-01-02")
    assert (folder.status("week").timeliness, project.reproduce("week")[0].matches) == ("out_of_date", True)


def test_a_release_keeps_a_period_that_the_model_has_dropped(folder):
    project = released(folder)
    folder.edit("from: 2020", "from: 2021")
    assert len(folder.rows("total", release="flash")) == len(folder.rows("total", 2020, release="flash")) == 2
    assert project.reproduce("total", 2020, release="flash")[0].matches


def test_a_column_that_turns_to_text_is_still_compared_and_one_that_goes_is_named(folder):
    project = released(folder, "sql: 'SELECT *, 7::UINTEGER AS m FROM sales'")
    folder.write("2020.csv", "shop,n\na,:\nb,180\n")
    folder.edit("columns: {shop: text}", "columns: {shop: text, n: text}")
    folder.edit("AS m", "AS k")
    project.update()
    found = project.revisions("total", old="flash")
    assert [(row["before"], row["after"]) for row in found.figures] == [(10, None), (20, 180)]
    assert "these columns are on one side only: m, k" in found.notes[0]


def test_an_unsigned_figure_may_fall_and_records_without_a_key_give_totals(folder):
    project = released(folder, "sql: 'SELECT shop, n::UINTEGER AS n FROM sales'")
    folder.write("2020.csv", "shop,n\na,5\nb,20\n")
    project.update()
    assert [row["change"] for row in project.revisions("total", old="flash").figures] == [-5]
    folder.edit("{key: shop}", "{columns: {n: {concept: amount}}}\nconcepts: {amount: measure}")
    folder.write("2020.csv", "shop,n\na,5\na,20\n")
    project.update()
    assert (
        "Not every figure could be compared. The totals are"
        in folder.cli("revisions", "total", "--from", "flash").out
    )
