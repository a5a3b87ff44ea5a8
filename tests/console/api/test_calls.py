import json
import tempfile

import pytest

from tests.site import wait_until

MODEL = """
    periods: {frequency: year, from: 2020, to: 2021}
    datasets:
      sales: {file: "sales_{period}.csv", columns: {shop: text, amount: "decimal(20,2)"}, key: [shop]}
      totals: {key: [part]}
    processes:
      total: {reads: [sales], writes: [totals], sql: "SELECT 'all' AS part, sum(amount) AS amount FROM sales"}
      accept: {kind: virtual, reads: [totals], sets: {totals: {acceptance: accepted}}, release: flash}
    quality:
      shops:
        reads: [sales]
        rules: {large: amount > 1}
        dimensions: {size: {metric: large.failed, assess: {normal: [0, 9]}}}
    workflows:
      orders: {log: {instance: case, task: step, time: at}}
"""
CONSOLE = {"roles": {"feeder": ["view", "run"]}, "aggregates": ["totals"]}
WAIT = {"wait": 60}


@pytest.fixture
def served(folder, console):
    for year in (2020, 2021):
        folder.write(f"sales_{year}.csv", "shop,amount\na,1\nb,2\n")
    folder.model(MODEL, console=CONSOLE).update()
    return console(folder)


def warnings(answer):
    return " ".join(map(json.loads, answer.headers.get_list("mspp-warning")))


def test_stale_data_is_refused_or_marked(folder, served):
    client, viewer = served.client(), served.client("viewer")
    folder.project.run("accept", "2020")
    addresses = [
        "show?dataset=sales&period=2020",
        "show?dataset=totals&format=csv",
        "revisions?dataset=totals&from=flash",
        "dq/violations?subject=shops&rule=large&period=2020",
        "dq/violations?subject=shops&rule=large&format=csv",
        "dq/export?subject=shops&message=evaluations&period=2020",
    ]
    for answer in (client.get(f"/api/{path}") for path in addresses):
        assert (answer.status_code, answer.headers.get("mspp-current")) == (200, None), answer.text
    assert {status["timeliness"] for status in client.get("/api/status").json()} == {"current"}
    folder.write("sales_2020.csv", "shop,amount\na,1\nb,3\n")
    for address in addresses:
        refused, given = client.get(f"/api/{address}"), client.get(f"/api/{address}&stale=true")
        assert (refused.status_code, "stale=true" in refused.json()["error"]) == (409, True), address
        assert (given.status_code, given.headers["mspp-current"], "2020" in warnings(given)) == (
            200,
            "false",
            True,
        )
    assert client.get("/api/dq/report").headers["mspp-current"] == "false"
    assert {status["timeliness"] for status in client.get("/api/status").json()} > {"current"}

    folder.edit("reads: [sales], writes", "reads: [sale], writes")
    broken = client.get("/api/status")
    assert (broken.status_code, broken.json()["errors"][0]["file"]) == (409, "mspp.yaml")
    hidden = viewer.get("/api/status")
    assert (hidden.status_code, "sale" in hidden.text, "has errors" in hidden.text) == (409, False, True)
    assert client.get("/api/validate").json()["valid"] is False
    metrics = client.get("/api/metrics").text
    assert ("mspp_model_ok 0" in metrics, "mspp_collections" in metrics) == (True, False)


def test_a_slip_never_widens_a_call(folder, served):
    client, entries = served.client(), len(folder.project.history())
    approval = {"process": "accept"}
    for answer in (
        client.post("/api/approve", json=approval | {"perod": "2020"}),
        client.post("/api/approve", json=approval | {"period": ""}),
        client.post("/api/approve?period=2020", json=approval),
        client.post(
            "/api/approve",
            content='{"process": "accept", "comment": "\\ud800"}',
            headers={"content-type": "application/json"},
        ),
        client.post("/api/update", data={"period": "2020"}),
        client.post("/api/trial", data={"perod": "2020"}),
        client.post("/api/trial", json={"period": "2020"}),
        client.post("/api/trial", data={"period": ""}),
        client.post("/api/prune", json={"older_than": "soon"}),
        client.post("/api/events/reset", json={"workflow": "orders"}),
        client.post(
            "/api/correct", json={"dataset": "sales", "key": {}, "set": {"amount": 0.1}, "reason": "r"}
        ),
        client.get("/api/status?period=2020&period=2021"),
        client.get("/api/status?period="),
        client.get("/api/status?dataset=%00"),
        client.get("/api/status?dataset=sale"),
        client.get("/api/history?last=99999999999999999999"),
    ):
        assert (answer.status_code, bool(answer.json()["error"])) == (400, True), answer.request
    assert (len(folder.project.history()), client.get("/api/tasks").json()) == (entries, [])


