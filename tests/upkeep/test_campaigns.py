"""The short forms of the fault campaign and of the fuzzing."""

import re
import subprocess
import sys

import pytest

from benchmarks.fuzzing.running import fuzz
from benchmarks.fuzzing.targets import every_target
from tests.site import REPOSITORY

pytestmark = pytest.mark.slow

TRIALS = {
    "kill": 12,
    "killed_move": 3,
    "full_disk": 2,
    "postgres_restart": 1,
    "dead_mail_server": 1,
    "damaged_file": 2,
    "eight_updates": 1,
}


@pytest.mark.skipif(sys.platform != "linux", reason="the campaign needs Linux")
@pytest.mark.usefixtures("postgres")  # It starts its own, and skips where there is none.
def test_no_fault_loses_anything_or_leaves_a_stale_figure_current():
    asked = [f"{fault}={trials}" for fault, trials in TRIALS.items()]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.faults", *asked], cwd=REPOSITORY, capture_output=True, text=True
    )
    sound = {fault: int(trials) for fault, trials in re.findall(r"(\w+): (\d+) trials, 0 wrong", done.stdout)}
    assert (done.returncode, sound) == (0, TRIALS), done.stdout + done.stderr


def test_every_parser_takes_a_mutated_input_or_refuses_it_in_its_own_words(tmp_path):
    with every_target(tmp_path) as targets:
        tallies = {
            name: fuzz(name, target, 40 if target.is_of_files else 1000) for name, target in targets.items()
        }
    assert {
        name: list(tally.faults) for name, tally in tallies.items() if tally.faults or not tally.refused
    } == {}
