"""A real server and two real workers, each with a state folder of its own, on PostgreSQL, Redis and S3."""

import contextlib
import json
import shutil
import signal
import subprocess
import sys
import time

import dagster as dg
import psutil
import pytest

from mspp_dagster.storage.repository import postgres_url
from mspp_dagster.templates.demo import create_demo
from mspp_dagster.templates.synthetic import QUARTERS
from tests.hosting.servers import REDIS_PASSWORD, SECRET_KEY
from tests.site import Site, wait_until

pytestmark = pytest.mark.slow

PATIENCE = 400

# With a short lease, and as on a machine of its own, whose deaths the others cannot see.
ANOTHER_MACHINE = """
import datetime, os
from mspp_dagster.work.running import leases
leases.LEASE, name = datetime.timedelta(seconds=12), f"machine {os.getpid()}"
leases._machine = lambda: name
from mspp_dagster.cli.main import main
main()
"""

TRAP = """

_true_death_rates = death_rates


def death_rates(ctx):
    # The one call that takes the bait waits for it to go, and then gives a wrong result.
    import os, time

    caught = f"{os.environ['TRAP']}/caught-{os.getpid()}"
    try:
        os.rename(f"{os.environ['TRAP']}/bait", caught)
    except FileNotFoundError:
        return _true_death_rates(ctx)
    while os.path.exists(caught):
        time.sleep(0.1)
    return _true_death_rates(ctx).head(1)
"""


class Cluster:
    def __init__(self, site, folder):
        self.site, self.folder, self.processes = site, folder, {}

    def start(self, name, *arguments, root=None):
        command = [sys.executable, "-c", ANOTHER_MACHINE, "-C", root or self.site.root, *arguments]
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log)

    def start_worker(self, name, root=None):
        self.start(name, "worker", "--state", self.folder / name, "--runs", "1", root=root)

    def wait_for(self, condition):
        def is_met():
            for name, process in self.processes.items():
                assert process.poll() is None, (self.folder / f"{name}.log").read_text()
            time.sleep(1)
            return condition()

        return wait_until(is_met, PATIENCE)

    def family(self, name):
        parent = psutil.Process(self.processes[name].pid)
        return [parent, *parent.children(recursive=True)]

    def signal(self, name, number):
        for process in self.family(name):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self, name):
        if self.processes[name].poll() is None:
            self.signal(name, signal.SIGKILL)
        self.processes.pop(name).wait()

    def trapped(self):
        """The worker that is in the middle of a run."""
        (caught,) = self.wait_for(lambda: list(self.folder.glob("caught-*")))
        pid = int(caught.name.removeprefix("caught-"))
        return next(
            name for name in self.processes if pid in [process.pid for process in self.family(name)]
        ), caught

    def runs(self, *statuses):
        return self.instance.get_runs(
            dg.RunsFilter(statuses=[dg.DagsterRunStatus[status] for status in statuses])
        )

    def is_current(self, dataset=None):
        return {row.timeliness for row in self.site.project.status(dataset)} == {"current"}


@pytest.fixture
def cluster(tmp_path, postgres, broker, s3, monkeypatch):
    site, database = Site(tmp_path / "demo"), postgres.new_database()
    create_demo(site.root)
    site.write("rates.py", (site.root / "rates.py").read_text() + TRAP)
    store = s3.new_store() | {"secret_key": "${S3_SECRET}"}
    settings = {"repository": database, "broker": "${BROKER}", "store": store, "quiet": "1s"}
    site.write("mspp.yaml", f"{(site.root / 'mspp.yaml').read_text()}\nsettings: {json.dumps(settings)}\n")
    for name, value in {
        "TRAP": str(tmp_path),
        "BROKER": broker,
        "S3_SECRET": SECRET_KEY,
        "MSPP_DAGSTER_BROKER": broker,
        "MSPP_DAGSTER_STORAGE": postgres_url(database).render_as_string(False),
    }.items():
        monkeypatch.setenv(name, value)
    cluster = Cluster(site, tmp_path)
    try:
        cluster.start("server", "serve", "--port", "0")
        cluster.wait_for(lambda: "Serving" in (tmp_path / "server.log").read_text())
        with dg.DagsterInstance.from_config(str(site.root / ".mspp/dagster")) as cluster.instance:
            yield cluster
    finally:
        for name in list(cluster.processes):
            cluster.kill(name)
        site.close()


def figures(site):
    rows = {name: sorted(site.rows(name), key=repr) for name in site.project.model().datasets}
    reports = [("dq", "report"), ("linkage", "report"), ("events", "report", "ordering")]
    fields = ("subject", "period", "dimension", "value", "assessment", "left", "right", "total", "linked")
    quality, linkage, events = (site.cli(*report, "--json").json for report in reports)
    return rows, [[row.get(field) for field in fields] for row in quality + linkage], events["tasks"]