def test_approving_takes_its_own_right_and_the_version_that_was_seen(folder, served):
    operator, approver = served.client("operator"), served.client("approver")
    approval = {"process": "accept", "period": "2020", "comment": "Looks right"}
    assert operator.post("/api/run", json=approval).status_code == 403
    assert approver.post("/api/approve", json={"process": "total"}).status_code == 400
    assert approver.post("/api/approve", json=approval | {"version": 2}).status_code == 409
    assert folder.status("totals", "2020").acceptance == "none"
    assert (
        approver.post("/api/approve", json=approval | {"version": 1}).json()["ran"][0]["process"] == "accept"
    )
    assert folder.project.history(last=1)[0].actor == "approver"


def test_an_error_that_quotes_a_record_is_withheld_without_the_right(folder, served):
    feeder, bad = served.client("feeder"), "shop,amount\na,secret\n"
    upload = {
        "data": {"dataset": "sales", "period": "2020"},
        "files": {"file": ("s.csv", bad)},
        "params": WAIT,
    }
    answers = [feeder.post("/api/deliver", **upload)]
    folder.write("sales_2020.csv", bad)
    answers += [
        feeder.post("/api/update", params=WAIT),
        feeder.post("/api/run", json={"process": "load_sales"}, params=WAIT),
    ]
    assert [answer.status_code for answer in answers] == [422] * 3
    answers += [
        feeder.get("/api/tasks"),
        *(feeder.get(f"{answer.headers['location']}/events") for answer in answers[1:]),
    ]
    assert not any("secret" in answer.text + warnings(answer) for answer in answers)
    assert "secret" in served.client("operator").post("/api/deliver", **upload).json()["error"]
    folder.project.run("accept", "2021")
    assert feeder.get("/api/show?dataset=totals&period=2021").json() == [{"part": "all", "amount": 3}]


def test_a_task_is_followed_by_its_owner_alone_and_can_be_stopped(folder, served):
    folder.write(
        "slow.py",
        """
        import time, pathlib
        def run(ctx):
            ctx.log("<b>begun</b>")
            while not pathlib.Path(__file__).with_name("go").exists():
                time.sleep(0.02)
    """,
    )
    folder.edit("processes:", "processes:\n  slow: {python: 'slow:run', reads: [sales]}")
    client, work = served.client(), {"process": "slow", "period": "2020"}
    started = client.post("/api/run", json=work, params={"wait": 0.05})
    task = started.headers["location"]
    assert (started.status_code, client.get(f"{task}/result").status_code) == (202, 202)
    assert served.client("operator").get(task).status_code == 404
    lines = []
    with client.stream("GET", f"{task}/events") as stream:
        for line in stream.iter_lines():
            lines.append(line)
            if "<b>begun</b>" in line:
                folder.write("go", "")
    assert {"event: progress", "event: log", "id: 1"} < set(lines)
    assert (lines[-3], json.loads(lines[-2].removeprefix("data: "))["state"]) == ("event: end", "done")
    assert "begun" not in client.get(f"{task}/events", headers={"Last-Event-ID": "99"}).text
    assert client.get(f"{task}/result").json()["ran"] == [work | {"changed": False}]

    (folder.root / "go").unlink()
    task = client.post("/api/run", json=work | {"force": True}).headers["location"]
    wait_until(lambda: client.get(task).json()["running"])
    client.post(f"{task}/stop")
    assert client.get(f"{task}/result", params=WAIT).status_code == 409
    assert not folder.project.session().board.runs


def test_corrections_go_in_by_value_and_by_file_and_stay_exact(folder, served):
    client, figure = served.client(), "123456789012345678.91"
    wish = {"dataset": "sales", "period": "2020", "reason": "Phoned in"}
    (made,) = client.post(
        "/api/correct", json=wish | {"key": {"shop": "a"}, "set": {"amount": figure}}, params=WAIT
    ).json()
    assert figure in client.get("/api/show?dataset=sales&period=2020").text
    client.post("/api/withdraw", json={"corrections": [made["id"]], "reason": "No"}, params=WAIT)
    files = {"file": ("../../Łódź.csv", "shop,amount\nb,7\n")}
    assert client.post("/api/correct/file", data=wish, files=files, params=WAIT).json()[0]["actor"] == "admin"
    assert folder.rows("sales", "2020") == [("a", 1), ("b", 7)]
    files = {"file": ("new.csv", "shop,amount\na,5\n")}
    tried = client.post(
        "/api/trial", data={"period": "2021", "file_for": "sales"}, files=files, params=WAIT
    ).json()
    assert {"shop": "b", "amount": 2} in next(move for move in tried["moves"] if move["period"] == "2021")[
        "removed"
    ]


