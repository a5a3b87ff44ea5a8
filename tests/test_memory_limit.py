"""`settings.memory`: how it is divided, and that whole commands keep it."""

import json
import subprocess
import sys

import duckdb
import pytest

from mspp_dagster.errors import ModelError
from mspp_dagster.model.memory import share_of, workers_of

pytestmark = pytest.mark.slow

LIMIT = 500 * 10**6
# A child's peak starts from its parent's, unless it is read from the kernel's own record.
MEASURED = """
import sys
from mspp_dagster.cli.main import run
code = run(sys.argv[1:])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)
sys.exit(code)
"""


@pytest.mark.parametrize(
    ("memory", "asked", "size", "workers"),
    [("4GB", 2, 4 * 10**9, 2), ("4 gb", 8, 4 * 10**9, 4), ("1.5GiB", 8, 3 * 2**29, 1), ("500M", 2, LIMIT, 1)],
)
def test_the_workers_shares_stay_within_the_limit(folder, memory, asked, size, workers):
    settings = folder.model(json.dumps({"settings": {"memory": memory, "workers": asked}})).model().settings
    assert (settings.memory, workers_of(settings)) == (size, workers)
    assert size / 2 <= workers * share_of(settings) < size


@pytest.mark.parametrize(
    ("memory", "message"), [("4", "Write one like"), ("80%", "Write one like"), ("4MB", "at least 500MB")]
)
def test_an_amount_that_cannot_be_meant_is_refused(folder, memory, message):
    with pytest.raises(ModelError, match=message):
        folder.model(json.dumps({"settings": {"memory": memory}})).model()


def test_a_query_that_cannot_spill_fails_with_the_settings_to_change(folder):
    sql = "SELECT len(list(repeat('x', 1000) || range)) AS n FROM range(1000000)"
    model = {
        "settings": {"memory": "500MB"},
        "datasets": {"a": None},
        "processes": {"gather": {"writes": "a", "sql": sql}},
    }
    [failed] = folder.model(json.dumps(model)).update().failed
    assert "Raise settings.memory, lower settings.workers" in failed.error


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak from /proc.")
def test_commands_keep_the_limit_on_more_data_than_that_and_give_the_right_results(folder):
    rows = 700_000  # With keys this long, the commands take more than the limit when they have none.
    people = f"SELECT lpad(range::TEXT, 200, 'P') AS id, range AS income FROM range({rows})"
    duckdb.sql(people).write_parquet(str(folder.root / "people.parquet"))
    linked = {"id": {"concept": "id"}}
    project = folder.model(
        json.dumps(
            {
                "settings": {"memory": "500MB"},
                "concepts": {"id": "identifier"},
                "datasets": {
                    "people": {"file": "people.parquet", "key": "id", "columns": linked},
                    "even": {"columns": linked},
                },
                "processes": {
                    "choose": {
                        "reads": "people",
                        "writes": "even",
                        "sql": "SELECT id FROM people GROUP BY id HAVING sum(income) % 2 = 0",
                    }
                },
                "quality": {"records": {"reads": "people", "rules": {"once": {"unique": "id"}}}},
            }
        )
    )

    def mspp(*arguments):
        done = subprocess.run(
            [sys.executable, "-c", MEASURED, "-C", folder.root, *arguments],
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        assert 1024 * int(done.stderr.split()[-1]) < LIMIT, arguments[0]
        return done.stdout

    mspp("update")
    assert [(rate.total, rate.linked) for rate in project.linkage.report("people")] == [(rows, rows // 2)]
    mspp("correct", "people", "--key", f"id={7:P>200}", "--set", "income=8", "--reason", "Test")
    [difference] = json.loads(mspp("diff", "people", "--json"))
    assert [(change["before"], change["after"]) for change in difference["changed"]] == [
        ({"income": 7}, {"income": 8})
    ]
    assert list((folder.root / ".mspp").rglob("spill-*")) == []
