"""The API against the command line and against its own description, on the demo."""

import io
import os
import re
import shutil
import subprocess
import zipfile

import jsonschema
import pytest
import typer.main
from prometheus_client.parser import text_string_to_metric_families

from docs.generators.calls import api_reference
from mspp_dagster.cli.main import app
from mspp_dagster.console.api import CALLS
from mspp_dagster.console.api.reference.description import NOT_OFFERED
from tests.console.clients import running_console
from tests.servers import require
from tests.site import REPOSITORY, Site

PAGE = REPOSITORY / "docs" / "api.md"


@pytest.fixture(scope="module")
def served(demo_folder, tmp_path_factory):
    site = Site(shutil.copytree(demo_folder, tmp_path_factory.mktemp("api") / "demo"))
    with running_console(site) as console:
        console.admin, console.viewer = console.client(), console.client("viewer")
        console.document = console.admin.get("/api/openapi.json").json()
        yield console
    site.close()


def test_every_command_has_a_route_or_a_reason():
    paths = {route.path for routes in CALLS for route in routes}
    commands = typer.main.get_command(app).commands
    lacking = [
        f"{name} {verb}"
        for name, command in commands.items()
        for verb in getattr(command, "commands", [""])
        if f"/api/{name}/{verb}".rstrip("/") not in paths and name not in NOT_OFFERED
    ]
    assert lacking == [], "Add a route, or a reason to NOT_OFFERED in console/api/reference/description.py."
    assert NOT_OFFERED.keys() <= commands.keys()


def test_the_reference_is_that_of_the_code():
    written = (REPOSITORY / "docs" / "reference" / "api.md").read_text(encoding="utf-8")
    assert written == api_reference(), "Run make docs."


Q = {"period": "2015-Q4"}
PAIR = {"left": "deaths", "right": "persons"}
W = {"workflow": "ordering"}
ALIKE = [
    ("status", "status", {}),
    ("why balance -p 2015-Q4", "why", {"dataset": "balance", **Q}),
    ("impact deaths -p 2015-Q4", "impact", {"dataset": "deaths", **Q}),
    ("versions births", "versions", {"dataset": "births"}),
    ("releases", "releases", {}),
    ("history balance -n 5", "history", {"name": "balance", "last": 5}),
    ("log prepare_balance --all", "log", {"process": "prepare_balance", "all": True}),
    ("outbox --all", "outbox", {"all": True}),
    ("validate", "validate", {}),
    ("schema", "schema", {}),
    ("show deaths", "show", {"dataset": "deaths"}),
    ("diff births", "diff", {"dataset": "births"}),
    ("corrections", "corrections", {}),
    ("dq subjects", "dq/subjects", {}),
    ("dq report birth_records --by region", "dq/report", {"subject": "birth_records", "by": "region"}),
    ("dq rules birth_records", "dq/rules", {"subject": "birth_records"}),
    (
        "dq violations birth_records region_known",
        "dq/violations",
        {"subject": "birth_records", "rule": "region_known"},
    ),
    ("dq actions", "dq/actions", {}),
    ("dq alerts --all", "dq/alerts", {"all": True}),
    ("linkage pairs", "linkage/pairs", {}),
    ("linkage report deaths persons -p 2015-Q4", "linkage/report", PAIR | Q),
    ("linkage sql deaths persons --tables", "linkage/sql", PAIR),
    ("events report ordering", "events/report", W),
    ("events variants ordering -n 2", "events/variants", W | {"limit": 2}),
    ("events slowest ordering", "events/slowest", W),
    ("events strays ordering", "events/strays", W),
    ("events rejects ordering", "events/rejects", W),
    ("events explain ordering", "events/explain", W),
    ("events why -p 2015-Q4", "events/why", Q),
    ("update --dry-run", "update", {"dry_run": True}),
    ("reproduce regions", "reproduce", {"dataset": "regions"}),
    ("dq assess", "dq/assess", {}),
    ("dq suggest regions", "dq/suggest", {"dataset": "regions"}),
    ("linkage compute deaths persons", "linkage/compute", PAIR),
    ("linkage explain deaths persons -p 2015-Q4", "linkage/explain", PAIR | Q),
    ("events poll", "events/poll", {}),
    ("events replay ordering", "events/replay", W),
    ("verify", "verify", None),
    ("prune --dry-run --older-than 1d", "prune", {"dry_run": True, "older_than": "1d"}),
]


