import json
import os
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.dq.sites import MAIL, deliver, fired, survey
from tests.site import wait_until

BAD = {"normal": 0, "warning": 5, "critical": 50}


@pytest.fixture
def webhook():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if len(received) > 1 else 503)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/", received
        server.shutdown()


def test_mail_arrives_once_also_when_the_server_was_down(site, mail_server):
    project = survey(
        site, bad=(0, 20, 0), actions=[MAIL], mail=mail_server.settings, url="https://mspp.example.org/"
    )
    assert (project.update().undelivered, project.dq.actions()[0].delivered) == (1, False)
    mail_server.start()
    project.update()
    project.dq.assess(force=True)
    (mail,) = mail_server.received
    assert mail["Subject"] == "[project] The accuracy of Sales records is critical in 2024-02"
    for words in (
        "critical (0.8). It was normal.",
        "normal 0.97 to 1",
        "shop = north: 0.6",
        "code known: 20 of 100",
    ):
        assert words in mail.get_content()
    link = "https://mspp.example.org/quality/subject?name=Sales+records&period=2024-02&dimension=accuracy"
    assert link in mail.get_content().splitlines()
    (row,) = site.cli("dq", "actions", "--json").json
    assert [
        row[name] for name in ("subject", "dimension", "period", "start", "end", "type", "delivered")
    ] == [*("Sales records", "accuracy", "2024-02", "normal", "critical", "email", True)]


@pytest.mark.parametrize(
    ("action", "deliveries", "expected"),
    [
        ("start: normal, end: warning", "normal warning warning critical warning", [("normal", "warning")]),
        ("end: critical", "critical critical", [("undefined", "critical"), ("critical", "critical")]),
        ("end: critical, repeat: false", "critical critical", [("undefined", "critical")]),
        ("start: undefined", "normal warning", [("undefined", "normal")]),
        (
            "end: critical, recovery: true",
            "normal critical warning normal",
            [("normal", "critical"), ("critical", "warning")],
        ),
    ],
)
def test_an_action_fires_on_its_transition(folder, action, deliveries, expected):
    project = survey(folder, bad=(), actions=[f"{{{action}, type: alert}}"])
    for number, state in enumerate(deliveries.split()):
        deliver(folder, "2024-01", BAD[state], rows=100 + number)
        project.update()
    assert fired(folder) == [("2024-01", *change) for change in expected]


def test_the_state_before_a_new_period_is_that_of_the_latest_earlier_one(folder):
    project = survey(folder, bad=(5,), actions=["{type: alert, repeat: false}"])
    project.update()
    deliver(folder, "2024-03", 50)
    project.update()
    deliver(folder, "2024-02", 5)
    project.update()
    assert fired(folder) == [("2024-01", "undefined", "warning"), ("2024-03", "warning", "critical")]


def test_a_backfill_is_assessed_in_order_and_sends_one_mail(site, mail_server):
    own_words = (
        "{end: critical, type: email, params: {email address: 'a@example.org; b@example.org', subject: "
        "Look, body: Now.}}"
    )
    project = survey(site, actions=[own_words], mail=mail_server.start().settings)
    deliver(site, "2024-01", bad=50_000, rows=100_000)
    deliver(site, "2024-02", bad=50)
    deliver(site, "2024-03", bad=60)
    project.update()
    assert fired(site) == [
        ("2024-01", "undefined", "critical"),
        *((month, "critical", "critical") for month in ("2024-02", "2024-03")),
    ]
    assert [(mail["To"], mail["Subject"]) for mail in mail_server.received] == [
        ("a@example.org", "Look"),
        ("b@example.org", "Look"),
    ]
    text = mail_server.received[0].get_content()
    assert (text.startswith("Now."), text.count("is critical")) == (True, 3)
    assert all(action.delivered for action in project.dq.actions())


def test_the_mail_of_a_command_that_dies_goes_out_with_the_next(folder, mail_server):
    folder.write("slow.py", "import time\ndef wait(ctx):\n    time.sleep(60)")
    project = survey(folder, bad=(50,), actions=[MAIL], mail=mail_server.start().settings)
    folder.edit("processes:", "processes:\n  wait: {reads: codes, python: 'slow:wait'}")
    with folder.spawn("update", start_new_session=True) as process:
        wait_until(lambda: project.outbox(send=True))
        assert mail_server.received == []
        os.killpg(process.pid, signal.SIGKILL)
    assert (project.outbox(send=True), len(mail_server.received)) == ([], 1)


def test_an_alert_reaches_its_channel_and_stays_until_it_is_acknowledged(folder, webhook):
    url, received = webhook
    alert = (
        "{end: warning, type: alert, params: {channel: team, title: Sales slipped, message: Look, urgent: Y}}"
    )
    project = survey(folder, bad=(5,), actions=[alert], channels={"team": url})
    assert (project.update().undelivered, project.update().undelivered) == (1, 0)
    assert (len(received), received[1]["title"], received[1]["type"]) == (2, "Sales slipped", "failure")
    assert "Alert 1, urgent" in folder.cli("dq", "alerts").out
    assert (folder.cli("dq", "ack", 2).code, folder.cli("dq", "ack", 1, "--note", "Asked").code) == (2, 0)
    assert (project.dq.alerts(), project.dq.actions()[0].acknowledged_by) == ([], project.actor.name)


def test_a_report_is_a_file_and_an_unknown_type_is_undeliverable(folder):
    actions = [
        "{end: critical, type: report, params: {report_name: ../Sales/Detail}}",
        "{end: critical, type: fax}",
    ]
    project = survey(folder, bad=(50,), actions=actions)
    assert "fax" in str(project.validate().warnings)
    project.update()
    report, fax = project.dq.actions()
    assert (report.delivered, report.to) == (True, ["reports/Sales_Detail_2024-01_1.html"])
    assert "shop = north" in (folder.root / report.to[0]).read_text()
    assert (fax.type, fax.delivered, fax.undeliverable) == ("fax", False, True)


@pytest.mark.parametrize("periods", [["2024-01"] * 3, ["2024-01", "2024-02", "2024-03"]])
def test_undefined_is_no_recovery_and_the_real_one_is_announced(folder, periods):
    project = survey(folder, bad=(), actions=["{end: critical, recovery: true, type: alert}"])
    for period, (bad, rows) in zip(periods, [(50, 100), (0, 0), (0, 100)], strict=True):
        deliver(folder, period, bad, rows)
        project.update()
    assert [(action.end, "recovered" in action.title) for action in project.dq.actions()] == [
        ("critical", False),
        ("normal", True),
    ]


def test_a_rule_that_cannot_run_is_announced_once_without_the_data(site, mail_server):
    action = MAIL.replace("critical", "undefined, recovery: true")
    project = survey(site, bad=(0,), actions=[action], mail=mail_server.start().settings)
    project.update()
    rule, broken = "code IN (SELECT code FROM codes)", "CAST(shop AS INT) > 0"
    site.edit(rule, broken)
    for _ in range(2):
        result = site.cli("update")
        assert (result.code, "north" in result.err + result.out) == (1, True)
    (mail,) = mail_server.received
    assert ("rule code known cannot run" in mail.get_content(), "north" in mail.get_content()) == (
        True,
        False,
    )
    assert [(row.assessment, row.current) for row in project.dq.report()] == [("undefined", False)]
    site.edit(broken, rule)
    assert site.cli("why", "total", "-p", "2024-01").code == 0
    project.update()
    assert [(row.assessment, row.current) for row in project.dq.report()] == [("normal", True)]
    assert fired(site) == [("2024-01", "normal", "undefined"), ("2024-01", "undefined", "normal")]
