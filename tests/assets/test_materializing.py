import dagster as dg
import pytest

from tests import us_counties
from tests.platform import QUIETLY, build_chain


def results(run):
    return {
        check.check_name: (check.passed, check.description) for check in run.get_asset_check_evaluations()
    }


def messages(platform, run):
    return "\n".join(entry.user_message for entry in platform.instance.all_logs(run.run_id))


@pytest.mark.parametrize(("archive", "expected"), [(False, 336_806_231), (True, 336_755_448)])
def test_the_county_balance_by_materializing(folder, platform, archive, expected):
    def materialize_all():
        steps = [("estimates", None), ("balance", "2020")]
        steps += [(name, str(year)) for year in (2021, 2022, 2023) for name in ("flows", "balance")]
        assert all(platform.materialize(*step).success for step in steps)

    us_counties.set_up(folder)
    materialize_all()
    assert us_counties.population(folder, 2023) == 334_914_895
    for process in ("accept_balance", "archive_balance") if archive else ():
        folder.project.run(process, 2021)
    us_counties.deliver(folder, 2024)
    materialize_all()
    assert us_counties.population(folder, 2023) == expected


def test_a_materialization_describes_its_version(folder, platform):
    build_chain(folder)
    folder.write("flow_2014-Q2.csv", "n,note\n9007199254740993,<b>*text*\n")
    run = platform.materialize("flow", "2014-04")
    (event,) = run.get_asset_materialization_events()
    metadata = event.materialization.metadata
    assert [metadata[name].value for name in ("period", "version", "dagster/row_count")] == ["2014-Q2", 2, 1]
    assert [
        (column.name, column.type, column.description)
        for column in metadata["dagster/column_schema"].value.columns
    ] == [
        ("n", "BIGINT", "People"),
        ("note", "VARCHAR", None),
    ]
    assert metadata["preview"].records[0].data == {"n": "9007199254740993", "note": "<b>*text*"}
    assert all(passed for passed, _ in results(run).values())
    assert folder.project.history("flow")[-1].actor == "dagster"


def test_a_needless_materialization_repeats_the_data_version_and_writes_nothing(folder, platform):
    project = build_chain(folder)
    project.run("archive", "2014-Q1")
    before = project.history(), folder.stored_files()
    for partition in ("2014-01", "2014-04"):
        assert platform.materialize("total", partition).success
        assert (
            len(
                {
                    event.tags["dagster/data_version"]
                    for event in platform.materializations("total", partition)
                }
            )
            == 1
        )
        assert platform.checks("total", "timeliness")[partition].passed
    assert (project.history(), folder.stored_files()) == before


def test_a_refusal_writes_nothing_fails_nothing_and_says_what_to_do(folder, platform):
    project = build_chain(folder)
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    project.update()
    before = project.history()
    run = platform.materialize("report", "2014-01")
    assert (run.success, run.get_asset_materialization_events(), project.history()) == (True, [], before)
    assert results(run)["requirements"] == (
        False,
        "publish 2014-Q1 waits: total 2014-Q1 is not accepted. Next: mspp run accept -p 2014-Q1",
    )
    status = platform.instance.get_status_by_partition(
        dg.AssetKey("report"), ["2014-01"], platform.defs.assets[3].partitions_def
    )
    assert status["2014-01"].value == "MATERIALIZED"


def test_dagster_cannot_finish_an_external_process(folder, platform):
    folder.write("a.csv", "n\n1\n")
    project = folder.model("datasets: {a: {file: a.csv}}\nprocesses: {collect: {kind: external, writes: a}}")
    assert "Next: mspp start collect" in results(platform.materialize("a"))["requirements"][1]
    project.start("collect")
    assert "Next: mspp finish collect" in results(platform.materialize("a"))["requirements"][1]
    assert (folder.status("a").version, platform.requested()) == (None, set())


def test_running_only_the_checks_builds_nothing(folder, platform):
    build_chain(folder)
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    only = {dg.AssetCheckKey(dg.AssetKey("flow"), "timeliness")}
    job = platform.defs.resolve_implicit_global_asset_job_def().get_subset(
        asset_selection=set(), asset_check_selection=only
    )
    run = job.execute_in_process(QUIETLY, platform.instance, tags={"dagster/partition": "2014-01"})
    assert (results(run)["timeliness"][0], folder.status("flow", "2014-Q1").version) == (False, 1)


SPLIT = """
statuses: {checked: [unknown, good]}
datasets: {raw: {file: raw.csv}, a: {}, b: {}}
processes:
  check: {reads: raw, python: "steps:check", sets: {raw: {checked: good}}}
  split: {reads: raw, requires: {raw: {checked: good}}, writes: [a, b], python: "steps:split"}
"""
STEPS = """
def check(ctx): ...

def split(ctx):
    print("splitting")
    ctx.progress(1, 1, "all regions")
    return {"a": ctx.read("raw"), "b": ctx.read("raw")}
"""


def test_checks_run_first_other_targets_show_and_the_log_arrives(folder, platform):
    folder.write("steps.py", STEPS)
    folder.write("raw.csv", "n\n1\n")
    folder.model(SPLIT).run("load_raw")
    run = platform.materialize("a")
    assert [len(platform.materializations(name)) for name in ("raw", "a", "b")] == [1, 1, 1]
    assert all(text in messages(platform, run) for text in ("split: splitting", "split: 100% all regions"))


def test_a_failure_fails_the_run_and_is_mailed_once_to_each_person(folder, platform, mail_server):
    build_chain(folder, mail=mail_server.start().settings)
    folder.edit("FROM total", "SELECT error('no luck') FROM total")
    mail_server.received.clear()
    run = platform.materialize("report", "2014-01")
    assert (run.success, "no luck" in run.get_step_failure_events()[0].event_specific_data.error.message) == (
        False,
        True,
    )
    assert sorted((mail["To"], mail["Subject"]) for mail in mail_server.received) == [
        (address, "[project] publish 2014-Q1 failed")
        for address in ("owner@example.org", "readers@example.org")
    ]


def test_a_process_with_two_targets_fails_once_and_its_mail_quotes_no_record(folder, platform):
    project = folder.model("""
        owners: ["o'brien@example.org"]
        datasets: {a: {}, b: {}}
        processes: {both: {writes: [a, b], sql: {a: SELECT 1, b: "SELECT 'Kowalski'::INT"}}}
    """)
    assert not platform.materialize(["a", "b"]).success
    (mail,) = project.outbox()
    assert ("Could not convert string" in mail.body, "Kowalski" in mail.body) == (True, False)
    assert len(project.log("both", last=None)) == 1