@pytest.mark.parametrize(("command", "path", "arguments"), ALIKE, ids=[case[1] for case in ALIKE])
def test_a_route_answers_as_its_command_and_as_described(served, command, path, arguments):
    ((method, operation),) = served.document["paths"][f"/api/{path}"].items()
    given = {"params": arguments} if method == "get" else {"params": {"wait": 60}, "json": arguments}
    answer = served.admin.request(method, f"/api/{path}", **given)
    assert (answer.status_code, answer.json()) == (200, served.site.cli(*command.split(), "--json").json)
    schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator(schema | {"components": served.document["components"]}).validate(
        answer.json()
    )


def test_a_viewer_gets_aggregates_and_nothing_that_names_a_record(served):
    def status(address):
        return served.viewer.get(f"/api/{address}").status_code

    measures, export = "events/measures?workflow=ordering", "dq/export?subject=birth_records&message="
    assert {status(f"{measures}&by=month,task"), status(f"{export}measurements")} == {200}
    refused = [f"{measures}&by=task,instance", f"{measures}&where=resource=x", f"{export}evaluations"]
    refused += ["show?dataset=births", "diff?dataset=births", "revisions?dataset=births&from=x"]
    assert set(map(status, refused)) == {403}
    slas = served.viewer.get("/api/events/slas", params=W).json()
    assert (any(sla["breached"] for sla in slas), any(sla["breaches"] for sla in slas)) == (True, False)
    protected = served.site.cli("linkage", "report", "--protected", "--json").json
    assert served.viewer.get("/api/linkage/report").json() == protected


def test_free_sql_reads_the_warehouse_and_not_the_secrets_beside_it(served, monkeypatch):
    def ask(query):
        return served.admin.get("/api/events/sql", params={"query": query})

    assert (
        ask("SELECT 12345678901234567890.12::DECIMAL(30, 2) AS n").text == '[{"n":12345678901234567890.12}]\n'
    )
    (slow,) = ask("SELECT instance FROM workflow_ordering.fact_instance ORDER BY seconds DESC LIMIT 1").json()
    assert (
        served.admin.get("/api/events/timeline", params=W | slow).json()["instance"].items() >= slow.items()
    )
    assert len(ask("FROM range(100000)").json()) == 100_000
    for name in (".mspp/repository.db", ".mspp/data/../repository.db", "mspp.yaml"):
        refused = ask(f"SELECT size FROM read_blob('{served.site.root / name}')")
        assert (refused.is_client_error, "Permission" in refused.text) == (True, True)
    monkeypatch.setattr("mspp_dagster.console.api.event_questions.SQL_SECONDS", 0.1)
    assert "was stopped" in ask("SELECT sum(hash(range)) FROM range(10000000000000)").json()["error"]


def test_files_are_downloaded_whole_and_a_backup_only_by_an_admin(served):
    get = served.admin.get
    assert (
        get("/api/dq/workbook").content[:2]
        == get("/api/show?dataset=regions&format=xlsx").content[:2]
        == b"PK"
    )
    assert b"</log>" in get("/api/events/export", params=W).content
    page = get("/api/dq/report/file", params=Q)
    assert page.headers["content-disposition"].startswith("attachment")
    backup = served.admin.post("/api/backup?wait=60")
    assert zipfile.ZipFile(io.BytesIO(backup.content)).testzip() is None
    assert served.client("engineer").post("/api/backup").status_code == 403


def test_the_metrics_are_those_of_the_board_and_of_the_manual(served):
    families = {
        family.name: family
        for family in text_string_to_metric_families(served.viewer.get("/api/metrics").text)
    }
    current = [
        sample.value
        for sample in families["mspp_collections"].samples
        if sample.labels["timeliness"] == "current"
    ]
    assert (sum(current), families["mspp_model_ok"].samples[0].value) == (61, 1)
    own = {
        sample.name
        for name, family in families.items()
        if name.startswith("mspp")
        for sample in family.samples
    }
    assert own == set(re.findall(r"`(mspp_\w+)`", PAGE.read_text(encoding="utf-8")))


def test_the_page_lists_every_call(served):
    page = served.viewer.get("/api").text
    assert all(f"<code>{path}</code>" in page for path in served.document["paths"])


def test_the_manuals_calls_work(demo, console, tmp_path):
    require(shutil.which("curl"), "curl")
    served = console(demo)
    token = served.client("operator", "approver").headers["authorization"].split()[1]
    script = "".join(re.findall(r"^```sh\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S))
    environment = os.environ | {"TOKEN": token, "API": f"{served.url}/api", "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout[-2000:]
    assert "event: end" in done.stdout
    balance = demo.status("balance", "2015-Q4")
    assert (balance.version, balance.acceptance, demo.status("birth_rates", "2015-Q4").version) == (
        2,
        "accepted",
        2,
    )
