"""The same verbs through the command line, Python and Dagster, on a small project and a large one.

Usage: python -m benchmarks.interfaces
"""

import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dagster as dg
import duckdb

from benchmarks.measuring import MSPP, measure
from mspp_dagster import Project, build_definitions
from mspp_dagster.resources.internals import NO_COMPUTE_LOGS

MODEL = """
periods: {frequency: quarter, from: 2020-Q1, to: 2020-Q4}
datasets:
  people: {file: "{period}.csv", columns: {id: integer, region: text}, key: id}
  by_sql: {key: region}
  by_python: {key: region}
processes:
  sql: {reads: people, writes: by_sql, sql: "SELECT region, avg(income) AS mean FROM people GROUP BY ALL"}
  python: {reads: people, writes: by_python, python: "steps:means"}
"""
STEPS = "def means(ctx):\n    return ctx.read('people').groupby('region')[['income']].mean()\n"
QUIETLY = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
Q1 = "2020-Q1"


def deliver(folder: Path, period: str, rows: int, shift: int = 0) -> None:
    income = f"round(1000 + i % 977 / 7 + {shift} * (i % 1000 = 0)::INT, 2)"
    select = f"SELECT i AS id, printf('%04d', i % 380) AS region, {income} AS income FROM range({rows}) t(i)"
    duckdb.execute(f"COPY ({select}) TO '{folder / period}.csv'")


def median_of(action: Callable[[], object], before: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        before()
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def timings(folder: Path, rows: int) -> dict[str, float]:
    (folder / "mspp.yaml").write_text(MODEL)
    (folder / "steps.py").write_text(STEPS)
    for quarter in range(1, 5):
        deliver(folder, f"2020-Q{quarter}", rows)
    shifts = iter(range(1, 99))

    def correct() -> None:
        deliver(folder, Q1, rows, next(shifts))

    def cli(*arguments: str) -> Callable[[], object]:
        return partial(measure, [*MSPP, *arguments], folder)

    overrides = {"telemetry": {"enabled": False}, "compute_logs": NO_COMPUTE_LOGS}
    with Project.open(folder) as project, dg.instance_for_test(overrides) as instance:
        assert project.update().failed == []
        defs = build_definitions(folder)
        options = {"partition_key": "2020-01", "instance": instance, "run_config": QUIETLY}
        materialize = partial(dg.materialize, defs.assets, resources=defs.resources, **options)
        found = {
            "A corrected period, CLI": median_of(cli("update"), correct),
            "A corrected period, Python": median_of(project.update, correct),
            "A corrected period, Dagster in process": median_of(materialize, correct),
        }
        for name, action in {
            "`status`, CLI": cli("status"),
            "`status`, Python": project.status,
            "`why`, CLI": cli("why", "by_sql"),
            "`show`, CLI": cli("show", "people", "-p", Q1),
            "`show -o` to CSV, CLI": cli("show", "people", "-p", Q1, "-o", "out.csv"),
            "`diff`, CLI": cli("diff", "people", "-p", Q1),
            "`validate`, CLI": cli("validate"),
        }.items():
            found[name] = median_of(action, lambda: None)
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore", dg.BetaWarning)
    sizes, columns = (1_000, 500_000, 5_000_000), []
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            columns.append(timings(Path(name), size))
    print(f"| Rows a period | {' | '.join(f'{size:,}' for size in sizes)} |\n|---|---|---|---|")
    for job in columns[0]:
        print(f"| {job} | {' | '.join(f'{column[job]:.2f} s' for column in columns)} |")
