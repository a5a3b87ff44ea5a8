"""What `benchmarks.everything` calls, and the synthetic data that gives each call work to do."""

import json
import shutil
from pathlib import Path

import duckdb

from mspp_dagster.templates.supply_chain import supply_chain_events

UNTIMED = {
    "mspp move": "It needs a PostgreSQL server.",
    "mspp events publish": "It needs a PostgreSQL server.",
    "/api/events/publish": "It needs a PostgreSQL server.",
    "/api/outbox/drop": "It needs a message that could not be delivered, and changes one row.",
    "mspp worker": "It is a server, and needs a broker.",
    "mspp linkage import-smcube": "It needs an SMCube export, and reads none of the project's data.",
    "/api/linkage/import-smcube": "It needs an SMCube export, and reads none of the project's data.",
}

MODEL = """
concepts: {resident: identifier}
datasets:
  people:
    periods: none
    file: people.parquet
    key: [id]
    columns: {id: {concept: resident}, region: {concept: region}}
  adults: {periods: none, columns: {id: {concept: resident}}}
  totals: {periods: none, key: [region]}
  estimate: {periods: none}
  awaited: {file: "awaited_{period}.csv", columns: {amount: integer}}
processes:
  find_adults: {reads: [people], writes: [adults], sql: "SELECT id, age FROM people WHERE age >= 18"}
  total: {reads: [people], writes: [totals], sql: "SELECT region, sum(age) AS years FROM people GROUP BY 1"}
  make_estimate: {reads: [totals pinned], writes: [estimate], sql: FROM totals}
  release_totals: {kind: virtual, reads: [totals], sets: {totals: {acceptance: accepted}}, release: first}
quality:
  people:
    reads: [people]
    scopes: [region]
    rules: {aged: age < 99}
    dimensions:
      accuracy: {metric: aged.passed / aged.total, assess: {normal: [0.9, 1], critical: [0, 0.9]}}
  estimate: {reads: [estimate], rules: {impossible: years < 0}}
"""
_DEMO_ORDERS, _MOST_ORDERS = 300, 10_000


