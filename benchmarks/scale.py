"""How `status` and an idle `update` grow with the number of built collections.

Usage: python -m benchmarks.scale [datasets ...]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.chain import write_mspp
from benchmarks.measuring import MSPP, measure

MONTHS = [f"{year}-{month:02}" for year in range(2010, 2020) for month in range(1, 13)]
COMMANDS = [["status"], ["status", "--json"], ["update"], ["status", "d9", "-p", "2015-06"]]


def main(sizes: list[int]) -> None:
    print(f"| Collections | First build | {' | '.join(f'`{chr(32).join(words)}`' for words in COMMANDS)} |")
    print("|---" * (len(COMMANDS) + 2) + "|")
    for datasets in sizes:
        with tempfile.TemporaryDirectory() as name:
            write_mspp(Path(name), datasets, MONTHS)
            measures = [measure([*MSPP, "update"], Path(name))]
            for command in COMMANDS:
                tries = [measure([*MSPP, *command], Path(name)) for _ in range(3)]
                measures.append(sorted(tries, key=lambda run: run.seconds)[1])
            cells = " | ".join(f"{run.seconds:.2f} s, {run.megabytes:.0f} MB" for run in measures)
            print(f"| {datasets * len(MONTHS):,} | {cells} |", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 1000])
