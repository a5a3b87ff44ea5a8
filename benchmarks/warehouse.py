"""The process warehouse beside pm4py and pygrametl, and the cost of adding to a large one.

Usage: python -m benchmarks.warehouse [bulk | incremental | stream | real] [rounds]
"""

import json
import math
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from benchmarks.measuring import MSPP, measure, median_seconds, peer

PEERS = Path(__file__).with_name("warehouse_peers")
PM4PY = ("pm4py", "pm4py==2.7.23.11", "polars", "pyarrow")
MODEL = (
    "workflows: {orders: {log: {instance: case_id, task: activity, time: ts, lifecycle: lifecycle, "
    "resource: resource}}}"
)

# Instances of seven tasks, each with a start and a completion. One begins every 40 seconds.
EVENTS = """
SELECT 'case-' || (n // 14) AS case_id, 'Task ' || (n % 14 // 2 * 2 + hash(n // 2) % 3) AS activity,
       ['start', 'complete'][1 + n % 2] AS lifecycle, 'user ' || hash(n // 2, 1) % 200 AS resource,
       TIMESTAMP '2024-01-01' + to_seconds(n // 14 * 40 + n % 14 * 3600 + (hash(n) % 3000)::INT) AS ts
FROM range({count}) AS events(n) ORDER BY ts, n
"""


def new_project(folder: Path) -> Path:
    shutil.rmtree(project := folder / "project", ignore_errors=True)
    project.mkdir()
    (project / "mspp.yaml").write_text(MODEL)
    return project


def load(project: Path, path: Path):
    return measure([*MSPP, "events", "load", "orders", str(path), "--json"], project)


def assert_equal(ours: dict, theirs: dict) -> None:
    assert (ours["instances"], ours["variants"]) == (theirs["instances"], theirs["variants"])
    assert math.isclose(ours["mean_instance_seconds"], theirs["mean_instance_seconds"])
    assert {f"{e['source']}>{e['target']}": e["count"] for e in ours["edges"]} == theirs["edges"]
    assert all(math.isclose(task["mean_seconds"], theirs["tasks"][task["task"]]) for task in ours["tasks"])


def bulk(folder: Path, rounds: int) -> None:
    python = str(peer(*PM4PY) / "python")
    print("| Input | mspp | Memory | pm4py | Memory | Faster by |\n|---|---|---|---|---|---|")
    for path in (folder / f"events.{suffix}" for suffix in ("parquet", "csv")):
        duckdb.sql(f"COPY ({EVENTS.format(count=10_010_000)}) TO '{path}'")
        ours, theirs = [], []
        for _ in range(rounds):
            ours.append(load(new_project(folder), path))
            theirs.append(measure([python, str(PEERS / "pm4py_bulk.py"), str(path)], folder))
            assert_equal(json.loads(ours[-1].output), json.loads(theirs[-1].output.splitlines()[-1]))
        cells = [
            f"{median_seconds(m):.2f} s | {max(run.megabytes for run in m):,.0f} MB" for m in (ours, theirs)
        ]
        print(
            f"| {path.suffix[1:]} | {' | '.join(cells)} | "
            f"{median_seconds(theirs) / median_seconds(ours):.1f}x |",
            flush=True,
        )


def real(folder: Path, rounds: int) -> None:
    python = str(peer(*PM4PY) / "python")
    print(
        "| Log | mspp | pm4py | Instances and their mean | Equal task means | Equal edges "
        "|\n|---|---|---|---|---|---|"
    )
    for path in sorted((Path(__file__).parents[2] / "shared/data/eventlogs").glob("*")):
        (new_project(folder) / "mspp.yaml").write_text("workflows: {orders: {}}")
        mine, other = (
            load(folder / "project", path),
            measure([python, str(PEERS / "pm4py_figures.py"), str(path)], folder),
        )
        ours, theirs = json.loads(mine.output), json.loads(other.output.splitlines()[-1])
        whole = all(
            math.isclose(ours[name], theirs[name])
            for name in ("instances", "events", "mean_instance_seconds")
        )
        tasks = [
            math.isclose(task["mean_seconds"] or 0, theirs["tasks"].get(task["task"], 0))
            for task in ours["tasks"]
        ]
        own = {
            f"{edge['source']}>{edge['target']}": [edge["count"], edge["mean_seconds"] or 0]
            for edge in ours["edges"]
        }
        edges = [
            all(map(math.isclose, own.get(name, [0, 0]), theirs["edges"].get(name, [0, 0])))
            for name in own | theirs["edges"]
        ]
        cells = [f"{mine.seconds:.1f} s", f"{other.seconds:.1f} s", "equal" if whole else "DIFFERENT"]
        print(
            f"| {path.name} | {' | '.join(cells)} | {sum(tasks)} of {len(tasks)} | {sum(edges)} of "
            f"{len(edges)} |"
        )


