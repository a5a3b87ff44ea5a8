from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
import time_machine
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from mspp_dagster import Actor, Project
from mspp_dagster.assets.mirror import step_origin
from tests.platform import CHAIN, QUARTERS, build_chain


def versions(platform, dataset, partition):
    return [event.metadata["version"].value for event in platform.materializations(dataset, partition)]


def unsynced(platform):
    """Dagster's own opinion of what is stale."""
    graph, instance = platform.defs.resolve_asset_graph(), platform.instance
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    pairs = ((key, partition) for key in graph.get_all_asset_keys() for partition in QUARTERS.values())
    return {
        (key.path[0], partition)
        for key, partition in pairs
        if resolver.get_status(key, partition).value != "FRESH"
    }


def test_the_mirror_shows_every_build_once_and_in_order(folder, platform):
    project = build_chain(folder)
    platform.tick("mspp_mirror")
    for number in (2, 3):
        folder.write("flow_2014-Q1.csv", f"n\n{number}\n")
        project.update()
    folder.write("flow_2014-Q1.csv", "n\n4\n")
    platform.materialize("flow", "2014-01")
    platform.tick("mspp_deliveries")
    for _ in range(2):
        platform.tick("mspp_mirror")
    assert versions(platform, "flow", "2014-01") == [1, 2, 3, 4]
    assert (versions(platform, "total", "2014-01"), versions(platform, "total", "2014-04")) == (
        [1, 2, 3],
        [1],
    )


def test_a_mirror_that_dies_halfway_goes_on_without_a_duplicate_or_a_gap(folder, platform, monkeypatch):
    build_chain(folder)
    store, stored = dg.DagsterInstance.report_runless_asset_event, []

    def dying(instance, event):
        store(instance, event)
        stored.append(event)
        if len(stored) == 5:
            raise ConnectionError

    monkeypatch.setattr(dg.DagsterInstance, "report_runless_asset_event", dying)
    with pytest.raises(ConnectionError):
        platform.tick("mspp_mirror")
    platform.tick("mspp_mirror")
    assert len(stored) == len({(event.asset_key, event.partition) for event in stored}) == 16


def test_the_mirror_leaves_a_build_to_its_step_unless_that_has_died(folder, platform):
    build_chain(folder)
    run = platform.instance.create_run_for_job(platform.defs.resolve_job_def("mspp_checks"))
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    with Project.open(folder.root, actor=Actor("dagster", origin=step_origin(run.run_id, "flow"))) as step:
        step.run("load_flow")
    platform.tick("mspp_mirror")
    assert versions(platform, "flow", "2014-01") == [1]
    platform.instance.report_run_failed(run)
    platform.tick("mspp_mirror")
    assert versions(platform, "flow", "2014-01") == [1, 2]


def test_dagsters_own_staleness_agrees_with_mirrored_builds(folder, platform):
    project = build_chain(folder)
    folder.write("flow_2014-Q1.csv", "n\n1\n-1\n")
    project.update()  # The cleansed rows are the same, so nothing below them runs.
    folder.write("flow_2014-Q2.csv", "n\n2\n")
    project.run("load_flow")
    platform.tick("mspp_mirror")
    assert unsynced(platform) == {("clean", "2014-04")}


def test_a_stale_partition_is_marked_three_hops_away_with_its_cause(folder, platform):
    project = build_chain(folder, quiet="1h")
    platform.tick("mspp_staleness")
    assert [check.passed for check in platform.checks("report", "timeliness").values()] == [True] * 4
    assert platform.tick("mspp_staleness") == []

    folder.write("flow_2014-Q2.csv", "n\n2\n")
    platform.tick("mspp_staleness")
    stale = {
        key: check.description
        for key, check in platform.checks("report", "timeliness").items()
        if not check.passed
    }
    assert stale == {
        "2014-04": "report 2014-Q2 is probably out of date, because flow 2014-Q2 is out of date: "
        "the file flow_2014-Q2.csv has changed. Next: mspp update report -p 2014-Q2"
    }

    project.update()
    platform.tick("mspp_staleness")
    assert "Next: mspp run accept -p 2014-Q2" in platform.checks("total", "acceptance")["2014-04"].description
    project.run("accept", "2014-Q2")
    project.update()
    platform.tick("mspp_staleness")
    assert [check.passed for check in platform.checks("report", "timeliness").values()] == [True] * 4