def approve(site):
    assert not site.project.run("accept_balance", "2013-Q4..2015-Q4").failed


def correct(site):
    name = "deaths_2015-Q4.csv"
    lines = (site.root / "deliveries" / name).read_text().splitlines(keepends=True)
    site.write(f"deliveries/{name}", "".join(lines[:-1]))


def test_two_workers_finish_the_demo_though_one_is_killed_and_one_is_frozen(cluster, tmp_path):
    site, alone = cluster.site, Site(tmp_path / "alone")
    create_demo(alone.root)
    for place in (site, alone):
        place.project.start("collect_migrations", QUARTERS)
        place.project.finish("collect_migrations", QUARTERS)
    cluster.start_worker("first")
    cluster.start_worker("second")
    alone.project.update()
    approve(alone)
    alone.project.update()
    alone.project.events.poll()
    cluster.wait_for(lambda: cluster.is_current("balance"))

    def states(period=None):
        return sorted(run.state for run in site.project.log("prepare_death_rates", period, last=None))

    (tmp_path / "bait").touch()
    approve(site)
    killed, caught = cluster.trapped()
    cluster.kill(killed)
    caught.unlink()
    cluster.start_worker(killed)
    cluster.wait_for(lambda: cluster.is_current() and cluster.runs("FAILURE"))
    assert states().count("done") == 8
    assert set(states()) == {"abandoned", "done"}
    assert {status.version for status in site.project.status("death_rates")} == {1}
    cluster.wait_for(lambda: site.project.update(dry_run=True).ran == [])
    assert figures(site) == figures(alone)

    for place in (site, alone):
        correct(place)
    alone.project.update()
    approve(alone)
    alone.project.update()
    cluster.wait_for(lambda: site.status("balance", "2015-Q4").version == 2 and cluster.is_current("balance"))
    before = states("2015-Q4")
    (tmp_path / "bait").touch()
    approve(site)
    frozen, caught = cluster.trapped()
    (sleeper,) = cluster.family(frozen)[0].children()
    cluster.signal(frozen, signal.SIGSTOP)
    cluster.wait_for(lambda: cluster.is_current() and len(cluster.runs("FAILURE")) >= 2)
    caught.unlink()
    cluster.signal(frozen, signal.SIGCONT)
    cluster.wait_for(lambda: not sleeper.is_running() and site.project.update(dry_run=True).ran == [])
    assert "It lost its lock" in (tmp_path / frozen / "dagster" / "runs.log").read_text()
    assert states("2015-Q4") == sorted([*before, "abandoned", "done"])
    assert site.status("death_rates", "2015-Q4").version == 2
    assert figures(site) == figures(alone)
    assert site.cli("verify").code == 0

    (tmp_path / "bait").touch()
    site.edit("    caught = ", "    caught: str = ", "rates.py")
    cluster.trapped()
    (run,) = [started for started in cluster.runs("STARTED") if started.job_name != "mspp_checks"]
    assert cluster.instance.run_coordinator.cancel_run(run.run_id)
    cluster.wait_for(lambda: cluster.runs("CANCELED"))
    assert "cancelled" in states()

    cluster.wait_for(lambda: not cluster.runs("STARTING", "STARTED"))
    cluster.processes["first"].terminate()
    assert cluster.processes.pop("first").wait(PATIENCE) == 0
    cluster.kill("second")
    cluster.start_worker("astray", shutil.copytree(site.root, tmp_path / "copy", ignore=lambda *_: [".mspp"]))
    correct(site)

    def is_refused():
        events = (event for run in cluster.runs("FAILURE") for event in cluster.instance.all_logs(run.run_id))
        return any("does not see the folder" in event.message for event in events)

    cluster.wait_for(is_refused)
    assert site.status("deaths", "2015-Q4").version == 2

    builders = {event.actor for event in site.project.history("prepare_balance")}
    workers = {run.tags.get("mspp/worker") for run in cluster.runs("SUCCESS")}
    assert builders == {"dagster"}
    assert None not in workers
    assert len(workers) >= 2
    assert list(tmp_path.glob("*/data/*")) == site.stored_files() == []
    shown = [cluster.instance.info_str()]
    shown += [
        str(event) for run in cluster.instance.get_runs() for event in cluster.instance.all_logs(run.run_id)
    ]
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for secret in (SECRET_KEY, REDIS_PASSWORD):
        assert secret not in "".join(shown)
        assert secret.encode() not in written
    alone.close()