def incremental(folder: Path, rounds: int) -> None:
    from mspp_dagster import Project

    print("| Stored events | 1,000 events | Command | Python |\n|---|---|---|---|")
    for size in (100_000, 10_000_000):
        project, everything = new_project(folder), folder / "all.parquet"
        duckdb.sql(f"COPY (FROM ({EVENTS.format(count=size + 50_000)})) TO '{everything}'")
        duckdb.sql(f"COPY (FROM '{everything}' LIMIT {size}) TO '{folder}/first.parquet'")
        load(project, folder / "first.parquet")
        total = size
        for kind in ("the next", "late, in instances of any age"):
            seconds = {"command": [], "python": []}
            with Project.open(project) as opened:
                for number in range(2 * rounds):
                    rows = f"FROM '{everything}' LIMIT 1000 OFFSET {size + 1000 * number}"
                    if kind != "the next":
                        rows = (
                            f"SELECT 'case-' || hash(n, {number}) % {size // 15} AS case_id, "
                            "'Task 1' AS activity, "
                            f"'complete' AS lifecycle, 'user 1' AS resource, "
                            f"TIMESTAMP '2024-06-01' + to_seconds(n + 1000 * {number}) AS ts "
                            "FROM range(1000) AS t(n)"
                        )
                    duckdb.sql(f"COPY ({rows}) TO '{folder}/more.parquet'")
                    started = time.perf_counter()
                    if number % 2:
                        events = opened.events.load("orders", folder / "more.parquet").events
                    else:
                        events = json.loads(load(project, folder / "more.parquet").output)["events"]
                    seconds["python" if number % 2 else "command"].append(time.perf_counter() - started)
                    assert events == (total := total + 1000)
            print(
                f"| {size:,} | {kind} | "
                + " | ".join(f"{statistics.median(s):.3f} s" for s in seconds.values())
                + " |"
            )


def stream(folder: Path, rounds: int) -> None:
    from mspp_dagster.templates.supply_chain import supply_chain_events

    python, events = str(peer("pygrametl", "pygrametl==2.9") / "python"), supply_chain_events(25_000)
    print("| Events to a commit | mspp, events a second | Delay | pygrametl | Delay |\n|---|---|---|---|---|")
    for batch, count in ((100, 3_000), (1_000, 30_000), (10_000, 200_000), (200_000, 200_000)):
        (folder / "events.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events[:count]))
        commands = (
            [sys.executable, "-m", "benchmarks.warehouse_peers.mspp_stream"],
            [python, str(PEERS / "pygrametl_stream.py")],
        )
        results = []
        for command in commands:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                arguments = [str(folder / "events.jsonl"), str(batch), scratch]
                results.append(json.loads(measure([*command, *arguments], PEERS.parents[1]).output))
        assert results[0]["tasks"] == results[1]["tasks"], results
        cells = [
            f"{count / sum(result['delays']):,.0f} | {statistics.median(result['delays']):.3f} s"
            for result in results
        ]
        print(f"| {batch:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (bulk, incremental, stream, real)}
    # A child's peak memory starts from its parent's, so this process keeps its own small.
    duckdb.execute("SET memory_limit = '500MB'; SET enable_progress_bar = false")
    for name in sys.argv[1:2] or jobs:
        with tempfile.TemporaryDirectory() as scratch:
            jobs[name](Path(scratch), int(sys.argv[2]) if sys.argv[2:] else 3)