def test_while_any_partition_is_stale_the_latest_result_is_a_failure(folder, platform):
    build_chain(folder, quiet="1h")
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    for _ in range(2):
        platform.tick("mspp_staleness")
        assert list(platform.checks("report", "timeliness"))[-1] == "2014-01"
        platform.materialize("report", "2014-10")


def test_a_long_catch_up_is_one_run(folder, platform):
    project = build_chain(folder)
    folder.edit("n > 0", "n > 0 AND true")
    folder.edit("sql: FROM total", "sql: SELECT n FROM total")
    folder.edit("columns: {n", "key: n, columns: {n")
    folder.edit("  report: {}", "  report: {}\n  extra: {}")
    folder.edit("processes:", "processes:\n  more: {writes: extra, sql: SELECT 1 AS n}")
    assert [run.job_def.name for run in platform.tick("mspp_staleness")] == ["mspp_catch_up"]
    assert {row.timeliness for row in project.status()} == {"current"}
    assert (versions(platform, "clean", "2014-01"), platform.tick("mspp_staleness")) == ([1, 1], [])


def test_an_overdue_period_fails_its_check_and_is_mailed_once(folder, platform, mail_server):
    folder.model(CHAIN, mail=mail_server.start().settings, quiet="1h")
    folder.write("flow_2014-Q1.csv", "n\n1\n")
    folder.project.update()
    for day, mails in ((20, 0), (21, 1), (22, 1)):
        with time_machine.travel(datetime(2014, 7, day, 12, tzinfo=UTC)):
            platform.tick("mspp_staleness")
            platform.tick("mspp_outbox")
        assert len(mail_server.received) == mails
        late = [key for key, check in platform.checks("flow", "overdue").items() if not check.passed]
        assert late == ["2014-04"] * mails
    assert mail_server.received[0]["Subject"] == "[project] flow 2014-Q2 is overdue"


def test_a_run_that_dies_is_mailed_and_not_launched_again_at_once(folder, platform):
    project = build_chain(folder)
    defs, instance = platform.defs, platform.instance
    run = instance.create_run_for_job(defs.resolve_job_def("mspp_catch_up"), tags={"mspp/unattended": "true"})
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    assert (platform.tick("mspp_deliveries"), platform.skipped) == ([], f"Run {run.run_id} is under way.")

    event = instance.report_run_failed(run, "Its process was killed.")
    context = dg.build_run_status_sensor_context("mspp_crashes", event, instance, run).for_run_failure()
    defs.resolve_sensor_def("mspp_crashes")(context, mspp=defs.resources["mspp"])
    assert "Its process was killed." in project.outbox()[-1].body
    assert (platform.tick("mspp_deliveries"), platform.requested()) == ([], set())


def test_a_lost_run_does_not_hold_up_automation_for_good(folder, platform):
    build_chain(folder)
    platform.instance.create_run_for_job(
        platform.defs.resolve_job_def("mspp_catch_up"), tags={"mspp/unattended": "true"}
    )
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=5)):
        assert len(platform.tick("mspp_deliveries")) == 1


def test_what_a_broken_edit_touches_is_not_shown_as_current(folder, platform):
    build_chain(folder)
    platform.tick("mspp_staleness")
    folder.edit("SELECT 60", "SELEC 60")
    platform.tick("mspp_staleness")
    shown = {name: platform.checks(name, "timeliness")["2014-01"] for name in ("clean", "total", "report")}
    assert [check.passed for check in shown.values()] == [True, False, False]
    assert shown["report"].description.endswith(
        "add_up was edited, and the model has errors. Next: mspp validate"
    )


def test_a_query_that_uses_the_clock_is_asked_for_on_the_next_day(folder, platform):
    project = build_chain(folder)
    folder.edit("+ 0", "+ year(today())::INT * 0")
    folder.write("flow_2014-Q4.csv", "n\n2\n")
    project.update()
    platform.tick("mspp_staleness")
    assert platform.requested() == set()
    with time_machine.travel(datetime.now(UTC) + timedelta(days=1)):
        platform.tick("mspp_staleness")
        shown = platform.checks("total", "timeliness")
        assert [shown[partition].passed for partition in ("2014-01", "2014-10")] == [True, False]
        assert "uses the clock" in shown["2014-10"].description
        assert platform.requested() == {("total", "2014-10")}
