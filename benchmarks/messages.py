"""Imports and exports a DQME evaluation set that lists every violation and its record.

Usage: python -m benchmarks.messages [violations ...]. Each step is a process of its own, start-up included.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import MSPP, measure

RULES, REGIONS = 10, 100
SUBJECT = {"scopes": ["region"], "rules": {f"rule_{n}": {"english": "x"} for n in range(RULES)}}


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
            (folder / "mspp.yaml").write_text(json.dumps({"quality": {"s": SUBJECT}}))
            export = [
                "sh",
                "-c",
                'exec "$@" > out.xml',
                "-",
                *MSPP,
                "dq",
                "export",
                "s",
                "--message",
                "evaluations",
            ]
            for step, command in (("import", [*MSPP, "dq", "import", "in.xml"]), ("export", export)):
                done = measure(command, folder)
                print(f"  {step} {done.seconds:5.1f} s {done.megabytes:5.0f} MB")
            assert listed(folder / "out.xml") == listed(folder / "in.xml")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [100_000, 1_000_000])
