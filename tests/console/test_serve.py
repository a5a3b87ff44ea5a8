import os
import subprocess
import sys

import dagster as dg
import psutil
import pytest
import requests
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.platform import build_chain, materializations, shown_checks
from tests.servers import free_port
from tests.site import REPOSITORY, wait_until

pytestmark = pytest.mark.slow

ASSETS = {"query": "{ assetNodes { assetKey { path } } }"}


def assets(session, url):
    return sorted(
        node["assetKey"]["path"][0] for node in session.post(url, json=ASSETS).json()["data"]["assetNodes"]
    )


def test_a_correction_repairs_itself_up_to_the_approval_and_then_to_the_end(site, serve, mail_server):
    project = build_chain(site, mail=mail_server.start().settings, quiet="1s")
    project.run("archive", "2014-Q1")
    mail_server.received.clear()
    server = serve(site)
    known = project.history()[-1].id

    def runs():
        return [
            f"{event.process} {event.period}"
            for event in project.history()
            if event.id > known and event.event == "started"
        ]

    for quarter in ("2014-Q1", "2014-Q2"):
        site.write(f"flow_{quarter}.csv", "n\n2\n")
    waits = "publish 2014-Q2 waits: total 2014-Q2 is not accepted"
    wait_until(
        lambda: any(
            waits in check.description
            for check in shown_checks(server.instance, "report", "requirements").values()
        ),
        180,
    )
    assert (site.rows("total", "2014-Q2"), site.rows("report", "2014-Q2"), mail_server.received) == (
        [(30,)],
        [(60,)],
        [],
    )

    project.run("accept", "2014-Q2")
    wait_until(
        lambda: mail_server.received and len(materializations(server.instance, "report", "2014-04")) == 2, 180
    )
    assert site.rows("report", "2014-Q2") == [(30,)]
    assert [mail["Subject"] for mail in mail_server.received] == ["[project] publish 2014-Q2 finished"]
    assert sorted(runs()) == [
        *("accept 2014-Q2", "add_up 2014-Q2", "cleanse 2014-Q1", "cleanse 2014-Q2"),
        *("load_flow 2014-Q1", "load_flow 2014-Q2", "publish 2014-Q2"),
    ]
    assert (site.status("total", "2014-Q1").held_back, site.rows("total", "2014-Q1")) == (True, [(60,)])
    assert server.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])) == []
    assert ("Postgres" in type(server.instance.run_storage).__name__) == bool(site.database)
    assert server.stop() == []


def test_only_a_login_link_lets_anyone_in_and_only_once(folder, serve, session):
    build_chain(folder)
    server = serve(folder)
    graphql, first_link = f"{server.url}/dagster/graphql", server.links()[0]
    for path in (
        "/",
        "/api/status",
        "/dagster",
        "/dagster/graphql",
        "/dagster/server_info",
        "/login?token=ż",
    ):
        assert (
            session.get(server.url + path).status_code == session.post(server.url + path).status_code == 401
        )
    with pytest.raises(InvalidStatus):
        connect(graphql.replace("http", "ws"), proxy=None)
    assert session.get(f"{server.url}/health").status_code == 200

    server.log_in(session)
    assert assets(session, graphql) == ["clean", "flow", "report", "total"]
    assert session.post(graphql, json=ASSETS, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    session.cookies.clear()
    assert session.get(first_link).status_code == 401

    family = [
        psutil.Process(server.process.pid),
        *psutil.Process(server.process.pid).children(recursive=True),
    ]
    ports = [
        connection.laddr
        for process in family
        for connection in process.net_connections()
        if connection.status == "LISTEN"
    ]
    assert [f"http://{host}:{port}" for host, port in ports] == [server.url]
    assert server.instance.telemetry_enabled is False
    assert "being served already" in folder.spawn("serve", "--port", "0").communicate()[1]


def test_edits_are_picked_up_and_a_broken_one_is_explained(folder, serve, session):
    build_chain(folder)
    server = serve(folder)
    server.log_in(session)
    graphql = f"{server.url}/dagster/graphql"

    folder.edit("  report: {}", "  report: {}\n  extra: {}")
    wait_until(lambda: "nothing writes dataset extra" in server.output)
    assert "the last good one keeps running" in session.get(server.url).text
    assert len(assets(session, graphql)) == 4

    folder.edit("processes:", "processes:\n  more: {writes: extra, sql: SELECT 1 AS n}")
    wait_until(lambda: "right again" in server.output)
    assert "extra" in assets(session, graphql)
    wait_until(lambda: {row.timeliness for row in folder.project.status()} == {"current"}, 120)


def test_stopping_in_mid_run_leaves_no_process_and_a_restart_takes_the_work_up(folder, serve):
    folder.write(
        "slow.py", "import time\ndef work(ctx):\n    open('begun', 'w').close()\n    time.sleep(600)\n"
    )
    project = folder.model("processes: {slow: {python: 'slow:work'}}")
    server = serve(folder)
    wait_until((folder.root / "begun").exists, 120)
    assert (server.stop(), server.process.returncode) == ([], 0)
    assert "Traceback" not in server.output
    (folder.root / "begun").unlink()
    serve(folder)
    wait_until((folder.root / "begun").exists, 120)
    assert [run.state for run in project.log("slow", last=None)] == ["abandoned", "running"]


def test_dagster_dev_loads_the_workspace_file(folder, session, tmp_path):
    build_chain(folder)
    port = free_port()
    (tmp_path / "dagster.yaml").write_bytes((REPOSITORY / "dagster.yaml").read_bytes())
    command = [sys.executable, "-m", "dagster", "dev", "-w", REPOSITORY / "workspace.yaml", "-p", str(port)]
    environment = os.environ | {"MSPP_PROJECT": str(folder.root), "DAGSTER_HOME": str(tmp_path)}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as dev:

        def listed():
            try:
                return assets(session, f"http://127.0.0.1:{port}/graphql")
            except requests.ConnectionError:
                return []

        try:
            assert wait_until(listed, 120) == ["clean", "flow", "report", "total"]
        finally:
            dev.terminate()
