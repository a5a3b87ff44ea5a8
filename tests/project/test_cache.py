"""What is kept between requests is never older than the question."""

import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
import time_machine

from mspp_dagster.project.cache import ProjectCache
from mspp_dagster.work.items import Actor

MODEL = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q2}
datasets:
  one: {file: "one_{period}.csv", key: [k], columns: {k: text, n: integer}}
  many: {periods: none, file: "many/*.csv"}
  total: {}
  extra: {periods: none}
processes:
  add_up: {reads: [one, many], writes: total, sql: total.sql, uses: [notes]}
  make: {writes: extra, python: "code:make"}
  accept: {kind: virtual, reads: total, sets: {total: {acceptance: accepted}}}
quality:
  sane: {reads: [one], rules: {positive: n > 0}}
""".replace("code:", "making:")


def rewrite_unseen(site):
    """At the same size and modification time."""
    path = site.root / "one_2014-Q1.csv"
    before = path.stat()
    path.write_text("k,n\na,7\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = [
    rewrite_unseen,
    lambda site: site.write("many/b.csv", "m\n2\n"),
    lambda site: site.write("notes/b.txt", "new"),
    lambda site: site.write("total.sql", "SELECT 2 * sum(n) AS n FROM one"),
    lambda site: site.edit("[1]", "[2]", "making.py"),
    lambda site: site.edit("n > 0", "n > -1"),
    lambda site: site.project.run("accept", "2014-Q1"),
    lambda site: site.project.correct("one", "2014-Q1", key={"k": "a"}, values={"n": "9"}, reason="A test"),
    lambda site: site.project.skip("one", "2014-Q2", reason="A test"),
    lambda site: site.write("one_2014-Q2.csv", "k,n\na,1\n"),
]


@pytest.fixture
def project_cache(site):
    site.model(MODEL)
    site.write("total.sql", "SELECT sum(n) AS n FROM one")
    with closing(ProjectCache(site.root)) as project_cache:
        yield project_cache


def statuses(project_cache):
    return project_cache.remembered(Actor("anyone"), "status", lambda project: project.status())


def test_every_kind_of_change_shows_at_once(site, project_cache):
    site.write("one_2014-Q1.csv", "k,n\na,1\n")
    site.write("many/a.csv", "m\n1\n")
    site.write("notes/a.txt", "old")
    site.write("making.py", "import pandas\ndef make(ctx):\n    return pandas.DataFrame({'n': [1]})\n")
    for change in CHANGES:
        site.project.update()
        time.sleep(0.11)  # Younger files are read again in any case.
        before = statuses(project_cache)
        assert before == site.project.status()
        assert statuses(project_cache) is before
        change(site)
        with project_cache.project(Actor("anyone")) as project:
            assert statuses(project_cache) == project.status() == site.project.status() != before


def test_a_period_that_ends_is_added(folder):
    folder.model("periods: {frequency: day, from: 2030-01-01}\ndatasets: {a: {file: 'a_{period}.csv'}}")
    with closing(ProjectCache(folder.root)) as project_cache:
        for day in (2, 3):
            with time_machine.travel(datetime(2030, 1, day, tzinfo=UTC)):
                assert len(statuses(project_cache)) == day - 1


def test_an_answer_is_kept_apart_for_other_roles(project_cache):
    answers = [
        project_cache.remembered(
            Actor("a", frozenset([role])), "key", lambda project: project.session().actor.roles
        )
        for role in "xy"
    ]
    assert answers == [{"x"}, {"y"}]


def test_a_table_that_a_run_has_just_loaded_is_not_judged_by_an_older_look(folder):
    with closing(sqlite3.connect(folder.root / "erp.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE sales AS SELECT 1 AS n")
        model = "datasets: {sales: {connection: erp, table: sales}}"
        folder.model(model, connections={"erp": "sqlite:///erp.db"}, poll="1h").update()
        with closing(ProjectCache(folder.root)) as project_cache:
            assert statuses(project_cache)[0].timeliness == "current"
            database.execute("INSERT INTO sales VALUES (2)")
            folder.project.update()
            assert [(status.timeliness, status.rows) for status in statuses(project_cache)] == [
                ("current", 2)
            ]


def test_a_waiver_a_restore_and_a_rename_show_at_once(site, project_cache, tmp_path):
    site.write("one_2014-Q1.csv", "k,n\na,-1\n")
    site.write("making.py", "import pandas\ndef make(ctx):\n    return pandas.DataFrame({'n': [1]})\n")
    site.project.update("one")
    site.project.backup(tmp_path / "backup.zip")
    for change in (
        lambda: site.project.dq.waive("sane", "2014-Q1", reason="A test"),
        lambda: site.cli("restore", tmp_path / "backup.zip", "--replace"),
        lambda: (site.edit("  extra: {", "  more: {renamed_from: extra, "), site.edit("s: extra", "s: more")),
    ):
        before = statuses(project_cache)
        change()
        assert statuses(project_cache) == site.project.status() != before