def test_messages_come_back_in_and_only_an_editor_changes_a_definition(folder, served):
    operator = served.client("operator")

    def send(client, content):
        return client.post("/api/dq/import", files={"file": ("message.xml", content)}, params=WAIT)

    def message(kind):
        return operator.get(f"/api/dq/export?subject=shops&message={kind}").text.replace("shops", "stores")

    assert send(operator, message("definition")).status_code == 403
    assert len(folder.project.dq.subjects()) == 1
    assert send(served.client("engineer"), message("definition")).json()[0]["stored"]
    assert send(operator, message("definition")).json()[0]["stored"] is False
    wrong = send(operator, "<no/>")
    assert (wrong.status_code, wrong.json()["error"].startswith("message.xml")) == (400, True)


def test_events_are_recorded_once_in_any_form(folder, served):
    client, address = served.client("operator"), "/api/events/record?workflow=orders"
    events = [
        {"case": 1.10, "step": step, "at": f"2020-01-0{day}T00:00:00Z"} for day, step in ((1, "a"), (2, "b"))
    ]
    lines = "\n".join(map(json.dumps, events)).replace("1.1", "1.10")
    assert client.post(address, content=lines).json()["added"] == 2
    assert client.post(address, content=f"[{lines.replace(chr(10), ',')}]").json()["known"] == 2
    refused = client.post(address, json=events[0] | {"at": "never"})
    assert (refused.status_code, refused.json()["rejected"]) == (422, 1)
    assert {client.post(address, content=body).status_code for body in ("{", "[1]", b"\xff", "")} == {400}
    files = {"file": ("log.csv", "case,step,at\n2,a,2020-01-01\n3,a,never\n")}
    assert (
        client.post("/api/events/load", data={"workflow": "orders"}, files=files, params=WAIT).json()[
            "events"
        ]
        == 3
    )
    assert "log.csv" in {
        reject["file"] for reject in client.get("/api/events/rejects?workflow=orders").json()
    }
    slowest = client.get("/api/events/slowest?workflow=orders")
    assert (slowest.json()[0]["instance"], "2 rejected" in warnings(slowest)) == ("1.10", True)
    assert len(client.get("/api/events/measures?workflow=orders&by=task").json()) == 2
    admin = served.client()
    assert admin.post("/api/events/rejects/discard", json={"workflow": "orders"}, params=WAIT).json() == {
        "discarded": 2
    }
    admin.post("/api/events/reset", json={"workflow": "orders", "yes": True}, params=WAIT)
    assert folder.project.events.report("orders").events == 0


def test_an_added_file_is_kept_only_with_its_dataset(folder, served, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()

    def add(name, **more):
        files = {"file": ("../prices_2020.csv", "item,price\nx,1\n")}
        return served.client().post("/api/add", data={"name": name, **more}, files=files, params=WAIT)

    assert [add("../up").status_code, add("sales").status_code, add("prices", dry_run=True).status_code] == [
        400,
        400,
        200,
    ]
    assert not [*(folder.root / "deliveries").iterdir(), *scratch.rglob("*.csv")]
    assert add("prices").json()["file"] == "deliveries/prices/prices_2020.csv"
    assert folder.project.history(last=1)[0].detail["entry"] == "dataset prices"
    folder.project.update("prices", period="2020")
    assert folder.rows("prices", "2020") == [("x", 1)]
    skip = {"dataset": "prices", "period": "2021", "reason": "None came"}
    assert served.client().post("/api/skip", json=skip, params=WAIT).json()["ran"]


def test_external_processes_waivers_and_alerts(folder, served):
    folder.edit("processes:", "processes:\n  collect: {kind: external, writes: [sales]}")
    folder.edit("[0, 9]}", "[0, 0], critical: [1, 9]}, actions: [{start: any, end: critical, type: alert}]")
    client, work = served.client(), {"process": "collect", "period": "2020"}

    def post(path, body, **query):
        answer = client.post(f"/api/{path}", json=body, params=query)
        return answer.status_code, answer.json()

    steps = [post("start", work), post("start", work), post("cancel", work), post("finish", work, **WAIT)]
    steps += [post("start", work), post("finish", work, **WAIT)]
    assert [status for status, _ in steps] == [200, 409, 200, 409, 200, 200]
    folder.edit("'all'", "'whole'")
    assert [post("update", {"strict": strict}, **WAIT)[0] for strict in (False, True)] == [200, 409]
    alert = client.get("/api/dq/alerts").json()[0]["id"]
    assert post("dq/ack", {"alerts": [alert]})[1][0]["acknowledged_by"] == "admin"
    assert post("dq/waive", {"subject": "shops", "period": "2020", "reason": "Known", "version": 9})[0] == 409
    assert post("dq/waive", {"subject": "shops", "period": "2020", "reason": "Known"})[1][0]["by"] == "admin"
    assert folder.status("sales", "2020").waived
    assert post("outbox/send", None, **WAIT) == (200, [])
