"""Build, nothing to do and a correction, beside SQLMesh: 100 chained SQL datasets of 12 months.

Usage: python -m benchmarks.chain [rounds]
"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import MSPP, Measure, measure, median_seconds, peer

DATASETS, ROWS = 100, 30
MONTHS = [f"2023-{month:02}" for month in range(1, 13)]
LAST = f"d{DATASETS - 1}"

SQLMESH_CONFIG = """
gateways: {local: {connection: {type: duckdb, database: warehouse.db}}}
default_gateway: local
model_defaults: {dialect: duckdb, start: '2023-01-01'}
disable_anonymized_analytics: true
"""
SQLMESH_MODEL = """
MODEL (name bench.{name}, kind INCREMENTAL_BY_TIME_RANGE (time_column month),
       cron '@monthly', end '2023-12-31');
SELECT month::DATE AS month, id::BIGINT AS id, ({amount})::BIGINT AS amount
FROM {source} WHERE month BETWEEN @start_date AND @end_date
"""
SQLMESH_RESULT = f"""
import duckdb, json
rows = duckdb.connect('warehouse.db').sql('SELECT month::TEXT, id, amount FROM bench.{LAST}').fetchall()
print(json.dumps(rows))
"""


def deliver(folder: Path, month: str, base: int) -> None:
    rows = "".join(f"{month}-01,{row},{base + row}\n" for row in range(ROWS))
    (folder / f"{month}.csv").write_text(f"month,id,amount\n{rows}")


def write_mspp(folder: Path, datasets: int = DATASETS, months: list[str] = MONTHS) -> None:
    lines = [f"periods: {{frequency: month, from: {months[0]}, to: {months[-1]}}}", "datasets:"]
    lines += ['  d0: {file: "{period}.csv", columns: {month: date, id: integer, amount: integer}}']
    lines += [f"  d{n}: {{}}" for n in range(1, datasets)]
    lines += ["processes:"]
    for n in range(1, datasets):
        sql = f"SELECT month, id, amount + {n} AS amount FROM d{n - 1}"
        lines += [f"  make_d{n}:", f"    reads: [d{n - 1}]", f"    writes: [d{n}]", f"    sql: {sql}"]
    (folder / "mspp.yaml").write_text("\n".join(lines))
    for month in months:
        deliver(folder, month, 100)


def write_sqlmesh(folder: Path) -> None:
    (folder / "config.yaml").write_text(SQLMESH_CONFIG)
    (folder / "models").mkdir()
    for n in range(DATASETS):
        source = f"bench.d{n - 1}" if n else "read_csv('2023-*.csv')"
        model = SQLMESH_MODEL.format(name=f"d{n}", amount=f"amount + {n}", source=source)
        (folder / "models" / f"d{n}.sql").write_text(model)
    for month in MONTHS:
        deliver(folder, month, 100)


def one_round(programs: Path, times: dict[str, tuple[list[Measure], list[Measure]]]) -> None:
    plan = ["plan", "--auto-apply", "--no-prompts", "--skip-tests"]
    restate = [*plan, "--restate-model", "bench.d0", "--start", "2023-06-01", "--end", "2023-06-30"]
    with tempfile.TemporaryDirectory() as first_folder, tempfile.TemporaryDirectory() as other:
        ours, theirs = Path(first_folder), Path(other)
        write_mspp(ours)
        write_sqlmesh(theirs)
        for job, arguments, runs in (
            ("Build", plan, DATASETS * len(MONTHS)),
            ("Nothing to do", ["run"], 0),
            ("Correction", restate, DATASETS),
        ):
            if job == "Correction":
                deliver(ours, "2023-06", 500)
                deliver(theirs, "2023-06", 500)
            times[job][0].append(measure([*MSPP, "update", "--json"], ours))
            times[job][1].append(
                measure([str(programs / "sqlmesh"), *arguments], theirs, SQLMESH_HOME=f"{other}/home")
            )

            shown = json.loads(measure([*MSPP, "show", LAST, "--json"], ours).output)
            expected = json.loads(measure([str(programs / "python"), "-c", SQLMESH_RESULT], theirs).output)
            assert sorted([row["month"], row["id"], row["amount"]] for row in shown) == sorted(expected), job
            assert (len(shown), len(json.loads(times[job][0][-1].output)["ran"])) == (
                ROWS * len(MONTHS),
                runs,
            )


def main(rounds: int) -> None:
    programs = peer("sqlmesh", "sqlmesh==0.236.4")
    one_round(programs, defaultdict(lambda: ([], [])))  # Warms the disk cache and writes bytecode.
    times: dict[str, tuple[list[Measure], list[Measure]]] = defaultdict(lambda: ([], []))
    for _ in range(rounds):
        one_round(programs, times)
    print("| Job | mspp | SQLMesh | Ratio |\n|---|---|---|---|")
    for job, measures in times.items():
        ours, theirs = map(median_seconds, measures)
        print(f"| {job} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
