import pytest

from mspp_dagster import Project
from mspp_dagster.work.items import Actor

MODEL = """
datasets:
  source: {file: source.csv, key: [k], columns: {k: text, n: integer}}
  outside: {file: outside.csv}
  total: {}
processes:
  collect: {kind: external, writes: outside}
  add_up: {reads: [source, outside], writes: total, sql: SELECT sum(n) AS n FROM source}
  accept_source: {kind: virtual, reads: source, sets: {source: {acceptance: accepted}}}
  accept: {kind: virtual, reads: total, four_eyes: true, sets: {total: {acceptance: accepted}}}
"""


@pytest.fixture
def acting(site):
    site.model(MODEL)
    site.write("source.csv", "k,n\na,1\n")
    site.write("outside.csv", "m\n1\n")
    with Project.open(site.root) as project:

        def act(name):
            project.actor = Actor(name)
            return project

        act("starter").start("collect")
        act("finisher").finish("collect")
        act("loader").update("source")
        yield act


def refusal(project):
    return "".join(wait.reason for wait in project.run("accept").waiting)


def test_whoever_had_a_hand_in_the_data_cannot_approve_it(site, acting):
    acting("uploader").deliver("source", file=site.write("new.csv", "k,n\na,2\n"))
    acting("loader").update("source")
    acting("corrector").correct("source", key={"k": "a"}, values={"n": "3"}, reason="A test")
    acting("builder").update()
    assert refusal(acting("Builder")) == "Builder built total, so someone else must approve it"
    for name, deed in [("uploader", "delivered source"), ("corrector", "corrected source")]:
        assert deed in refusal(acting(name))
    for name in ("starter", "finisher"):
        assert "collected outside" in refusal(acting(name))
    assert (refusal(acting("loader")), site.status("total").acceptance) == ("", "accepted")


def test_a_name_has_no_letter_case_beyond_ascii_either(acting):
    acting("Éditeur").update()
    assert ["built total" in refusal(acting(name)) for name in ("Éditeur", "éditeur")] == [True, True]


def test_work_that_someone_has_approved_since_does_not_count(site, acting):
    acting("corrector").correct("source", key={"k": "a"}, values={"n": "3"}, reason="A test")
    acting("builder").update()
    acting("builder").run("accept_source")
    assert refusal(acting("corrector")) == ""


def test_an_approval_holds_only_for_the_version_that_was_seen(site, acting):
    acting("builder").update()
    site.write("source.csv", "k,n\na,2\n")
    acting("builder").update()
    output = site.cli("run", "accept", "--version", 1)
    assert (output.code, site.status("total").acceptance) == (3, "none")
    assert "total has changed since you saw it: it has version 2 now" in output.err
    assert site.cli("run", "accept", "--version", 2, "--comment", "Checked").code == 0
    assert "comment: Checked" in site.cli("history", "accept").out
