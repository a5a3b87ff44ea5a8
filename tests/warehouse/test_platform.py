"""The platform watches itself, and Dagster keeps the warehouse loaded."""

import os
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from mspp_dagster.model.definitions import Collection
from tests.warehouse.logs import HEADER, LOG, csv, rows
from tests.warehouse.test_batches import append

MODEL = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q2}
datasets:
  regions: {periods: none, file: regions.csv}
  births: {file: "births_{period}.csv", columns: {n: integer}}
  deaths: {file: "deaths_{period}.csv"}
  balance: {}
  rates: {deadline: 30d}
processes:
  prepare: {reads: [births, deaths, regions], writes: balance, sql: FROM births}
  accept: {kind: virtual, sets: {balance: {acceptance: accepted}}}
  compute: {reads: balance, requires: {balance: {acceptance: [accepted]}}, writes: rates, sql: FROM balance}
workflows:
  mspp: {phases: {Collect: [load_*], Process: [prepare], Analyse: [accept, compute]}}
"""
DAY = 86_400


def produce_late(site):
    project = site.model(MODEL)
    site.write("regions.csv", "code\n02\n")
    for (month, day), files in {
        (4, 6): {"deaths": "n\n1\n"},
        (4, 21): {"births": "n\nx\n"},
        (4, 24): {"births": "n\n1\n2\n"},
        (5, 4): {},
        (5, 6): {},
    }.items():
        with time_machine.travel(datetime(2014, month, day, tzinfo=UTC), tick=False):
            for name, text in files.items():
                site.write(f"{name}_2014-Q1.csv", text)
            project.run("accept", "2014-Q1") if (month, day) == (5, 4) else project.update()
    return project


def test_the_critical_path_says_why_a_quarter_was_late(site):
    found = produce_late(site).events.why("2014Q1")
    assert (found.dataset, found.seconds_late, found.unbuilt) == ("rates", 5 * DAY, [])
    assert found.seconds == {
        "delivery": 20 * DAY,
        "failure": 3 * DAY,
        "approval": 10 * DAY,
        "idle": 2 * DAY,
        "work": 0,
    }
    assert [(leg.process, leg.rows) for leg in found.path if leg.cause == "work"] == [
        ("load_births", 2),
        ("prepare", 2),
        ("accept", None),
        ("compute", 2),
    ]
    assert "5d 0h late" in site.cli("events", "why", "-p", "2014-Q1").out
    assert "still lacks births" in site.cli("events", "why", "-p", "2014-Q2").err
    assert site.cli("events", "why", "-p", "2019-Q1").code == 2


def test_the_journal_is_a_workflow_that_is_caught_up_before_every_report(site):
    project = produce_late(site)
    report = project.events.report("mspp")
    assert (report.instances, report.mean_instance_seconds, report.rejected) == (1, 30 * DAY, 0)
    assert [(task.task, task.completed, task.aborted) for task in report.tasks][2] == ("load_births", 1, 1)
    assert [(row["by"]["phase"], row["steps"]) for row in project.events.measures("mspp", by=["phase"])] == [
        ("Analyse", 2),
        ("Collect", 3),
        ("Process", 1),
    ]
    assert rows(project.events, "SELECT sum(value::INT) FROM event_attribute WHERE name = 'rows'") == [(7,)]

    site.write("deaths_2014-Q2.csv", "n\n1\n")
    project.update()
    with project.session().ledger.transaction() as changes:
        for _ in range(2):
            changes.note(None, "of a later release", Collection("deaths", "2014-Q2"), anything=[1])
    assert site.cli("events", "report", "mspp", "--json").json["instances"] == 2
    lifecycles = [event["lifecycle"] for event in project.events.timeline("mspp", "2014-Q2").events]
    assert lifecycles == ["start", "statistics", "complete", "checkpoint", "checkpoint"]


def test_a_long_term_run_stays_open_through_a_failed_finish(folder):
    project = folder.model(
        "datasets: {a: {file: a.csv, columns: {n: integer}}}\nprocesses: {collect: {kind: external, "
        "writes: a}}"
    )
    project.start("collect")
    folder.write("a.csv", "n\nx\n")
    assert (len(project.finish("collect").failed), project.events.report("mspp").tasks[0].open) == (1, 1)
    project.cancel("collect")
    assert project.events.report("mspp").tasks[0].aborted == 1


def test_the_sensor_follows_streams_and_launches_a_run_for_a_file(folder, platform):
    import dagster as dg

    sources = '{live: {follow: live.csv}, drop: {file: "in/*.csv"}}'
    events = folder.model(f"workflows: {{w: {{log: {LOG}, sources: {sources}}}}}", quiet="0s").events
    defs = platform.defs

    def tick():
        with dg.build_sensor_context(
            platform.instance, definitions=defs, resources=defs.resources
        ) as context:
            return defs.resolve_sensor_def("mspp_events").evaluate_tick(context)

    append(folder.root / "live.csv", csv([("1", "A", 0, "")]))
    assert [event.metadata["events"].value for event in tick().asset_events] == [1]
    assert (tick().asset_events, tick().run_requests) == ([], [])

    folder.write("in/a.csv", csv([("2", "A", 0, "")]))
    (request,) = tick().run_requests
    assert platform.materialize(request.asset_selection, defs=defs).success
    assert (events.report("w").events, tick().run_requests) == (2, [])
    folder.write("in/b.csv", HEADER.replace("case", "box"))
    assert tick().run_requests[0].run_key != request.run_key
    assert not platform.materialize(request.asset_selection, defs=defs).success


JUDGED = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q1}
datasets:
  births: {file: "births_{period}.csv", columns: {r: text, n: integer}, key: [r]}
  deaths: {file: "deaths_{period}.csv", columns: {n: integer}}
  balance: {}
processes:
  prepare: {reads: [births, deaths], writes: balance, sql: FROM births}
quality:
  records:
    reads: births
    rules: {positive: n > 0}
    dimensions: {accuracy: {metric: positive.failed, assess: {normal: [0, 0], critical: [1, 100]}}}
"""


