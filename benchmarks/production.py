"""The verbs of quality and production through the command line, Python and Dagster, at three sizes.

Usage: python -m benchmarks.production [rows ...]
"""

import sys
import tempfile
import warnings
from functools import partial
from itertools import count
from pathlib import Path

import dagster as dg

from benchmarks.interfaces import Q1, QUIETLY, deliver, median_of
from benchmarks.measuring import MSPP, measure
from mspp_dagster import Project, build_definitions
from mspp_dagster.resources.internals import NO_COMPUTE_LOGS

MODEL = """
periods: {frequency: quarter, from: 2020-Q1, to: 2020-Q1}
datasets:
  people: {file: "{period}.csv", columns: {id: integer, region: text}, key: id}
  means: {key: region}
processes:
  average: {reads: people, writes: means, sql: "SELECT region, avg(income) AS mean FROM people GROUP BY ALL"}
  flash:
    kind: virtual
    release: flash
    sets: {people: {acceptance: accepted}, means: {acceptance: accepted}}
quality:
  records:
    reads: people
    scopes: region
    rules: {paid: income > 1000, placed: "regexp_full_match(region, '[0-9]{4}')", once: {unique: id}}
"""


def timings(folder: Path, rows: int) -> dict[str, float]:
    (folder / "mspp.yaml").write_text(MODEL)
    deliver(folder, Q1, rows)
    values = count(2000)

    def cli(*arguments: str) -> object:
        return measure([*MSPP, *arguments], folder)

    def correct() -> object:
        return cli(
            "correct", "people", "--key", "id=7", "--set", f"income={next(values)}", "--reason", "Test"
        )

    overrides = {"telemetry": {"enabled": False}, "compute_logs": NO_COMPUTE_LOGS}
    with Project.open(folder) as project, dg.instance_for_test(overrides) as instance:
        assert (project.update().failed, project.run("flash").waiting) == ([], [])
        trial = build_definitions(folder).resolve_job_def("mspp_trial")
        before = {
            "`dq assess --force`, CLI": partial(cli, "dq", "assess", "--force"),
            "`dq assess --force`, Python": partial(project.dq.assess, force=True),
            "`dq report --by`, CLI": partial(cli, "dq", "report", "--by", "region"),
            "`dq suggest`, CLI": partial(cli, "dq", "suggest", "people"),
            "`correct`, with its assessment, CLI": correct,
            "`correct`, Python": lambda: project.correct(
                "people", key={"id": 7}, values={"income": next(values)}, reason="Test"
            ),
            "`revisions`, CLI": partial(cli, "revisions", "people", "--from", "flash"),
            "`reproduce`, CLI": partial(cli, "reproduce", "means", "--release", "flash"),
        }
        found = {name: median_of(action, lambda: None) for name, action in before.items()}
        deliver(folder, Q1, rows, shift=1)
        after = {
            "A trial of a redelivery, CLI": partial(cli, "update", "--trial"),
            "The same, Python": project.trial,
            "The same, Dagster in process": partial(trial.execute_in_process, QUIETLY, instance),
        }
        return found | {name: median_of(action, lambda: None) for name, action in after.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", dg.BetaWarning)
    sizes, columns = [int(size) for size in sys.argv[1:]] or [1_000, 500_000, 5_000_000], []
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            columns.append(timings(Path(name), size))
    print(f"| Rows | {' | '.join(f'{size:,}' for size in sizes)} |\n|---|{'---|' * len(sizes)}")
    for job in columns[0]:
        print(f"| {job} | {' | '.join(f'{column[job]:.2f} s' for column in columns)} |")
