from datetime import UTC, datetime

import pytest
import time_machine

from mspp_dagster import Actor, Project, UsageError
from tests.site import names

MODEL = """
statuses: {completeness: [unknown, complete, incomplete], stage: [idle, checking]}
datasets: {raw: {file: raw.csv}, total: {}}
processes:
  add_up:
    reads: [raw]
    requires: {raw: {completeness: [unknown, complete]}}
    writes: [total]
    sql: SELECT sum(n) AS n FROM raw
  check:
    reads: [raw]
    python: checks:count
    on_start: {raw: {stage: checking}}
    on_result:
      0: {raw: {completeness: complete}}
      10: {raw: {completeness: incomplete}}
  accept: {kind: virtual, roles: [approver], sets: {total: {acceptance: accepted}}}
  archive: {kind: virtual, sets: {total: {acceptance: archival}}}
  reopen: {kind: virtual, requires: {total: {acceptance: archival}}, sets: {total: {acceptance: none}}}
"""

CHECKS = """
from mspp_dagster import Result

def count(ctx):
    return Result({1: 10, 2: 0}.get(len(ctx.read("raw")), 99))
"""


@pytest.fixture
def project(site):
    site.write("checks.py", CHECKS)
    site.write("raw.csv", "n\n1\n2\n")
    return site.model(MODEL)


def test_a_result_value_picks_the_statuses_and_the_check_runs_before_what_it_guards(site, project):
    site.write("raw.csv", "n\n1\n")
    report = project.update("total")
    assert names(report.ran) == ["check", "load_raw"]
    assert (
        report.waiting[0].reason == "the completeness of raw is incomplete, and must be unknown or complete"
    )

    site.write("raw.csv", "n\n1\n2\n")
    assert names(project.update().ran) == ["add_up", "check", "load_raw"]
    assert site.status("raw").own == {"completeness": "complete", "stage": "checking"}
    assert project.update().ran == []


def test_an_unlisted_result_value_fails_and_undoes_on_start(site, project):
    site.write("raw.csv", "n\n1\n2\n3\n")
    assert "result value 99" in project.update().failed[0].error
    assert site.status("raw").own == {"completeness": "unknown", "stage": "idle"}


def test_acceptance_survives_the_same_content_and_not_new_content(site, project):
    project.update()
    project.run("accept")
    site.write("raw.csv", "n\n3\n0\n")
    assert {ran.process: ran.changed for ran in project.update().ran}["add_up"] is False
    assert (site.status("total").version, site.status("total").acceptance) == (1, "accepted")

    site.write("raw.csv", "n\n3\n1\n")
    project.update()
    assert (site.status("total").version, site.status("total").acceptance) == (2, "none")
    assert [version.statuses for version in project.versions("total")] == [{"acceptance": "accepted"}, {}]


def test_only_a_process_that_names_archival_reopens_the_archive(site, project):
    project.update()
    project.run("archive")
    site.write("raw.csv", "n\n5\n5\n")
    project.update()
    assert project.run("accept").waiting[0].reason == "total is archival"
    assert (project.why("total")[0].held_back, project.why("total")[0].next) == (True, ["mspp run reopen"])

    project.run("reopen")
    assert (site.status("total").timeliness, site.status("total").held_back) == ("out_of_date", False)


def test_a_process_needs_one_of_its_roles_and_the_journal_names_who_ran_it(site, project):
    project.update()
    with Project.open(site.root, actor=Actor("clerk", frozenset({"editor"}))) as as_clerk:
        assert "needs the role approver" in as_clerk.run("accept").waiting[0].reason
    with Project.open(site.root, actor=Actor("head", frozenset({"approver"}))) as as_head:
        as_head.run("accept")
    approval = project.history("total")[-1]
    assert (approval.actor, approval.detail["after"], approval.detail["version"]) == ("head", "accepted", 1)


def test_a_disabled_process_waits_even_without_an_implementation(folder):
    project = folder.model("{datasets: {later: {}}, processes: {make: {writes: [later], enabled: false}}}")
    assert "enabled: false" in project.update().waiting[0].reason


def test_a_process_may_be_allowed_to_read_a_stale_source_and_its_result_says_so(folder):
    folder.write("raw.csv", "n\n1\n")
    project = folder.model("""
        datasets: {raw: {file: raw.csv}, draft: {}}
        processes:
          sketch:
            reads: [raw]
            requires: {raw: {timeliness: [current, out_of_date]}}
            writes: [draft]
            sql: FROM raw
    """)
    assert project.run("sketch").waiting[0].reason == "raw has no data yet"
    project.run("load_raw")
    folder.write("raw.csv", "")
    assert names(project.update().ran) == ["sketch"]
    assert (folder.status("draft").timeliness, project.update().ran) == ("probably_out_of_date", [])


def test_forgetting_the_period_does_not_approve_a_whole_series(folder):
    project = folder.model("""
        periods: {from: 2020, to: 2021}
        datasets: {raw: {file: "{period}.csv"}}
        processes: {accept: {kind: virtual, sets: {raw: {acceptance: accepted}}}}
    """)
    with pytest.raises(UsageError, match=r"-p 2020\.\.2021"):
        project.run("accept")


def test_periods_and_deadlines_follow_the_clock_in_the_projects_time_zone(folder):
    project = folder.model(
        """
        periods: {frequency: month, from: 2024-01}
        datasets: {raw: {file: "{period}.csv", deadline: 10d}}
        """,
        timezone="Europe/Warsaw",
    )

    def board(*moment):
        with time_machine.travel(datetime(*moment, tzinfo=UTC)):
            return {row.period: row.overdue for row in project.status()}

    assert board(2024, 1, 31, 22, 59) == {}
    assert board(2024, 1, 31, 23, 1) == board(2024, 2, 10, 22, 59) == {"2024-01": False}
    assert board(2024, 2, 10, 23, 1) == {"2024-01": True}
    folder.write("2024-01.csv", "n\n1\n")
    project.run("load_raw", "2024-01")
    assert board(2024, 3, 1, 0, 0) == {"2024-01": False, "2024-02": False}


def test_a_verdict_from_an_edited_check_opens_no_gate(site, project):
    project.update()
    site.edit("2: 0", "2: 1 / 0", "checks.py")
    site.edit("sum(n)", "sum(n) + 0")
    assert site.status("raw").own["completeness"] == "unknown"
    report = project.update()
    assert (names(report.failed), report.ran) == (["check"], [])
    assert report.waiting[0].reason == "check must judge the completeness of raw again"


def test_reordering_the_values_of_a_status_leaves_recorded_ones_alone(site, project):
    site.edit("[unknown, complete, incomplete]", "[complete, incomplete, unknown]")
    project.update()
    site.edit("[complete, incomplete, unknown]", "[incomplete, complete, unknown]")
    assert site.status("raw").own["completeness"] == "complete"


def test_renaming_an_archived_dataset_is_pointed_out(site, project):
    project.update()
    project.run("archive")
    site.edit("total", "sum_total")
    assert "total has accepted or archival data, but is no longer in the model" in site.cli("update").err
    assert site.cli("update").err == ""
