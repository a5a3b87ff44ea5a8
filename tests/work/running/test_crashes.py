import itertools
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

MODEL = """
datasets:
  source: {file: source.csv}
  plus: {}
  minus: {}
processes:
  split:
    reads: [source]
    writes: [plus, minus]
    sql: {plus: FROM source, minus: SELECT -n AS n FROM source}
    notify: [team@example.org]
"""


def test_a_death_at_any_step_leaves_whole_versions_and_the_next_update_recovers(site):
    project = site.model(MODEL)
    site.write("source.csv", "n\n0\n")
    project.update()
    for step in itertools.count(1):
        site.write("source.csv", f"n\n{step}\n")
        dying = subprocess.run([sys.executable, Path(__file__).with_name("dying.py"), site.root, str(step)])
        assert dying.returncode in (0, 9)

        ((plus,),), ((minus,),) = site.rows("plus"), site.rows("minus")
        assert plus == -minus, "the two targets are committed together"
        assert plus in (step - 1, step)
        assert (site.status("plus").timeliness == "current") == (plus == step)

        assert project.update().failed == []
        assert (site.rows("plus"), site.rows("minus")) == ([(step,)], [(-step,)])
        assert site.status("plus").version == len(project.outbox()) == step + 1
        assert len(site.stored_files()) == 3 * (step + 1), "what a dead run wrote is removed"
        if dying.returncode == 0:
            break
    assert step > 25
