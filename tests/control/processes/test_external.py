import pytest

from mspp_dagster import UsageError

MODEL = """
statuses: {stage: [idle, in_field, partial]}
datasets:
  frame: {file: frame.csv}
  answers: {file: answers.csv, columns: {n: integer}}
  total: {}
processes:
  survey:
    kind: external
    reads: [frame]
    writes: [answers]
    on_start: {answers: {stage: in_field}}
    on_result: {0: {answers: {stage: idle}}, 5: {answers: {stage: partial}}}
  add_up: {reads: [answers], writes: [total], sql: SELECT sum(n) AS n FROM answers}
"""


@pytest.fixture
def project(site):
    """Surveyed once, and started again."""
    site.write("frame.csv", "n\n1\n")
    site.write("answers.csv", "n\n1\n")
    project = site.model(MODEL)
    assert project.update().waiting[0].next == "mspp start survey"
    project.start("survey")
    project.finish("survey")
    project.update()
    project.start("survey")
    return project


def test_while_it_is_open_its_targets_and_their_dependants_are_probably_out_of_date(site, project):
    assert site.timeliness() == {
        "frame": "current",
        "answers": "probably_out_of_date",
        "total": "probably_out_of_date",
    }
    assert site.status("answers").own == {"stage": "in_field"}
    assert project.why("total")[0].next == ["mspp finish survey"]


def test_cancelling_restores_everything(site, project):
    project.cancel("survey")
    assert (set(site.timeliness().values()), site.status("answers").own) == ({"current"}, {"stage": "idle"})
    assert site.cli("cancel", "survey").code == site.cli("finish", "survey").code == 3


def test_a_missing_or_bad_file_leaves_it_open(site, project):
    (site.root / "answers.csv").unlink()
    assert project.finish("survey").waiting[0].reason == "answers.csv has not arrived"
    site.write("answers.csv", "n\n12o\n")
    error = project.finish("survey").failed[0].error
    assert error.startswith('answers.csv, line 2, column n: "12o" is not an integer.')
    assert error.endswith("Version 1 is still in place.")

    site.write("answers.csv", "n\n120\n")
    project.finish("survey", result=5)
    assert (site.rows("answers"), site.status("answers").own) == ([(120,)], {"stage": "partial"})


def test_its_sources_are_those_at_the_start(site, project):
    site.write("frame.csv", "n\n2\n")
    project.update()
    project.finish("survey")
    assert site.status("answers").timeliness == "out_of_date"


def test_a_file_replaced_afterwards_is_out_of_date_and_waits_for_a_person(site, project):
    project.finish("survey")
    site.write("answers.csv", "n\n7\n")
    assert (project.update().ran, site.status("answers").timeliness) == ([], "out_of_date")


def test_the_verbs_do_not_mix(site, project):
    assert site.cli("run", "survey").code == 3
    with pytest.raises(UsageError, match="not an external process"):
        project.start("add_up")
    with pytest.raises(UsageError, match="no result value 7"):
        project.finish("survey", result=7)


def test_a_renamed_process_can_still_be_finished(site, project):
    site.edit("  survey:", "  census:")
    assert project.why("total")[0].next == ["mspp finish census"]
    assert len(project.finish("census").ran) == 1


@pytest.mark.parametrize(
    "edited", [MODEL.replace("answers", "replies"), "datasets: {answers: {file: answers.csv}}"]
)
def test_a_run_that_the_model_no_longer_knows_can_be_cancelled(site, project, edited):
    site.model(edited)
    assert project.update().warnings[0].endswith("Next: mspp cancel survey")
    assert site.cli("cancel", "survey").code == 0
    assert project.update().warnings == []


ARCHIVE = """
datasets: {x: {file: x.csv}, review: {file: review.csv}}
processes:
  look: {kind: external, reads: [x], writes: [review], on_start: {x: {acceptance: none}}}
  accept: {kind: virtual, sets: {x: {acceptance: accepted}}}
  archive: {kind: virtual, sets: {x: {acceptance: archival}}}
"""


def test_an_open_run_is_no_way_into_the_archive(site):
    site.write("x.csv", "n\n1\n")
    site.write("review.csv", "n\n1\n")
    project = site.model(ARCHIVE)
    project.update()
    project.start("look")
    project.run("archive")
    assert (site.status("x").acceptance, project.run("accept").ran) == ("archival", [])

    site.write("x.csv", "n\n2\n")
    site.edit("reads: [x], writes: [review]", "writes: [review, x]")
    assert "has gained a target" in project.finish("look").waiting[0].reason
    assert (site.status("x").acceptance, site.rows("x")) == ("archival", [(1,)])