def extend(folder: Path, rows: int) -> None:
    """A keyed collection of `rows` people, an order for every 300, and the files that calls send."""
    (folder / "timed.yaml").write_text(MODEL)
    model = folder / "mspp.yaml"
    model.write_text(model.read_text("utf-8").replace("include: [", "include: [timed.yaml, "), "utf-8")
    columns = "i AS id, printf('%02d', 2 + i % 16 * 2) AS region, (i % 100)::INT AS age"
    for name, count in (("people", rows), ("more_people", rows + 10)):
        duckdb.sql(f"SELECT {columns} FROM range({count}) t(i)").write_parquet(f"{folder / name}.parquet")
    (folder / "edited.csv").write_text("id,age\n2,51\n")
    shutil.copy(Path(__file__).parents[1] / "examples" / "aircraft" / "definition.xml", folder)

    known = set(map(json.dumps, supply_chain_events(_DEMO_ORDERS)))
    events = map(json.dumps, supply_chain_events(_DEMO_ORDERS + 10 + min(rows // 300, _MOST_ORDERS)))
    lines = [f"{line}\n" for line in events if line not in known]
    with (folder / "events" / "systems.jsonl").open("a") as log:
        log.writelines(lines[:-20])
    (folder / "loaded.jsonl").write_text("".join(lines[-20:-10]))
    (folder / "recorded.jsonl").write_text("".join(lines[-10:]))


def calls(dataset: str, process: str, period: str) -> list[tuple[str | None, str | None, dict[str, object]]]:
    """A command, the route that does the same, and the route's arguments. Later ones rely on earlier ones.

    `dataset` is what `process` builds, deep in the graph. A Path is a file of the project, to be sent.
    """
    deep, p = {"dataset": dataset, "period": period}, f"-p {period}"
    outside, q = {"process": "collect_migrations", "period": "2015-Q4"}, "-p 2015-Q4"
    people, totals, why = {"dataset": "people"}, {"dataset": "totals"}, {"reason": "Timed"}
    subject, pair, w = {"subject": "people"}, {"left": "people", "right": "adults"}, {"workflow": "ordering"}
    count = "SELECT state, count(*) FROM workflow_ordering.fact_instance GROUP BY state"
    return [
        ("--help", "", {}),
        ("schema", "schema", {}),
        ("validate", "validate", {}),
        ("status", "status", {}),
        (f"why {dataset} {p}", "why", deep),
        (f"impact {dataset} {p}", "impact", deep),
        (f"versions {dataset}", "versions", {"dataset": dataset}),
        ("history", "history", {}),
        (f"log {process}", "log", {"process": process}),
        ("outbox", "outbox", {}),
        ("outbox --send", "outbox/send", {}),
        ("show people", "show", people | {"limit": 20}),
        ("update --dry-run", None, {}),
        *((None, path, {}) for path in ("me", "metrics", "health", "openapi.json")),
        # Quality and linkage.
        ("dq subjects", "dq/subjects", {}),
        ("dq assess people --force", "dq/assess", subject | {"force": True}),
        ("dq report", "dq/report", {}),
        ("dq report -o report.html", "dq/report/file", {}),
        ("dq rules people --by region", "dq/rules", subject | {"by": "region"}),
        ("dq violations people aged", "dq/violations", subject | {"rule": "aged"}),
        ("dq suggest people", "dq/suggest", people),
        ("dq actions", "dq/actions", {}),
        ("dq alerts", "dq/alerts", {}),
        ("dq ack 2", "dq/ack", {"alerts": [2]}),
        ("dq waive estimate --reason Timed", "dq/waive", {"subject": "estimate"} | why),
        ("dq export people --message evaluations", "dq/export", subject | {"message": "evaluations"}),
        ("dq workbook definitions.xlsx", "dq/workbook", {}),
        ("dq import definition.xml", "dq/import", {"file": Path("definition.xml")}),
        ("linkage pairs", "linkage/pairs", {}),
        ("linkage compute people adults --force", "linkage/compute", pair | {"force": True}),
        ("linkage report", "linkage/report", {}),
        ("linkage sql people adults", "linkage/sql", pair),
        ("linkage explain people adults", "linkage/explain", pair),
        ("linkage suggest", "linkage/suggest", {}),
        # A release, a correction, and what follows from them.
        ("run release_totals", "approve", {"process": "release_totals"}),
        (f"run {process} {p} --force", "run", {"process": process, "period": period, "force": True}),
        (
            "correct people --key id=1 --set age=50 --reason Timed",
            "correct",
            people | why | {"key": {"id": 1}, "set": {"age": 50}},
        ),
        ("update --trial", "trial", {"archived": False}),
        ("update", "update", {}),
        *((None, path, {}) for path in ("tasks", "tasks/{task}", "tasks/{task}/result")),
        *((None, path, {}) for path in ("tasks/{task}/events", "tasks/{task}/stop")),
        ("corrections", "corrections", {}),
        ("diff people", "diff", people),
        ("releases", "releases", {}),
        ("revisions totals --from first", "revisions", totals | {"from": "first"}),
        ("reproduce totals", "reproduce", totals),
        ("repin estimate", "repin", {"dataset": "estimate"}),
        ("withdraw 1 --reason Timed", "withdraw", {"corrections": [1]} | why),
        (
            "correct people --from edited.csv --reason Timed",
            "correct/file",
            people | why | {"file": Path("edited.csv")},
        ),
        ("deliver people more_people.parquet", "deliver", people | {"file": Path("more_people.parquet")}),
        (f"skip awaited {q} --reason Timed", "skip", {"dataset": "awaited", "period": "2015-Q4"} | why),
        (f"start collect_migrations {q}", "start", outside),
        (f"cancel collect_migrations {q}", "cancel", outside),
        (f"start collect_migrations {q}", "start", outside),
        (f"finish collect_migrations {q}", "finish", outside),
        # The process warehouse.
        ("events load ordering loaded.jsonl", "events/load", w | {"file": Path("loaded.jsonl")}),
        (None, "events/record", w | {"body": Path("recorded.jsonl")}),
        ("events poll", "events/poll", {}),
        *(
            (f"events {verb} ordering", f"events/{verb}", w)
            for verb in ("report", "variants", "slowest", "strays", "slas", "rejects", "replay", "explain")
        ),
        ("events measures ordering --by month,task", "events/measures", w | {"by": "month,task"}),
        ("events timeline ordering 123", "events/timeline", w | {"instance": "123"}),
        (f"events sql '{count}'", "events/sql", {"query": count}),
        (f"events why {p}", "events/why", {"period": period}),
        ("events export ordering -o ordering.xes", "events/export", w),
        ("events rejects ordering --discard", "events/rejects/discard", w),
        ("events reset ordering --yes", "events/reset", w | {"yes": True}),
        # Upkeep.
        ("adopt", "adopt", {}),
        ("verify", "verify", {}),
        ("backup ../backup.zip", "backup", {}),
        ("-C ../restored restore ../backup.zip", None, {}),
        ("prune", "prune", {}),
        ("add more_people.parquet", "add", {"name": "more_people", "file": Path("more_people.parquet")}),
        ("user add clerk --no-password", None, {}),
        ("user set clerk --role operator", None, {}),
        *((f"user {words}", None, {}) for words in ("token clerk", "list", "revoke clerk", "remove clerk")),
        ("init ../started", None, {}),
        ("demo ../example --no-serve", None, {}),
    ]
