"""The examples on the API page, run as they stand there."""

import json
import os
import shutil
import subprocess

import pytest

from mspp_dagster.console import api
from tests.console.reading import read
from tests.servers import require

MODEL = """
    periods: {frequency: year, from: 2020, to: 2022}
    concepts: {shop: identifier}
    datasets:
      sales:
        file: "sales_{period}.csv"
        columns: {shop: {type: text, concept: shop}, amount: integer}
        key: [shop]
      shops: {periods: none, file: shops.csv, columns: {shop: {type: text, concept: shop}}}
      totals: {periods: {to: 2021}, key: [part]}
      survey: {file: "survey_{period}.csv"}
    processes:
      total:
        reads: [sales, shops pinned]
        writes: [totals]
        sql: "SELECT 'all' AS part, sum(amount) AS amount FROM sales JOIN shops USING (shop)"
      accept: {kind: virtual, reads: [totals], sets: {totals: {acceptance: accepted}}, release: "the flash"}
      collect: {kind: external, writes: [survey]}
    quality:
      "shop's sales":
        reads: [sales]
        rules: {large: amount > 1}
        dimensions:
          size:
            metric: large.failed
            assess: {normal: [0, 0], warning: [1, 9]}
            actions: [{end: warning, type: alert}]
    workflows:
      orders:
        log: {instance: Order no, task: step, time: at, lifecycle: stage, resource: who, id: number}
        flow: {Take: [Send]}
      plain: {title: With the names of XES}
      parcels:
        events: {time: at, type: kind, fields: {parcel: text, desk: text, kilos: "decimal(4,1)", sent: date}}
        sources: {desks: {file: "desks/*.csv"}}
        entities: {parcel: {key: parcel, attributes: {status: text}}}
        mappings:
          weighed: {event: weighed, when: "desk = 'front'", changes: parcel, set: {status: in}}
          handling: {entity: parcel, operation: insert, starts: [instance, Handle]}
"""
FILES = {
    "FILE.csv": "shop,amount\na,1\nb,4\n",
    "EDITED.csv": "shop,amount\na,1\nb,5\n",
    "NEW.csv": "a\n1\n",
    "EVENTS.jsonl": '{"Order no": "7", "step": "Take", "at": "2021-01-01T10:00:00Z", "number": "1"}\n',
    "EXPORT/cube.csv": "CUBE_ID,CUBE_STRUCTURE_ID\nA,S\n",
    "EXPORT/cube_structure_item.csv": "CUBE_STRUCTURE_ID,VARIABLE_ID\nS,shop\n",
}
NOT_RUN = {"events_publish", "outbox_drop"}
"""They need a PostgreSQL server, and a message that could not be delivered."""


def examples_on(client):
    """For each call, its commands, each with the words that are to be replaced."""
    return {
        call.get("id"): [
            (example.find("pre").text, example.xpath(".//li/code[1]/text()"))
            for example in call.find_class("example")
        ]
        for call in read(client, "/api").find_class("call")
    }


@pytest.fixture
def served(folder, console):
    folder.write("shops.csv", "shop\na\nb\n")
    folder.write("sales_2020.csv", "shop,amount\na,1\nb,2\n")
    for amount in (2, 3):
        folder.write("sales_2021.csv", f"shop,amount\na,1\nb,{amount}\n")
        folder.model(MODEL).update()
    folder.project.run("accept", "2020")
    return console(folder)


def test_every_call_has_an_example_even_in_an_empty_or_a_broken_project(folder, console):
    folder.model("name: empty")
    client = console(folder).client("viewer")
    calls = {route.options["operation_id"] for routes in api.CALLS for route in routes} | {"health"}
    for model in ("name: empty", "datasets: [wrong"):
        folder.write("mspp.yaml", model)
        examples = examples_on(client)
        assert {call for call, commands in examples.items() if commands} == calls
        assert examples["why"][0][1] == ["DATASET"]


def test_every_example_is_accepted(folder, served, tmp_path):
    require(shutil.which("curl"), "curl")
    client, project = served.client(), folder.project
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    token = client.headers["authorization"].split()[1]
    examples = examples_on(client)
    blanks = {
        "TASK": lambda call: client.get("/api/tasks").json()[0]["id"],
        "KEY_1": lambda call: "a",
        "VALUE": lambda call: "7",
        "VERSION": lambda call: folder.status("totals" if call == "approve" else "sales", "2021").version,
        "CORRECTION": lambda call: project.corrections()[0].id,
        "ALERT": lambda call: client.get("/api/dq/alerts").json()[0]["id"],
        "INSTANCE": lambda call: "example-1",
        "WORKFLOW": lambda call: "orders",
        "PERIOD": lambda call: "2022",
    }

    def run(call, command, words):
        for word in set(words) - {*FILES, "MESSAGE.xml"}:
            command = command.replace(word, str(blanks[word](call)))
        output = subprocess.run(
            ["sh", "-c", command + " -sS -w '\\n%{http_code}'"],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "TOKEN": token},
            capture_output=True,
            text=True,
        )
        body, _, status = output.stdout.rpartition("\n")
        return status, body + output.stderr

    recorded = [run("events_record", *example) for example in examples.pop("events_record")]
    assert [(status, json.loads(body)["added"]) for status, body in recorded] == [("200", 1)] * 3
    assert "Handle" in client.get("/api/events/timeline?workflow=parcels&instance=example-1").text

    # Those that make other data out of date come last, and a process is started before it is ended.
    last = ["start", "cancel", "start", "finish", "skip", "correct_file", "correct", "withdraw"]
    first = [call for call in examples if call not in {*last, *NOT_RUN, "dq_import"}]
    folder.write("survey_2022.csv", "a\n1\n")
    refused = {}
    for call in [*first, "dq_import", *last]:
        status, body = run(call, *examples[call][0])
        if call == "dq_export":
            (tmp_path / "MESSAGE.xml").write_text(body)
        if status != "200":
            refused[call] = status, body[:300]
    assert refused == {}
