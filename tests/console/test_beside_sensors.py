"""The Editor, uploads and SLA mail on one real `mspp serve`, while Dagster's sensors run.

No test asks for an update. Each has its own part of the model, so they can run in any order.
"""

import json
from contextlib import ExitStack
from datetime import UTC, datetime

import dagster as dg
import httpx
import lxml.html
import pytest

from tests.console.conftest import Server
from tests.console.test_editor import Filling
from tests.servers import MailServer, make_certificate
from tests.site import Site, wait_until

pytestmark = pytest.mark.slow

PATIENCE = 240
MODEL = """
datasets:
  prices: {file: prices.csv}
  dearest: {}
  sales: {file: sales.csv}
  sold: {}
processes:
  find_dearest: {reads: prices, writes: dearest, sql: SELECT max(price) AS price FROM prices}
  add_up: {reads: sales, writes: sold, sql: SELECT sum(n)::INT AS n FROM sales}
workflows:
  repairs:
    log: {instance: job, task: task, time: at}
    sources: {live: {follow: repairs.jsonl}}
    ends_with: [Return]
    slas: {in_time: {within: 6s, notify: [desk@example.org]}}
"""


class Office:
    """A project that is being served, with its mail server and an engineer's client."""

    def __init__(self, site, mail_server, server, stack):
        self.site, self.mail_server, self.server = site, mail_server, server
        self.instance = stack.enter_context(dg.DagsterInstance.from_config(str(site.root / ".mspp/dagster")))
        site.project.users.add("engineer", ["engineer"])
        headers = {"Authorization": f"Bearer {site.project.users.new_token('engineer')}"}
        self._client = stack.enter_context(
            httpx.Client(
                base_url=server.url, headers=headers, trust_env=False, follow_redirects=True, timeout=PATIENCE
            )
        )

    def client(self, role="engineer"):
        return self._client

    def wait_for_version(self, dataset, version):
        wait_until(lambda: self.site.status(dataset).version == version, PATIENCE)

    def wait_for_a_whole_tick(self, sensor):
        """Until the sensor has looked once more, from start to end."""
        now = datetime.now(UTC).timestamp()

        def has_looked():
            states = [
                state for state in self.instance.all_instigator_state() if state.instigator_name == sensor
            ]
            return any(
                tick.timestamp > now and tick.status.value in ("SUCCESS", "SKIPPED")
                for state in states
                for tick in self.instance.get_ticks(state.instigator_origin_id, state.selector_id, limit=3)
            )

        wait_until(has_looked, PATIENCE)

    def runs(self, process):
        return [run.state for run in self.site.project.log(process, last=None)]


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    certificate, context = make_certificate(folder)
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SSL_CERT_FILE", str(certificate))
        mail_server = MailServer().start(tls_context=context, auth_require_tls=True, auth_required=True)
        stack.callback(mail_server.stop)
        site = Site(folder / "project")
        stack.callback(site.close)
        site.write("prices.csv", "price\n3\n8\n")
        site.write("sales.csv", "n\n1\n2\n")
        site.write("repairs.jsonl", "")
        mail = mail_server.settings | {"user": "mspp", "password": mail_server.password}
        site.model(MODEL, mail=mail, quiet="1s", poll="2s").update()
        server = Server(site)
        stack.callback(lambda: print(server.output))  # For the report of a failure.
        stack.callback(server.stop)
        office = Office(site, mail_server, server.wait_until_ready(), stack)
        yield office
        assert office.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])) == []
    assert "Traceback" not in server.output


def form_of(client, address, button):
    """The action and the values of the form with this button, once the page has it."""

    def found():
        return lxml.html.fromstring(client.get(address).text).xpath(f"//form[.//button[.='{button}']]")

    (form,) = wait_until(found, PATIENCE)
    return form.action, dict(form.form_values())


def test_an_upload_waits_for_its_confirmation_and_is_then_loaded_once_and_built_on(office):
    client = office.client()
    action, values = form_of(client, "/datasets/sales/deliver", "Check it")
    preview = client.post(action, data=values, files={"file": ("new.csv", "n\n10\n20\n")})
    action, values = form_of(client, preview.url, "Deliver it")
    office.wait_for_a_whole_tick("mspp_staleness")
    assert (office.site.status("sales").version, office.site.status("sales").timeliness) == (1, "current")

    assert client.post(action, data=values).status_code == 200
    office.wait_for_version("sold", 2)
    assert office.site.rows("sold") == [(30,)]
    assert (len(office.runs("load_sales")), len(office.runs("add_up"))) == (2, 2)


def test_a_query_that_is_saved_in_the_editor_is_run_once_by_dagster(office):
    form = Filling(office, "/editor/process?name=find_dearest")
    form.post("check", {"sql": "SELECT max(price) * 2 AS price FROM prices"})
    assert "Saved process find_dearest" in form.post("save")
    office.wait_for_version("dearest", 2)
    assert (office.site.rows("dearest"), len(office.runs("find_dearest"))) == ([(16,)], 2)


def test_an_sla_is_mailed_once_when_its_time_runs_out_with_no_further_event(office):
    now = datetime.now(UTC).isoformat()
    with (office.site.root / "repairs.jsonl").open("a") as log:
        for job, task in [("forgotten", "Receive"), ("prompt", "Receive"), ("prompt", "Return")]:
            log.write(json.dumps({"job": job, "task": task, "at": now}) + "\n")
    wait_until(lambda: office.mail_server.received, PATIENCE)
    office.wait_for_a_whole_tick("mspp_events")
    wait_until(lambda: office.site.project.outbox() == [], PATIENCE)
    (mail,) = office.mail_server.received
    assert (mail["To"], "in_time" in mail["Subject"]) == ("desk@example.org", True)
    assert ("Instance forgotten" in mail.get_content(), "prompt" in mail.get_content()) == (True, False)
