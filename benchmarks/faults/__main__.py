"""Runs the campaign, and exits 1 if anything was wrong after a fault."""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults.forking import warm_up
from benchmarks.faults.scenarios import SCENARIOS, Ground
from benchmarks.faults.trials import clean_run

_DISK = "MSPP_FAULTS_DISK"
_MOUNT = f'mount -t tmpfs -o size=8m tmpfs "${_DISK}"'


def with_small_disk() -> int | None:
    """Start again with a file system that nobody else sees. None where that is not allowed."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    private = ["unshare", "--mount", *as_root, "sh", "-c"]
    with TemporaryDirectory() as folder:
        environment = os.environ | {_DISK: folder}
        if (
            not shutil.which("unshare")
            or subprocess.run([*private, _MOUNT], env=environment, capture_output=True).returncode
        ):
            return None
        again = [sys.executable, "-m", "benchmarks.faults", *sys.argv[1:]]
        return subprocess.run([*private, f'{_MOUNT} && exec "$@"', "sh", *again], env=environment).returncode


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="FAULT[=TRIALS]", help=", ".join(SCENARIOS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="The number of the first trial, to repeat one.")
    options = parser.parse_args()
    asked = {
        name: count for name, _, count in (option.partition("=") for option in options.only or SCENARIOS)
    }
    if asked.keys() - SCENARIOS.keys():
        parser.error(f"choose from {', '.join(SCENARIOS)}")
    # PostgreSQL does not start as root, which is all that another user can be in such a namespace.
    may_mount = "full_disk" in asked and _DISK not in os.environ and (os.geteuid() == 0 or len(asked) == 1)
    if may_mount and (code := with_small_disk()) is not None:
        return code
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its PostgreSQL is stopped.
    wrong, disk = 0, Path(os.environ[_DISK]) if _DISK in os.environ else None
    with TemporaryDirectory() as folder, ExitStack() as closing:
        warm_up(Path(folder) / "warm")
        ground = Ground(Path(folder), clean_run(Path(folder), options.seed), closing, disk)
        for name, given in asked.items():
            scenario, count = SCENARIOS[name]
            started, labels, bad = time.monotonic(), Counter[str](), 0
            for number in range(options.first, options.first + int(given or count)):
                label, faults = scenario(ground, random.Random(f"{options.seed} {name} {number}"), number)
                labels[label] += 1
                bad += bool(faults)
                if number % 50 == 49:
                    print(f"  {name} {number + 1}...", file=sys.stderr, flush=True)
                for fault in faults:
                    print(f"{name} {number}, {fault}", flush=True)
            notes = [f"{label} {trials}" for label, trials in sorted(labels.items()) if label]
            if name == "full_disk":
                notes.append("on a small tmpfs" if disk else "by a limit on file sizes")
            seconds = time.monotonic() - started
            print(
                f"{name}: {labels.total()} trials, {bad} wrong, {seconds:.0f} s. {', '.join(notes)}",
                flush=True,
            )
            wrong += bad
    return int(wrong > 0)


sys.exit(main())
