"""Runs every benchmark, or those that are named, each in a process of its own. Exits 1 if one fails.

To give one its own arguments, run it as `python -m benchmarks.NAME`.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

BESIDE_PEERS = ["chain", "load", "rules", "linkage", "warehouse", "ticks", "catch_up"]
BY_SIZE = ["scale", "interfaces", "production", "messages", "census", "console", "everything"]
CAMPAIGNS = ["faults", "fuzzing"]
ALL = [*BESIDE_PEERS, *BY_SIZE, *CAMPAIGNS]


def passes(name: str) -> bool:
    print(f"\n## {name}\n", flush=True)
    started = time.perf_counter()
    code = subprocess.call([sys.executable, "-m", f"benchmarks.{name}"], cwd=Path(__file__).parents[1])
    print(f"\n{name} {'failed after' if code else 'took'} {time.perf_counter() - started:.0f} s.", flush=True)
    return code == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="NAME", help=", ".join(ALL))
    only = parser.parse_args().only
    if unknown := [name for name in only if name not in ALL]:
        parser.error(f"there is no benchmark {unknown[0]}. Choose from {', '.join(ALL)}.")
    if failed := [name for name in only or ALL if not passes(name)]:
        sys.exit(f"Failed: {', '.join(failed)}.")
