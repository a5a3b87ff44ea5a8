"""Reads and writes a DQME evaluation set that lists every violation and its record.

Usage: python -m benchmarks.messages [violations ...]. Each step is a process of its own, start-up included.
"""

import pickle
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import measure
from mspp_dagster.dq.exchange import read_messages, write_message
from mspp_dagster.model.quality.entries import SubjectEntry

RULES, REGIONS = 10, 100
SUBJECT = SubjectEntry(scopes=["region"], rules={f"rule_{n}": {"english": "x"} for n in range(RULES)})


def write_sample(path: Path, violations: int) -> None:
    each = violations // (RULES * REGIONS)
    with path.open("w") as file:
        file.write(
            '<BusinessRuleEvaluationSetMessage xmlns="http://www.mitre.org/dqme" actionType="create"'
            ' initiator="benchmark" txDateTime="2024-01-01T00:00:00Z">\n'
            '<BusinessRuleEvaluationSet subject="s">\n'
        )
        for cell in range(RULES * REGIONS):
            counts = f'recordCount="{each * 20}" violations="{each}"'
            file.write(f'<BusinessRuleEvaluation name="rule_{cell // REGIONS}" {counts}>\n')
            file.write(f'  <Scope name="region" value="R{cell % REGIONS}"/>\n')
            file.writelines(f'  <Violation recordId="rec{cell * each + n}"/>\n' for n in range(each))
            file.write("</BusinessRuleEvaluation>\n")
        for n in range(each * RULES * REGIONS):
            fields = {
                "id": n * 7919,
                "region": f"R{n % REGIONS}",
                "age": n % 97,
                "pay": n / 8,
                "name": f"n{n:x}",
            }
            file.write(f'<Record recordId="rec{n}">\n')
            file.writelines(f'  <Element name="{name}" value="{value}"/>\n' for name, value in fields.items())
            file.write("</Record>\n")
        file.write("</BusinessRuleEvaluationSet>\n</BusinessRuleEvaluationSetMessage>\n")


def read(folder: Path) -> None:
    (folder / "details").mkdir()
    [message] = read_messages(folder / "in.xml", folder / "details", lambda _: SUBJECT)
    (folder / "message").write_bytes(pickle.dumps(message))


def write(folder: Path) -> None:
    with (folder / "out.xml").open("wb") as out:
        write_message(pickle.loads((folder / "message").read_bytes()), out)


def listed(path: Path) -> tuple[int, int]:
    violations = records = 0
    with path.open("rb") as file:
        for line in file:
            violations += b"<Violation " in line
            records += b"<Record " in line
    return violations, records


def main(sizes: list[int]) -> None:
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_sample(folder / "in.xml", size)
            print(
                f"{size:,} violations and records, {(folder / 'in.xml').stat().st_size / 1e6:.0f} MB of XML"
            )
            for step in ("read", "write"):
                done = measure([sys.executable, "-m", "benchmarks.messages", step, name], Path.cwd())
                print(f"  {step:5} {done.seconds:5.1f} s {done.megabytes:5.0f} MB")
            assert listed(folder / "out.xml") == listed(folder / "in.xml")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["read", name]:
            read(Path(name))
        case ["write", name]:
            write(Path(name))
        case sizes:
            main(list(map(int, sizes)) or [100_000, 1_000_000])