@pytest.mark.parametrize(
    ("remedy", "days"),
    [
        ("waiver", {"delivery": 2, "approval": 7, "idle": 2}),
        ("correction", {"delivery": 2, "approval": 7, "idle": 2}),
        ("skip", {"delivery": 9, "idle": 2}),
    ],
)
def test_the_wait_for_a_remedy_is_not_idle_time(folder, remedy, days):
    def on(day):
        return time_machine.travel(datetime(2014, 4, day, tzinfo=UTC), tick=False)

    project, quarter = folder.model(JUDGED), ("-p", "2014-Q1", "--reason", "Confirmed")
    with on(3):
        folder.write("births_2014-Q1.csv", f"r,n\na,{1 if remedy == 'skip' else -1}\n")
        if remedy != "skip":
            folder.write("deaths_2014-Q1.csv", "n\n1\n")
        project.update()
    with on(10):
        command = {
            "waiver": ("dq", "waive", "births"),
            "correction": ("correct", "births", "--key", "r=a", "--set", "n=1"),
            "skip": ("skip", "deaths"),
        }[remedy]
        assert folder.cli(*command, *quarter).code == 0
        project.dq.assess()
    with on(12):
        project.update()
    found = project.events.why("2014-Q1")
    assert {cause: seconds / DAY for cause, seconds in found.seconds.items() if seconds} == days
    assert (found.dataset, project.events.report("mspp").rejected) == ("balance", 0)


def test_the_time_after_a_file_arrived_is_the_offices(folder):
    project = folder.model(JUDGED)
    folder.write("deaths_2014-Q1.csv", "n\n1\n")
    folder.write("births_2014-Q1.csv", "r,n\na,1\n")
    arrived = datetime.now(UTC)
    # As `cp -p` would leave it. The supplier saved it long before it came.
    os.utime(folder.root / "births_2014-Q1.csv", (1.4e9, 1.4e9))
    with time_machine.travel(arrived + timedelta(days=3), tick=False):
        project.update()
    delivery, idle, work = project.events.why("2014-Q1", "births").path
    assert (delivery.cause, idle.cause, work.cause) == ("delivery", "idle", "work")
    assert idle.seconds == pytest.approx(3 * DAY, abs=5)


@pytest.mark.parametrize(
    ("mishap", "days"),
    [
        ("bad file", {"failure": 2, "idle": 4}),
        ("correction", {"approval": 5}),  # A correction is loaded as it is made.
        ("external", {"idle": 4}),
    ],
)
def test_the_office_has_the_time_since_the_file_that_it_used(folder, mishap, days):
    today = datetime.now(UTC)

    def on(day):
        return time_machine.travel(today + timedelta(days=day), tick=False)

    def deliver(day, value):
        folder.write("births_2014-Q1.csv", f"r,n\na,{value}\n")
        os.utime(folder.root / "births_2014-Q1.csv", (today.timestamp() + day * DAY,) * 2)

    external = "processes:\n  collect: {kind: external, writes: births}"
    project = folder.model(JUDGED.replace("processes:", external) if mishap == "external" else JUDGED)
    with on(2):
        deliver(1, "x" if mishap == "bad file" else 1)
        project.start("collect", "2014-Q1") if mishap == "external" else project.update()
    with on(6 if mishap == "correction" else 4):
        if mishap == "correction":
            change = ("--key", "r=a", "--set", "n=2", "--reason", "Confirmed")
            assert folder.cli("correct", "births", "-p", "2014-Q1", *change).code == 0
        else:
            deliver(4, 2)
    with on(10 if mishap == "correction" else 8):
        project.finish("collect", "2014-Q1") if mishap == "external" else project.update()
    found = project.events.why("2014-Q1", "births", latest=True)
    spent = {cause: round(seconds / DAY, 3) for cause, seconds in found.seconds.items() if seconds}
    assert spent.pop("delivery") > 0
    assert spent == days
    assert sum(found.seconds.values()) == pytest.approx((found.ready - found.period_ended).total_seconds())
