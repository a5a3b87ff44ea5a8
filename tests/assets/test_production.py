import dagster as dg

from tests.control.approvals.test_releases import released, revise
from tests.control.processes.test_calendars import DAYS, feed
from tests.platform import QUIETLY


def run_job(platform, name, **config):
    job = platform.defs.resolve_job_def(f"mspp_{name}")
    config = QUIETLY | {"ops": {f"mspp_{name}_step": {"config": config}}}
    return job.execute_in_process(config, platform.instance, raise_on_error=False)


def test_partitions_follow_the_calendar_and_a_skipped_day_is_shown_as_such(folder, platform):
    feed(folder, missing=DAYS[1:2]).skip("feed", DAYS[1], reason="Outage")
    folder.edit("datasets:", "settings: {quiet: 0s}\ndatasets:")
    graph = platform.defs.resolve_asset_graph()
    assert graph.get(dg.AssetKey("feed")).partitions_def.get_partition_keys() == DAYS
    assert [run.success for run in platform.tick("mspp_deliveries")] == [True]
    assert folder.rows("week", "2024-W18") == [(34, 3)]
    assert platform.checks("feed", "timeliness")[DAYS[1]].description == "Current, and empty: Outage"
    assert all(result.passed for result in platform.checks("feed", "overdue").values())
    assert platform.materialize("clean", DAYS[2]).success


def test_an_open_ended_calendar_has_the_same_periods_in_dagster(folder, platform):
    project = folder.model("""
        periods: {frequency: day, from: 2024-12-21, weekdays: [mon, wed], except: [2025-01]}
        datasets:
          ended: {file: "{period}.csv"}
          ahead: {file: "{period}.csv", periods: {to: current+9}}
          months: {file: "{period}.csv", periods: {frequency: month, except: 2025-02}, deadline: -3d}
    """)
    graph = platform.defs.resolve_asset_graph()
    for name in ("ended", "ahead", "months"):
        keys = graph.get(dg.AssetKey(name)).partitions_def.get_partition_keys()
        assert set(keys) >= {row.period for row in project.status(name)}
        assert "2025-01-06" not in keys
        assert "2025-02" not in keys


def test_a_check_names_the_releases_and_jobs_try_and_reproduce(folder, platform):
    released(folder)
    revise(folder)
    platform.tick("mspp_staleness")
    shown = platform.checks("total", "in_a_release")["2020"]
    assert (shown.passed, shown.description) == (False, "Version 2 is in place. Version 1 is flash.")
    assert list(platform.defs.resources["mspp"].read("total", "2020", "flash").n.sort_values()) == [10, 20]
    assert run_job(platform, "reproduce", dataset="total", release="flash").success

    folder.edit("sum(n)", "2 * sum(n)")
    (output,) = [event for event in run_job(platform, "trial").all_events if event.is_successful_output]
    largest = output.step_output_data.metadata["largest changes"].records[0].data
    assert (largest["record"], largest["before"], largest["after"]) == ("shop=b", "20", "40")
    assert folder.status("total", 2020).version == 2
