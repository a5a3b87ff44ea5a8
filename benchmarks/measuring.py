"""Times whole processes, and prepares the peers' own environments."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

MSPP = [sys.executable, "-m", "mspp_dagster"]
PEERS = Path(os.environ.get("MSPP_BENCHMARK_PEERS", Path(__file__).with_name(".peers")))

# Installed programs have their bytecode, so both sides may keep theirs.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@dataclass(frozen=True)
class Measure:
    seconds: float
    megabytes: float
    output: str


def measure(command: list[str], folder: Path, whole_tree: bool = False, **environment: str) -> Measure:
    """Wall time and peak resident memory. Linux only, for the unit of the latter."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | environment, stdout=out, stderr=err)
        tree = _peak_of_tree(process.pid) if whole_tree else 0
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{out.read()[-2000:]}{err.read()[-2000:]}")
        return Measure(seconds, max(usage.ru_maxrss / 1024, tree / 2**20), out.read())


def _peak_of_tree(pid: int) -> int:
    """The most bytes that a process and all under it held together, sampled until it ends."""
    root, peak, children, samples = psutil.Process(pid), 0, [], count()
    while root.status() != psutil.STATUS_ZOMBIE:
        with suppress(psutil.NoSuchProcess):
            if next(samples) % 25 == 0:  # It reads every process of the machine.
                children = root.children(recursive=True)
            peak = max(
                peak, sum(process.memory_info().rss for process in (root, *children) if process.is_running())
            )
        time.sleep(0.02)
    return peak


def median_seconds(measures: list[Measure]) -> float:
    return statistics.median(measure.seconds for measure in measures)


def peer(name: str, *requirements: str) -> Path:
    """The folder of programs of a virtual environment that holds only this peer."""
    programs = PEERS / name / "bin"
    if not (PEERS / name / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS / name], check=True)
        subprocess.run([programs / "pip", "install", "-q", *requirements], check=True)
        (PEERS / name / "ready").touch()
    return programs
