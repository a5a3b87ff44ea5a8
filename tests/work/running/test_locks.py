import json
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import time_machine

from tests.site import names, wait_until

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")

MODEL = """
statuses: {stage: [idle, busy]}
datasets:
  source: {file: source.csv}
  result: {}
  total: {}
processes:
  compute:
    reads: [source]
    writes: [result]
    python: steps:compute
    on_start: {source: {stage: busy}}
    sets: {source: {stage: idle}}
  add_up: {reads: [result], writes: [total], sql: SELECT sum(n) AS n FROM result}
  accept: {kind: virtual, sets: {result: {acceptance: accepted}}}
"""

STEPS = """
import os, time

def compute(ctx):
    frame = ctx.read("source")
    with open("calls", "a") as calls:
        print(os.getpid(), file=calls)
    while os.path.exists("hold"):
        time.sleep(0.02)
    return frame
"""


@pytest.fixture
def held(site):
    """A project at version 1, and an update that is in the middle of computing version 2."""
    site.model(MODEL)
    site.write("steps.py", STEPS)
    site.write("source.csv", "n\n1\n")
    site.project.update()
    site.write("source.csv", "n\n2\n")
    site.write("hold", "")
    with site.spawn("update", "--json") as update:
        try:
            wait_until(lambda: len(calls(site)) == 2)
            yield update
        finally:
            update.kill()


def calls(site):
    return (site.root / "calls").read_text().split()


def release(site):
    (site.root / "hold").unlink()


def test_a_collection_that_is_being_written_is_not_run_again(site, held):
    refused = site.cli("run", "compute", "--force")
    assert (refused.code, "it is locked" in refused.err) == (3, True)
    assert site.cli("run", "accept").code == 3
    assert site.project.update().ran == []
    assert site.status("source").own == {"stage": "busy"}
    assert site.rows("result") == [(1,)]

    release(site)
    assert held.wait() == 0
    assert (len(calls(site)), site.rows("total")) == (2, [(2,)])


def test_racing_updates_run_each_collection_once(site):
    site.model("""
        periods: {frequency: month, from: 2020-01, to: 2021-12}
        datasets: {a: {}, b: {}, c: {}}
        processes:
          make_a: {writes: [a], sql: "SELECT {{ period.month }} AS n, sum(i) AS s FROM range(2000000) t(i)"}
          make_b: {reads: [a], writes: [b], sql: FROM a}
          make_c: {reads: [a, b], writes: [c], sql: SELECT a.n + b.n AS n FROM a CROSS JOIN b}
    """)
    racers = [site.spawn("update", "--json") for _ in range(3)]
    outputs = [racer.communicate() for racer in racers]
    assert [racer.returncode for racer in racers] == [0, 0, 0], outputs
    ran = [(run["process"], run["period"]) for out, _ in outputs for run in json.loads(out)["ran"]]
    assert len(ran) == len(set(ran)) == 72
    assert set(site.timeliness().values()) == {"current"}


def test_a_source_that_changes_during_a_run_leaves_the_result_out_of_date(site, held):
    site.write("source.csv", "n\n3\n")
    assert names(site.project.run("load_source").ran) == ["load_source"]
    release(site)
    held.wait()
    assert (site.rows("result"), site.status("result").timeliness) == ([(2,)], "out_of_date")
    site.project.update()
    assert site.rows("total") == [(3,)]


def test_the_next_update_recovers_from_a_killed_one(site, held):
    held.kill()
    held.wait()
    child = int(calls(site)[1])
    wait_until(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie")
    assert (site.rows("result"), site.status("source").own) == ([(1,)], {"stage": "idle"})

    release(site)
    assert names(site.project.update().ran) == ["add_up", "compute"]
    assert "abandoned" in [event.event for event in site.project.history("compute")]
    assert list((site.root / ".mspp" / "tmp").iterdir()) == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_update_cancels_its_runs(site, held, how):
    held.send_signal(how)
    assert held.wait() == 130
    assert "Traceback" not in held.stderr.read()
    assert [run.state for run in site.project.log("compute")] == ["cancelled"]
    assert site.status("source").own == {"stage": "idle"}


def test_a_holder_that_was_taken_for_dead_cannot_commit(site, held):
    held.send_signal(signal.SIGSTOP)
    release(site)
    site.write("source.csv", "n\n3\n")
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=2)):
        assert "compute" in names(site.project.update().ran)

    held.send_signal(signal.SIGCONT)
    assert held.wait() == 1
    assert "compute" in [failed["process"] for failed in json.load(held.stdout)["failed"]]
    assert (site.rows("result"), site.status("result").version) == ([(3,)], 2)
    assert len([path for path in site.stored_files() if path.parent.name == "result"]) == 2


def test_a_long_update_does_not_undo_what_was_built_from_a_later_edit(site):
    site.write("steps.py", STEPS)
    site.write("source.csv", "n\n1\n")
    site.write("hold", "")
    site.write("calls", "")
    late = "  late: {periods: none, writes: [other], sql: SELECT 1 AS n}\n"
    site.model(MODEL.replace("  total: {}", "  total: {}\n  other: {}") + late, workers=1)
    site.project.run("load_source")
    with site.spawn("update") as update:
        wait_until(lambda: calls(site))
        site.edit("SELECT 1 AS n", "SELECT 2 AS n")
        assert names(site.project.update("other").ran) == ["late"]
        release(site)
        assert "built it from other code" in update.communicate()[0]
    assert (site.rows("other"), site.status("other").version) == ([(2,)], 1)
