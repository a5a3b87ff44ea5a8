"""A synthetic census through load, rules, linkage, aggregation and a correction, under a memory limit.

Usage: python -m benchmarks.census [MILLIONS ...] [--memory 4GB | none] [--inputs FOLDER]

Each step is one command, and its memory is that of its whole process tree. The results are checked against
plain DuckDB on the delivered files. 40 million persons need about 15 GB of disk.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.census_data import CORRECTED, INCOME, MODEL, delivered, digest_of
from benchmarks.measuring import MSPP, Measure, measure
from mspp_dagster.model.schema.model_file import SettingsEntry

AGGREGATES = "population", "households", "incomes"


def steps(project: Path, expected: dict) -> Iterator[tuple[str, Measure]]:
    def mspp(*arguments: str) -> Measure:
        return measure([*MSPP, *arguments], project, whole_tree=True)

    def answer(*arguments: str) -> list[dict]:
        return json.loads(mspp(*arguments, "--json").output)

    def check_rules(state: str) -> None:
        assert {row["rule"]: row["failed"] for row in answer("dq", "rules", "records")} == expected[state][
            "rules"
        ]

    def check_rates(state: str) -> None:
        found = {
            f"{row['left']} {row['stratum_value']} {row['measure']}": [
                float(row["total"]),
                float(row["linked"]),
            ]
            for row in answer("linkage", "report")
        }
        assert found == expected[state]["rates"]

    def check_aggregates(state: str) -> None:
        for name in AGGREGATES:
            mspp("show", name, "-o", "result.parquet")
            assert digest_of(project / "result.parquet") == expected[state][name], name

    yield "Load persons", mspp("run", "load_persons")
    yield "Load the tax register", mspp("run", "load_taxpayers")
    yield "Rules", mspp("dq", "assess")
    check_rules("delivered")
    yield "Linkage, both ways", mspp("linkage", "compute")
    check_rates("delivered")
    yield "Three aggregates", mspp("update")
    check_aggregates("delivered")
    change = "--key", f"person={CORRECTED}", "--set", f"income={INCOME}", "--reason", "Synthetic"
    yield "Correct one record, and assess", mspp("correct", "persons", *change)
    check_rules("corrected")
    yield "Update after it", mspp("update")
    check_rates("corrected")
    check_aggregates("corrected")
    yield "Diff", (diff := mspp("diff", "persons", "--json"))
    [differences] = json.loads(diff.output)
    assert (differences["added"], differences["removed"]) == ([], [])
    assert [(row["key"]["person"], row["after"]["income"]) for row in differences["changed"]] == [
        (CORRECTED, INCOME)
    ]
    yield "Export as CSV", mspp("show", "persons", "-o", "persons.out.csv")
    assert digest_of(project / "persons.out.csv") == expected["corrected"]["persons"]


def run(inputs: Path, persons: int, memory: str) -> dict[str, Measure]:
    folder = delivered(inputs, persons)
    with tempfile.TemporaryDirectory(dir=inputs) as name:
        project, taken = Path(name), {}
        for path in folder.glob("*.csv"):
            (project / path.name).hardlink_to(path)
        settings = "" if memory == "none" else f"settings: {{memory: {memory}}}\n"
        (project / "mspp.yaml").write_text(MODEL + settings)
        for step, timing in steps(project, json.loads((folder / "expected.json").read_text())):
            print(f"{persons:,}: {step}: {cell(timing)}", file=sys.stderr)
            taken[step] = timing
        return taken


def cell(measure: Measure) -> str:
    return f"{measure.seconds:.1f} s, {size(measure) / 1e6:,.0f} MB"


def size(measure: Measure) -> float:
    return measure.megabytes * 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=float, nargs="*", default=[4, 40])
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--inputs", type=Path, help="Keeps the generated files for the next run.")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = (asked.inputs or Path(scratch)).absolute()
        columns = [run(inputs, round(millions * 1e6), asked.memory) for millions in asked.millions]
    print("| Step |", " | ".join(f"{millions:g} million" for millions in asked.millions), "|")
    print("|---" * (1 + len(columns)) + "|")
    for step in columns[0]:
        print(f"| {step} |", " | ".join(cell(column[step]) for column in columns), "|")
    if asked.memory != "none":
        limit = SettingsEntry.model_validate({"memory": asked.memory}).memory
        assert all(size(measure) <= limit for column in columns for measure in column.values()), (
            "Past the limit."
        )


if __name__ == "__main__":
    main()
