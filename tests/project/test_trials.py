import pytest

from tests.dq.sites import MAIL, deliver, survey
from tests.site import names

GATED = """\
  accept: {kind: virtual, sets: {total: {acceptance: accepted}}}
  archive: {kind: virtual, sets: {total: {acceptance: archival}}}
  report:
    reads: total
    requires: {total: {acceptance: [accepted, archival]}}
    writes: doubled
    sql: SELECT 2 * n AS n FROM total
    notify: a@example.org
"""


@pytest.fixture
def project(site):
    project = survey(site, actions=[MAIL])
    site.edit("processes:\n", f"  doubled: {{}}\nprocesses:\n{GATED}")
    project.update()
    project.run("accept", 2024)
    project.run("archive", "2024-01")
    project.update()
    return project


def everything(site):
    project = site.project
    files = sorted(path for path in (site.root / ".mspp").rglob("*") if path.is_file())
    return (
        project.status(),
        project.history(),
        project.outbox(everything=True),
        project.dq.report(history=True),
        files,
    )


def test_an_edit_is_tried_past_approvals_and_nothing_is_kept(site, project):
    site.edit("count(*) AS n", "count(*) + 1 AS n")
    before = everything(site)
    trial = site.cli("update", "--trial", "--json").json
    assert [
        (move["dataset"], move["period"], move["acceptance"], move["figures"][0]["after"])
        for move in trial["moves"]
    ] == [
        *(("total", "2024-02", "accepted", 101), ("doubled", "2024-02", "none", 202)),
        *(("total", "2024-03", "accepted", 101), ("doubled", "2024-03", "none", 202)),
    ]
    assert (trial["held_back"], trial["waiting"]) == ([{"dataset": "total", "period": "2024-01"}], [])
    assert len(project.trial(archived=True).moves) == 6
    assert names(project.trial("total", period="2024-02").report.ran) == ["add_up 2024-02"]
    assert "total 2024-02 (accepted): its one row changed" in site.cli("update", "--trial").out
    assert everything(site) == before


def test_a_candidate_file_shows_the_rows_and_the_assessments_that_would_move(site, project, tmp_path):
    good = (site.root / "sales_2024-02.csv").read_text()
    deliver(site, "2024-02", bad=10, rows=50)
    candidate = (site.root / "sales_2024-02.csv").rename(tmp_path / "sales_2024-02.csv")
    site.write("sales_2024-02.csv", good)
    before = everything(site)
    trial = project.trial(files={"sales": candidate})
    sales, _, doubled = trial.moves
    assert (len(sales.changed), len(sales.removed), next(iter(doubled.totals))["change"]) == (10, 50, -100)
    assert [
        (assessment.period, assessment.before, assessment.after, assessment.value_after)
        for assessment in trial.assessments
    ] == [("2024-02", "normal", "critical", 0.8)]
    candidate = candidate.rename(tmp_path / "candidate.csv")
    printed = site.cli("update", "--trial", "--file", f"sales={candidate}", "-p", "2024-03").out
    assert "sales 2024-03: 10 rows changed, 0 added, 50 removed" in printed
    assert "code: A -> X" in printed
    assert everything(site) == before


def test_a_trial_that_fails_says_so(site, project):
    site.edit("count(*) AS n", "error('no') AS n")
    assert (
        site.cli("update", "--trial").code,
        [event for event in project.history() if event.event == "failed"],
    ) == (1, [])
