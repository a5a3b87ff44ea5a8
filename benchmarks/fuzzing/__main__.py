"""Fuzzes every parser, or those named, and exits 1 if one fails."""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.fuzzing.running import fuzz
from benchmarks.fuzzing.targets import every_target

parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzzing", description=__doc__)
parser.add_argument("only", nargs="*", metavar="PARSER")
parser.add_argument(
    "--inputs", type=int, default=2000, help="For each parser of files. One of text gets 25 times that."
)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--keep", type=Path, help="A folder for the inputs that failed.")
options, failed = parser.parse_args(), False
with TemporaryDirectory() as folder, every_target(Path(folder)) as targets:
    if set(options.only) - targets.keys():
        parser.error(f"choose from {', '.join(targets)}")
    for name in options.only or targets:
        started, inputs = time.process_time(), options.inputs * (1 if targets[name].is_of_files else 25)
        tally = fuzz(name, targets[name], inputs, options.seed)
        seconds = time.process_time() - started
        print(
            f"{name}: {tally.taken:,} taken, {tally.refused:,} refused, {len(tally.faults)} faults, "
            f"{seconds:.0f} s",
            flush=True,
        )
        for fault, (number, content) in tally.faults.items():
            failed = True
            print(f"  input {number}: {fault}", flush=True)
            if options.keep:
                (options.keep / f"{name}.{number}").write_bytes(content)
sys.exit(failed)
