import pytest

from mspp_dagster import DataError, UsageError

MODEL = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q2}
datasets:
  one: {file: "in/one_{period}.csv", columns: {n: integer}}
  many: {file: "in/{period}/*"}
  split: {file: split.csv, period_column: q}
  total: {}
processes:
  add_up: {reads: one, writes: total, sql: SELECT sum(n) AS n FROM one}
"""


@pytest.fixture
def project(folder):
    folder.write("in/one_2014-Q1.csv", "n\n1\n")
    folder.write("split.csv", "q,n\n2014-Q1,1\n2014-Q2,2\n")
    folder.model(MODEL).update()
    return folder.project


def test_a_preview_names_what_would_be_invalidated_and_changes_nothing(folder, project):
    before = project.history(), project.status()
    found = project.deliver("one", "2014-Q1", file=folder.write("x.csv", "n\n5\n"), dry_run=True)
    assert [(affected.dataset, affected.period) for affected in found.impact] == [("total", "2014-Q1")]
    assert (project.history(), project.status()) == before


def test_a_delivery_keeps_the_file_that_it_replaces(folder, project):
    project.deliver("one", "2014-Q1", file=folder.write("x.CSV", "n\n5\n"))
    project.update()
    assert folder.rows("total", "2014-Q1") == [(5,)]
    assert [path.read_text() for path in (folder.root / "in/.replaced").iterdir()] == ["n\n1\n"]


def test_a_bad_file_replaces_nothing(folder, project):
    with pytest.raises(DataError, match=r'^x.csv, line 2, column n: "12o" is not an integer'):
        project.deliver("one", "2014-Q1", file=folder.write("x.csv", "n\n12o\n"))
    with pytest.raises(UsageError, match="another kind of file"):
        project.deliver("one", "2014-Q1", file=folder.write("x.xlsx", ""))
    assert (folder.root / "in/one_2014-Q1.csv").read_text() == "n\n1\n"


@pytest.mark.parametrize(
    "name",
    ["../../mspp.yaml", "a/b.csv", ".hidden.csv", "code.py", "code.py.", "run.pl", "tool", "a\\b.csv", ""],
)
def test_a_senders_name_for_a_file_leads_nowhere_else(folder, project, name):
    with pytest.raises(UsageError):
        project.deliver("many", "2014-Q1", file=folder.write("x.csv", "n\n1\n"), sent_as=name or "\0.csv")
    assert not (folder.root / "in/2014-Q1").exists()


def test_one_of_many_files_joins_the_others(folder, project):
    for name in ("north.csv", "south.csv"):
        project.deliver("many", "2014-Q1", file=folder.write(name, "n\n1\n"))
    project.update()
    assert len(folder.rows("many", "2014-Q1")) == 2


def test_a_file_of_many_periods_shows_each_one_that_it_changes(folder, project):
    found = project.deliver("split", "2014-Q1", file=folder.write("x.csv", "q,n\n2014-Q1,1\n2014-Q2,3\n"))
    assert found.changed == [("split", "2014-Q2")]
    with pytest.raises(DataError, match="has lost 2014-Q2"):
        project.deliver("split", "2014-Q1", file=folder.write("x.csv", "q,n\n2014-Q1,1\n"))


def test_a_file_that_could_not_be_tried_is_not_said_to_change_nothing(folder):
    project = folder.model("""
        datasets: {a: {file: a.csv}, b: {file: b.csv}, total: {}}
        processes:
          collect: {kind: external, writes: [a, b]}
          add_up: {reads: a, writes: total, sql: SELECT sum(n) AS n FROM a}
    """)
    first = project.deliver("a", file=folder.write("x.csv", "n\n1\n"))
    assert first.untried == "b.csv has not arrived"
    assert "total" in [affected.dataset for affected in first.impact]
    assert project.deliver("b", file=folder.write("x.csv", "n\n1\n")).untried is None
